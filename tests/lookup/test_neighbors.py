import pytest

import querykin
from querykin.core.results import Shared
from querykin.model import did_you_mean
from tests.support import TOY_QUERIES, toy_click_log, toy_term_log


@pytest.fixture(scope="module")
def model():
    return querykin.mine(toy_click_log(), methods="simrank,cosine,tag-context", min_users=1)


def test_the_query_is_folded_and_the_list_can_be_trimmed(model):
    found = model.similar("  ASPIRIN  side effects")
    assert [(n.rank, n.target, n.relation) for n in found] == [(n, TOY_QUERIES[n], None) for n in (1, 2, 3)]
    assert model.similar(TOY_QUERIES[0], top=1) == found[:1]
    assert model.similar(TOY_QUERIES[0], min_score=found[1].score) == found[:1]


def test_an_unknown_query_gets_the_nearest_spellings(model):
    with pytest.raises(querykin.UnknownItemError, match="advil dosage") as unknown:
        model.similar("advill dosge")
    assert unknown.value.nearest == ["advil dosage"]


def test_hints_in_a_large_model_cover_the_busiest_and_the_adjacent(model, monkeypatch):
    monkeypatch.setattr(did_you_mean, "_BUSIEST_CANDIDATES", 2)
    monkeypatch.setattr(did_you_mean, "_ADJACENT_CANDIDATES", 1)
    queries = model.store.graph.queries
    assert did_you_mean.DidYouMean(queries).nearest("advil dosagw")[0] == "advil dosage"
    assert did_you_mean.DidYouMean(queries).nearest("zspirin side effects")[0] == "aspirin side effects"


def test_a_method_of_the_other_level_names_its_command(model):
    with pytest.raises(querykin.QuerykinError, match="`related`"):
        model.similar(TOY_QUERIES[0], method="tag-context")


def test_explaining_queries(model):
    evidence = model.explain(TOY_QUERIES[0], TOY_QUERIES[1]).queries
    assert evidence.clicks.strongest == [Shared("r0", 8, 3), Shared("r1", 2, 3)]
    assert evidence.clicks.cosine == 0.857493
    assert (evidence.shared_words, evidence.only_b) == (["aspirin"], ["stomach", "bleeding"])
    assert [(placing.method, placing.rank) for placing in evidence.scores] == [("simrank", 1), ("cosine", 1)]


def test_queries_that_share_no_click_are_explained_by_what_lies_between(model):
    evidence = model.explain(TOY_QUERIES[0], TOY_QUERIES[3]).queries
    assert (evidence.clicks.count, evidence.through) == (0, [TOY_QUERIES[2]])


def test_explaining_terms():
    evidence = querykin.mine(toy_term_log(), preset="benz", quiet=True).explain("auto", "cheap").terms
    assert (evidence.together, evidence.resources.cosine, evidence.companions.cosine) == (
        2,
        0.894427,
        0.149071,
    )
