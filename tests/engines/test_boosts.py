"""The recipes of docs/boosts.md, run as written."""

import pytest

from tests.engines.boosts_proof import BoostsProof, recipes
from tests.engines.proof import make_index

AWKWARD_ID = 'b "1" ${x} {!y}) \\'
PRODUCTS = {"a": "red sofa", "c": "big old red sofa", AWKWARD_ID: "couch", "d": "settee"}


def in_opensearch(server):
    make_index(server, "boosted", list(PRODUCTS.values()), ids=list(PRODUCTS))

    def search(text, boosts, word=None):
        body = recipes()["opensearch_body"](text, boosts, [{"match": {"title": word}}] if word else [])
        return [hit["_id"] for hit in server.call("POST", "/boosted/_search", body)["hits"]["hits"]]

    return search


def in_solr(server):
    server.call("POST", "/solr/products/update", {"delete": {"query": "*:*"}})
    documents = [{"id": name, "title_txt": title} for name, title in PRODUCTS.items()]
    server.call("POST", "/solr/products/update?commit=true", documents)

    def search(text, boosts, word=None):
        body = recipes()["solr_body"](text, boosts, [f"title_txt:{word}"] if word else [])
        return [
            found["id"] for found in server.call("POST", "/solr/products/select", body)["response"]["docs"]
        ]

    return search


@pytest.mark.parametrize(("engine", "load"), [("opensearch", in_opensearch), ("solr", in_solr)])
def test_boosts_add_to_the_score_and_filters_still_apply(engine, load, request):
    search = load(request.getfixturevalue(engine))
    assert search("red sofa", {}) == ["a", "c"]
    assert search("red sofa", {AWKWARD_ID: 0.5, "c": 0.2, "d": 0.00001}) == [AWKWARD_ID, "c", "a", "d"]
    assert search("red sofa", {AWKWARD_ID: 0.5, "c": 0.2}, "red") == ["c", "a"]
    assert search("zz} {!lucene}*:* OR ${y}", {"d": 0.1}) == ["d"]


def test_the_full_recipe_helps_later_searches_and_agrees_with_replay(opensearch, shared, tmp_path):
    proof = BoostsProof(opensearch, shared, tmp_path)
    found, replay = proof.with_server(), proof.replay(boosts=True)
    replayed = replay.boosts["all"].both
    assert {name: getattr(replayed, name) for name in vars(found)} == pytest.approx(vars(found), abs=0.002)
    assert found.mean_reciprocal_rank >= 0.70 and found.worse <= 0.06
    assert found.no_result < replay.with_rules.no_result / 2
