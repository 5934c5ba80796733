"""Replaying the mined log with the safe rules, to keep back those that do harm."""

from dataclasses import replace
from typing import NamedTuple

from querykin.rules.log_stats import Searches, with_symbols
from querykin.rules.mining.from_lexicon import HANDFUL
from querykin.rules.rule import Evidence, Link, Rule
from querykin.rules.simulator.effects import SearchSimulator

_FEW_CLICKS = 2
_LEAST_GAIN_PER_BREAK = 3


class _Effect(NamedTuple):
    link: Link
    gained: float
    broke: float
    net: float


def validated(searches: Searches, simulator: SearchSimulator, rules: list[Rule]) -> list[Rule]:
    """Return the rules with their effects on the mined log.

    A mutual rule loses a direction that harms. A rule with no good direction waits for a reviewer.
    """
    lossy = with_symbols([rule.link for rule in rules])
    ways = {
        rule.id: _ways(rule.link)
        for rule, unsafe in zip(rules, lossy, strict=True)
        if rule.ships() and not unsafe
    }
    links = [link for links in ways.values() for link in links]
    effects = simulator.affordable().effects(links)
    outcomes = dict(zip(links, map(_Effect, links, effects.gained, effects.broke, effects.net), strict=True))
    in_titles = searches.products([rule.link.source for rule in rules]) or []
    judged = []
    for rule, products, unsafe in zip(rules, in_titles, lossy, strict=True):
        if rule.id in ways:
            rule = _judged(rule, [outcomes[way] for way in ways[rule.id]], products)
        elif unsafe and rule.ships():
            rule = replace(
                rule,
                held=True,
                evidence=Evidence("But it has a symbol that most engines drop, so it could not be tried."),
            )
        judged.append(rule)
    return judged


def _ways(link: Link) -> list[Link]:
    return [Link(*arrow, "one-way") for arrow in link.arrows] if link.direction == "both" else [link]


def _judged(rule: Rule, ways: list[_Effect], source_products: int) -> Rule:
    good = [way for way in ways if not _harms(way)]
    gained, broke = int(sum(way.gained for way in good or ways)), int(sum(way.broke for way in good or ways))
    doubt = "" if good else "But in the mined log it moves too many clicked products down."
    if (
        rule.kind in ("spelling", "abbreviation", "number", "synonym")
        and source_products
        and gained <= HANDFUL
    ):
        doubt = f"But titles use “{rule.link.source}” too, and the rule helps few searches in the mined log."
    evidence = Evidence(doubt, gained=gained, broke=broke)
    if doubt:
        return replace(rule, evidence=evidence, held=True)
    return replace(rule, evidence=evidence, link=rule.link if good == ways else good[0].link)


def _harms(way: _Effect) -> bool:
    return way.net < -1 or way.broke > max(_FEW_CLICKS, way.gained / _LEAST_GAIN_PER_BREAK)
