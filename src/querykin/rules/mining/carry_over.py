"""Keeping last month's rules through a quiet month, until the evidence turns against them or stays away."""

from dataclasses import replace
from datetime import date

from querykin.core.grouping import top_k
from querykin.core.settings import Settings
from querykin.graphs.structures import Trends
from querykin.model.store import Store
from querykin.rules.log_stats import Searches
from querykin.rules.mining.validate import validated
from querykin.rules.rule import Rule

_LONGEST_ABSENCE = 180
"""In days. Six quiet months in a row are no longer chance."""
_DAYS_IF_UNDATED = 30
_SCREENING = ("exclude", "where", "columns", "keep_bots", "preset", "min_clicks", "min_impressions")
"""The settings by which a user keeps searches out. A rule must not bring back what an earlier run let in."""
_QUERIES_COMPARED, _LEAST_SHARED = 100, 0.25
"""Two logs are of one site if the earlier has this share of the later one's busiest queries."""
_REASON = "Kept from an earlier log, as this one has nothing against it."


def days_between(old: Store, new: Store, settings: Settings) -> int | None:
    """Return how much later the new log ends, or None if no rule may pass from the old model to the new.

    None is for another site's log, a higher privacy floor, other filters, or a model of 0.1.0, whose floor
    counted people more loosely.
    """
    if not (old.graph and new.graph) or old.facts["querykin_version"] == "0.1.0":
        return None
    if (
        old.facts["tagging"] != new.facts["tagging"]
        or old.facts["privacy_floor"] < settings.privacy_floor(new.facts["tagging"])
        or any(getattr(old.settings, name) != getattr(settings, name) for name in _SCREENING)
    ):
        return None
    before, now = old.graph.queries, new.graph.queries
    known = [
        before.texts.find(now.texts[n]) is not None for n in top_k(now.frequency, _QUERIES_COMPARED).tolist()
    ]
    if sum(known) < _LEAST_SHARED * len(known):
        return None
    if (first := old.part("trends", Trends)) and (second := new.part("trends", Trends)):
        days = (date.fromisoformat(second.last_day) - date.fromisoformat(first.last_day)).days
        return days if days >= 0 else None
    is_same_log = (len(before.texts), before.frequency.sum()) == (len(now.texts), now.frequency.sum())
    return 0 if is_same_log else _DAYS_IF_UNDATED


def with_carried_over(rules: list[Rule], earlier: list[Rule], days: int, searches: Searches) -> list[Rule]:
    """Return the new proposals, and the `earlier` rules that shipped and that the new log is silent on.

    If no `days` have passed, the same log is being mined again, and only what was already carried stays.
    """
    shipped = [rule for rule in rules if rule.ships()]
    ids = {rule.id for rule in shipped}
    corrected = {rule.link.source for rule in shipped if rule.link.direction != "both"}
    missing = [
        rule
        for rule in earlier
        if rule.ships() and rule.id not in ids and (days or rule.absent_days is not None)
        if rule.link.direction == "both" or rule.link.source not in corrected
    ]
    carried = {rule.id: rule for rule in _upheld(missing, shipped, days, searches)} if missing else {}
    return [*(rule for rule in rules if rule.id not in carried), *carried.values()]


def _upheld(missing: list[Rule], shipped: list[Rule], days: int, searches: Searches) -> list[Rule]:
    """Return those of the `missing` rules that the new log and catalogue do not speak against."""
    links = [rule.link for rule in missing]
    tried = missing
    if searches.simulator:
        tried = validated(searches, searches.simulator, [*missing, *shipped])[: len(missing)]
    contradicted = searches.agreement([link.pair for link in links]).apart
    # A rule's terms passed the privacy floor in their own log. What is said of this log must pass it too.
    offered = replace(searches, offered_only=True)
    upheld = []
    for rule, trial, is_apart, touched, evidence in zip(
        missing, tried, contradicted, offered.touched_by(links).tolist(), offered.evidence(links), strict=True
    ):
        still_helps = bool(searches.simulator and trial.evidence.gained)
        absent_days = 0 if still_helps else (rule.absent_days or 0) + days
        does_harm = trial.held and trial.evidence.broke != 0
        if not (
            is_apart or does_harm or _outdated(rule, evidence.products) or absent_days > _LONGEST_ABSENCE
        ):
            shown = replace(evidence, reason=_REASON)
            upheld.append(
                replace(
                    rule,
                    link=trial.link,
                    searches=touched,
                    evidence=shown,
                    new=False,
                    absent_days=absent_days,
                )
            )
    return upheld


def _outdated(rule: Rule, products: tuple[int, int] | None) -> bool:
    """Return whether the catalogue has lost what a rule finds, or gained a word that it took for a typo."""
    if products is None or not rule.link.target:
        return False
    was_unknown = rule.evidence.products is not None and not rule.evidence.products[0]
    finds = sum(products) if rule.link.direction == "both" else products[1]
    return not finds or (rule.kind == "spelling" and was_unknown and products[0] > 0)
