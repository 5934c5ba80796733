import numpy as np
import pytest

from querykin.core import spill
from querykin.core.arrays import Csr
from querykin.core.errors import QuerykinError
from querykin.core.workers import Workers
from querykin.measures import topk
from querykin.measures.job import Job, QueryLinks, TopKSpec
from querykin.measures.onehop import index, methods
from querykin.measures.onehop.methods import common_neighbors, cosine, jaccard, session

TOY = np.array([[8, 2, 0], [3, 3, 0], [0, 4, 6], [0, 0, 5]])


def plain_cosine(clicks):
    lengths = np.linalg.norm(clicks, axis=1)
    return clicks @ clicks.T / np.maximum(np.outer(lengths, lengths), 1e-300)


def plain_common_neighbors(clicks):
    linked = (clicks > 0).astype(float)
    return linked @ linked.T


def plain_jaccard(clicks):
    shared, degrees = plain_common_neighbors(clicks), (clicks > 0).sum(axis=1)
    return shared / np.maximum(degrees[:, None] + degrees - shared, 1)


TWINS = {cosine: plain_cosine, jaccard: plain_jaccard, common_neighbors: plain_common_neighbors}


def job_for(clicks, top=10, offered=None, threads=2):
    offered = np.ones(len(clicks), bool) if offered is None else offered
    return Job(TopKSpec.of(top, offered, clicks.sum(axis=1).astype(np.int64)), Workers(threads))


def assert_lists_match(lists, scores, cut):
    scores = scores.astype(np.float32) * cut.offered
    np.fill_diagonal(scores, 0)
    assert len(lists.offsets) == len(scores) + 1
    for query, row in enumerate(scores):
        best = np.lexsort((cut.tie_rank, -row))[: min(cut.top, np.count_nonzero(row))]
        assert lists.targets[lists.span(query)].tolist() == best.tolist()
        assert lists.scores[lists.span(query)].tolist() == row[best].tolist()


def random_clicks(rng, queries, resources, most_per_query, skew):
    popularity = np.arange(1.0, resources + 1) ** -skew
    clicks = np.zeros((queries, resources))
    for row in clicks:
        chosen = rng.choice(resources, rng.integers(most_per_query + 1), p=popularity / popularity.sum())
        row[chosen] = np.minimum(rng.zipf(2.0, len(chosen)), 50)
    return clicks


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        (common_neighbors, [2, 1, 0, 1, 0, 1]),
        (jaccard, [1, 0.333333, 0, 0.333333, 0, 0.5]),
        (cosine, [0.857493, 0.134535, 0, 0.392232, 0, 0.832050]),
    ],
)
def test_reference_values(method, expected):
    lists = method(QueryLinks(Csr.of(TOY)), job_for(TOY))
    scores = np.zeros((4, 4))
    scores[lists.sources(), lists.targets] = lists.scores
    assert scores[np.triu_indices(4, 1)] == pytest.approx(expected, abs=1e-6)
    assert np.array_equal(scores, scores.T)


@pytest.mark.parametrize("method", TWINS)
@pytest.mark.parametrize(
    ("seed", "shape", "top"),
    [
        (0, (300, 400, 2, 0.0), 3),
        (1, (1500, 300, 3, 1.5), 10),
        (2, (2000, 200, 12, 1.2), 2),
        (3, (2000, 4, 4, 1.0), 5),
        (4, (2500, 900, 8, 1.4), 1),
        (5, (700, 20, 6, 1.0), 300),
        (6, (3000, 600, 5, 1.9), 3),
        (7, (3000, 8, 4, 0.8), 2),
    ],
)
def test_lists_equal_the_plain_twin(method, seed, shape, top):
    rng = np.random.default_rng(seed)
    clicks = random_clicks(rng, *shape)
    job = job_for(clicks, top, offered=rng.random(len(clicks)) < 0.85, threads=1 + seed % 3)
    assert_lists_match(method(QueryLinks(Csr.of(clicks)), job), TWINS[method](clicks), job.cut)


@pytest.mark.parametrize("method", TWINS)
@pytest.mark.parametrize("seed", range(2))
def test_several_hubs_in_small_blocks_spooled_to_disk(method, seed, monkeypatch, tmp_path):
    monkeypatch.setattr(methods, "_BLOCK_KEYS", 200)
    monkeypatch.setattr(index, "_BLOCK_QUERIES", 170)
    monkeypatch.setattr(topk, "_BLOCK_ITEMS", 170)
    monkeypatch.setattr(spill, "ON_DISK_FROM_BYTES", 1000)
    rng = np.random.default_rng(seed)
    hubs = (rng.random((2600, 3)) < [0.8, 0.7, 0.6]) * rng.integers(1, 3, (2600, 3))
    clicks = np.hstack([hubs, random_clicks(rng, 2600, 1500, 2, 0.6)])
    cut = job_for(clicks, 4, offered=rng.random(2600) < 0.9).cut
    lists = method(QueryLinks(Csr.of(clicks)), Job(cut, Workers(2, scratch=tmp_path)))
    assert_lists_match(lists, TWINS[method](clicks), cut)


@pytest.mark.parametrize("method", TWINS)
@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (3, 2)])
def test_a_graph_without_edges_gives_empty_lists(method, shape):
    clicks = np.zeros(shape)
    assert method(QueryLinks(Csr.of(clicks)), job_for(clicks)).offsets.tolist() == [0] * (shape[0] + 1)


@pytest.mark.parametrize("seed", range(3))
def test_session_ranks_by_share_of_reformulations(seed):
    rng = np.random.default_rng(seed)
    reformulations = random_clicks(rng, 60, 60, 9, 1.0)
    np.fill_diagonal(reformulations, 0)
    clicks = random_clicks(rng, 60, 5, 1, 1.0)
    job = job_for(clicks, 3, offered=rng.random(60) < 0.8)
    lists = session(QueryLinks(Csr.of(clicks), reformulations=Csr.of(reformulations)), job)
    assert_lists_match(lists, reformulations / (reformulations.sum(axis=1, keepdims=True) + 1), job.cut)


def test_session_without_visits_names_the_columns_it_needs():
    with pytest.raises(QuerykinError, match="time column"):
        session(QueryLinks(Csr.of(TOY)), job_for(TOY))
