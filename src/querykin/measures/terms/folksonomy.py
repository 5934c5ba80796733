"""FolkRank's graph, laid out for the cache: a node for each term, resource and user, three edges a triple."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Csr, Doubles, Floats, Ids, Longs, offsets_of
from querykin.core.jit import jit
from querykin.core.workers import spans
from querykin.measures.terms.matrices import TermMatrices

_CHUNK = 16_000
"""About as many nodes as the processor's cache holds the values of."""
_HUBS = 8_000


class Kind(NamedTuple):
    """The users or the resources."""

    first: int
    """The first of their nodes."""
    inward: Csr
    """The edges that each of these nodes reads along, those of `outward` first."""
    past_readers: Longs
    """Where those end in each row."""
    outward: Csr
    """The edges that terms and hubs read along: row `chunk * readers + reader` leads into that chunk."""
    chunk: int
    """The nodes in a chunk."""


class Folksonomy(NamedTuple):
    """Nodes are the terms, the resources and the users, each by falling degree. Rows are unsorted.

    The terms and the first resources, the hubs, have edges all over the graph. They are the `readers` that
    collect from one chunk of nodes at a time.
    """

    terms: int
    readers: int
    degrees: Doubles
    """A node without edges counts as having 1."""
    users: Kind
    resources: Kind

    @classmethod
    def of(cls, matrices: TermMatrices) -> "Folksonomy":
        posts = matrices.post_sizes
        triples = [
            matrices.frequency,
            np.bincount(posts.indices, posts.values, posts.width),
            posts.scipy().sum(1),
        ]
        _, first_resource, first_user, nodes = firsts = offsets_of(np.array(list(map(len, triples)))).tolist()
        degrees = np.empty(nodes)
        terms, resources, users = numbers = [np.empty(len(counts), np.int32) for counts in triples]
        for numbered, counts, first in zip(numbers, triples, firsts, strict=False):
            numbered[np.argsort(-counts, kind="stable")] = np.arange(first, first + len(counts))
            degrees[numbered] = np.maximum(2 * counts, 1)
        readers = len(terms) + min(_HUBS, len(resources))
        chunk = max(_CHUNK, readers)

        posted = _Edges(posts, users, resources)

        def kind(first: int, count: int, read_by_readers: list[_Edges], others: _Edges) -> Kind:
            chunks = -(-count // chunk)
            outward, _ = _join(read_by_readers, _Layout(0, readers, first, chunk), chunks * readers, nodes)
            # Turned round a chunk at a time, these edges land in rows that are in the cache.
            rows = np.tile(np.arange(readers, dtype=np.int32), chunks)
            back = _Edges(outward, rows, np.arange(nodes, dtype=np.int32), from_columns=True)
            return Kind(
                first,
                *_join([back, others], _Layout(first, first + count, 0, nodes), count, nodes),
                outward,
                chunk,
            )

        plans = [
            (
                first_user,
                len(users),
                [_Edges(matrices.by_user, terms, users), posted._replace(from_columns=True)],
                posted._replace(lowest=readers),
            ),
            (
                first_resource,
                len(resources),
                [_Edges(matrices.by_resource, terms, resources)],
                posted._replace(from_columns=True, lowest=readers),
            ),
        ]
        kinds = matrices.workers.map(lambda plan, _: kind(*plans[plan]), spans(len(plans), 1))
        return cls(len(terms), readers, degrees, *kinds)


class _Edges(NamedTuple):
    """Those between two kinds, with the node of each row and column."""

    weights: Csr
    row_nodes: Ids
    column_nodes: Ids
    from_columns: bool = False
    lowest: int = 0
    """Columns whose node comes before this one are left out."""


class _Layout(NamedTuple):
    """A row for each node from `start` to `stop`, for each chunk of the nodes that their edges end at."""

    start: int
    stop: int
    first_end: int
    chunk: int


def _join(parts: list[_Edges], layout: _Layout, rows: int, nodes: int) -> tuple[Csr, Longs]:
    """The parts as one matrix, and where the first part ends in each row."""
    lengths = np.zeros((len(parts), rows), np.int64)
    for part, counts in zip(parts, lengths, strict=True):
        _place(part, layout, counts, np.empty(0, np.int32), np.empty(0, np.float32))
    indptr = offsets_of(lengths.sum(axis=0))
    ends, weights = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    cursors = indptr[:-1].copy()
    for part in parts:
        _place(part, layout, cursors, ends, weights)
    return Csr(indptr, ends, weights, nodes), indptr[:-1] + lengths[0]


@jit
def _place(part: _Edges, layout: _Layout, cursors: Longs, ends: Ids, weights: Floats) -> None:
    """Without room in `ends`, this only counts."""
    indptr, columns, values, _ = part.weights
    start, stop, first_end, chunk = layout
    for row in range(len(part.row_nodes)):
        for entry in range(indptr[row], indptr[row + 1]):
            node, end = part.row_nodes[row], part.column_nodes[columns[entry]]
            if end < part.lowest:
                continue
            if part.from_columns:
                node, end = end, node
            if node < stop:
                place = node - start + np.uint32(end - first_end) // np.uint32(chunk) * (stop - start)
                if len(ends):
                    ends[cursors[place]], weights[cursors[place]] = end, values[entry]
                cursors[place] += 1
