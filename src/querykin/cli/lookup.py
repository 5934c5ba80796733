"""`querykin similar`, `related`, `complete`, `results` and `rewrite`."""

from typing import Annotated

from typer import Argument, Option

import querykin
from querykin.cli.options import AsJson, DecisionsPath, MethodName, MinScore, ModelPath, Showable, Top
from querykin.cli.output import say, say_json, score_text, table, warn
from querykin.core.errors import QuerykinError
from querykin.core.results import Change, Neighbor, Rewrite


def similar(
    model: ModelPath,
    query: Annotated[str, Argument(metavar="QUERY")],
    method: MethodName = None,
    top: Top = None,
    min_score: MinScore = None,
    showable: Showable = False,
    decisions: DecisionsPath = None,
    as_json: AsJson = False,
) -> None:
    """List the queries most like a query, or like any text."""
    opened = querykin.load(model, decisions=decisions)
    neighbors, stand_in = opened.answer("queries", query, method, top, min_score, showable)
    if stand_in:
        cause = "has no list of its own" if opened.knows("queries", query) else "is not in the log"
        warn(f'"{query}" {cause}. Answered through its words, as the query "{stand_in}".')
    _show(opened, neighbors, top, as_json)


def related(
    model: ModelPath,
    term: Annotated[str, Argument(metavar="TERM")],
    method: MethodName = None,
    top: Top = None,
    min_score: MinScore = None,
    broader: Annotated[bool, Option("--broader", help="List all the tags right above this tag.")] = False,
    narrower: Annotated[bool, Option("--narrower", help="List all the tags right under this tag.")] = False,
    decisions: DecisionsPath = None,
    as_json: AsJson = False,
) -> None:
    """List the words or tags most related to one."""
    opened = querykin.load(model, decisions=decisions)
    if not (broader or narrower):
        _show(opened, opened.related(term, method, top, min_score), top, as_json)
        return
    if method:
        raise QuerykinError("--broader and --narrower read the hierarchy, so they take no --method.")
    linked = opened.broader(term, top, min_score) if broader else []
    linked += opened.narrower(term, top, min_score) if narrower else []
    _show(opened, linked, None, as_json)


def complete(
    model: ModelPath,
    prefix: Annotated[str, Argument(metavar="PREFIX")],
    top: Top = None,
    decisions: DecisionsPath = None,
    as_json: AsJson = False,
) -> None:
    """List the queries to offer to someone who has begun to type."""
    completions = querykin.load(model, decisions=decisions).complete(prefix, top)
    if as_json:
        say_json(completions)
    elif completions:
        say(table(((each.weight, each.text) for each in completions), "><"))
    else:
        warn("No query that is fit to show starts so.")


def results(
    model: ModelPath,
    query: Annotated[str, Argument(metavar="QUERY")],
    top: Top = None,
    decisions: DecisionsPath = None,
    as_json: AsJson = False,
) -> None:
    """List the products that people want for any text, with weights to boost them by."""
    found = querykin.load(model, decisions=decisions).results(query, top)
    if as_json:
        say_json(found)
    elif found:
        rows = ((f"{each.weight:.3f}", each.resource, each.title or "", each.reason) for each in found)
        say(table(rows, "><<<"))
    else:
        warn("No product that passes the privacy floor and your decisions is known for this text.")


def neighbor_table(neighbors: list[Neighbor]) -> str:
    if any(neighbor.relation for neighbor in neighbors):
        return table(((n.rank, score_text(n.score), _relation_text(n), n.target) for n in neighbors), ">><<")
    return table(((n.rank, score_text(n.score), n.target) for n in neighbors), ">><")


def _relation_text(neighbor: Neighbor) -> str | None:
    return f"{neighbor.relation} ({neighbor.kind})" if neighbor.kind else neighbor.relation


def _show(model: "querykin.Model", neighbors: list[Neighbor], top: int | None, as_json: bool) -> None:
    if as_json:
        say_json([neighbor.as_dict() for neighbor in neighbors])
    elif neighbors:
        say(neighbor_table(neighbors))
    else:
        warn(
            "The model knows it, but links it to nothing that passes the privacy floor, "
            "your decisions and --min-score."
        )
    if top and top > len(neighbors) == model.settings.top:
        warn(f"This model keeps {len(neighbors)} per list. Mine with --top {top} for more.")


def rewrite(
    model: ModelPath,
    query: Annotated[str, Argument(metavar="QUERY")],
    decisions: DecisionsPath = None,
    as_json: AsJson = False,
) -> None:
    """Correct and expand any text, whether or not the log has it."""
    rewritten = querykin.load(model, decisions=decisions).rewrite(query)
    if as_json:
        say_json(rewritten)
    else:
        say(rewrite_text(rewritten))


def rewrite_text(rewritten: Rewrite) -> str:
    how = "; ".join(map(_change_text, rewritten.corrections))
    rows = [("corrected", rewritten.corrected, how) if how else ("as typed", rewritten.corrected, "")]
    if rewritten.without_filler != rewritten.corrected:
        rows.append(("without filler", rewritten.without_filler, ""))
    rows += [("expanded", each.text, _change_text(each.change)) for each in rewritten.expansions]
    return table(rows, "<<<")


def _change_text(change: Change) -> str:
    return f"{change.typed} -> {change.written} ({change.kind}, {score_text(change.confidence)})"
