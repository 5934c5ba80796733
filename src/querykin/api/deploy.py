"""`deploy`: from a review to the rules that are shipped, and where the deploy record is kept."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from querykin.core.errors import QuerykinError
from querykin.core.files import with_home
from querykin.core.grouping import top_k
from querykin.deploy.adapter import Shipment
from querykin.deploy.procedure import Deployer, Deployment
from querykin.deploy.record import DEFAULT_NAME, Record
from querykin.model.store import Store
from querykin.rules.location import decisions_of
from querykin.rules.rule import Rule

__all__ = ["Deployment", "deployer_for", "refuse_interruption", "shipment_of"]

_SEARCHES_TRIED = 1000
_Path = str | os.PathLike[str]


def deployer_for(
    url: str, model: Path | None, decisions: _Path | None, record: _Path | None, fields: Sequence[str] = ()
) -> Deployer:
    """Return the deployer for an index. The model is not opened, so a rollback works even without it."""
    path = with_home(record) if record else _usual_record(model, decisions)
    return Deployer(url, Record(path), [fields] if isinstance(fields, str) else list(fields))


def _usual_record(model: Path | None, decisions: _Path | None) -> Path:
    """Return the record that exists beside the decisions file, the model or here; else the first place."""
    folders = [model.absolute().parent, Path.cwd()] if model else [Path.cwd()]
    with suppress(QuerykinError):
        if (file := decisions_of([model.absolute()] if model else [], decisions).path).exists():
            folders.insert(0, file.parent)
    places = [folder / DEFAULT_NAME for folder in folders]
    return next(filter(Path.exists, places), places[0])


def shipment_of(store: Store, rules: list[Rule]) -> Shipment:
    """Return rules for an engine, with the busiest searches that are above the privacy floor."""
    searches = []
    if store.graph:
        queries = store.graph.queries
        numbers = top_k(queries.frequency * queries.offered, _SEARCHES_TRIED)
        searches = [queries.texts[number] for number in numbers.tolist()]
    return Shipment([rule.link for rule in rules], {rule.link for rule in rules if rule.is_own}, searches)


def refuse_interruption(change: Deployment) -> None:
    """Raise an error if a change would interrupt searches. This stands in where nobody can be asked."""
    if change.interrupts_searches:
        raise QuerykinError(
            f"{change.index} must be closed for a moment, and cannot be searched meanwhile. "
            "Allow that with --yes. Nothing was changed."
        )
