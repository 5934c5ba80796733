"""FolkRank's baseline PageRank, and the exact solution for a small graph.

Results are expected visits before the first restart, which is PageRank divided by 1 - damping.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from threadpoolctl import threadpool_limits

from querykin.core.arrays import Doubles
from querykin.measures.terms.matrices import TermMatrices

_TOLERANCE = 1e-5


def _blocks(matrices: TermMatrices) -> list[sparse.csr_array]:
    """The terms-users, terms-resources and users-resources blocks of the adjacency matrix.

    They are float64, since float32 drifts when it sums a hub's million equal values.
    """
    blocks = matrices.by_user, matrices.by_resource, matrices.post_sizes
    return [block._replace(values=block.values.astype(float)).scipy() for block in blocks]


def exact_differences(matrices: TermMatrices, damping: float) -> Doubles:
    """By one dense solve: entry (t, s) is the visits to term s from term t, less the baseline's."""
    users, resources, posts = _blocks(matrices)
    edges = sparse.block_array(
        [[None, users, resources], [users.T, None, posts], [resources.T, posts.T, None]]
    )
    edges = edges.toarray()
    nodes, terms = len(edges), users.shape[0]
    system = np.eye(nodes) - damping * edges / np.maximum(edges.sum(axis=0), 1)
    return np.linalg.solve(system, np.eye(nodes, terms) - 1 / nodes)[:terms].T


def baseline_visits(matrices: TermMatrices, damping: float) -> Doubles:
    """The visits to each term from a uniformly random start, by conjugate gradients."""
    users, resources, posts = _blocks(matrices)
    bounds = np.cumsum(users.shape)
    nodes = bounds[-1] + resources.shape[1]

    def neighbour_sums(vector: Doubles) -> Doubles:
        term, user, resource = np.split(vector, bounds)
        sums = [
            users @ user + resources @ resource,
            term @ users + posts @ resource,
            term @ resources + user @ posts,
        ]
        return np.concatenate(sums)

    roots = np.sqrt(np.maximum(neighbour_sums(np.ones(nodes)), 1))
    system = LinearOperator(
        (nodes, nodes), lambda x: x - damping * neighbour_sums(x / roots) / roots, dtype=float
    )
    with threadpool_limits(1, "blas"):  # or its sums would depend on the number of threads
        solution: Doubles = cg(system, 1 / nodes / roots, rtol=_TOLERANCE)[0] * roots
    return solution[: bounds[0]]
