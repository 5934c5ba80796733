"""`mine`: the stages from logs to a model, in the order in which they run."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from querykin.api.facts import describe, warn_of_floor, warn_of_rates
from querykin.api.graphs import Graphs, build_graphs
from querykin.api.inputs import one_or_many
from querykin.api.language import default_encoder, language_of, named_encoder, named_language
from querykin.api.model import Model
from querykin.api.run import Run, running
from querykin.core.arrays import Bools, Csr
from querykin.core.errors import QuerykinError
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.core.workers import Workers
from querykin.logs.catalog import TABLE, Catalog, is_table, read_catalog
from querykin.lookup.results import TitleWords
from querykin.measures.registry import METHODS
from querykin.model.catalog import CatalogTitles
from querykin.model.store import Store
from querykin.model.writer import ModelWriter, writing_model
from querykin.ranking.methods import FusingMeasurer
from querykin.rules.log_stats import Searches
from querykin.rules.mining.carry_over import days_between, with_carried_over
from querykin.rules.mining.propose import propose
from querykin.rules.rule import Rule
from querykin.rules.stored import PART, Proposals
from querykin.spark.session import is_frame
from querykin.text.analysis import Analysis
from querykin.text.encoder import Encoder
from querykin.text.language import Language

_LEAST_MATCHED = 0.5
"""A catalogue lacks products that have gone since, but seldom most of what was clicked."""


def mine(
    logs: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    quiet: bool = False,
    spark: Any = None,
    **options: Any,
) -> Model:
    """Learn from one or more logs: files, folders, globs, or pandas, polars, Arrow or Spark tables.

    The model is written to the folder `output`, or else kept in memory. `options` are the fields of
    `Settings`, and `catalog` may be a pandas, polars or Arrow table too. A SparkSession as `spark`, or a
    Spark table, runs the job there. Progress and warnings go to standard error unless `quiet`.
    """
    sources = one_or_many(logs)
    session = spark or next((source.sparkSession for source in sources if is_frame(source)), None)
    if session and options.get("engine") == "duckdb":
        raise QuerykinError("A Spark table or session needs engine='spark'.")
    catalog = options.get("catalog")
    options |= ({"engine": "spark"} if session else {}) | ({"catalog": TABLE} if is_table(catalog) else {})
    settings = Settings.from_options(**options)
    Analysis.parse(settings.analysis)  # so that a mistake in it does not cost the wait for the log
    with writing_model(output) as writer, running(settings, Progress(quiet), session) as run:
        return _Stages(run, writer).mine(sources, catalog, output)


class _Stages:
    def __init__(self, run: Run, writer: ModelWriter) -> None:
        self.run, self.writer = run, writer
        self.language: Language | None = None
        self.encoder: Encoder | None = None
        self.settings, self.progress, self.plan, self.workers = (
            run.settings,
            run.progress,
            run.plan,
            run.workers,
        )

    def mine(
        self, sources: list[Any], catalog_source: object, output: str | os.PathLike[str] | None
    ) -> Model:
        # The small files come first, so that a mistake in one does not cost the wait for the log.
        catalog, ontology = self._read_catalog(catalog_source), self._read_ontology()
        self.language = named_language(self.settings)
        if self.plan.reads_text:
            with self.progress.stage("encoder"):
                self.encoder = named_encoder(self.settings)
        graphs = build_graphs(sources, self.run)
        self._keep("graph", graphs.clicks)
        self._keep("logsonomy", graphs.logsonomy)
        self._keep("trends", graphs.trends)
        titles, coverage = self._match_catalog(catalog, graphs) if catalog else (None, None)
        if titles:
            with self.progress.stage("catalog"):
                title_words = TitleWords.of(titles)
            self._keep("title_words", title_words)
            self._keep("products", None if self.plan.reads_text else titles)  # else the rules keep them
        entities = self._link_entities(graphs, catalog, ontology)
        methods, skipped = self._measure(graphs, entities, titles)
        if "simrank++" in methods:
            warn_of_rates(graphs, self.progress)
        mined = Store({"methods": methods, "tagging": graphs.log.tagging}, self.writer.leaves)
        if self.plan.reads_text:
            self._propose_rules(mined, titles, output)
        with self.progress.stage("statistics"):
            facts = self.workers.run(lambda: describe(graphs, mined, self.settings))
        warn_of_floor(graphs, self.settings, facts["pairs"], self.progress)
        facts |= {
            "methods": methods,
            "skipped": skipped,
            "catalog": coverage,
            "language": self.language.code if self.language else None,
            "encoder": self.encoder.name if self.encoder else None,
            "sources": [os.fspath(s) if isinstance(s, str | os.PathLike) else "LOG" for s in sources],
            "notes": self.progress.notes,
            "seconds": self.progress.seconds,
        }
        return Model(self.writer.finish(facts))

    def _read_catalog(self, source: object) -> Catalog | None:
        if not self.settings.catalog:
            return None
        with self.progress.stage("catalog"):
            return read_catalog(source, self.settings, self.progress.note)

    def _read_ontology(self) -> Any:
        if not self.settings.entities:
            return None
        from querykin.entities.readers import read_ontology

        with self.progress.stage("entities"):
            return read_ontology(self.settings.entities, self.settings, self.progress.note)

    def _match_catalog(
        self, catalog: Catalog, graphs: Graphs
    ) -> tuple[CatalogTitles | None, dict[str, object]]:
        """Keep each resource's title. Returns the products, if any was clicked, and facts about the match."""
        levels = {"terms": graphs.logsonomy, "queries": graphs.clicks}
        with self.progress.stage("catalog"):
            matches = {level: catalog.match(graph.resources) for level, graph in levels.items() if graph}
            match = list(matches.values())[-1]
            products = CatalogTitles.of(catalog, match, self.settings)
        for level, found in matches.items():
            self._keep(f"titles.{level}", catalog.titles_of(found))
        share = _share_matched(match.rows >= 0, graphs)
        if share < _LEAST_MATCHED:
            cause = (
                f"Only {share:.1%} of the log is on products of the catalogue {catalog.path}."
                if share
                else f"No id in the catalogue {catalog.path} is a resource of the log."
            )
            self.progress.note(f"{cause} Name the column of the log's ids with --catalog-column id=NAME.")
        coverage: dict[str, object] = {
            "products": len(products.titles),
            "out_of_stock": 0 if products.available is None else int(np.count_nonzero(~products.available)),
            "id_column": match.column if share else None,
            "matched": round(share, 5),
        }
        return (products if share and graphs.clicks else None), coverage

    def _link_entities(self, graphs: Graphs, catalog: Catalog | None, ontology: Any) -> Csr | None:
        if not (graphs.clicks and (ontology or self.plan.needs("entities"))):
            return None
        from querykin.entities.link import find_entities

        with self.progress.stage("entities"):
            linked = find_entities(
                graphs.clicks,
                catalog,
                self.settings,
                self.workers,
                self.progress,
                supplied=ontology,
                language=self.language,
            )
        self._keep("entities", linked)
        return linked.links

    def _measure(
        self, graphs: Graphs, entities: Csr | None, titles: CatalogTitles | None
    ) -> tuple[list[str], dict[str, str]]:
        """Returns the methods that ran, and why each of the others did not."""
        given = graphs.clicks, graphs.logsonomy, entities, self.settings, self.workers
        measurer = FusingMeasurer(*given, graphs.log.tagging)
        if self.plan.reads_text and graphs.clicks:
            with self.progress.stage("encoder"):
                self.language = self.language or language_of(graphs.clicks.queries, self.progress)
                self.encoder = self.encoder or default_encoder(self.settings, self.language, self.progress)
            measurer.language, measurer.encoder = self.language, self.encoder
            measurer.titles = (titles.naming_texts(), titles.rows) if titles else None
        methods, skipped = self.plan.feasible(measurer, self.progress)
        for method in sorted(methods, key=lambda name: METHODS[name].reads_text):
            if METHODS[method].reads_text:
                with self.progress.stage("words"):
                    measurer.assembled  # noqa: B018  (computed once, and timed apart)
            with self.progress.stage(method):
                lists = measurer.lists(method)
            self._keep(f"lists.{method}", lists)
            if method == "fused":
                with self.progress.stage("suggestions"):
                    suggestions = measurer.suggestions(lists, titles.out_of_stock() if titles else None)
                self._keep("suggestions", suggestions)
            if method == "vote":
                self._keep("hierarchy", measurer.hierarchy)
            del lists
        if self.plan.reads_text:
            with self.progress.stage("words"):
                lexicon = measurer.assembled.lexicon
            self._keep("lexicon", lexicon)
        return methods, skipped

    def _propose_rules(
        self, mined: Store, titles: CatalogTitles | None, output: str | os.PathLike[str] | None
    ) -> None:

        with self.progress.stage("rules"):
            proposals = self.workers.run(
                lambda: propose_rules(mined, titles, output, self.settings, self.workers)
            )
        self._keep("rules", proposals)

    def _keep(self, name: str, part: object) -> None:
        with self.progress.stage("write"):
            self.writer.add(name, part)


