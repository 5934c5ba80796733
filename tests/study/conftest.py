import pytest

import querykin
from tests.support import log_of

SYNONYMS = [("car", "automobile"), ("sofa", "couch"), ("gem", "jewel"), ("midday", "noon"), ("gun", "guns")]
SIBLINGS = [("guitar", "banjo"), ("monday", "tuesday"), ("january", "february"), ("hawk", "eagle")]
BROADER = [("dog", "canine"), ("oak", "tree"), ("violin", "instrument"), ("rose", "shrub")]
PLANTED = SYNONYMS + SIBLINGS + BROADER


def tagging_log(pairs, extra=()):
    """The words of a pair go to one resource, but never in one post."""
    rows = [(f"{word} fan", word, f"page {at}") for at, pair in enumerate(pairs) for word in pair]
    return log_of("user tag resource", [*rows, *extra])


@pytest.fixture(scope="session")
def planted():
    """Resource context pairs each word with its partner; the other measures find no pair."""
    return querykin.mine(tagging_log(PLANTED), methods="resource-context", quiet=True)
