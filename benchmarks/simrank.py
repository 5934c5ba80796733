"""The SimRank family against 0.1.0, similaripy and networkx, on Liu's graph and on awkward shapes."""

import ctypes
import gc
import pickle
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp

import querykin
from benchmarks.baseline import baseline_python
from benchmarks.click_graphs import (
    REAL_LOGS,
    TOP,
    dense_shop,
    generated,
    job_for,
    model_folder,
    one_hub,
    peer_seconds_on_liu,
    real,
)
from benchmarks.harness import Bench, Row, Timed, timed
from benchmarks.sampled import accuracy, references, rows_of, sample_of
from querykin.core.arrays import Csr, Lists, offsets_of
from querykin.core.settings import Settings
from querykin.core.workers import Workers
from querykin.measures.job import QueryLinks
from querykin.measures.registry import METHODS

MOST_FOR_EVIDENCE = 1.2
MOST_FOR_QUERY_GRAPH = 3
LEAST_BASELINE_RATIO = 1.5
LEAST_NETWORKX_RATIO = 200
ALSO_ACCURATE = ", and accurate"
WARM_UP = 0.03
"""A scale of `liu` at which every method takes the approximate solver."""
SHOP_WARM_UP = 0.05
"""The least scale of the dense shop that takes the solver for diffuse graphs."""
UNSEEN_SEED = 11
"""No constant of the solvers was chosen on a graph from this seed."""


def warm_up_graphs(bench: Bench) -> list[QueryLinks]:
    """Small graphs that between them take the exact solvers and the approximate one."""
    graphs = real(bench, "Best Buy"), generated(bench, "liu", WARM_UP)
    return [QueryLinks(clicks, entities=clicks) for clicks in graphs]


def compile_kernels(bench: Bench, *others: QueryLinks) -> None:
    for links in (*warm_up_graphs(bench), *others):
        for method in ("simrank", "e-simrank"):
            METHODS[method].load()(links, job_for(links.clicks))


def run_method(method: str, links: QueryLinks, floor: int, sources: np.ndarray) -> Timed:
    """Lists go to disk, as in `mine`. The value is cut down to the lists of `sources`."""
    job = job_for(links.clicks, floor)
    release_memory()
    with TemporaryDirectory() as scratch:
        run = timed(
            partial(METHODS[method].load(), links, replace(job, workers=Workers(scratch=Path(scratch))))
        )
        return replace(run, value=rows_of(run.value, sources))


BASELINE_RUN = """
import pickle, sys, tempfile, time
from pathlib import Path
from querykin.core.arrays import Csr
from querykin.core.errors import QuerykinError
from querykin.core.workers import Workers
from querykin.measures.job import Cut, Job, QueryLinks
from querykin.measures.registry import METHODS

exchange = Path(sys.argv[1])
method, top, floor, sources, graphs = pickle.loads(exchange.read_bytes())
for clicks, entities in graphs:
    links = QueryLinks(Csr.of(clicks), entities=None if entities is None else Csr.of(entities))
    totals, rank = clicks.sum(axis=1, dtype=float).astype(int), METHODS[method].load()
    with tempfile.TemporaryDirectory() as scratch:
        job = Job(Cut.of(top, totals >= floor, totals), Workers(scratch=Path(scratch)))
        started = time.perf_counter()
        try:
            lists = rank(links, job)
        except QuerykinError:
            exchange.write_bytes(pickle.dumps(None))
            break
        seconds = time.perf_counter() - started
        if clicks is graphs[-1][0]:
            spans = [lists.span(source) for source in sources]
            rows = [(lists.targets[span].tolist(), lists.scores[span].tolist()) for span in spans]
            exchange.write_bytes(pickle.dumps((seconds, rows)))
"""
"""What `run_method` does, in 0.1.0's names. All graphs but the last are there to compile the kernels."""


def run_baseline(
    bench: Bench, method: str, links: QueryLinks, floor: int, sources: np.ndarray
) -> Timed | str:
    """As `run_method`, in 0.1.0. Where there is no time to give, returns the reason."""
    graphs = [
        (each.clicks.scipy(), each.entities.scipy() if method == "e-simrank" and each.entities else None)
        for each in (*warm_up_graphs(bench), links)
    ]
    exchange = bench.run_folder / "simrank-baseline"
    exchange.write_bytes(pickle.dumps((method, TOP, floor, sources, graphs)))
    release_memory()
    if not (process := baseline_python(bench, "-P", "-c", BASELINE_RUN, exchange)):
        return "not run"
    if not (result := pickle.loads(exchange.read_bytes())):
        return "refused"
    seconds, rows = result
    targets, scores = (np.array([item for row in rows for item in row[part]]) for part in (0, 1))
    offsets = offsets_of(np.array([len(row[0]) for row in rows], int))
    return Timed(seconds, process.peak_gib, Lists(offsets, targets, scores))


