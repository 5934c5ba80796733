"""The one-hop query measures against similaripy, on Liu's graph and on awkward shapes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

import querykin
from benchmarks.click_graphs import (
    TOP,
    dense_shop,
    generated,
    job_for,
    one_hub,
    peer_seconds_on_liu,
    similaripy_cosine,
)
from benchmarks.harness import Bench, Row, timed, timed_command
from querykin.core.arrays import Csr, Lists
from querykin.measures.job import QueryLinks
from querykin.measures.onehop.methods import common_neighbors, cosine, jaccard

METHODS = {"cosine": cosine, "jaccard": jaccard, "common-neighbors": common_neighbors}
LEAST_RATIO = 5
SAMPLE = 100
TOLERANCE = 1e-5


def worst_error(method: str, clicks: Csr, lists: Lists) -> float:
    """In sampled rows, how far a score is from its target's true one, or from the true one of its rank."""
    rows = clicks.scipy().astype(np.float64)
    rows = rows if method == "cosine" else rows.sign()
    columns, squares = rows.T.tocsr(), rows.power(2).sum(axis=1)
    rng, worst = np.random.default_rng(0), 0.0
    # Sampling edges favours the queries with many resources, which are the hard ones.
    for query in np.searchsorted(clicks.indptr, rng.integers(len(clicks.indices), size=SAMPLE), "right") - 1:
        ids, values = (rows.indices[span := slice(*rows.indptr[query : query + 2])], rows.data[span])
        products = columns[ids].multiply(values[:, None]).tocoo()
        others, places = np.unique(products.col, return_inverse=True)
        dots = np.bincount(places, products.data)
        true = {
            "cosine": dots / np.sqrt(squares[query] * squares[others]),
            "jaccard": dots / (squares[query] + squares[others] - dots),
            "common-neighbors": dots,
        }[method]
        best, targets = -np.sort(-true[others != query])[:TOP], lists.targets[lists.span(query)]
        if len(targets) != len(best) or not np.isin(targets, others).all():
            return np.inf
        scores = lists.scores[lists.span(query)]
        errors = np.abs([scores - best, scores - true[np.searchsorted(others, targets)]])
        worst = max(worst, errors.max(initial=0))
    return worst


def measured(method: str, shape: str, clicks: Csr) -> Row:
    toy = Csr.of(np.ones((2 * TOP, 2)))
    METHODS[method](QueryLinks(toy), job_for(toy))  # compiles the kernels
    run = timed(lambda: METHODS[method](QueryLinks(clicks), job_for(clicks)))
    error = worst_error(method, clicks, run.value)
    accuracy = f"largest error in {SAMPLE} rows: {error:.0e}"
    job = f"`{method}`, top {TOP} for {clicks.height:,} queries ({shape})"
    return Row(job, replace(run, value=None), accuracy=accuracy, met=None if error <= TOLERANCE else False)


def against_peer(row: Row, seconds: float, least: float | None = None) -> Row:
    ratio = seconds / row.ours.seconds
    row = replace(row, peers=f"similaripy: {seconds:.1f} s", result=f"{ratio:.1f}× as fast")
    return replace(row, target=f"{least}×", met=row.met is None and ratio >= least) if least else row


def on_liu(bench: Bench) -> Iterator[Row]:
    clicks = generated(bench, "liu")
    ours, *others = (measured(method, "`liu`", clicks) for method in METHODS)
    yield against_peer(ours, peer_seconds_on_liu(bench), LEAST_RATIO)
    yield from others


def bestsellers(scale: float) -> Csr:
    """50,000 queries draw 20 of 5,000 products by Zipf's law, so that nearly any two share one."""
    rng, count = np.random.default_rng(0), int(50_000 * scale)
    products = (5001 ** rng.random(20 * count)).astype(int) - 1
    clicks = np.minimum(rng.zipf(2.0, len(products)), 10_000)
    return Csr.of(sp.coo_array((clicks, (np.repeat(np.arange(count), 20), products))))


def on_other_shapes(bench: Bench) -> Iterator[Row]:
    yield measured("cosine", "`liu`, another seed", generated(bench, "liu", seed=1))
    # similaripy would compare every two of the hub's queries.
    yield measured("cosine", "all clicked one URL", one_hub(bench.scale))
    for shape, make in (("a dense shop", dense_shop), ("a shop with bestsellers", bestsellers)):
        clicks = make(bench.scale)
        yield against_peer(measured("cosine", shape, clicks), similaripy_cosine(clicks).seconds)


def sessions(bench: Bench) -> Iterator[Row]:
    folder = bench.folder / "model-session"
    run = timed_command(
        "mine", bench.log("aol", bench.scale / 10), "-o", folder, "--methods", "session", "--min-users", 1
    )
    facts = querykin.load(folder).store.facts
    result = f"{facts['pairs']['session']:,} pairs; ranking them took {facts['seconds']['session']:.1f} s"
    yield Row("Whole `mine --methods session` on a tenth of `aol`", run, result=result)


SECTIONS = {"onehop": on_liu, "onehop-shapes": on_other_shapes, "session": sessions}
