"""The fast measures against their plain twins."""

import numpy as np
import pytest

from querykin.core.arrays import Csr
from querykin.core.workers import Workers
from querykin.measures.job import Job, TopKSpec
from querykin.measures.terms import context, gram
from querykin.measures.terms.matrices import TermMatrices
from tests.measures.terms import plain
from tests.measures.terms.folksonomies import SHAPES, hubs_and_leaves
from tests.measures.terms.running import Cluster, case, rank, true_lists

CONTEXTS = ["tag_context", "resource_context", "user_context"]
each_shape = pytest.mark.parametrize("shape", SHAPES)
each_seed = pytest.mark.parametrize("seed", range(3))


def assert_exact(lists, scores, cut):
    assert len(lists.offsets) == len(scores) + 1
    for term, row, best in true_lists(scores, cut):
        assert lists.targets[lists.span(term)].tolist() == best.tolist()
        np.testing.assert_allclose(lists.scores[lists.span(term)], row[best], rtol=1e-6)


@each_shape
@each_seed
@pytest.mark.parametrize("name", plain.SCORES)
def test_small_inputs_give_the_plain_lists(name, shape, seed):
    posts, cut = case(shape, seed)
    assert_exact(rank(name, posts, cut), plain.SCORES[name](posts), cut)


@each_shape
def test_matrices_built_in_blocks(shape, as_if_large):
    posts, _ = case(shape, 0)
    built = TermMatrices(posts, Workers(2))
    twins_of = {"by_user": plain.by_user, "by_resource": plain.by_resource, "cooccurrence": plain.together}
    for name, twin in twins_of.items():
        for ours, expected in zip(getattr(built, name), Csr.of(twin(posts)), strict=True):
            np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("share", [0, 0.2, 1])
@pytest.mark.parametrize("name", CONTEXTS)
def test_cosines_whichever_columns_count_as_long(name, share, monkeypatch):
    monkeypatch.setattr(gram, "_LONG_SHARE", share)
    posts, cut = case(hubs_and_leaves, 1)
    assert_exact(rank(name, posts, cut), plain.SCORES[name](posts), cut)


def test_small_counts_are_not_lost_beside_large_ones():
    counts = np.ones((3, 40_000))
    counts[:2, 0] = 5000, 6000
    unit = counts / np.linalg.norm(counts, axis=1, keepdims=True)
    job = Job(TopKSpec.of(2, np.ones(3, bool)))
    lists = context.rank_cosines(Csr.of(counts), np.arange(3, dtype=np.int32), job)
    np.testing.assert_allclose(lists.scores, (unit @ unit.T)[lists.sources(), lists.targets], atol=1e-5)


@pytest.mark.parametrize("name", plain.SCORES)
def test_how_blocks_are_dealt_out_changes_nothing(name, as_if_large):
    posts, cut = case(hubs_and_leaves, 0)
    alone = rank(name, posts, cut, Workers(1))
    for workers in (Workers(3), Cluster(2)):
        for ours, expected in zip(rank(name, posts, cut, workers), alone, strict=True):
            np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("name", plain.SCORES)
@pytest.mark.parametrize(("triples", "terms"), [([], 0), ([], 3), ([(0, 0, 0)], 1)])
def test_nothing_to_relate(name, triples, terms):
    lists = rank(name, plain.posts_of(triples, terms), TopKSpec.of(10, np.ones(terms, bool)))
    assert lists.offsets.tolist() == [0] * (terms + 1)


@pytest.mark.parametrize("name", plain.SCORES)
def test_posts_may_be_read_only_as_in_a_stored_model(name, as_if_large):
    posts, cut = case(hubs_and_leaves, 0)
    expected = rank(name, posts, cut)
    for array in posts[:4]:
        array.flags.writeable = False
    np.testing.assert_array_equal(rank(name, posts, cut).targets, expected.targets)


def test_a_count_too_large_to_pack_keeps_its_value():
    counts = np.zeros((5000, 2))
    counts[:2] = [[2**20, 2**20], [3, 1]]
    job = Job(TopKSpec.of(2, np.ones(5000, bool)))
    lists = context.rank_cosines(Csr.of(counts), np.arange(5000, dtype=np.int32), job)
    np.testing.assert_allclose(lists.scores, [4 / 20**0.5] * 2, rtol=1e-6)
