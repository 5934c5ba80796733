"""`querykin export`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import querykin
from querykin.cli import options
from querykin.cli.options import (
    AcceptedOnly,
    DecisionsPath,
    MethodName,
    ModelPath,
    Narrower,
    Showable,
    StopFilter,
)
from querykin.cli.output import name_decisions, table, warn
from querykin.core.settings import Level

if TYPE_CHECKING:
    from querykin.api.review import Choice, Export

_FORMATS = (
    "Rules for solr, elasticsearch, opensearch, querqy, algolia, typesense or meilisearch; stopwords; "
    "skos; csv (rules to review); pairs (every list as one table); entities; completions; merges; "
    "boosts; judgments or qrels."
)


def export(
    model: ModelPath,
    to: Annotated[str, Option("--to", metavar="FORMAT", help=_FORMATS)],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="A table is Parquet if it ends so. [default: stdout]"),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace FILE even if it holds something that is kept nowhere else.")
    ] = False,
    method: MethodName = None,
    level: Annotated[Level | None, Option(help="[default: for pairs the method's, for rules both]")] = None,
    top: Annotated[
        int | None,
        Option(metavar="K", help="At most this many per list, undecided rules in all, or judged queries."),
    ] = None,
    min_score: Annotated[
        float | None,
        options.flag("S", f"The least score, or confidence of an undecided rule. {options.ONLY_SAFE_RULES}"),
    ] = None,
    include_rare: Annotated[
        bool,
        Option("--include-rare", help="For pairs: add what is under the privacy floor, as sources only."),
    ] = False,
    showable: Showable = False,
    decisions: DecisionsPath = None,
    accepted_only: AcceptedOnly = False,
    narrower: Narrower = False,
    stop_filter: StopFilter = False,
    analysis: options.Analysis = None,
    check: options.CheckUrl = None,
    index: options.IndexName = None,
    analyzer: options.AnalyzerName = None,
) -> None:
    """Write rules for a search engine, or the results as a table."""
    from querykin.api.decide import Decider
    from querykin.api.review import Choice

    opened = querykin.load(model)
    result = opened.export(
        to,
        output or sys.stdout.buffer,
        force=force,
        method=method,
        level=level,
        top=top,
        min_score=min_score,
        include_rare=include_rare,
        showable=showable,
        decisions=decisions,
        accepted_only=accepted_only,
        narrower=narrower,
        stop_filter=stop_filter,
        analysis=analysis,
        check=check,
        index=index,
        analyzer=analyzer,
    )

    file = Decider(decisions, model).file
    if result or (to != "entities" and file.path.exists()):
        name_decisions(file)
    if result:
        _report(result)
    if (result or to == "merges") and to not in ("csv", "stopwords"):
        choice = Choice(accepted_only=accepted_only, min_score=min_score)
        _report_unwritten(model, opened.review(decisions).rules(narrower), choice)
    if to == "stopwords" and not opened.store.settings.catalog:
        warn("Filler words are found by comparing searches with titles: mine with --catalog FILE.")


def _report_unwritten(model: Path, rules: list["querykin.Rule"], choice: "Choice") -> None:
    """Say why an export is shorter than a new user expects."""
    if waiting := len(choice.waiting(rules)):
        warn(
            f"Not written, as they wait for a reviewer: {waiting:,}. "
            f"Decide on them with `querykin serve {shlex.quote(str(model))}`, or in the sheet of --to csv."
        )
    elif not rules:
        warn(
            "The model proposes no rule: it found no two terms above the privacy floor that mean the same. "
            "A longer log gives it more to go on, and so does `mine --catalog`."
        )


def _report(result: "Export") -> None:
    if result.left_out:
        warn(f"Left out {len(result.left_out):,}:")
        warn(table(result.left_out, "<<"))
    if result.flagged:
        warn(f"Accepted and written, but worth another look, {len(result.flagged):,}:")
        warn(table(result.flagged, "<<"))
    warn(f"Wrote {result.written:,} {'rule' if result.written == 1 else 'rules'}.")
    if result.stop_words_apart:
        warn(f"Filler words ({result.stop_words_apart:,}) go in a file of their own: --to stopwords.")
