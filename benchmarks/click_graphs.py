"""The click graphs that the query measures are timed on, and the peer that they are timed against."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

import querykin
from benchmarks.harness import Bench, Timed, timed
from querykin.core.arrays import Csr
from querykin.core.workers import usable_cores
from querykin.measures.job import Job, TopKSpec

TOP = 10


def _mined(folder: Path, log: Callable[[], Path], **options: Any) -> Csr:
    """A log's click graph as `mine` builds it, kept on disk for later sections."""
    kept = folder.with_name(folder.name + ".npz")
    if not kept.exists():
        querykin.mine(log(), folder, methods="cosine", min_users=1, top=1, **options)
        sp.save_npz(kept, querykin.load(folder).store.graph.clicks.scipy(), compressed=False)
    return Csr.of(sp.load_npz(kept))


def generated(bench: Bench, shape: str, scale: float | None = None, seed: int = 0) -> Csr:
    """The graph of the `liu` or `aol` log."""
    scale = scale or bench.scale
    return _mined(model_folder(bench, shape, scale, seed), lambda: bench.log(shape, scale, seed))


def model_folder(bench: Bench, shape: str, scale: float, seed: int) -> Path:
    """Where `generated` leaves the model that its graph came from."""
    return bench.folder / f"clicks-{shape}-{scale:g}-{seed}"


REAL_LOGS = {
    "Best Buy": ("bestbuy-xbox/clicks.csv", {}),
    "Home Depot": ("homedepot/train.csv.gz", {"query": "search_term", "resource": "product_uid"}),
    "Last.fm": ("lastfm-hetrec/triples.tsv.gz", {"query": "tag", "tag": ""}),
}


def real(bench: Bench, name: str) -> Csr:
    path, columns = REAL_LOGS[name]
    folder = bench.folder / f"clicks-{Path(path).parent}"
    return _mined(folder, lambda: bench.shared / "data" / path, columns=columns)


def _graph(rng: np.random.Generator, queries: np.ndarray, urls: np.ndarray) -> Csr:
    clicks = np.minimum(rng.zipf(2.0, len(queries)), 10_000).astype(np.float32)
    return Csr.of(sp.coo_array((clicks, (queries, urls))))


def one_hub(scale: float = 1.0, seed: int = 0) -> Csr:
    """One URL with a million queries. A quarter of them click a second URL, which two share on average."""
    rng, count = np.random.default_rng(seed), int(1_000_000 * scale)
    second = rng.choice(count, count // 4, replace=False)
    urls = np.concatenate([np.zeros(count, int), 1 + rng.integers(count // 8, size=len(second))])
    return _graph(rng, np.concatenate([np.arange(count), second]), urls)


def dense_shop(scale: float = 1.0, seed: int = 0) -> Csr:
    """5,000 products in aisles of 100; 200,000 queries click 15 products of one aisle and 5 of any."""
    rng, count = np.random.default_rng(seed), int(200_000 * scale)
    aisle = 100 * rng.integers(50, size=(count, 1))
    near = np.argsort(rng.random((count, 100), np.float32))[:, :15]
    far = 100 + 980 * np.arange(5) + rng.integers(980, size=(count, 5))
    return _graph(rng, np.repeat(np.arange(count), 20), ((aisle + np.hstack([near, far])) % 5000).ravel())


def job_for(clicks: Csr, floor: int = 1) -> Job:
    """Top 10 on every core. Queries with at least `floor` clicks are offered."""
    totals = clicks.scipy().sum(axis=1, dtype=np.float64).astype(np.int64)
    return Job(TopKSpec.of(TOP, totals >= floor, totals))


def peer_seconds_on_liu(bench: Bench) -> float:
    """Several sections need this slow figure, so a run of the benchmark measures it once."""
    kept = bench.run_folder / "similaripy-seconds"
    if not kept.exists():
        kept.write_text(str(similaripy_cosine(generated(bench, "liu")).seconds))
    return float(kept.read_text())


def similaripy_cosine(clicks: Csr) -> Timed:
    """One-hop cosine of the rows. Each row finds itself, hence one more than `TOP`."""
    import similaripy

    rows = sp.csr_matrix(clicks.scipy())
    options = {"k": TOP + 1, "verbose": False, "num_threads": usable_cores()}
    return timed(lambda: similaripy.cosine(rows, **options))
