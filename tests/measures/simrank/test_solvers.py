"""Each of the four solvers against the plain twins."""

import pickle

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from querykin.core.workers import Workers
from querykin.measures.simrank import collapse, csr_ops, exact, methods, transitions
from querykin.measures.simrank.approx import factorize, inverted_index, search, series, sparse_rows
from querykin.measures.simrank.diffuse import search as diffuse_search
from tests.measures.simrank.graphs import METHODS, case_of, errors_and_gaps, random_clicks

ROUTES = {
    "small": {"SMALL_COST": 10**12},
    "dense": {"SMALL_COST": 0},
    "dense in float32": {"SMALL_COST": 0, "EXACT_NODES": 0},
    "approximate": {"SMALL_COST": 500, "EXACT_NODES": 0, "DENSE_SIDE": 0},
}


@pytest.fixture(scope="module", autouse=True)
def one_blas_thread():
    """On the twins' small matrices, more threads only wait for each other."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture
def route(request, monkeypatch):
    for name, value in ROUTES[request.param].items():
        monkeypatch.setattr(methods, name, value)


def by_route(*names):
    return pytest.mark.parametrize("route", names or ROUTES, indirect=True)


every_method = pytest.mark.parametrize("method", METHODS)


def assert_close(case, method):
    """The accuracy that large components aim at. Entities can leave a list with only distant
    queries, so E-SimRank's errors count against the best score before evidence."""
    truth = case.truth(method)
    scales = (case.truth("w_simrank") if method == "e_simrank" else truth).max(axis=1)
    errors, gaps = errors_and_gaps(case.lists(method), truth, case.top, scales)
    assert errors.mean() < 0.01
    assert np.mean(errors < 0.04) >= 0.99
    assert np.mean(gaps < 0.04) >= 0.99


@by_route("small", "dense", "dense in float32")
@every_method
@pytest.mark.parametrize(
    ("seed", "shape", "offered", "decay"),
    [
        (0, (120, 120, 12, 0.6), 1.0, 0.8),
        (1, (150, 12, 1, 1.0), 0.15, 0.8),  # a shop
        (2, (20, 150, 2, 12.0), 0.6, 0.95),  # tags
        (3, (100, 90, 3, 1.5), 0.3, 0.3),
    ],
)
def test_exact_solvers(route, method, seed, shape, offered, decay):
    rng = np.random.default_rng(seed)
    case = case_of(rng, random_clicks(rng, *shape), offered, top=5, decay=decay)
    if seed % 2:
        case.rates = case.clicks / (case.clicks + rng.integers(0, 9, case.clicks.shape) + 0.5)
    truth, limit = case.truth(method), 1e-3 if methods.EXACT_NODES else 1e-2
    errors, gaps = errors_and_gaps(case.lists(method), truth, case.top, truth.max(axis=1))
    assert errors.max() < limit
    assert gaps.max() < limit


@by_route("approximate")
@every_method
@pytest.mark.parametrize(
    ("seed", "shape", "offered", "decay"),
    [
        (0, (400, 400, 1, 0.6), 1.0, 0.8),
        (3, (300, 400, 1, 0.6), 0.7, 0.9),
        (1, (400, 300, 2, 0.8), 0.2, 0.8),
        (2, (300, 60, 1, 2.0), 1.0, 0.6),
    ],
)
def test_approximate_solver(route, method, seed, shape, offered, decay):
    rng = np.random.default_rng(seed)
    assert_close(case_of(rng, random_clicks(rng, *shape), offered, decay=decay), method)


@by_route("approximate")
@every_method
@pytest.mark.parametrize("offered", [1.0, 0.3])
def test_approximate_solver_with_wide_groups(route, method, offered, monkeypatch):
    monkeypatch.setattr(series, "_FREE_PAIRS", 0)
    rng = np.random.default_rng(4)
    clicks = random_clicks(rng, 300, 300)
    clicks[:4] = rng.integers(1, 4, (4, 300)) * (rng.random((4, 300)) < 0.4)
    assert_close(case_of(rng, clicks, offered), method)


