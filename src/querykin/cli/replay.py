"""`querykin replay`."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Context, Exit, Option

import querykin
from querykin.cli import options
from querykin.cli.options import (
    AcceptedOnly,
    AsJson,
    DecisionsPath,
    ModelPath,
    Narrower,
    StopFilter,
)
from querykin.cli.output import name_decisions, say, say_json, table, warn

if TYPE_CHECKING:
    from querykin.api.replay import Replay, Score, Segment
    from querykin.api.review import Choice, Review

FAILED_GATE = 1
_CULPRITS_SHOWN = 5
_FIGURES = ("no result", "mean reciprocal rank", "in top 10", "better", "worse")
_SEGMENTS = {
    "all": "Rules and boosts, all searches",
    "head": "The head, which had half of the mined clicks",
    "tail": "The tail",
    "unseen": "Queries unseen in the mined log",
}
_OWN_OPTIONS = (
    *("catalog", "catalog_encoding", "catalog_column", "field_weight"),
    *("analysis", "check", "index", "analyzer", "top"),
)


def _share(text: str) -> float:
    with suppress(ValueError):
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        if 0 <= share < 1:
            return share
    raise BadParameter("give a share below 1, such as 0.005, or a percentage, such as 0.5%.")


MaxWorse = Annotated[
    float | None,
    Option(metavar="SHARE", parser=_share, help="Exit with 1 if more clicks rank worse, such as 0.5%."),
]


def replay(
    context: Context,
    model: ModelPath,
    logs: options.Logs,
    catalog: Annotated[
        str | None, Option(metavar="FILE", help="The products to search. [default: the file that was mined]")
    ] = None,
    catalog_encoding: Annotated[
        str | None, Option(metavar="E", help="Overrule the catalogue's detected encoding.")
    ] = None,
    catalog_column: options.CatalogColumns = None,
    field_weight: options.FieldWeights = None,
    analysis: options.Analysis = None,
    check: options.CheckUrl = None,
    index: options.IndexName = None,
    analyzer: options.AnalyzerName = None,
    decisions: DecisionsPath = None,
    accepted_only: AcceptedOnly = False,
    narrower: Narrower = False,
    stop_filter: StopFilter = False,
    top: Annotated[int, Option(metavar="K", help="How many rules and failing searches to show.")] = 20,
    boosts: Annotated[
        bool, Option("--boosts", help="Also try the boosts of `querykin results`, alone and with the rules.")
    ] = False,
    max_worse: MaxWorse = None,
    column: options.Columns = None,
    layout: options.Layout = None,
    encoding: options.Encoding = None,
    query_parameter: options.QueryParameter = None,
    actions: options.Actions = None,
    date_format: options.DateFormat = None,
    since: options.Since = None,
    until: options.Until = None,
    where: options.Where = None,
    exclude: options.Exclude = None,
    keep_bots: options.KeepBots = False,
    as_json: AsJson = False,
) -> None:
    """Run a log's searches against a catalogue, with and without the rules.

    The log is read as the mined one was, apart from --since and --until.
    """
    from querykin.api.review import Choice

    review = querykin.load(model).review(decisions)
    found = run_replay(context, review, Choice(accepted_only, narrower, stop_filter), boosts)
    name_decisions(review.file)
    if as_json:
        say_json(found)
    else:
        say(_text(found, top))
    if max_worse is not None and not passes_gate(found, max_worse):
        raise Exit(FAILED_GATE)


def run_replay(context: Context, review: "Review", choice: "Choice", boosts: bool = False) -> "Replay":
    """Replay the logs that a context of this command names, and read them as it says."""
    params = context.params
    given = options.options(context) | options.options(context, _OWN_OPTIONS)
    given["keep_bots"] = params["keep_bots"] or None
    return review.replay(list(params["logs"]), choice, boosts=boosts, quiet=False, **given)


def passes_gate(found: "Replay", max_worse: float) -> bool:
    """Return whether few enough clicks rank worse, and say so, or else name the rules to blame."""
    worse = (found.boosts["all"].both if found.boosts else found.with_rules).worse
    passes = worse <= max_worse
    figures = f"{worse:.2%} of the clicks rank worse, and {max_worse:.2%} may"
    warn(f"The gate is {'passed' if passes else 'failed'}: {figures}.")
    if not passes:
        culprits = [(effect.broke, effect.id, effect.rule) for effect in found.harmful[:_CULPRITS_SHOWN]]
        warn(table([("broke", "id", "rule"), *culprits], "><<"))
    return passes


def _text(found: "Replay", top: int) -> str:
    setups = {
        "no rules": found.without_rules,
        "with the rules": found.with_rules,
        "filler in a stop filter": found.with_stop_filter,
    }
    rows = [(name, *_figures(score)) for name, score in setups.items() if score]
    parts = [
        f"{found.searches:,} searches, {found.clicks:,} of them with a click on a product of the catalogue. "
        f"{found.clicks_outside_catalog:,} other clicks were skipped.",
        table([("", *_FIGURES), *rows], "<>>>>>"),
    ]
    parts += [_segment_text(name, segment) for name, segment in (found.boosts or {}).items()]
    helping = [effect for effect in found.rules if effect.gained][:top]
    harming = found.harmful[:top]
    for title, effects in (("Rules that gain most", helping), ("Rules that break most", harming)):
        if effects:
            counts = [(e.touched, e.gained, e.broke, e.rule) for e in effects]
            parts.append(f"{title}\n{table([('clicks', 'gained', 'broke', 'rule'), *counts], '>>><')}")
    if found.failing:
        failing = [(f.searches, f.query, f.problem, f.fix or "") for f in found.failing]
        head = ("searches", "query", "problem", "proposed fix")
        parts.append(f"The busiest searches that still fail\n{table([head, *failing], '><<<')}")
    return "\n\n".join(parts)


def _segment_text(name: str, segment: "Segment") -> str:
    scores = segment.neither, segment.rules, segment.boosts, segment.both
    setups = zip(("neither", "rules alone", "boosts alone", "both"), scores, strict=True)
    rows = [("", *_FIGURES), *((setup, *_figures(score)) for setup, score in setups)]
    sampled = (
        f", scored on a sample of {segment.sampled_queries:,} queries" if segment.sampled_queries else ""
    )
    return f"{_SEGMENTS[name]}: {segment.clicks:,} clicks{sampled}\n{table(rows, '<>>>>>')}"


def _figures(score: "Score") -> tuple[str, ...]:
    shares = (f"{share:.1%}" for share in (score.in_top_10, score.better))
    return f"{score.no_result:.1%}", f"{score.mean_reciprocal_rank:.3f}", *shares, f"{score.worse:.2%}"
