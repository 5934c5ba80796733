import numpy as np
import pytest
from rapidfuzz.distance import OSA

from querykin.core.arrays import Texts
from querykin.core.workers import Workers
from querykin.text.symspell import near_spellings


def plain_edits(one, other):
    longer, edits = max(len(one), len(other)), OSA.distance(one, other)
    return edits if edits <= (longer >= 5) + (longer >= 9) else 0


@pytest.mark.parametrize("seed", range(4))
def test_finds_exactly_the_near_pairs(seed):
    rng = np.random.default_rng(seed)
    letters = list("aéб"[: 2 + seed % 2])
    typed, known = (["".join(rng.choice(letters, rng.integers(13))) for _ in range(n)] for n in (200, 300))
    found = near_spellings(Texts.of(typed), Texts.of(known), Workers(2)).scipy().toarray()
    assert found.tolist() == [[plain_edits(one, other) for other in known] for one in typed]
    assert set(found.flat) == {0, 1, 2}


@pytest.mark.parametrize(("typed", "known"), [([], ["sofas"]), (["sofas"], []), (["a" * 500], ["a" * 501])])
def test_empty_and_overlong_input_gives_no_pairs(typed, known):
    found = near_spellings(Texts.of(typed), Texts.of(known), Workers(1))
    assert (found.height, found.width, len(found.indices)) == (len(typed), len(known), 0)
