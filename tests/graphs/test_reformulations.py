from collections import defaultdict
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest

import querykin
from tests.support import log_of, scores


def mine_visits(header, rows):
    """The last cell of a row is its minute."""
    rows = [(*row[:-1], datetime(2026, 1, 1) + timedelta(minutes=int(row[-1]))) for row in rows]
    return querykin.mine(log_of(header, rows), methods="session", min_users=1, quiet=True)


def reformulations_in(model):
    graph = model.store.graph
    pairs, texts = graph.reformulations.scipy().todok().items(), graph.queries.texts
    return {(texts[first], texts[second]): count for (first, second), count in pairs}


def test_a_search_without_a_click_leads_to_what_was_typed_next():
    visits = [(user, "setee", None, 0) for user in "abc"] + [(user, "sofa", "p1", 1) for user in "abc"]
    assert scores(mine_visits("user query resource time", visits).similar("setee")) == {"sofa": 0.75}


def test_sessions_and_strangers_are_kept_apart():
    rows = [
        ("a", "s1", "sofa", "p1", 0),
        ("a", "s2", "lamp", "p2", 1),
        ("a", "s1", "couch", "p1", 2),
        (None, None, "bed", "p3", 3),
        (None, None, "rug", "p4", 4),
    ]
    assert reformulations_in(mine_visits("user session query resource time", rows)) == {("sofa", "couch"): 1}


@pytest.mark.parametrize("seed", range(3))
def test_reformulations_equal_the_plain_twin(seed):
    rng = np.random.default_rng(seed)
    rows = [
        (f"u{rng.integers(12)}", f"q{rng.integers(5)}", [None, "p"][rng.integers(2)], 10 * rng.integers(40))
        for _ in range(300)
    ]
    moments, users = defaultdict(set), defaultdict(set)
    for user, query, _, minute in rows:
        moments[user, minute].add(query)
    for ((user, then), first), ((other, now), second) in pairwise(sorted(moments.items())):
        if user == other and now - then <= 30 and len(first) == len(second) == 1 and first != second:
            users[*first, *second].add(user)
    assert reformulations_in(mine_visits("user query resource time", rows)) == {
        pair: len(u) for pair, u in users.items()
    }


def test_a_log_without_times_has_no_visits():
    with pytest.raises(querykin.QuerykinError, match="time"):
        querykin.mine(log_of("user query resource", [("a", "sofa", "p")]), methods="session", quiet=True)
