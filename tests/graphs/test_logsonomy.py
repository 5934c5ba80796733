from collections import Counter

import numpy as np
import pytest

import querykin
from tests.support import log_of, toy_term_log


def mine(log, **options):
    return querykin.mine(log, **{"methods": "cooccurrence", "min_users": 1, "quiet": True} | options)


def sizes(model):
    return [model.info()[name] for name in ("terms", "users", "resources", "triples")]


def test_toy():
    model = mine(toy_term_log())
    assert sizes(model) == [4, 3, 3, 12]
    assert model.store.logsonomy.terms.frequency.tolist() == [2, 4, 4, 2]
    assert len(model.store.logsonomy.posts.user) == 6


def test_two_queries_of_one_user_for_one_resource_are_one_post():
    model = mine(
        log_of("user query resource", [("u", "red red", "r"), ("u", "sofa", "r"), ("u", "red", "r")])
    )
    assert [(n.target, n.score) for n in model.related("red")] == [("sofa", 1)]


def test_a_tag_is_never_split():
    model = mine(log_of("user tag resource", [("u", "hip hop", "r"), ("u", "rap", "r")]), min_users=None)
    assert [n.target for n in model.related("rap")] == ["hip hop"]


def test_benz_reduces_urls_to_hosts():
    log = log_of("user query url", [("u", "a", "http://Shop.example/1"), ("u", "b", "http://shop.example/2")])
    assert mine(log).info()["resources"] == 2
    assert mine(log, preset="benz").info()["resources"] == 1


def test_queries_stand_in_for_missing_users():
    log = log_of("query resource", [("red sofa", "r"), ("red couch", "r"), ("red couch", "r")])
    model = mine(log, methods="cooccurrence,user-context")
    assert sizes(model) == [3, None, 1, 4]
    with pytest.raises(querykin.QuerykinError, match="no user"):
        model.related("red", method="user-context")


@pytest.mark.parametrize("seed", range(3))
def test_the_cut_to_frequent_terms_matches_a_plain_count(seed):
    draws = np.random.default_rng(seed).integers(30, size=(80, 4))
    rows = [(f"u{user}", f"w{a} w{b}", f"r{resource}") for user, a, b, resource in draws]
    triples = {(user, term, resource) for user, query, resource in rows for term in query.split()}
    frequency = Counter(term for _, term, _ in triples)
    kept = sorted(frequency, key=lambda term: (-frequency[term], term))[:8]
    left = [triple for triple in triples if triple[1] in kept]
    model = mine(log_of("user query resource", rows), max_terms=8)
    assert model.store.logsonomy.terms.texts.arrow().to_pylist() == sorted(kept)
    assert sizes(model) == [8, len({t[0] for t in left}), len({t[2] for t in left}), len(left)]


def test_tags_without_users_occur_together_on_their_resource():
    log = log_of(
        "tag resource", [(tag, f"p{n}") for n in range(4) for tag in ("wifi", "router")] + [("ink", "q")]
    )
    assert [(n.target, n.score) for n in mine(log).related("wifi")] == [("router", 4)]
