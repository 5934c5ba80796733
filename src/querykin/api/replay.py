"""`replay`: from a log and a catalogue to the searches that are run."""

import os
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from querykin.core.arrays import Texts
from querykin.core.errors import QuerykinError
from querykin.core.progress import Progress
from querykin.core.settings import ASSIGNING_FLAGS, Settings
from querykin.core.workers import Workers
from querykin.graphs.privacy import count_people, looks_personal, vocabulary_of
from querykin.logs.catalog import TABLE, Catalog, is_table, read_catalog
from querykin.logs.engine import open_engine
from querykin.logs.reader import read_log
from querykin.model.catalog import CatalogTitles
from querykin.model.store import Store
from querykin.rules.blocklist import Blocklist
from querykin.rules.replay.run import Replay, Replayer, Score, Segment
from querykin.rules.simulator.bm25 import TitleIndex
from querykin.rules.simulator.effects import SearchSimulator, by_title
from querykin.text.analysis import SearchedAs
from querykin.text.language import language_named
from querykin.text.standard_analyzer import tokenize

__all__ = ["Replay", "Score", "Segment", "read_searches", "replay_catalog", "replay_options"]

_NOT_INHERITED = ("since", "until", "top", "engine", "master", "memory_limit", "temp_dir", "threads")
"""A replay is of another period, has a `top` of its own, and may run on another machine."""


def replay_options(store: Store, given: dict[str, Any]) -> dict[str, Any]:
    """Return the options that a model was mined with, overruled by the given ones that are not None.

    Given columns and exclusions are added to the mined ones, which keep a person's searches out of reports.
    """
    mined = {
        name: value
        for name, value in store.settings_from_here().as_dict().items()
        if name not in _NOT_INHERITED
    }
    mined["language"] = store.facts.get("language")
    given = {name: value for name, value in given.items() if value is not None}
    given |= {"catalog": TABLE} if is_table(given.get("catalog")) else {}
    asked = Settings.from_options(**given)
    # How the mined catalogue was read says nothing about another one.
    is_mined = asked.catalog == store.settings.catalog == TABLE
    is_mined |= os.path.realpath(asked.catalog or "") == os.path.realpath(mined["catalog"] or "")
    if asked.catalog and not is_mined:
        mined = {name: value for name, value in mined.items() if not name.startswith("catalog")}
    exclude = tuple(dict.fromkeys([*mined["exclude"], *asked.exclude]))
    assigned = {name: {**mined.get(name, {}), **getattr(asked, name)} for name in ASSIGNING_FLAGS}
    return mined | given | assigned | {"exclude": exclude}


def replay_catalog(store: Store, given: object, settings: Settings, progress: Progress) -> Catalog:
    """Read the given catalogue, or else the mined file. Of a mined table, the model's copy serves."""
    if given is None and store.settings.catalog == TABLE and (kept := store.catalog) and kept.ids:
        blank = Texts.of([""] * len(kept.titles))
        fields = kept.titles, kept.brands or blank, kept.categories or blank, kept.texts, kept.available
        return Catalog(TABLE, {"id": kept.ids}, *fields)
    if not settings.catalog:
        raise QuerykinError("A replay needs the titles to search. Give them with --catalog FILE.")
    return read_catalog(given if is_table(given) else settings.catalog, settings, progress.note)


def read_searches(
    sources: list[Any],
    catalog: Catalog,
    settings: Settings,
    searched_as: SearchedAs | None,
    blocklist: Blocklist,
    progress: Progress,
) -> Replayer:
    """Read a log and a catalogue into a `Replayer`. Unlike mining, it counts a user's repeated clicks."""
    with open_engine(settings.threads) as engine:
        log = read_log(engine, sources, settings, progress)
        engine.run(
            f"""CREATE TABLE searched AS
            SELECT query AS text, row_number() OVER (ORDER BY query) - 1 AS id, sum(clicks) AS frequency,
                {count_people(log)} AS users, count(*) - count(resource) AS unclicked
            FROM events GROUP BY query"""
        )
        queries = engine.arrow(
            f"""SELECT text, frequency::BIGINT AS frequency, users::BIGINT AS users, unclicked,
                {looks_personal("text")} AS personal FROM searched ORDER BY id"""
        )
        edges = engine.arrow(
            """SELECT id, resource, sum(clicks)::DOUBLE AS clicks FROM events JOIN searched ON query = text
            WHERE clicks > 0 AND resource IS NOT NULL GROUP BY id, resource"""
        )
    numbered = edges["resource"].combine_chunks().dictionary_encode()
    resources = Texts.of(numbered.dictionary)
    catalog_titles = CatalogTitles.of(catalog, catalog.match(resources), settings)
    cells = (edges["clicks"].to_numpy(), (edges["id"].to_numpy(), numbered.indices.to_numpy()))
    clicks = by_title(
        csr_array(cells, shape=(len(queries), len(resources))),
        catalog_titles.rows,
        len(catalog_titles.titles),
    )
    if not clicks.nnz:
        raise QuerykinError(
            f"No click in {', '.join(log.inputs)} is on a product of {catalog.path}. "
            "The catalogue's ids must be the log's resources."
        )
    vocabulary = vocabulary_of(queries, settings.privacy_floor(log.tagging))
    simulator = SearchSimulator(
        TitleIndex.of(catalog_titles, searched_as, Workers(settings.threads)),
        tokenize(vocabulary.texts),
        clicks,
    )
    return Replayer(
        simulator,
        vocabulary,
        np.array(queries["unclicked"]),
        blocklist,
        language_named(settings.language or "en"),
        catalog_titles.ids,
    )
