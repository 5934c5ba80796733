"""`export`: which writer takes which format, and which options go with it."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from querykin.core.errors import QuerykinError
from querykin.core.files import Destination, writing
from querykin.measures.registry import DEFAULTS, method_named
from querykin.model.store import Store
from querykin.rules.choice import Choice
from querykin.rules.decisions import DecisionsFile
from querykin.rules.export.destination import require_expendable
from querykin.rules.export.formats import FORMATS, Export
from querykin.rules.location import find_decisions

_TABLES = ("pairs", "entities")


def export(
    store: Store,
    to: str,
    output: Destination | None,
    pair_stream: Callable[[], Any],
    *,
    method: str | None,
    include_rare: bool,
    decisions: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Export | None:
    if to not in (*FORMATS, *_TABLES):
        raise QuerykinError(f"There is no format {to!r}. Choose from: {', '.join([*FORMATS, *_TABLES])}.")
    file = find_decisions(decisions, store.folder).required()
    if isinstance(output, str | os.PathLike):
        require_expendable(Path(output), store, file)
    if to in _TABLES:
        _refuse_rule_options(to, options)
        _write_table(store, to, output or sys.stdout.buffer, pair_stream, file)
        return None
    if include_rare:
        raise QuerykinError(
            "--include-rare goes with --to pairs. No rule holds what is under the privacy floor."
        )
    if method and method != DEFAULTS[method_named(method).level]:
        raise QuerykinError(
            f"{method} does not say which pairs mean the same, so no rule can rest on it. "
            "Leave out --method, or export --to pairs."
        )
    from querykin.api.review import Review

    result = Review(store, file).export(to, **options)
    with writing(output or sys.stdout.buffer) as target:
        target.write(result.content)
    return result


def _refuse_rule_options(to: str, options: dict[str, Any]) -> None:
    for name, value in options.items():
        if name not in ("level", "top", "min_score") and value != getattr(Choice, name, None):
            raise QuerykinError(f"The option {name.replace('_', '-')} is for rules, not for --to {to}.")


def _write_table(
    store: Store, to: str, output: Destination, pair_stream: Callable[[], Any], file: DecisionsFile
) -> None:
    from querykin.lookup.entities import entity_table
    from querykin.model.tables import write_table
    from querykin.rules.export.pairs import without_refused

    if to == "entities":
        write_table(entity_table(store), output, bom=True)
    else:
        write_table(without_refused(pair_stream(), list(file.read().values())), output)
