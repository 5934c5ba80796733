"""Computing, from a stored model's matrices, the methods that were not mined."""

import numpy as np

from querykin.core.arrays import Csr, Ids, Longs
from querykin.core.workers import Workers
from querykin.graphs.structures import ClickGraph, Logsonomy
from querykin.model.format import damaged
from querykin.model.parts import assemble
from querykin.model.store import Store
from querykin.ranking.methods import FusingMeasurer
from querykin.text.language import language_named


def measurer_of(store: Store, workers: Workers | None = None) -> FusingMeasurer:
    """Return a measurer over copies of a model's matrices, as numba would compile anew for read-only ones.

    Kernels check no index, so the matrices are checked here.
    """
    leaves = {
        name: np.array(leaf) if isinstance(leaf, np.ndarray) and not name.endswith(".utf8") else leaf
        for name, leaf in store.leaves.items()
        if name.startswith(("graph.", "logsonomy.", "entities.links."))
    }
    graph, logsonomy = assemble("graph", ClickGraph, leaves), assemble("logsonomy", Logsonomy, leaves)
    entities = assemble("entities.links", Csr, leaves)
    matrices = (
        [matrix for matrix in (graph.clicks, graph.reformulations, entities) if matrix] if graph else []
    )
    sound = [_rows_fit(m.indptr, m.indices) and _within(m.indices, m.width) for m in matrices]
    if logsonomy:
        posts = logsonomy.posts
        sound += [
            _rows_fit(posts.offsets, posts.terms),
            _within(posts.terms, posts.term_count),
            _within(posts.user, posts.user_count),
            _within(posts.resource, posts.resource_count),
        ]
    if not all(sound):
        raise damaged(store.folder, "a matrix points outside itself")
    given = graph, logsonomy, entities, store.settings, workers or Workers()
    language = language_named(store.facts.get("language") or "en")
    catalog = (store.catalog.naming_texts(), np.array(store.catalog.rows)) if store.catalog else None
    return FusingMeasurer(*given, store.facts["tagging"], language, catalog, store.facts.get("encoder"))


def _rows_fit(offsets: Longs, ids: Ids) -> bool:
    return bool(offsets[0] == 0 and offsets[-1] == len(ids) and (np.diff(offsets) >= 0).all())


def _within(ids: Ids, count: int) -> bool:
    return not len(ids) or bool(ids.min() >= 0 and ids.max() < count)