def measured(
    method: str,
    shape: str,
    links: QueryLinks,
    sample: int,
    floor: int = 1,
    baseline: Bench | None = None,
    least_ratio: float = 0,
) -> Iterator[Row]:
    """One row, and a second for `e-simrank` after `w-simrank` if there are entities.

    Accuracy is checked on `sample` of the timed lists. Given a `baseline`, 0.1.0 does the same job.
    """
    names = [method, *["e-simrank"] * (method == "w-simrank" and links.entities is not None)]
    sampled = sample_of(links.clicks, sample)
    runs = {name: run_method(name, links, floor, sampled.sources) for name in names}
    truth = references(links, job_for(links.clicks, floor).cut.offered, names, sampled) if sample else {}
    for name, run in runs.items():
        row = Row(
            f"`{name}`, top {TOP} for {links.clicks.height:,} queries ({shape})", replace(run, value=None)
        )
        if sample:
            found = accuracy(run.value, truth[name], TOP)
            text = f"{len(sampled.sources)} rows of the largest component: {found}"
            if floor > 1 or name == "e-simrank":
                text += (
                    f"; by the best score before the filter: {accuracy(run.value, truth[name], TOP, True)}"
                )
            row = replace(row, accuracy=text, met=None if found.met else False)
        old = run_baseline(baseline, name, links, floor, sampled.sources) if baseline else None
        if isinstance(old, str):
            row = replace(row, peers=f"0.1.0: {old}")
        elif old:
            ratio, checked = (
                old.seconds / run.seconds,
                f", {accuracy(old.value, truth[name], TOP)}" if sample else "",
            )
            peers = f"0.1.0: {old.seconds:.3g} s, {old.peak_gib:.1f} GiB{checked}"
            row = replace(row, peers=peers, result=f"{ratio:.2f}× as fast")
            if least_ratio:
                row = replace(
                    row,
                    target=f"{least_ratio:g}×{ALSO_ACCURATE}",
                    met=row.met is None and ratio >= least_ratio,
                )
        yield row


def release_memory() -> None:
    """So that a row's peak is its own. glibc keeps freed memory unless asked."""
    gc.collect()
    with suppress(OSError, AttributeError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)


def against(row: Row, peer: str, seconds: float, most: float) -> Row:
    share = row.ours.seconds / seconds
    peers = "; ".join(filter(None, [row.peers, f"{peer}: {seconds:.1f} s"]))
    row = replace(row, peers=peers, result=f"{share:.2f}× its time")
    return replace(
        row,
        target=f"at most {most:g}×{ALSO_ACCURATE * bool(row.accuracy)}",
        met=row.met is None and share <= most,
    )


def with_entities(clicks: Csr, ids: np.ndarray, named: np.ndarray) -> QueryLinks:
    """Each query has those of its row of `ids` that are `named`."""
    ids = ids[named].astype(np.int32)
    entities = Csr(offsets_of(named.sum(axis=1)), ids, np.ones(len(ids), np.float32), int(ids.max()) + 1)
    return QueryLinks(clicks, entities=entities)


def named_entities(bench: Bench, shape: str, scale: float, seed: int = 0) -> QueryLinks:
    """A generated graph, where most openings of a query, and some of the words after them, name an entity."""
    clicks = generated(bench, shape, scale, seed)
    texts = querykin.load(model_folder(bench, shape, scale, seed)).store.graph.queries.texts.arrow()
    letters = ((0, 17), (18, 26)) if shape == "liu" else ((0, 6), (7, 13))
    parts = (pc.utf8_slice_codeunits(texts, *span).dictionary_encode() for span in letters)
    topic, word = (part.indices.to_numpy() for part in parts)
    named = np.column_stack([topic % 10 < 7, word % 10 < 2])
    return with_entities(clicks, np.column_stack([topic, topic.max() + 1 + word]), named)


def on_liu(bench: Bench) -> Iterator[Row]:
    compile_kernels(bench)
    links = named_entities(bench, "liu", bench.scale)
    peer = "similaripy's one-hop cosine", peer_seconds_on_liu(bench)
    yield against(next(measured("simrank", "`liu`", links, 320)), *peer, 1)
    plain, weighed = measured("w-simrank", "`liu`", links, 256)
    yield against(plain, *peer, 1)
    yield against(weighed, "`w-simrank`", plain.ours.seconds, MOST_FOR_EVIDENCE)
    smaller = QueryLinks(generated(bench, "liu", bench.scale / 10))
    for method in ("simrank++", "walk"):
        yield from measured(method, "a tenth of `liu`", smaller, 128)


