"""The SimRank family against 0.1.0, similaripy and networkx, on Liu's graph and on awkward shapes."""

import ctypes
import gc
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
from querykin.core.arrays import Csr, offsets_of
from querykin.core.settings import Settings
from querykin.core.workers import Workers
from querykin.measures.job import QueryLinks
from querykin.measures.registry import METHODS

MOST_FOR_EVIDENCE = 1.2
MOST_FOR_QUERY_GRAPH = 3
LEAST_BASELINE_RATIO = 1.5
LEAST_NETWORKX_RATIO = 200
WARM_UP = 0.03
"""A scale of `liu` at which every method takes the approximate solver."""
UNSEEN_SEED = 7
"""No constant of the solvers was chosen on a graph from this seed."""


def compile_kernels(bench: Bench) -> None:
    """One run through each of the three solvers."""
    for clicks in (real(bench, "Best Buy"), generated(bench, "liu", WARM_UP)):
        links = QueryLinks(clicks, entities=clicks)
        for method in ("simrank", "e-simrank"):
            METHODS[method].load()(links, job_for(clicks))


def run_method(method: str, links: QueryLinks, floor: int, sources: np.ndarray) -> Timed:
    """Lists go to disk, as in `mine`. The value is cut down to the lists of `sources`."""
    job = job_for(links.clicks, floor)
    release_memory()
    with TemporaryDirectory() as scratch:
        run = timed(
            partial(METHODS[method].load(), links, replace(job, workers=Workers(scratch=Path(scratch))))
        )
        return replace(run, value=rows_of(run.value, sources))


def title_of(method: str, shape: str, links: QueryLinks) -> str:
    return f"`{method}`, top {TOP} for {links.clicks.height:,} queries ({shape})"


def unchecked(method: str, shape: str, links: QueryLinks, floor: int = 1) -> Row:
    """A row without accuracy."""
    run = run_method(method, links, floor, np.zeros(0, int))
    return Row(title_of(method, shape, links), replace(run, value=None))


def measured(method: str, shape: str, links: QueryLinks, sample: int, floor: int = 1) -> Iterator[Row]:
    """One row, and a second for `e-simrank` after `w-simrank` if there are entities."""
    job, sampled = job_for(links.clicks, floor), sample_of(links.clicks, sample)
    names = [method, *["e-simrank"] * (method == "w-simrank" and links.entities is not None)]
    runs = {name: run_method(name, links, floor, sampled.sources) for name in names}
    for name, reference in references(links, job.cut.offered, list(runs), sampled).items():
        found = accuracy(runs[name].value, reference, TOP)
        text = f"{len(sampled.sources)} rows of the largest component: {found}"
        if floor > 1 or name == "e-simrank":
            text += (
                f"; by the best score before the filter: {accuracy(runs[name].value, reference, TOP, True)}"
            )
        yield Row(
            title_of(name, shape, links),
            replace(runs[name], value=None),
            accuracy=text,
            met=None if found.met else False,
        )


def release_memory() -> None:
    """So that a row's peak is its own. glibc keeps freed memory unless asked."""
    gc.collect()
    with suppress(OSError, AttributeError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)


def against(row: Row, peer: str, seconds: float, most: float) -> Row:
    share = row.ours.seconds / seconds
    row = replace(row, peers=f"{peer}: {seconds:.1f} s", result=f"{share:.2f}× its time")
    return replace(row, target=f"at most {most:g}×", met=row.met is None and share <= most)


def named_entities(bench: Bench, shape: str, scale: float, seed: int = 0) -> QueryLinks:
    """A generated graph, where most openings of a query, and some of the words after them, name an entity."""
    clicks = generated(bench, shape, scale, seed)
    texts = querykin.load(model_folder(bench, shape, scale, seed)).store.graph.queries.texts.arrow()
    letters = ((0, 17), (18, 26)) if shape == "liu" else ((0, 6), (7, 13))
    parts = (pc.utf8_slice_codeunits(texts, *span).dictionary_encode() for span in letters)
    topic, word = (part.indices.to_numpy() for part in parts)
    named = np.column_stack([topic % 10 < 7, word % 10 < 2])
    ids = np.column_stack([topic, topic.max() + 1 + word])[named]
    entities = Csr(offsets_of(named.sum(axis=1)), ids, np.ones(len(ids), np.float32), int(ids.max()) + 1)
    return QueryLinks(clicks, entities=entities)