@by_route("approximate")
@every_method
def test_approximate_solver_at_the_precision_of_a_large_log(route, method, monkeypatch):
    for module in (series, search):
        monkeypatch.setattr(module, "FEW_EDGES", 0)
    rng = np.random.default_rng(10)
    assert_close(case_of(rng, random_clicks(rng, 500, 1500, extra=0.5)), method)


@by_route("approximate")
def test_w_simrank_where_all_queries_click_one_hub(route, monkeypatch):
    for module in (series, search):
        monkeypatch.setattr(module, "FEW_EDGES", 0)
    rng = np.random.default_rng(15)
    clicks = np.zeros((600, 76))
    clicks[:, 0] = np.minimum(rng.zipf(2.0, 600), 500)
    clicks[np.arange(150), rng.integers(1, 76, 150)] = np.minimum(rng.zipf(2.0, 150), 500)
    assert_close(case_of(rng, clicks), "w_simrank")


@by_route("approximate")
@pytest.mark.parametrize(("head_degree", "clicks_each"), [(32, 1.0), (1000, 0.01)])
def test_walk_with_a_query_of_more_resources_than_a_row_keeps(route, head_degree, clicks_each, monkeypatch):
    monkeypatch.setattr(factorize, "_HEAD_DEGREE", head_degree)
    monkeypatch.setattr(inverted_index, "_QUEUE", 1)
    rng = np.random.default_rng(11)
    clicks = np.vstack([np.eye(300), np.eye(300, k=1), np.full((1, 300), clicks_each)])
    assert_close(case_of(rng, clicks), "walk")


@by_route("approximate")
def test_simrank_plus_plus_finds_a_target_on_two_hubs_that_is_first_on_neither(route, monkeypatch):
    monkeypatch.setattr(search, "FEW_EDGES", 0)
    rng = np.random.default_rng(14)
    clicks = np.zeros((126, 122))
    clicks[np.arange(120), np.arange(120) % 2] = rng.uniform(7, 9, 120)
    clicks[np.arange(120), 2 + np.arange(120)] = 3
    clicks[120:, :2] = rng.uniform(4, 5, (6, 2))
    assert_close(case_of(rng, clicks), "simrank_plus_plus")


@by_route()
@every_method
def test_equal_rows_come_in_tie_order(route, method):
    rng = np.random.default_rng(5)
    clicks = random_clicks(rng, 200, 60)
    twins = rng.choice(200, 60, replace=False)
    clicks[twins] = np.outer(rng.integers(1, 4, 60), np.arange(60) < 3) * np.arange(1, 61)
    case = case_of(rng, clicks, 0.8)
    case.entities[twins] = case.entities[twins[0]]
    lists = case.lists(method)
    in_order = [twin for twin in case.cut.by_tie_rank if twin in twins and case.offered[twin]]
    seen = 0
    for query in range(200):
        listed = [target for target in lists.targets[lists.span(query)] if target in twins]
        assert listed == [twin for twin in in_order if twin != query][: len(listed)]
        seen += len(listed) > 1
    assert seen > 0


@by_route("small", "dense in float32", "approximate")
@pytest.mark.parametrize("method", ["simrank", "e_simrank", "walk"])
def test_threads_do_not_change_the_lists(route, method, monkeypatch):
    for module, name in (
        (methods, "_BLOCK_KEYS"),
        (sparse_rows, "_BLOCK"),
        (csr_ops, "_BLOCK"),
        (factorize, "_BLOCK"),
        (collapse, "_BLOCK"),
        (transitions, "_BLOCK"),
        (exact, "_BLOCK_SCORES"),
    ):
        monkeypatch.setattr(module, name, 200)
    rng = np.random.default_rng(6)
    case = case_of(rng, random_clicks(rng, 200, 200, parts=4))
    for one, other in zip(case.lists(method, Workers(1)), case.lists(method, Workers(3)), strict=True):
        assert np.array_equal(one, other)