def against_networkx(bench: Bench) -> Iterator[Row]:
    import networkx as nx

    compile_kernels(bench)
    clicks = real(bench, "Best Buy")
    matrix, job, rank = clicks.scipy(), job_for(clicks), METHODS["simrank"].load()
    graph = nx.from_scipy_sparse_array(sp.block_array([[None, matrix], [matrix.T, None]]))
    runs = sorted(
        (timed(lambda: rank(QueryLinks(clicks), job)) for _ in range(5)), key=lambda run: run.seconds
    )
    ours = runs[len(runs) // 2]
    # Asking for one source spares networkx a dictionary of all pairs; it computes the same matrix.
    source = int(np.diff(matrix.indptr).argmax())
    peer = timed(lambda: nx.simrank_similarity(graph, source, importance_factor=Settings.decay))
    span = ours.value.span(source)
    theirs = np.array([peer.value[target] for target in ours.value.targets[span]])
    error, ratio = np.abs(ours.value.scores[span] - theirs).max() / theirs.max(), peer.seconds / ours.seconds
    yield Row(
        f"`simrank` on {len(graph):,} nodes (Best Buy), median of {len(runs)}",
        replace(ours, value=None),
        f"networkx: {peer.seconds:.1f} s",
        f"{ratio:.0f}× as fast",
        f"{LEAST_NETWORKX_RATIO}×",
        ratio >= LEAST_NETWORKX_RATIO and error <= 0.01,
        f"largest difference in the busiest query's list: {error:.2%}",
    )


def both_walks(shape: str, clicks: Csr, sample: int) -> Iterator[Row]:
    for method in ("simrank", "w-simrank"):
        yield from measured(method, shape, QueryLinks(clicks), sample)


def on_other_shapes(bench: Bench) -> Iterator[Row]:
    compile_kernels(bench)
    for name in REAL_LOGS:
        yield from both_walks(name, real(bench, name), 256)
    yield from both_walks("all clicked one URL", one_hub(bench.scale), 32)


def on_hard_lists(bench: Bench) -> Iterator[Row]:
    """The methods and the shape whose accuracy is closest to the bounds."""
    compile_kernels(bench)
    links = named_entities(bench, "liu", bench.scale / 10, UNSEEN_SEED)
    for method in ("w-simrank", "simrank++"):
        yield from measured(method, "a tenth of `liu`", links, 512, baseline=bench)
    hub = QueryLinks(one_hub(bench.scale, UNSEEN_SEED))
    yield from measured("w-simrank", "all clicked one URL", hub, 32, baseline=bench)


def against_baseline(bench: Bench) -> Iterator[Row]:
    compile_kernels(bench)
    links = QueryLinks(generated(bench, "liu", seed=UNSEEN_SEED))
    for method in ("simrank", "w-simrank"):
        yield from measured(method, "`liu`", links, 64, baseline=bench, least_ratio=LEAST_BASELINE_RATIO)


def against_simrank(
    bench: Bench, shape: str, links: QueryLinks, sample: int, floor: int = 1
) -> Iterator[Row]:
    """`simrank`, and then the two methods on Liu's graph against its time."""
    yield (plain := next(measured("simrank", shape, links, sample, floor, bench)))
    for row in measured("w-simrank", shape, links, sample, floor, bench):
        yield against(row, "`simrank`", plain.ours.seconds, MOST_FOR_QUERY_GRAPH)


def shop_with_entities(scale: float, seed: int = 0) -> QueryLinks:
    """Most queries name the aisle of the product that they click most, and some name one of 500 brands."""
    clicks, rng = dense_shop(scale, seed), np.random.default_rng(seed)
    ids = np.column_stack([clicks.scipy().argmax(axis=1) // 100, 50 + rng.integers(500, size=clicks.height)])
    return with_entities(clicks, ids, rng.random(ids.shape) < [0.7, 0.2])


def on_dense_shop(bench: Bench) -> Iterator[Row]:
    compile_kernels(bench, shop_with_entities(SHOP_WARM_UP))
    yield from against_simrank(bench, "a dense shop", shop_with_entities(bench.scale, UNSEEN_SEED), 32)


def on_aol(bench: Bench) -> Iterator[Row]:
    """The reference lists every pair of a query's resources, so it can check only the smaller graph."""
    smaller, larger = (
        named_entities(bench, "aol", bench.scale * share, UNSEEN_SEED) for share in (0.03, 0.1)
    )
    compile_kernels(bench, smaller)
    yield from against_simrank(bench, "3% of `aol`, those with 3 clicks offered", smaller, 64, floor=3)
    yield from against_simrank(bench, "a tenth of `aol`, those with 3 clicks offered", larger, 0, floor=3)


SECTIONS = {
    "simrank": on_liu,
    "simrank-baseline": against_baseline,
    "simrank-accuracy": on_hard_lists,
    "simrank-shop": on_dense_shop,
    "simrank-aol": on_aol,
    "simrank-networkx": against_networkx,
    "simrank-shapes": on_other_shapes,
}
