"""The worked examples of the papers, for the plain twins and for the engine."""

from itertools import combinations

import numpy as np
import pytest

from tests.measures.simrank import plain
from tests.measures.simrank.graphs import METHODS, Case

TOY = np.array([[8, 2, 0], [3, 3, 0], [0, 4, 6], [0, 0, 5]], float)
TOY_RATES = TOY / np.array([[20], [10], [20], [10]])
# aspirin, ibuprofen (also "advil") and stomach bleeding
TOY_ENTITIES = np.array([[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 0]], float)
JEH_AND_WIDOM = np.array([[1, 1, 1, 0], [0, 1, 1, 1]], float)


def case(clicks, rates=None, **options):
    clicks = np.array(clicks, float)
    entities = TOY_ENTITIES if len(clicks) == 4 else np.zeros((len(clicks), 1))
    return Case(clicks, entities, np.ones(len(clicks), bool), rates, **options)


def as_matrix(lists):
    scores = np.zeros((len(lists.offsets) - 1,) * 2)
    scores[lists.sources(), lists.targets] = lists.scores
    return scores


@pytest.mark.parametrize(
    ("method", "example", "pairs"),
    [
        ("simrank", case(TOY > 0), [0.620740, 0.448702, 0.276663, 0.448702, 0.276663, 0.560604]),
        ("simrank", case(TOY), [0.584953, 0.311435, 0.215108, 0.392106, 0.263542, 0.617706]),
        ("w_simrank", case(TOY), [0.587486, 0.294190, 0.219605, 0.310985, 0.238954, 0.548666]),
        ("e_simrank", case(TOY), [0.391658, 0, 0, 0, 0, 0.548666]),
        ("simrank_plus_plus", case(TOY, TOY_RATES), [0.444709, 0.144437, 0, 0.178345, 0, 0.286566]),
        ("simrank", case(JEH_AND_WIDOM), [0.546584]),
        ("simrank", case(JEH_AND_WIDOM.T), [0.618634, 0.618634, 0.437267, 0.618634, 0.618634, 0.618634]),
        ("simrank", case(np.ones((2, 2))), [2 / 3]),
        ("simrank_plus_plus", case(np.ones((2, 2))), [0.5]),
        ("simrank", case([[3], [5]]), [0.8]),
        ("simrank_plus_plus", case([[3], [5]]), [0.4]),
    ],
)
def test_pairs(method, example, pairs):
    for scores in (example.truth(method), as_matrix(example.lists(method))):
        assert [scores[pair] for pair in combinations(range(len(scores)), 2)] == pytest.approx(
            pairs, abs=1e-6
        )
        assert scores == pytest.approx(scores.T, abs=1e-6)


def test_the_plain_iteration_on_jeh_and_widoms_university():
    links_in = np.zeros((5, 5))  # university, two professors, their students
    links_in[[1, 2, 3, 0, 4, 2], [0, 0, 1, 3, 2, 4]] = 1
    scores = plain.converged(plain.normalised(links_in), 0.8)
    assert [scores[1, 2], scores[3, 4]] == pytest.approx([0.413551, 0.330841], abs=1e-6)


def test_walk_with_restart():
    assert plain.walk(TOY)[0] == pytest.approx([0.345276, 0.100056, 0.073611, 0.021598], abs=1e-6)
    scores = as_matrix(case(TOY, decay=0.85).lists("walk"))
    assert scores[0] == pytest.approx([0, 0.100056, 0.073611, 0.021598], abs=1e-6)


def test_entity_evidence_takes_ibuprofen_out_of_aspirins_list():
    before, after = case(TOY).lists("w_simrank"), case(TOY).lists("e_simrank")
    assert [before.targets[before.span(query)].tolist() for query in (0, 2)] == [[1, 2, 3], [3, 1, 0]]
    assert [after.targets[after.span(query)].tolist() for query in (0, 2)] == [[1], [3]]


def test_evidence_applies_before_the_cut():
    example = case(TOY, top=1)
    example.entities = np.array([[1, 0], [0, 1], [0, 1], [1, 0]], float)
    assert example.lists("e_simrank").targets.tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("clicks", [np.zeros((0, 0)), np.zeros((3, 0)), np.zeros((3, 2)), np.eye(3)])
def test_queries_that_share_nothing_get_empty_lists(method, clicks):
    assert case(clicks).lists(method).offsets.tolist() == [0] * (len(clicks) + 1)
