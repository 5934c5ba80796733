"""The last stage of `mine`: proposing rules."""

import os
from pathlib import Path

from querykin.core.errors import QuerykinError
from querykin.core.workers import Workers
from querykin.meaning.catalog import Catalog
from querykin.measures.registry import DEFAULTS
from querykin.model.store import Store
from querykin.rules.mining.proposing import propose
from querykin.rules.searches import Searches, Shelf
from querykin.rules.stored import PART, Proposals


def propose_rules(
    mined: Store,
    catalog: Catalog | None,
    replaces: str | os.PathLike[str] | None,
    workers: Workers | None = None,
) -> Proposals | None:
    """`mined` needs only the facts `methods` and `tagging`. None without a method that names relations."""
    graph, lexicon = mined.graph, mined.lexicon
    if not (graph and lexicon):
        return None
    shelf = Shelf.of(catalog.titles, catalog.ids_for(graph.resources), graph.resources) if catalog else None
    if shelf and shelf.rows.max() < 0:
        shelf = None
    lists = {name: mined.lists(name) for name in DEFAULTS.values() if name in mined.facts["methods"]}
    searches = Searches(graph, mined.facts["tagging"], shelf, workers=workers or Workers())
    return Proposals.of(propose(searches, lexicon, lists, _rule_ids(replaces)), shelf)


def _rule_ids(folder: str | os.PathLike[str] | None) -> set[str] | None:
    try:
        proposals = Store.open(Path(folder)).part(PART, Proposals) if folder else None
    except QuerykinError:  # no model yet, or a damaged one that is about to be replaced
        return None
    return {rule.id for rule in proposals.rules()} if proposals else None
