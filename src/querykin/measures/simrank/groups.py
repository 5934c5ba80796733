"""Shrinking the click graph without changing a score, and laying it out one component after another.

Queries whose clicks fall in the same proportions are one *group*. The resources that only one group clicks
are one *stop*, and every other resource is a stop of its own.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from querykin.core.arrays import Bools, Csr, Doubles, Ids, Longs
from querykin.core.jit import helper, kernel, prefetch
from querykin.core.workers import spans
from querykin.measures.job import Job
from querykin.measures.simrank.matching import match_rows
from querykin.measures.simrank.matrices import by_row, together, unsorted, with_values

_AHEAD = 32
_BLOCK = 500_000


@dataclass(frozen=True)
class Groups:
    of_query: Ids
    """-1 for a query that shares no resource with another."""
    totals: Doubles
    """Each query's weight."""
    shares: Any
    """Groups by resources; each row sums to 1."""
    stop_of: Ids
    """Each resource's stop."""
    private: Bools
    """Whether a stop belongs to one group alone."""
    group_starts: Longs
    """Where each component's groups start, and where the last end."""
    stop_starts: Longs

    def sum(self, values: Doubles | None = None) -> Doubles:
        """Add a number for each query up by group; without one, count the members."""
        sums = np.zeros(self.shares.shape[0])
        _add_up(self.of_query, np.zeros(0) if values is None else values, sums)
        return sums

    def by_stop(self, matrix: Any) -> Any:
        """Merge the columns of a matrix of groups by resources."""
        parts = (matrix.data.copy(), self.stop_of[matrix.indices], matrix.indptr.copy())
        merged = sp.csr_array(parts, shape=(matrix.shape[0], len(self.private)))
        merged.sum_duplicates()
        return merged


@kernel
def _add_up(of_query: Ids, values: Doubles, sums: Doubles) -> None:
    for query, group in enumerate(of_query):
        prefetch(sums, of_query[min(query + _AHEAD, len(of_query) - 1)])
        if group >= 0:
            sums[group] += values[query] if len(values) else 1.0


def group_queries(weights: Csr, job: Job) -> Groups:
    """Numbers follow the order among ties wherever the graph leaves them free."""
    matrix, workers = weights.scipy(), job.workers
    shared, totals = together(
        workers,
        lambda: np.bincount(weights.indices, minlength=weights.width) > 1,
        lambda: matrix @ np.ones(weights.width),
    )
    of_query, firsts = match_rows(weights, totals, shared, job)

    def shares_of(start: int, stop: int) -> Any:
        rows = matrix[firsts[start:stop]]
        return with_values(rows, rows.data / by_row(rows, totals[firsts[start:stop]]))

    shares = sp.vstack(workers.map(shares_of, spans(max(len(firsts), 1), _BLOCK)), format="csr")
    rows, count = unsorted(shares), len(firsts)
    visit, place = np.empty(count, np.int32), np.full(count + 1, -1, np.int32)
    stop_of, private = np.full(weights.width, -1, np.int32), np.zeros(weights.width, np.bool_)
    starts = np.zeros((2, count + 1), np.int64)
    components = _lay_out(rows, unsorted(shares.T.tocsr()), visit, place, stop_of, private, starts)
    group_starts, stop_starts = starts[:, : components + 1].copy()
    private = private[: stop_starts[-1]]
    of_query, shares = together(workers, lambda: place[of_query], lambda: shares[visit])
    return Groups(of_query, totals, shares, stop_of, private, group_starts, stop_starts)


@helper
def _fetch_resources(rows: Csr, columns: Csr, stop_of: Ids, later: int, sooner: int) -> None:
    for edge in (rows.indptr[later], rows.indptr[later + 1] - 1):
        prefetch(stop_of, rows.indices[edge])
        prefetch(columns.indptr, rows.indices[edge])
    for edge in (rows.indptr[sooner], rows.indptr[sooner + 1] - 1):
        prefetch(columns.indices, columns.indptr[rows.indices[edge]])


@kernel
def _lay_out(
    rows: Csr, columns: Csr, visit: Ids, place: Ids, stop_of: Ids, private: Bools, starts: Longs
) -> int:
    """Number groups and stops breadth first, so that neighbours lie close. Returns the components."""
    done = found = stops = components = 0
    for seed in range(len(visit)):
        _fetch_resources(
            rows,
            columns,
            stop_of,
            min(seed + _AHEAD // 2, len(visit) - 1),
            min(seed + _AHEAD // 4, len(visit) - 1),
        )
        if place[seed] >= 0:
            continue
        visit[found], place[seed] = seed, found
        found += 1
        while done < found:
            group, own = visit[done], -1
            prefetch(rows.indptr, visit[min(done + _AHEAD, found - 1)])
            prefetch(rows.indices, rows.indptr[visit[min(done + _AHEAD // 2, found - 1)]])
            _fetch_resources(
                rows,
                columns,
                stop_of,
                visit[min(done + _AHEAD // 4, found - 1)],
                visit[min(done + _AHEAD // 8, found - 1)],
            )
            done += 1
            for edge in range(rows.indptr[group], rows.indptr[group + 1]):
                resource = rows.indices[edge]
                if stop_of[resource] >= 0:
                    continue
                start, stop = columns.indptr[resource], columns.indptr[resource + 1]
                if stop - start == 1 and own >= 0:
                    stop_of[resource] = own
                    continue
                if stop - start == 1:
                    own, private[stops] = stops, True
                stop_of[resource] = stops
                stops += 1
                for back in range(start, stop):
                    other = columns.indices[back]
                    if place[other] < 0:
                        visit[found], place[other] = other, found
                        found += 1
        components += 1
        starts[0, components], starts[1, components] = found, stops
    return components