def on_liu(bench: Bench) -> Iterator[Row]:
    compile_kernels(bench)
    links = named_entities(bench, "liu", bench.scale)
    peer = "similaripy's one-hop cosine", peer_seconds_on_liu(bench)
    yield against(next(measured("simrank", "`liu`", links, 320)), *peer, 1)
    plain, with_entities = measured("w-simrank", "`liu`", links, 256)
    yield against(plain, *peer, 1)
    yield against(with_entities, "`w-simrank`", plain.ours.seconds, MOST_FOR_EVIDENCE)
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
    links, shape = named_entities(bench, "liu", bench.scale / 10, UNSEEN_SEED), "a tenth of `liu`"
    for method in ("w-simrank", "simrank++"):
        yield from measured(method, shape, links, 256)
    yield from measured(
        "w-simrank", "all clicked one URL", QueryLinks(one_hub(bench.scale / 5, UNSEEN_SEED)), 32
    )


BASELINE_RUN = """
import sys, tempfile, time
from pathlib import Path
import scipy.sparse as sp
from querykin.core.arrays import Csr
from querykin.core.workers import Workers
from querykin.measures.job import Cut, Job, QueryLinks
from querykin.measures.registry import METHODS

method, top, *graphs = sys.argv[1:]
for graph in graphs:
    clicks = Csr.of(sp.load_npz(graph))
    totals = clicks.scipy().sum(axis=1, dtype=float).astype(int)
    with tempfile.TemporaryDirectory() as scratch:
        job, rank = Job(Cut.of(int(top), totals > 0, totals), Workers(scratch=Path(scratch))), METHODS[method].load()
        started = time.perf_counter()
        rank(QueryLinks(clicks), job)
        seconds = time.perf_counter() - started
print(seconds)
"""
"""What `run_method` does, in 0.1.0's names. All graphs but the last are there to compile the kernels."""


def against_baseline(bench: Bench) -> Iterator[Row]:
    compile_kernels(bench)
    links = QueryLinks(generated(bench, "liu", seed=UNSEEN_SEED))
    graphs = [
        f"{model_folder(bench, 'liu', *each)}.npz" for each in ((WARM_UP, 0), (bench.scale, UNSEEN_SEED))
    ]
    for method in ("simrank", "w-simrank"):
        row = next(measured(method, "`liu`", links, 64))
        release_memory()
        if old := baseline_python(bench, "-P", "-c", BASELINE_RUN, method, TOP, *graphs):
            ratio = float(old.value) / row.ours.seconds
            row = replace(
                row,
                peers=f"0.1.0: {float(old.value):.1f} s, {old.peak_gib:.1f} GiB",
                result=f"{ratio:.2f}× as fast",
            )
            row = replace(
                row, target=f"{LEAST_BASELINE_RATIO}×", met=row.met is None and ratio >= LEAST_BASELINE_RATIO
            )
        yield row


def on_dense_shop(bench: Bench) -> Iterator[Row]:
    """0.1.0 refuses `w-simrank` here. `e-simrank` differs only in its choice of candidates, so it is not timed."""
    links, shape = QueryLinks(dense_shop(bench.scale, UNSEEN_SEED)), "a dense shop"
    compile_kernels(bench)
    small = dense_shop(0.05)  # the smallest that takes the same solver, to compile it
    METHODS["w-simrank"].load()(QueryLinks(small), job_for(small))
    yield (plain := unchecked("simrank", shape, links))
    row = next(measured("w-simrank", shape, links, 32))
    yield against(row, "`simrank`", plain.ours.seconds, MOST_FOR_QUERY_GRAPH)


def on_aol(bench: Bench) -> Iterator[Row]:
    """0.1.0 refuses `w-simrank` and `e-simrank` on both graphs.

    The reference lists every pair of a query's resources, so it can check only the smaller one.
    """
    compile_kernels(bench)
    offered = "those with 3 clicks offered"
    links = named_entities(bench, "aol", bench.scale / 100, UNSEEN_SEED)
    yield from measured("w-simrank", f"a hundredth of `aol`, {offered}", links, 128, floor=3)
    links, shape = named_entities(bench, "aol", bench.scale / 10, UNSEEN_SEED), f"a tenth of `aol`, {offered}"
    yield (plain := unchecked("simrank", shape, links, floor=3))
    for method in ("w-simrank", "e-simrank"):
        row = unchecked(method, shape, links, floor=3)
        yield against(row, "`simrank`", plain.ours.seconds, MOST_FOR_QUERY_GRAPH)


SECTIONS = {
    "simrank": on_liu,
    "simrank-baseline": against_baseline,
    "simrank-accuracy": on_hard_lists,
    "simrank-shop": on_dense_shop,
    "simrank-aol": on_aol,
    "simrank-networkx": against_networkx,
    "simrank-shapes": on_other_shapes,
}
