"""The SimRank family against similaripy and networkx, on Liu's graph and on awkward shapes."""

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
from benchmarks.click_graphs import (
    REAL_LOGS,
    TOP,
    dense_shop,
    generated,
    job_for,
    one_hub,
    peer_seconds_on_liu,
    real,
)
from benchmarks.harness import Bench, Row, timed
from benchmarks.sampled import accuracy, references, rows_of, sample_of
from querykin.core.arrays import Csr, offsets_of
from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.core.workers import Workers
from querykin.measures.job import QueryLinks
from querykin.measures.registry import METHODS

MOST_FOR_EVIDENCE = 1.2
LEAST_NETWORKX_RATIO = 200


def compile_kernels(bench: Bench) -> None:
    """One run through each of the three solvers."""
    for clicks in (real(bench, "Best Buy"), generated(bench, "liu", 0.01)):
        links = QueryLinks(clicks, entities=clicks)
        for method in ("simrank", "e-simrank"):
            METHODS[method].load()(links, job_for(clicks))


def measured(method: str, shape: str, links: QueryLinks, sample: int, floor: int = 1) -> Iterator[Row]:
    """One row, and a second for `e-simrank` after `w-simrank` if there are entities.

    Lists go to disk, as in `mine`, and are cut down to the sampled rows before the next run.
    """
    job, sampled = job_for(links.clicks, floor), sample_of(links.clicks, sample)
    runs = {}
    for name in [method, *["e-simrank"] * (method == "w-simrank" and links.entities is not None)]:
        release_memory()
        with TemporaryDirectory() as scratch:
            on_disk = replace(job, workers=Workers(scratch=Path(scratch)))
            run = timed(partial(METHODS[name].load(), links, on_disk))
            runs[name] = run = replace(run, value=rows_of(run.value, sampled.sources))
    for name, reference in references(links, job.cut.offered, list(runs), sampled).items():
        found = accuracy(runs[name].value, reference, TOP)
        text = f"{len(sampled.sources)} rows of the largest component: {found}"
        if floor > 1 or name == "e-simrank":
            text += (
                f"; by the best score before the filter: {accuracy(runs[name].value, reference, TOP, True)}"
            )
        title = f"`{name}`, top {TOP} for {links.clicks.height:,} queries ({shape})"
        yield Row(title, replace(runs[name], value=None), accuracy=text, met=None if found.met else False)


def release_memory() -> None:
    """So that a row's peak is its own. glibc keeps freed memory unless asked."""
    gc.collect()
    with suppress(OSError, AttributeError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)


def against(row: Row, peer: str, seconds: float, most: float) -> Row:
    share = row.ours.seconds / seconds
    row = replace(row, peers=f"{peer}: {seconds:.1f} s", result=f"{share:.2f}× its time")
    return replace(row, target=f"at most {most:g}×", met=row.met is None and share <= most)


def named_entities(bench: Bench) -> QueryLinks:
    """Liu's graph, where most pairs of opening words, and some single words, name an entity."""
    clicks = generated(bench, "liu")
    texts = querykin.load(bench.folder / f"clicks-liu-{bench.scale:g}-0").store.graph.queries.texts.arrow()
    parts = (pc.utf8_slice_codeunits(texts, *span).dictionary_encode() for span in ((0, 17), (18, 26)))
    topic, word = (part.indices.to_numpy() for part in parts)
    named = np.column_stack([topic % 10 < 7, word % 10 < 2])
    ids = np.column_stack([topic, topic.max() + 1 + word])[named]
    entities = Csr(offsets_of(named.sum(axis=1)), ids, np.ones(len(ids), np.float32), int(ids.max()) + 1)
    return QueryLinks(clicks, entities=entities)


def on_liu(bench: Bench) -> Iterator[Row]:
    compile_kernels(bench)
    links = named_entities(bench)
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
        try:
            yield from measured(method, shape, QueryLinks(clicks), sample)
        except QuerykinError as refusal:
            yield Row(f"`{method}` ({shape})", timed(lambda: None), result=f"refused: {refusal}", met=False)


def on_other_shapes(bench: Bench) -> Iterator[Row]:
    compile_kernels(bench)
    for name in REAL_LOGS:
        yield from both_walks(name, real(bench, name), 256)
    yield from both_walks("`liu`, another seed", generated(bench, "liu", bench.scale / 10, seed=1), 512)
    yield from both_walks("all clicked one URL", one_hub(bench.scale), 32)
    yield from both_walks("a dense shop", dense_shop(bench.scale), 32)


def on_aol(bench: Bench) -> Iterator[Row]:
    """A tenth of the log, as the reference solve for all of it would take longer than the whole benchmark."""
    compile_kernels(bench)
    links = QueryLinks(generated(bench, "aol", bench.scale / 10))
    yield from measured("simrank", "a tenth of `aol`, those with 3 clicks offered", links, 64, floor=3)


SECTIONS = {
    "simrank": on_liu,
    "simrank-networkx": against_networkx,
    "simrank-shapes": on_other_shapes,
    "simrank-aol": on_aol,
}
