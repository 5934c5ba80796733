"""Queries that the hubs cannot tell apart, so that several shared hubs do not cost the square of their size.

Twins have the same size and the same clicks on the hubs. To a query that meets them in hubs alone they score
the same, so only the first top + 1 of them in tie order need stay in the hubs' columns. The rest are spare.
"""

import numpy as np

from querykin.core.arrays import Bools
from querykin.measures.job import TopKSpec
from querykin.measures.onehop.scores import Rows

HUB_QUERIES = 1024
_MOST_RESOURCES = 4
"""Longer rows are seldom twins, and dear to score one by one."""


def spare_twins(rows: Rows, hubs: Bools, cut: TopKSpec) -> Bools:
    clicks = rows.clicks
    queries = np.flatnonzero(hubs[rows.busiest] & (clicks.degrees() <= _MOST_RESOURCES) & cut.offered)
    on_hubs = clicks.scipy()[queries][:, np.flatnonzero(hubs)].sorted_indices()
    starts, counts = on_hubs.indptr[:-1], np.diff(on_hubs.indptr)
    # A column for each query: its size, then each hub with its clicks.
    traits = np.zeros((1 + 2 * _MOST_RESOURCES, len(queries)))
    traits[0] = rows.sizes[queries]
    for place in range(_MOST_RESOURCES):
        entries = starts[counts > place] + place
        traits[1 + 2 * place : 3 + 2 * place, counts > place] = (
            on_hubs.indices[entries],
            on_hubs.data[entries],
        )

    order = np.lexsort((cut.tie_rank[queries], *traits))
    traits, needed = traits[:, order], cut.top + 1
    spare = np.zeros(clicks.height, np.bool_)
    spare[queries[order[needed:]]] = (traits[:, needed:] == traits[:, :-needed]).all(axis=0)
    return spare