@by_route()
@pytest.mark.parametrize("method", ["simrank", "w_simrank", "walk"])
def test_lists_stay_full_when_few_queries_are_offered(route, method):
    rng = np.random.default_rng(7)
    case = case_of(rng, random_clicks(rng, 300, 40, extra=1.0), 0.08, top=5)
    truth, lengths = case.truth(method), np.diff(case.lists(method).offsets)
    wanted = np.minimum(np.count_nonzero(truth > 0.02 * truth.max(axis=1, keepdims=True), axis=1), 5)
    assert (lengths >= wanted).all()
    assert np.mean(lengths == 5) > 0.8


class Pickling(Workers):
    """As on a cluster: each block runs on a copy of the work."""

    calls = 0

    def spread(self, work, blocks):
        self.calls += 1
        sent = pytest.importorskip("cloudpickle").dumps(work)
        return (pickle.loads(sent)(*block) for block in blocks)


@by_route("dense", "approximate")
def test_work_can_be_sent_away_in_a_few_calls(route, monkeypatch):
    rng = np.random.default_rng(9)
    case, workers = case_of(rng, random_clicks(rng, 400, 400, parts=20)), Pickling(2)
    here = case.lists("e_simrank")
    monkeypatch.setattr(methods, "_LARGE_SHARE", 0.08)
    for one, other in zip(here, case.lists("e_simrank", workers), strict=True):
        assert np.array_equal(one, other)
    assert 1 < workers.calls < 10


@pytest.fixture
def merged_pairs(monkeypatch):
    for name in ("DENSE_SIDE", "_PAIRS_PER_EDGE", "_FREE_PAIRS"):
        monkeypatch.setattr(transitions, name, 0)


@by_route("approximate")
@pytest.mark.parametrize("method", ["w_simrank", "e_simrank"])
def test_head_queries_whose_pairs_of_resources_are_merged(route, merged_pairs, method):
    rng = np.random.default_rng(8)
    clicks = random_clicks(rng, 500, 200, extra=0.3)
    clicks[:6] = rng.poisson(40 / np.arange(1, 201), (6, 200))
    assert_close(case_of(rng, clicks), method)


def shop_clicks(rng, queries, products):
    """Each query clicks eight products of one aisle of twenty, and two of any. A few queries are repeated."""
    clicks = np.zeros((queries, products))
    for row in clicks:
        near = 20 * rng.integers(products // 20) + rng.permutation(20)[:8]
        row[[*near, *rng.integers(products, size=2)]] = np.minimum(rng.zipf(2.0, 10), 500)
    clicks[:20] = clicks[20:40]
    return clicks


@pytest.fixture
def diffuse_route(monkeypatch):
    monkeypatch.setattr(methods, "DENSE_SIDE", 0)
    monkeypatch.setattr(methods, "approximate_ranker", None)
    monkeypatch.setattr(methods, "exact_ranker", None)
    monkeypatch.setattr(diffuse_search, "_LEAST_PATHS", 0)


@pytest.mark.parametrize(("method", "offered"), [("w_simrank", 1.0), ("w_simrank", 0.2), ("e_simrank", 1.0)])
def test_diffuse_solver(diffuse_route, method, offered):
    rng = np.random.default_rng(12)
    assert_close(case_of(rng, shop_clicks(rng, 600, 100), offered), method)


def test_diffuse_solver_on_a_sample_of_the_neighbours(diffuse_route, monkeypatch):
    monkeypatch.setattr(diffuse_search, "_SAMPLE", 300)
    rng = np.random.default_rng(16)
    assert_close(case_of(rng, shop_clicks(rng, 600, 60)), "w_simrank")


def test_threads_and_executors_do_not_change_the_diffuse_solvers_lists(diffuse_route):
    rng = np.random.default_rng(13)
    case = case_of(rng, shop_clicks(rng, 100, 40))
    for one, other in zip(
        case.lists("e_simrank", Workers(1)), case.lists("e_simrank", Pickling(3)), strict=True
    ):
        assert np.array_equal(one, other)
