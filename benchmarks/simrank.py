"""The SimRank family against similaripy and networkx, on Liu's graph and on awkward shapes."""

from collections.abc import Iterator
from dataclasses import replace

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
from benchmarks.single_source import accuracy, references
from querykin.core.arrays import Csr, offsets_of
from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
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
    """One row, and a second for `e-simrank` after `w-simrank` if there are entities."""
    job = job_for(links.clicks, floor)
    first = timed(lambda: METHODS[method].load()(links, job))
    for name, reference in references(links, job.cut.offered, method, sample).items():
        run = first if name == method else timed(lambda name=name: METHODS[name].load()(links, job))
        found = accuracy(run.value, reference, TOP)
        text = f"{len(reference.sources)} rows of the largest component: {found}"
        if floor > 1 or name == "e-simrank":
            text += f"; by the best score before the filter: {accuracy(run.value, reference, TOP, True)}"
        title = f"`{name}`, top {TOP} for {links.clicks.height:,} queries ({shape})"
        yield Row(title, replace(run, value=None), accuracy=text, met=None if found.met else False)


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
    yield against(next(measured("simrank", "`liu`", links, 128)), *peer, 1)
    plain, with_entities = measured("w-simrank", "`liu`", links, 128)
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
        yield from both_walks(name, real(bench, name), 128)
    yield from both_walks("`liu`, another seed", generated(bench, "liu", bench.scale / 10, seed=1), 192)
    yield from both_walks("all clicked one URL", one_hub(bench.scale), 12)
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
