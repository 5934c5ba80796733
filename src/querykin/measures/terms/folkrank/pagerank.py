"""FolkRank's baseline PageRank, and the exact solution for a small graph.

Results are expected visits before the first restart, which is PageRank divided by 1 - damping. Terms go by
falling frequency.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from querykin.core.arrays import Csr, Doubles
from querykin.core.jit import kernel
from querykin.measures.terms.folkrank.bipartition import Bipartition
from querykin.measures.terms.matrices import TermMatrices

_TOLERANCE = 1e-5


def exact_solution(matrices: TermMatrices, damping: float) -> tuple[Doubles, Doubles]:
    """Every term's y, as sources by terms, and the baseline, by one dense solve."""
    posts, order = matrices.posts, matrices.by_frequency
    users, resources = matrices.by_user.scipy()[order], matrices.by_resource.scipy()[order]
    shape = posts.user_count, posts.resource_count
    sizes = sparse.coo_array((np.diff(posts.offsets), (posts.user, posts.resource)), shape)
    blocks = [[None, users, resources], [users.T, None, sizes], [resources.T, sizes.T, None]]
    edges = sparse.block_array(blocks, dtype=float).toarray()
    degrees, terms = np.maximum(edges.sum(axis=0), 1), len(order)
    values = np.linalg.solve(np.diag(degrees) - damping * edges, np.eye(len(edges), terms)).T
    return values[:, :terms], degrees[:terms] * values.mean(axis=1)


def baseline_visits(parts: Bipartition, term_degrees: Doubles, damping: float) -> Doubles:
    """The visits to each term from a uniformly random start, by conjugate gradients."""
    roots = np.sqrt(np.concatenate([term_degrees, parts.kept_degrees, parts.streamed_degrees]))
    nodes, bounds = len(roots), np.cumsum([len(term_degrees), len(parts.kept_degrees)])
    # Each block of the adjacency matrix, with the kinds of node in its rows and its columns.
    blocks = (
        (parts.kept_terms, 1, 0),
        (parts.streamed_terms, 2, 0),
        (parts.hub_posts, 1, 2),
        (parts.light_posts, 2, 1),
    )

    def system(vector: Doubles) -> Doubles:
        sums = np.zeros(nodes)
        values_of, sums_of = np.split(vector / roots, bounds), np.split(sums, bounds)
        for block, rows, columns in blocks:
            _add_products(block, values_of[rows], values_of[columns], sums_of[rows], sums_of[columns])
        sums /= roots
        return vector - damping * sums

    solution: Doubles = cg(
        LinearOperator((nodes, nodes), system, dtype=float), 1 / nodes / roots, rtol=_TOLERANCE
    )[0]
    solution *= roots
    return solution[: bounds[0]].copy()


@kernel
def _add_products(
    matrix: Csr, row_values: Doubles, column_values: Doubles, row_sums: Doubles, column_sums: Doubles
) -> None:
    """Multiply by the matrix and by its transpose at once. scipy would first copy it to float64."""
    indptr, columns, weights, _ = matrix
    for row in range(len(indptr) - 1):
        total, value = 0.0, row_values[row]
        for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            column = np.uint32(columns[at])
            total += weights[at] * column_values[column]
            column_sums[column] += weights[at] * value
        row_sums[row] += total
