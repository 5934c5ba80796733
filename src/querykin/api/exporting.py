"""`export`: writing rules or a table to a file, and refusing the options that do not go with a format."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from pyarrow import RecordBatchReader

from querykin.api.binding import bound_results, refusals_of
from querykin.api.review import FORMATS, Choice, Export, Review
from querykin.core.errors import QuerykinError
from querykin.core.files import Destination, with_home, writing
from querykin.core.settings import require_count
from querykin.measures.registry import DEFAULTS, method_named
from querykin.model.store import Store
from querykin.rules.decisions import DecisionsFile
from querykin.rules.export.destination import remember_output, require_expendable, require_unprotected
from querykin.rules.location import find_decisions

_RANKINGS = ("boosts", "judgments", "qrels")
_TABLES = ("pairs", "entities", "completions", "merges", *_RANKINGS)


def export(
    store: Store,
    to: str,
    output: Destination,
    pair_stream: Callable[[], RecordBatchReader],
    *,
    method: str | None,
    include_rare: bool,
    decisions: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Export | None:
    """Write one format. The option `force` replaces a file even if something in it would be lost."""
    force = options.pop("force", False)
    if to not in (*FORMATS, *_TABLES):
        raise QuerykinError(f"There is no format {to!r}. Choose from: {', '.join([*FORMATS, *_TABLES])}.")
    file = find_decisions(decisions, store.folder).required()
    path = with_home(output) if isinstance(output, str | os.PathLike) else None
    if path:
        require_unprotected(path, to, store, file)
    if to in _TABLES:
        _refuse_rule_options(to, options)
        if to not in ("pairs", "entities"):
            _refuse_list_options(to, method, include_rare, options)
        result = None
    else:
        _refuse_table_options(method, include_rare)
        result = Review(store, file).export(to, **options)
    if path and not force:
        require_expendable(path, file, result.content if result else None)
    destination = path or output
    if result:
        with writing(destination) as target:
            target.write(result.content)
    elif to in _RANKINGS:
        _write_ranking(store, to, destination, options["top"], file)
    else:
        _write_table(store, to, destination, pair_stream, file, options)
    if path:
        remember_output(path)
    return result


def _refuse_table_options(method: str | None, include_rare: bool) -> None:
    if include_rare:
        raise QuerykinError(
            "--include-rare goes with --to pairs. No rule holds what is under the privacy floor."
        )
    if method and method != DEFAULTS[method_named(method).level]:
        raise QuerykinError(
            f"{method} does not say which pairs mean the same, so no rule can rest on it. "
            "Leave out --method, or export --to pairs."
        )


def _refuse_rule_options(to: str, options: dict[str, Any]) -> None:
    allowed = {"level", "top", "min_score", "analysis"} | ({"accepted_only"} if to == "merges" else set())
    for name, value in options.items():
        default = getattr(Choice, name, None)
        if name not in allowed and value not in (None, default):
            raise QuerykinError(f"The option {name.replace('_', '-')} is for rules, not for --to {to}.")


def _refuse_list_options(to: str, method: str | None, include_rare: bool, options: dict[str, Any]) -> None:
    """Refuse the options that choose among a method's lists, for a table that is not made of those."""
    given = {"--method": method, "--level": options["level"]}
    if to != "merges":  # merges are made of rules, which have a confidence
        given["--min-score"] = options["min_score"]
    if include_rare or any(given.values()):
        raise QuerykinError(f"--to {to} takes no {', '.join(given)} or --include-rare.")


def _write_ranking(store: Store, to: str, output: Destination, top: int | None, file: DecisionsFile) -> None:
    """`top` is the most boosts for a query, or the number of queries to judge."""
    from querykin.lookup.results import ResultFinder
    from querykin.model.tables import write_table
    from querykin.rules.export import boosts

    if top is not None:
        require_count("top", top)
    store.verify()
    results = partial(bound_results, ResultFinder(store), refusals_of(store, file.read().values()))
    queries = store.vocabulary("queries")
    if to == "boosts":
        write_table(boosts.boost_stream(queries, partial(results, top=top)), output)
        return
    judged = boosts.judgments(queries, partial(results, proven=True), top or boosts.JUDGED_QUERIES)
    if to == "judgments" and str(output).lower().endswith(".parquet"):
        write_table(boosts.judgment_table(judged), output)
        return
    with writing(output) as target:
        target.write((boosts.qrels if to == "qrels" else boosts.quepid_csv)(judged).encode())


def _write_table(
    store: Store,
    to: str,
    output: Destination,
    pair_stream: Callable[[], RecordBatchReader],
    file: DecisionsFile,
    options: dict[str, Any],
) -> None:
    from querykin.lookup.entities import entity_table
    from querykin.model.tables import completion_table, write_table
    from querykin.rules.export.pairs import without_refused

    refusals = refusals_of(store, file.read().values())
    if to == "entities":
        write_table(entity_table(store, refusals.blocklist.blocked), output, bom=True)
    elif to == "completions":
        write_table(completion_table(store, refusals.blocklist.blocked, options["top"]), output)
    elif to == "merges":
        chosen = {
            name: options[name]
            for name in ("top", "min_score", "accepted_only")
            if options.get(name) is not None
        }
        write_table(Review(store, file).merges(**chosen), output)
    else:
        write_table(without_refused(pair_stream(), refusals), output)