def _share_matched(is_matched: Bools, graphs: Graphs) -> float:
    """Return the share of the clicks, or else of the posts, that are on the marked resources."""
    if graphs.clicks:
        clicks = graphs.clicks.clicks
        return float(np.average(is_matched[clicks.indices], weights=clicks.values.astype(np.float64)))
    assert graphs.logsonomy
    return float(np.mean(is_matched[graphs.logsonomy.posts.resource]))


def propose_rules(
    mined: Store,
    catalog_titles: CatalogTitles | None,
    replaces: str | os.PathLike[str] | None,
    settings: Settings,
    workers: Workers | None = None,
) -> Proposals | None:
    """`mined` needs only the facts `methods` and `tagging`. None without a method that names relations."""
    graph, lexicon = mined.graph, mined.lexicon
    if not (graph and lexicon):
        return None
    vote = mined.lists("vote") if "vote" in mined.facts["methods"] else None
    searches = Searches(graph, mined.facts["tagging"], catalog_titles, workers=workers or Workers())
    earlier, days = _replaced_rules(replaces, mined, settings)
    marks = None if earlier is None else {rule.id: rule.new for rule in earlier}
    rules = propose(searches, lexicon, vote, marks)
    if earlier and days is not None:
        rules = with_carried_over(rules, earlier, days, searches)
    if marks and marks.keys() == {rule.id for rule in rules}:  # a repeated run, so what was new still is
        rules = [replace(rule, new=marks[rule.id]) for rule in rules]
    return Proposals.of(rules, catalog_titles)


def _replaced_rules(
    folder: str | os.PathLike[str] | None, mined: Store, settings: Settings
) -> tuple[list[Rule] | None, int | None]:
    """Return the rules of the model in a folder, and its age in days if they may be carried over."""
    with suppress(QuerykinError):  # no model yet, or a damaged one that is about to be replaced
        if folder and (proposals := (old := Store.open(Path(folder))).part(PART, Proposals)):
            return proposals.rules(), days_between(old, mined, settings)
    return None, None


DEMO_FOLDER = Path(__file__).parent / "demo_data"
DEMO_LOG = DEMO_FOLDER / "generated-clicks.csv.gz"
DEMO_CATALOG = DEMO_FOLDER / "generated-catalog.csv"


def demo(output: str | os.PathLike[str] | None = None, **options: Any) -> Model:
    """Mine the bundled, generated shop log. Takes the options of `mine`."""
    options.setdefault("catalog", DEMO_CATALOG)
    options.setdefault("encoder", "none")  # so that it needs no download
    return mine(DEMO_LOG, output, **options)
