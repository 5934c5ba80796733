"""`querykin similar` and `querykin related`."""

from typing import Annotated

from typer import Argument

import querykin
from querykin.cli.options import AsJson, MethodName, MinScore, ModelPath, Top
from querykin.cli.output import say, say_json, score_text, table, warn
from querykin.core.results import Neighbor


def similar(
    model: ModelPath,
    query: Annotated[str, Argument(metavar="QUERY")],
    method: MethodName = None,
    top: Top = None,
    min_score: MinScore = None,
    as_json: AsJson = False,
) -> None:
    """List the queries most like a query."""
    opened = querykin.load(model)
    _show(opened, opened.similar(query, method, top, min_score), top, as_json)


def related(
    model: ModelPath,
    term: Annotated[str, Argument(metavar="TERM")],
    method: MethodName = None,
    top: Top = None,
    min_score: MinScore = None,
    as_json: AsJson = False,
) -> None:
    """List the words or tags most related to one."""
    opened = querykin.load(model)
    _show(opened, opened.related(term, method, top, min_score), top, as_json)


def neighbor_table(neighbors: list[Neighbor]) -> str:
    if any(neighbor.relation for neighbor in neighbors):
        return table(((n.rank, score_text(n.score), n.relation, n.target) for n in neighbors), ">><<")
    return table(((n.rank, score_text(n.score), n.target) for n in neighbors), ">><")


def _show(model: "querykin.Model", neighbors: list[Neighbor], top: int | None, as_json: bool) -> None:
    if as_json:
        say_json(neighbors)
    elif neighbors:
        say(neighbor_table(neighbors))
    else:
        warn("The model knows it, but links it to nothing that passes the privacy floor and --min-score.")
    if top and top > len(neighbors) == model.store.settings.top:
        warn(f"This model keeps {len(neighbors)} per list. Mine with --top {top} for more.")
