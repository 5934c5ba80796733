"""What to merge into what: each variant of a tag with its one canonical tag."""

import re
from collections import defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.graphs.structures import ClickGraph, Vocabulary
from querykin.lexicon.structures import Lexicon
from querykin.rules.blocklist import Refusals
from querykin.rules.rule import LONGEST_TERM, Link, Rule

_DECADES = ("twenties", "thirties", "forties", "fifties", "sixties", "seventies", "eighties", "nineties")
_DECADE = re.compile(rf"\b(?:the )?(?:(?:19)?([2-9])0'?s|({'|'.join(_DECADES)}))\b")
_REWORDINGS = ("synonym", "abbreviation")
_WELL_USED = 15
"""The items from which a tag's companions tell what it means."""
_PLURAL_ALIKE, _ALIKE = 0.2, 0.7
"""The least cosine of two tags' companions. A plural seldom makes another word, as other endings do."""


class Merge(NamedTuple):
    canonical: str
    is_misspelt: bool


def merges(rules: list[Rule], refusals: Refusals, terms: Vocabulary) -> dict[str, Merge]:
    """Return each variant's canonical term, which is never a variant itself.

    Rules join terms into sets, the decided ones first. No set holds a rejected pair, and none takes a second
    undecided synonym, as a synonym's synonym may mean something else. A set's canonical term is its most
    used one, or else the term to which accepted one-way rules lead from that.
    """
    members: dict[str, list[str]] = {}
    reworded: set[str] = set()
    misspelt: set[str] = set()
    accepted_targets: dict[str, set[str]] = defaultdict(set)
    for rule in sorted(rules, key=lambda r: (r.status != "accepted", r.kind in _REWORDINGS, -r.confidence)):
        is_decided = rule.status == "accepted"
        for variant, standard in rule.link.arrows if rule.kind != "narrower" else ():
            one, other = (members.get(term, [term]) for term in (variant, standard))
            is_guess = rule.kind in _REWORDINGS and not is_decided
            if one is not other:
                if is_guess and not reworded.isdisjoint(one + other):
                    continue
                if refusals and not all(refusals.allows(*pair) for pair in product(one, other)):
                    continue
                members |= dict.fromkeys(joined := one + other, joined)
                reworded |= {variant} if is_guess else set()
            if rule.link.direction != "both" and variant != standard:
                misspelt |= {variant} if rule.kind == "spelling" else set()
                accepted_targets[variant] |= {standard} if is_decided else set()

    def by_use(term: str) -> tuple[int, str]:
        item = terms.texts.find(term)
        return -int(terms.frequency[item]) if item is not None and terms.offered[item] else 0, term

    found: dict[str, Merge] = {}
    for group in {id(group): group for group in members.values()}.values():
        canonical = min(group, key=by_use)
        passed: set[str] = set()
        while targets := accepted_targets[canonical] - passed:
            passed.add(canonical)  # accepted rules may form a cycle
            canonical = min(targets, key=by_use)
        found |= {term: Merge(canonical, term in misspelt) for term in group if term != canonical}
    return found


def merge_table(found: dict[str, Merge]) -> pa.Table:
    """Return `variant` and `canonical`, in order of the canonical term."""
    rows = sorted((merge.canonical, variant) for variant, merge in found.items())
    columns = {"variant": [variant for _, variant in rows], "canonical": [canonical for canonical, _ in rows]}
    return pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string())))


def without_contradicted(rules: list[Rule], graph: ClickGraph) -> list[Rule]:
    """Return the rules without the undecided ones that the tags' companions speak against.

    Two well-used tags with different endings must stand beside the same other tags, as "synaptic" and
    "synaptics" do not.
    """
    items, reach = graph.clicks.scipy().sign(), graph.clicks.degrees()
    doubted = {}
    for rule in rules:
        short, long = sorted(rule.link.pair, key=len)
        if rule.status != "accepted" and rule.kind != "spacing" and long.startswith(short[:-1]):
            tags = [tag for text in (short, long) if (tag := graph.queries.texts.find(text)) is not None]
            if len(tags) == 2 and reach[tags].min() >= _WELL_USED:
                doubted[rule.link] = tags, _PLURAL_ALIKE if long == f"{short}s" else _ALIKE
    by_item, rarity = items.T.tocsr(), np.log1p(items.shape[1] / np.maximum(reach, 1))

    def is_apart(tags: list[int], least: float) -> bool:
        companions = (items[tags] @ by_item).toarray() * rarity
        companions[:, tags] = 0
        return bool(companions[0] @ companions[1] < least * np.linalg.norm(companions, axis=1).prod())

    return [rule for rule in rules if not (rule.link in doubted and is_apart(*doubted[rule.link]))]


def decade_rules(lexicon: Lexicon) -> list[Rule]:
    """Return rules between the tags that differ only in how they write a decade: 1980s, 80's or eighties."""
    terms, alike = lexicon.terms, defaultdict(list)
    has_decade = np.array(pc.match_substring_regex(terms.texts.arrow(), _DECADE.pattern), np.bool_)
    for term in np.flatnonzero(has_decade & terms.offered).tolist():
        if len(text := terms.texts[term]) <= LONGEST_TERM:
            alike[_DECADE.sub(_in_two_digits, text)].append(text)
    return [
        Rule(Link.between(first, text, "both"), "number", 1, 0)
        for first, *texts in alike.values()
        for text in texts
    ]


def _in_two_digits(decade: re.Match[str]) -> str:
    return f"{decade[1] or _DECADES.index(decade[2]) + 2}0s"
