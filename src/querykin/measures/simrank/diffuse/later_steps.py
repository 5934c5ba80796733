"""Dense rows whose dot products are what the second and later steps add to a score."""

from collections.abc import Callable

import numpy as np

from querykin.core.arrays import Csr, Doubles, Floats, Ids
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import Workers, per_thread, spans
from querykin.measures.job import Job
from querykin.measures.simrank.simd import (
    PANEL,
    RANK,
    add_panel_row,
    empty_panel,
    new_panel_row,
    set_panel_row,
)

_EIGENVECTORS, _POWER_ROUNDS = 128, 4
"""A shop has about one slowly fading eigenvector for each category."""
_LEAST_COLUMNS, _MOST_COLUMNS, _PROJECTION_WORK = 256, 1024, 5e10
"""The random projection has as many columns as that many multiplications allow, within these limits."""
_TOLERANCE = 0.01
"""Outside the leading eigenvectors, steps are followed until they weigh this share of the first."""


def later_steps(
    rows: Csr, columns: Csr, members: Doubles, degrees: Doubles, diagonal: Doubles, job: Job
) -> tuple[Floats, int]:
    """Returns `Graph.later` and `Graph.rank`.

    M is similar to a symmetric A. With V and Λ its leading eigenpairs, Aᵗ = V·Λᵗ·Vᵀ + R_t. All terms that
    hold V are summed exactly into H. The products of R_t with itself are estimated without bias by a random
    projection Z, so the eigenpairs need not be precise.
    """
    size, decay, workers = rows.height, job.decay, job.workers
    scale = np.sqrt(members / degrees).astype(np.float32)[:, None]
    scratch = per_thread(lambda: (empty_panel(rows.width), np.zeros((2, rows.width + 1), np.int32)))

    def times_a(panel: Floats) -> Floats:
        workers.check()
        given, product = empty_panel(size), empty_panel(size)
        np.multiply(scale, panel, out=given[:, : panel.shape[1]])
        sums, (seen, partners) = scratch()
        _multiply(rows, columns, given, sums, seen, partners, product)
        return scale * product[:, : panel.shape[1]]

    vectors, values = _eigenpairs(times_a, size, workers)
    rank, worth = len(values), (members * degrees * diagonal).astype(np.float32)[:, None]
    # R_t·R_tᵀ shrinks by about this factor a step, which gives the last step that matters.
    fading = decay * np.clip(np.abs(values).min(), 0.01, 1) ** 2
    last = max(2, int(np.ceil(np.log(_TOLERANCE * (1 - fading)) / np.log(fading))))
    width = np.clip(_PROJECTION_WORK / last / np.square(rows.degrees()).sum(), _LEAST_COLUMNS, _MOST_COLUMNS)
    later = np.empty((size, 2 * rank + int(width) // PANEL * PANEL), np.float32)
    sign_size = np.sqrt(worth / (later.shape[1] - 2 * rank))

    def add_remainder(start: int, stop: int) -> None:
        """Write these columns of Σ_t R_t·B_t by Horner's rule. B_t is from V for H, and signs for Z."""
        rng, total = np.random.default_rng(start), np.zeros((size, stop - start), np.float32)
        leading = np.zeros((rank, stop - start), np.float32)
        for step in range(last, 1, -1):
            if start < 2 * rank:
                own = slice(start - rank, stop - rank)
                term = worth * vectors[:, own] * (decay * values[own]) ** step
            else:
                signs = 2 * rng.integers(2, size=(size, stop - start), dtype=np.int8) - 1
                term = sign_size * decay ** (step / 2) * signs
            total, leading = times_a(total + term), leading + values[:, None] ** step * (vectors.T @ term)
        later[:, start:stop] = times_a(total) - vectors @ leading

    blocks = [(rank + start, rank + stop) for start, stop in spans(rank, PANEL)]
    workers.map(add_remainder, blocks + [(at, at + PANEL) for at in range(2 * rank, later.shape[1], PANEL)])
    # The terms with V on both sides are geometric series. H takes half, as it is used twice.
    rates = decay * np.outer(values, values)
    later[:, rank : 2 * rank] += vectors @ (vectors.T @ (worth * vectors) * rates**2 / (1 - rates) / 2)
    later[:, :rank] = vectors
    later /= np.sqrt(members * degrees).astype(np.float32)[:, None]
    return later, rank


def _eigenpairs(times_a: Callable[[Floats], Floats], size: int, workers: Workers) -> tuple[Floats, Floats]:
    """A's leading eigenvectors and eigenvalues, roughly, by subspace iteration from a fixed random start."""
    product = np.random.default_rng(0).standard_normal((size, min(size, _EIGENVECTORS)), np.float32)
    for _ in range(_POWER_ROUNDS + 1):
        squares, turn = np.linalg.eigh((product.T @ product).astype(np.float64))
        kept = squares > 1e-5 * squares[-1]  # the rest is rounding noise
        basis = product @ (turn[:, kept] / np.sqrt(squares[kept])).astype(np.float32)
        panels = [basis[:, start:stop] for start, stop in spans(basis.shape[1], PANEL)]
        product = np.hstack(workers.map(lambda at, _: times_a(panels[at]), spans(len(panels), 1)))  # noqa: B023
    values, turn = np.linalg.eigh(basis.T @ product)
    spare = -len(values) % RANK  # rows are read a SIMD register at a time
    return np.pad(basis @ turn, [(0, 0), (0, spare)]), np.pad(values.clip(-1, 1), (0, spare))


@helper
def fetch_row(rows: Csr, groups: Ids, at: int) -> None:
    """Prefetch the rows of the groups that come a little after `groups[at]`."""
    prefetch(rows.indptr, groups[min(at + 8, len(groups) - 1)])
    start = rows.indptr[groups[min(at + 4, len(groups) - 1)]]
    for line in (0, 16):
        prefetch(rows.indices, start + line)
        prefetch(rows.values, start + line)


@helper
def _fetch_panel_row(panel: Floats, row: int) -> None:
    prefetch(panel, row)
    prefetch(panel[:, PANEL // 2 :], row)


@kernel
def _multiply(
    rows: Csr, columns: Csr, given: Floats, sums: Floats, seen: Ids, partners: Ids, product: Floats
) -> None:
    """Add `W @ given` to `product`. For one resource u at a time, `sums` has a row for each pair (u, v)."""
    for resource in range(len(columns.indptr) - 1):
        start, stop, count = columns.indptr[resource], columns.indptr[resource + 1], 0
        for back in range(start, stop):
            fetch_row(rows, columns.indices, back)
            _fetch_panel_row(given, columns.indices[min(back + 4, stop - 1)])
            group, own = columns.indices[back], new_panel_row()
            set_panel_row(own, 0, given, group, 1.0)
            for edge in range(np.uint64(rows.indptr[group]), np.uint64(rows.indptr[group + 1])):
                partners[np.uint64(count)] = other = np.uint32(rows.indices[edge])
                count += 1 - seen[other]
                seen[other] = 1
                add_panel_row(sums, other, own, 0, rows.values[edge])
        for back in range(start, stop):
            _fetch_panel_row(product, columns.indices[min(back + 4, stop - 1)])
            group, total = columns.indices[back], new_panel_row()
            for edge in range(np.uint64(rows.indptr[group]), np.uint64(rows.indptr[group + 1])):
                add_panel_row(total, 0, sums, rows.indices[edge], 1.0)
            add_panel_row(product, group, total, 0, columns.values[back])
        for at in range(count):
            seen[partners[at]] = 0
            set_panel_row(sums, partners[at], new_panel_row(), 0, 1.0)
