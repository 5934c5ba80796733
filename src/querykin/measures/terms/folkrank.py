"""FolkRank: how much a preference for one term lifts the others' PageRank."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from querykin.core.arrays import Doubles, Lists
from querykin.measures.job import Job
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.terms.ranking import rank_rows


def rank(matrices: TermMatrices, job: Job) -> Lists:
    posts, damping = matrices.posts, job.damping
    terms = posts.term_count
    shape = (posts.user_count, posts.resource_count)
    links = sparse.csr_array((np.diff(posts.offsets), (posts.user, posts.resource)), shape=shape)
    users, resources = matrices.by_user.scipy(), matrices.by_resource.scipy()
    graph = sparse.block_array(
        [[None, users, resources], [users.T, None, links], [resources.T, links.T, None]]
    )
    walk = sparse.csr_array(graph.astype(np.float64) / np.maximum(graph.sum(axis=0), 1)) * damping
    nodes, component = walk.shape[0], connected_components(walk, directed=False)[1][:terms]

    def pagerank(preference: Doubles) -> Doubles:
        before, now, weight = preference * 0, preference * (1 - damping), 2.0
        for _ in range(int(16 / np.arccosh(1 / damping)) + 1):  # Chebyshev's acceleration
            weight = 1 / (1 - damping**2 * weight / 4)
            before, now = now, before + weight * (walk @ now + (1 - damping) * preference - before)
        return now[:terms].T

    baseline = pagerank(np.full((nodes, 1), 1 / max(nodes, 1)))

    def scores(start: int, stop: int) -> Doubles:
        lift = (pagerank(np.eye(nodes, stop - start, -start)) - baseline) * terms / (nodes + terms)
        return np.where(component == component[start:stop, None], lift, 0)

    return rank_rows(scores, job)
