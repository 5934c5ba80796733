"""A toy folksonomy whose scores are known to six decimals."""

import numpy as np
import pytest

from querykin.core.workers import Workers
from querykin.measures.job import Job, TopKSpec
from querykin.measures.registry import METHODS
from querykin.measures.terms.matrices import TermMatrices
from tests.measures.terms import plain

AUTO, CAR, CHEAP, RENTAL = range(4)
TOY = plain.posts_of(
    [
        (user, term, resource)
        for (user, resource), terms in {
            (1, 1): [CHEAP, CAR],
            (1, 2): [CAR, RENTAL],
            (2, 1): [AUTO, CHEAP],
            (2, 2): [AUTO, RENTAL, CHEAP],
            (3, 1): [CAR, CHEAP],
            (3, 3): [CAR],
        }.items()
        for term in terms
    ]
)
PAIRS = {
    "cooccurrence": [0, 2, 1, 2, 1, 1],
    "tag_context": [1, 0.149071, 0.516398, 0.149071, 0.516398, 0.769800],
    "resource_context": [0.866025, 0.894427, 0.707107, 0.903696, 0.408248, 0.316228],
    "user_context": [0, 0.816497, 0.707107, 0.577350, 0.500000, 0.866025],
}
FOLKRANK = [
    [0, -0.012673, -0.005535, -0.004033],
    [-0.007191, 0, -0.006834, -0.006754],
    [-0.004699, -0.008988, 0, -0.005742],
    [-0.003885, -0.011504, -0.007324, 0],
]


def toy_lists(name, top=10, offered=(True,) * 4, **options):
    job = Job(TopKSpec.of(top, np.array(offered)), **options)
    return METHODS[name.replace("_", "-")].load()(TermMatrices(TOY, Workers()), job)


def fast_scores(name, **options):
    lists, scores = toy_lists(name, **options), np.zeros((4, 4))
    scores[lists.sources(), lists.targets] = lists.scores
    return scores


def plain_scores(name, **options):
    return np.nan_to_num(plain.SCORES[name](TOY, **options)) * (1 - np.eye(4))


@pytest.mark.parametrize("scores_of", [plain_scores, fast_scores])
@pytest.mark.parametrize("name", PAIRS)
def test_symmetric_measures(name, scores_of):
    scores = scores_of(name)
    np.testing.assert_allclose(scores[np.triu_indices(4, 1)], PAIRS[name], atol=1e-6)
    np.testing.assert_allclose(scores, scores.T, atol=1e-7)


@pytest.mark.parametrize("scores_of", [plain_scores, fast_scores])
def test_folkrank(scores_of):
    np.testing.assert_allclose(scores_of("folkrank"), FOLKRANK, atol=1e-6)
    lower = scores_of("folkrank", damping=0.7)[AUTO]
    np.testing.assert_allclose(lower, [0, -0.020672, -0.011110, -0.008941], atol=1e-6)


def test_ties_go_by_text_and_zero_is_not_listed():
    lists = toy_lists("cooccurrence")
    assert lists.targets[lists.span(RENTAL)].tolist() == [AUTO, CAR, CHEAP]
    assert lists.targets[lists.span(AUTO)].tolist() == [CHEAP, RENTAL]


def test_the_floor_applies_before_the_cut():
    lists = toy_lists("resource_context", top=1, offered=(True, True, False, True))
    assert lists.targets.tolist() == [CAR, AUTO, CAR, AUTO]
