"""Each of FolkRank's solvers for large graphs, against its plain twin."""

import numpy as np
import pytest

from querykin.core.workers import Workers
from querykin.measures.job import Job, TopKSpec
from querykin.measures.terms.folkrank import long_paths, monte_carlo, rank_one_schur, sampled_schur, schur
from querykin.measures.terms.folkrank import rank as folkrank
from querykin.measures.terms.folkrank.bipartition import Bipartition
from querykin.measures.terms.folkrank.graph import Folksonomy
from querykin.measures.terms.folkrank.pagerank import exact_solution
from querykin.measures.terms.folkrank.scores import TermNodes
from querykin.measures.terms.matrices import TermMatrices
from tests.measures.terms import plain
from tests.measures.terms.folksonomies import (
    SHAPES,
    few_resources,
    few_users,
    hubs_and_leaves,
    long_queries,
    one_hub,
    twins,
    well_mixed,
)
from tests.measures.terms.running import Cluster, case, rank, true_lists

pytestmark = pytest.mark.usefixtures("as_if_large")
each_shape = pytest.mark.parametrize("shape", SHAPES)
each_seed = pytest.mark.parametrize("seed", range(3))


@pytest.fixture
def all_terms(monkeypatch):
    """Any graph goes to `sampled_schur`."""
    monkeypatch.setattr(folkrank, "_WELL_USED", 1e-9)
    monkeypatch.setattr(folkrank, "_HEAD_TERMS", 0)
    monkeypatch.setattr(folkrank, "solve_by_rank_one", lambda *_: None)


@pytest.fixture
def rank_one(monkeypatch):
    """The rank-one term is tried on any graph. This collects whether each try was kept."""
    kept, solve = [], folkrank.solve_by_rank_one

    def noted(*arguments):
        keys = solve(*arguments)
        kept.append(keys is not None)
        return keys

    monkeypatch.setattr(folkrank, "_WELL_USED", 1e-9)
    monkeypatch.setattr(folkrank, "solve_by_rank_one", noted)
    return kept


@pytest.fixture
def never_corrected(all_terms, monkeypatch):
    """Sampling may take as long as on a large graph, and Gauss-Seidel may not help."""
    monkeypatch.setattr(sampled_schur, "_WALKS_A_TRIPLE", 100)
    monkeypatch.setattr(sampled_schur, "_LARGEST_STANDARD_ERROR", np.inf)


def assert_right_with_a_clique(users, saves):
    """A few users give three terms to resources that nobody else knows."""
    clique = [
        (999 + user, term, 1000 + resource)
        for user in range(users)
        for term in (5, 205, 405)
        for resource in range(saves)
    ]
    posts, cut = well_mixed(np.random.default_rng(saves), clique), TopKSpec.of(10, np.ones(600, bool))
    assert_close(rank("folkrank", posts, cut), plain.folkrank(posts), cut)


def assert_same_for_any_workers():
    posts, cut = case(well_mixed, 0)
    alone = rank("folkrank", posts, cut, Workers(1))
    for workers in (Workers(3), Cluster(2)):
        for ours, expected in zip(rank("folkrank", posts, cut, workers), alone, strict=True):
            np.testing.assert_array_equal(ours, expected)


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


@each_shape
@each_seed
@pytest.mark.parametrize("damping", [0.3, 0.85, 0.95])
def test_walks_are_within_their_bounds(shape, seed, damping):
    posts, cut = case(shape, seed)
    assert_close(rank("folkrank", posts, cut, damping=damping), plain.folkrank(posts, damping), cut)


@pytest.mark.parametrize("shape", [hubs_and_leaves, few_users, well_mixed, long_queries, one_hub])
def test_sampling_alone_is_within_the_bounds(shape, monkeypatch):
    monkeypatch.setattr(monte_carlo, "_SAMPLES_A_TRIPLE", 1e6)
    posts, cut = case(shape, 0)
    assert_close(rank("folkrank", posts, cut), plain.folkrank(posts), cut)


@each_shape
def test_gauss_seidel_alone_is_within_the_bounds(shape, monkeypatch):
    monkeypatch.setattr(monte_carlo, "_sample_lists", lambda *arguments: arguments[-1].fill(False))
    posts, cut = case(shape, 0)
    assert_close(rank("folkrank", posts, cut), plain.folkrank(posts), cut)


@each_shape
@each_seed
def test_a_head_of_all_the_terms_is_within_the_bounds(shape, seed, monkeypatch):
    monkeypatch.setattr(folkrank, "_FEW_TERMS", 1000)
    posts, cut = case(shape, seed)
    assert_close(rank("folkrank", posts, cut), plain.folkrank(posts), cut)


