"""The fast measures against their plain twins."""

from importlib import import_module

import cloudpickle
import numpy as np
import pytest

from querykin.core.arrays import Csr
from querykin.core.workers import Workers
from querykin.measures.job import Cut, Job
from querykin.measures.terms import cosines, entries, folkrank, folksonomy, matrices, products, settling
from querykin.measures.terms.matrices import TermMatrices
from tests.measures.terms import plain
from tests.measures.terms.folksonomies import SHAPES, hubs_and_leaves, twins, well_mixed

CONTEXTS = ["tag_context", "resource_context", "user_context"]
each_shape = pytest.mark.parametrize("shape", SHAPES)
each_seed = pytest.mark.parametrize("seed", range(3))


@pytest.fixture
def as_if_large(monkeypatch):
    """Small inputs take the ways of large ones: many blocks, chunks and sweeps."""
    monkeypatch.setattr(matrices, "_BLOCK_TRIPLES", 200)
    monkeypatch.setattr(entries, "_BLOCK_ENTRIES", 200)
    monkeypatch.setattr(folkrank, "_EXACT_NODES", 0)
    monkeypatch.setattr(folksonomy, "_HUBS", 3)
    monkeypatch.setattr(folksonomy, "_CHUNK", 1)
    monkeypatch.setattr(settling, "_HEAD_TERMS", 16)
    monkeypatch.setattr(settling, "_PILOT_TERMS", 128)


def rank(name, posts, cut, workers=None, **options):
    workers = workers or Workers(2)
    measure = import_module(f"querykin.measures.terms.{name}")
    return measure.rank(TermMatrices(posts, workers), Job(cut, workers, **options))


def case(shape, seed):
    rng = np.random.default_rng(seed)
    posts = shape(rng)
    return posts, Cut.of([10, 3, 1000][seed], rng.random(posts.term_count) < [1, 0.6, 0.9][seed])


def true_lists(scores, cut):
    for term, row in enumerate(scores):
        allowed = np.flatnonzero(~np.isnan(row) & cut.offered & (np.arange(len(row)) != term))
        yield term, row, allowed[np.argsort(-row[allowed].astype(np.float32), kind="stable")][: cut.top]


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
    monkeypatch.setattr(products, "_LONG_SHARE", share)
    posts, cut = case(hubs_and_leaves, 1)
    assert_exact(rank(name, posts, cut), plain.SCORES[name](posts), cut)


def test_small_counts_are_not_lost_beside_large_ones():
    counts = np.ones((3, 40_000))
    counts[:2, 0] = 5000, 6000
    unit = counts / np.linalg.norm(counts, axis=1, keepdims=True)
    job = Job(Cut.of(2, np.ones(3, bool)))
    lists = cosines.rank_cosines(Csr.of(counts), np.arange(3, dtype=np.int32), job)
    np.testing.assert_allclose(lists.scores, (unit @ unit.T)[lists.sources(), lists.targets], atol=1e-5)


@each_shape
@each_seed
@pytest.mark.parametrize("damping", [0.3, 0.85, 0.95])
def test_swept_folkrank_is_within_its_bounds(shape, seed, damping, as_if_large):
    posts, cut = case(shape, seed)
    assert_close(rank("folkrank", posts, cut, damping=damping), plain.folkrank(posts, damping), cut)


@each_seed
def test_most_lists_of_a_well_mixed_graph_stop_early(seed, as_if_large, monkeypatch):
    posts, cut = case(well_mixed, seed)
    settle, settled = settling._settle, []

    def counted(*arguments):
        outcome = settle(*arguments)
        settled.extend(outcome.keys)
        return outcome

    monkeypatch.setattr(settling, "_settle", counted)
    assert_close(rank("folkrank", posts, cut), plain.folkrank(posts), cut)
    assert len(settled) < posts.term_count / 2


@pytest.mark.parametrize("saves", [1, 3, 10, 60])
def test_a_clique_that_the_pilot_misses_is_still_settled(saves, as_if_large, monkeypatch):
    """One user gives three terms to resources that nobody else knows."""
    monkeypatch.setattr(settling, "_PILOT_TERMS", 16)
    clique = [(999, term, 1000 + resource) for term in (5, 205, 405) for resource in range(saves)]
    posts, cut = well_mixed(np.random.default_rng(saves), clique), Cut.of(10, np.ones(600, bool))
    assert_close(rank("folkrank", posts, cut), plain.folkrank(posts), cut)


def assert_close(lists, truth, cut):
    found = []
    for term, row, best in true_lists(truth, cut):
        targets, scores = lists.targets[lists.span(term)], lists.scores[lists.span(term)]
        assert len(set(targets) - {term}) == len(targets) == len(best)
        assert cut.offered[targets].all()
        if len(best):
            largest = np.abs(row[best]).max()
            assert np.abs(scores - row[targets]).max() <= 0.03 * largest
            found.append(np.mean(row[targets] >= row[best[-1]] - 1e-6 * largest))
    assert np.mean(found) >= 0.98


def test_swept_folkrank_keeps_ties_in_text_order(as_if_large):
    posts, cut = case(twins, 2)
    lists = rank("folkrank", posts, cut)
    for term in np.unique(posts.terms):
        targets = lists.targets[lists.span(term)]
        others = targets[targets % 50 != term % 50]
        by_original = others[np.argsort(others % 50, kind="stable")]
        assert by_original.tolist() == sorted(others, key=lambda other: (other % 50, other))


class Cluster(Workers):
    """Deals blocks out backwards to two copies of the work, and keeps the second try at each."""

    def spread(self, work, blocks):
        copies = [cloudpickle.loads(cloudpickle.dumps(work)) for _ in range(2)]
        tries = [[copies[at % 2](*block) for _ in range(2)] for at, block in enumerate(blocks[::-1])]
        return (second for _, second in tries[::-1])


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
    lists = rank(name, plain.posts_of(triples, terms), Cut.of(10, np.ones(terms, bool)))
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
    job = Job(Cut.of(2, np.ones(5000, bool)))
    lists = cosines.rank_cosines(Csr.of(counts), np.arange(5000, dtype=np.int32), job)
    np.testing.assert_allclose(lists.scores, [4 / 20**0.5] * 2, rtol=1e-6)
