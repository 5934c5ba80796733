"""The rule set: a model's proposals, with a user's decisions laid over them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import get_args

from querykin.core.errors import QuerykinError
from querykin.core.settings import Level
from querykin.lexicon.structures import SIBLING
from querykin.measures.registry import DEFAULTS
from querykin.model.store import Store
from querykin.rules.blocklist import Blocklist, with_blocks
from querykin.rules.log_stats import ENOUGH_CHANCES
from querykin.rules.rule import Decision, Evidence, Link, Rule
from querykin.rules.stored import PART, Proposals, default_lists, offered_searches
from querykin.text.standard_analyzer import differing, plain

_UNLIKE = 0.2
_COVERED = 0.5


class RuleSet:
    """Keep one for each open model: it remembers what it has looked up."""

    def __init__(self, store: Store) -> None:
        store.verify()
        self.store, self.searches = store, offered_searches(store)
        self._own: dict[Link, Rule] = {}

    @cached_property
    def proposed(self) -> list[Rule]:
        proposals = self.store.part(PART, Proposals)
        return proposals.rules() if proposals else []

    def require_proposals(self) -> None:
        if self.store.part(PART, Proposals) is None:
            raise QuerykinError(f"Rules rest on the default methods. {self.store.lacks('fused')}")

    def rules(self, decisions: Mapping[str, Decision], narrower: bool = False) -> list[Rule]:
        """Most searches first. Undecided rules to narrower terms are listed only on request."""
        verdicts = [decision for decision in decisions.values() if decision.verdict not in ("block", "note")]
        forms = self._forms([decision.link for decision in verdicts])
        standing = _not_overruled(list(zip(forms, verdicts, strict=True)))
        by_form, by_id = dict(standing), {decision.key: decision for _, decision in standing}
        by_core = {_core(form): entry for form, entry in by_form.items() if entry.verdict == "reject"}
        rules, met = [], set()
        for rule in self.proposed:
            form = frozenset(rule.link.pair)
            if decision := by_id.get(rule.id) or by_form.get(form):
                met.add(decision.key)
                rules.append(self._decided(rule, decision))
            elif by_core and (decision := by_core.get(_core(form))):
                rules.append(replace(rule, status="rejected", decision=decision))
            elif narrower or rule.kind != "narrower":
                rules.append(rule)
        rules += self._unproposed([decision for key, decision in by_id.items() if key not in met])
        notes = {
            decision.link.id: decision.note for decision in decisions.values() if decision.verdict == "note"
        }
        rules = [replace(rule, note=notes[rule.id]) if rule.id in notes else rule for rule in rules]
        rules = with_blocks(rules, Blocklist(decisions.values()))
        return sorted(rules, key=lambda rule: (-rule.searches, -rule.confidence, rule.link.pair))

    def _forms(self, links: list[Link]) -> list[frozenset[str]]:
        """Pairs as the proposals write them, so that a decision on `x-men` holds for `x men`."""
        terms = [term for link in links for term in link.pair]
        terms = terms if self.store.facts["tagging"] else plain(terms)
        return [frozenset(terms[n : n + 2]) for n in range(0, len(terms), 2)]

    def _decided(self, rule: Rule, decision: Decision) -> Rule:
        if decision.verdict == "reject":
            link = rule.link if decision.key == rule.id else decision.link
            return replace(rule, link=link, status="rejected", decision=decision)
        link = rule.link if decision.as_proposed and decision.key == rule.id else decision.link
        if decision.as_proposed and decision.key != rule.id and rule.link.direction != "both":
            forwards = plain([link.source]) == [rule.link.source]
            link = Link(*(link.pair if forwards else link.pair[::-1]), rule.link.direction)
        evidence = rule.evidence
        if link != rule.link:
            turned = evidence.products and link.source == rule.link.target
            products = evidence.products[::-1] if turned and evidence.products else evidence.products
            evidence = replace(evidence, products=products, gained=None, broke=None)
        flags = _product_flags(link, evidence)
        return replace(rule, link=link, evidence=evidence, status="accepted", decision=decision, flags=flags)

    def _unproposed(self, decisions: list[Decision]) -> list[Rule]:
        if links := [decision.link for decision in decisions if decision.link not in self._own]:
            self._own.update(zip(links, self._look_up(links), strict=True))
        rules = []
        for decision in decisions:
            rule = replace(self._own[decision.link], decision=decision)
            if decision.verdict == "reject":
                rules.append(replace(rule, status="rejected", flags=()))
            else:
                flags = ("faded",) * (decision.verdict == "accept") + rule.flags
                rules.append(replace(rule, status="accepted", flags=flags))
        return rules

    def _look_up(self, links: list[Link]) -> list[Rule]:
        """What the log says of rules that it did not propose. Of a rare term it says nothing."""
        if not self.searches:
            return [Rule(link, "manual", 0, 0) for link in links]
        agreement = self.searches.agreement([link.pair for link in links])
        apart = (agreement.chances >= ENOUGH_CHANCES) & (agreement.likeness < _UNLIKE)
        apart &= (agreement.forward < _COVERED) & (agreement.backward < _COVERED)
        rules = []
        for link, touched, evidence, unlike in zip(
            links, self.searches.touched_by(links).tolist(), self.searches.evidence(links), apart, strict=True
        ):
            reason = "Searches for the two lead to different results." if unlike else self._as_siblings(link)
            flags = ("contradicted",) * bool(reason) + _product_flags(link, evidence)
            evidence = replace(evidence, reason=reason or "This model does not propose it.")
            rules.append(Rule(link, "manual", 0, touched, evidence, flags=flags))
        return rules

    def _as_siblings(self, link: Link) -> str:
        for level in get_args(Level):
            if DEFAULTS[level] in self.store.facts["methods"]:
                items, lists = default_lists(self.store, level)
                source, target = map(items.texts.find, link.pair)
                if source is not None and items.offered[source]:
                    span = lists.span(source)
                    if SIBLING in lists.relations[span][lists.targets[span] == target]:
                        return "The clicks show two different things of the same sort."
        return ""


def _not_overruled(verdicts: list[tuple[frozenset[str], Decision]]) -> list[tuple[frozenset[str], Decision]]:
    """A rejection also ends an earlier acceptance of the pair in other punctuation."""
    in_time = sorted(verdicts, key=lambda entry: entry[1].when)
    rejected = {form: decision.when for form, decision in in_time if decision.verdict == "reject"}
    return [(form, d) for form, d in in_time if d.verdict == "reject" or d.when >= rejected.get(form, "")]


def _core(form: frozenset[str]) -> frozenset[str]:
    """The words in which a pair differs: a rejected pair must not return with other words around it."""
    core = frozenset(differing(min(form), max(form)))
    return form if "" in core else core


def _product_flags(link: Link, evidence: Evidence) -> tuple[str, ...]:
    if evidence.products is None or link.direction == "drop":
        return ()
    found = sum(evidence.products) if link.direction == "both" else evidence.products[1]
    return () if found else ("finds nothing",)