@each_shape
@pytest.mark.parametrize(("seed", "damping"), [(0, 0.85), (1, 0.95), (2, 0.3)])
def test_a_sampled_schur_complement_is_within_the_bounds(shape, seed, damping, all_terms):
    posts, cut = case(shape, seed)
    assert_close(rank("folkrank", posts, cut, damping=damping), plain.folkrank(posts, damping), cut)


@pytest.mark.parametrize("shape", [hubs_and_leaves, few_resources, well_mixed, one_hub])
def test_sampled_paths_alone_are_within_the_bounds(shape, never_corrected):
    posts, cut = case(shape, 0)
    assert_close(rank("folkrank", posts, cut), plain.folkrank(posts), cut)


def test_lists_that_got_too_few_walks_are_corrected(all_terms, monkeypatch):
    monkeypatch.setattr(sampled_schur, "_FIRST_WALKS", 8)
    monkeypatch.setattr(sampled_schur, "_WALKS_A_TRIPLE", 0)
    posts, cut = case(well_mixed, 0)
    assert_close(rank("folkrank", posts, cut), plain.folkrank(posts), cut)


@pytest.mark.parametrize("shape", [hubs_and_leaves, few_users, few_resources])
def test_short_and_long_paths_add_up_to_the_schur_complement(shape):
    (posts, cut), damping, walks = case(shape, 0), 0.85, 300_000
    matrices = TermMatrices(posts, Workers(1))
    terms = TermNodes.of(matrices, Job(cut), np.zeros(posts.term_count))
    parts, graph = Bipartition.of(matrices), Folksonomy.of(matrices, from_terms=False)
    short = schur.short_paths(parts, terms, matrices.workers).weights
    system = np.linalg.inv(exact_solution(matrices, damping)[0])
    for source in (0, 20, 100):
        hits = long_paths.long_path_hits(matrices, graph, source, walks, damping, seed=source << 40)
        long = -system[source] - short[source]
        long[source] += terms.degrees[source]
        sampled = hits * long_paths.hit_weight(damping) * terms.degrees[source] / walks
        assert np.abs(sampled - long).sum() <= 0.03 * long.sum()


@pytest.mark.parametrize(("users", "saves"), [(1, 10), (2, 1), (5, 3), (5, 10)])
def test_sampled_paths_are_right_in_a_tight_clique(users, saves, never_corrected):
    assert_right_with_a_clique(users, saves)


def test_how_blocks_are_dealt_out_does_not_change_sampled_paths(all_terms):
    assert_same_for_any_workers()


def test_equal_scores_go_by_text():
    posts, cut = case(twins, 2)
    lists = rank("folkrank", posts, cut)
    tied = (np.diff(lists.scores) == 0) & (np.diff(lists.sources()) == 0)
    assert tied.mean() > 0.5
    assert (np.diff(lists.targets)[tied] > 0).all()


@each_shape
@each_seed
def test_rank_one_is_kept_only_where_it_is_within_the_bounds(shape, seed, rank_one, monkeypatch):
    monkeypatch.setattr(rank_one_schur, "_MOST_REFINED", 0.99)
    posts, cut = case(shape, seed)
    assert_close(rank("folkrank", posts, cut), plain.folkrank(posts), cut)


@each_seed
def test_rank_one_does_for_a_well_mixed_graph(seed, rank_one):
    posts, cut = case(well_mixed, seed)
    assert_close(rank("folkrank", posts, cut), plain.folkrank(posts), cut)
    assert rank_one == [True]


def test_rank_one_is_dropped_if_its_pilot_disagrees(rank_one, monkeypatch):
    def too_strong(*arguments):
        system, uneven = approximate(*arguments)
        return 0.9 * system, uneven

    approximate = rank_one_schur._approximate_system
    monkeypatch.setattr(rank_one_schur, "_approximate_system", too_strong)
    posts, cut = case(well_mixed, 0)
    assert_close(rank("folkrank", posts, cut), plain.folkrank(posts), cut)
    assert rank_one == [False]


@pytest.mark.parametrize("users", [1, 2, 5])
@pytest.mark.parametrize("saves", [1, 3, 10])
def test_a_clique_that_the_pilot_misses_is_still_right(users, saves, rank_one):
    assert_right_with_a_clique(users, saves)


def test_how_blocks_are_dealt_out_does_not_change_rank_one(rank_one):
    assert_same_for_any_workers()
