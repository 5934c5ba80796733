"""The rule set: a model's proposals under a user's decisions."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import get_args

from querykin.core.errors import QuerykinError
from querykin.core.settings import Level
from querykin.lexicon.structures import SIBLING
from querykin.measures.registry import DEFAULTS
from querykin.model.store import Store
from querykin.rules.blocklist import Blocklist, with_blocks
from querykin.rules.log_stats import with_symbols
from querykin.rules.rule import Decision, Evidence, Link, Rule, busiest_first
from querykin.rules.stored import PART, Proposals, default_lists, offered_searches
from querykin.text.analysis import SearchedAs, described
from querykin.text.normalize import differing, fold
from querykin.text.standard_analyzer import plain

_BUSIEST_IN_GROUP = 8
"""Only so many terms of a group are compared with each other. Rarer ones have too few clicks to tell."""

Pair = frozenset[str]


class RuleSet:
    """A model's rules. Keep one for each open model, as it remembers what it has looked up in the log."""

    def __init__(self, store: Store) -> None:
        store.verify()
        self.store, self.searches = store, offered_searches(store)
        self._looked_up: dict[Link, Rule] = {}

    @cached_property
    def proposed(self) -> list[Rule]:
        proposals = self.store.part(PART, Proposals)
        return proposals.rules() if proposals else []

    @cached_property
    def places(self) -> dict[str, int]:
        """Each proposal's place in the order that `rules` has before any decision."""
        return {rule.id: place for place, rule in enumerate(self.rules({}, narrower=True, needless=()))}

    @cached_property
    def _proposed_links(self) -> dict[str, Link]:
        return {rule.id: rule.link for rule in self.proposed}

    @cached_property
    def _ids_by_core(self) -> dict[Pair, list[str]]:
        """The proposals that differ in the same words, and so are rejected together."""
        ids = defaultdict(list)
        for rule in self.proposed:
            ids[_core(frozenset(rule.link.pair))].append(rule.id)
        return dict(ids)

    def rejected_with(self, link: Link) -> list[str]:
        """Return the ids of the other proposals that a rejection of this rule reaches while undecided."""
        if link.is_group:
            return []
        form = frozenset(link.pair) if link.id in self._proposed_links else self._forms([link])[0]
        return [other for other in self._ids_by_core.get(_core(form), []) if other != link.id]

    def with_own_evidence(self, rules: list[Rule]) -> list[Rule]:
        """Return the rules, those accepted in another direction than proposed with the searches of theirs."""
        proposed = self._proposed_links
        turned = {r.link for r in rules if r.status == "accepted" and proposed.get(r.id, r.link) != r.link}
        new = [link for link in turned if link not in self._looked_up]
        self._looked_up.update((rule.link, rule) for rule in self._look_up(new))

        def own(rule: Rule) -> Rule:
            found = self._looked_up[rule.link]
            evidence = replace(found.evidence, reason=f"The model proposes it as {proposed[rule.id]}.")
            return replace(rule, searches=found.searches, evidence=evidence)

        return [own(rule) if rule.link in turned else rule for rule in rules]

    def require_proposals(self) -> None:
        """Raise `QuerykinError` if the model was mined without the methods that rules rest on."""
        if self.store.part(PART, Proposals) is None:
            raise QuerykinError(f"Rules rest on the default methods. {self.store.lacks('fused')}")

    @cached_property
    def needless(self) -> set[str]:
        """The ids of the proposals that the analysis which the model was mined for makes needless."""
        return self.needless_under(described(self.store.settings.analysis))

    def needless_under(self, searched_as: SearchedAs | None) -> set[str]:
        """Return the ids of the proposals whose two terms an engine searches for alike, or ignores."""
        if not searched_as:
            return set()
        links = [rule.link for rule in self.proposed]
        forms = searched_as([term for link in links for term in link.pair])
        alike = zip(links, forms[::2], forms[1::2], with_symbols(links), strict=True)
        return {link.id for link, source, target, lossy in alike if source == target and not lossy}

    def rules(
        self,
        decisions: Mapping[str, Decision],
        narrower: bool = False,
        needless: Collection[str] | None = None,
    ) -> list[Rule]:
        """Return every rule, those that wait for review first, and then the most searched.

        Undecided rules to narrower terms need `narrower`. Those with an id in `needless` are left out, by
        default the ones that the model's own analysis makes needless.
        """
        needless = self.needless if needless is None else needless
        verdicts = [decision for decision in decisions.values() if decision.verdict not in ("block", "note")]
        on_groups = [decision for decision in verdicts if decision.link.is_group]
        verdicts = [decision for decision in verdicts if not decision.link.is_group]
        members = [term for decision in on_groups for term in decision.link.terms]
        member_forms = dict(zip(members, self._as_proposed(members), strict=True))
        groups_with = defaultdict(set)
        for group in (decision.link for decision in on_groups if decision.verdict != "reject"):
            for term in group.terms:
                groups_with[member_forms[term]].add(group.id)

        def is_listed(rule: Rule) -> bool:
            # A group of the team's own that has both terms has settled how they relate.
            is_settled = groups_with[rule.link.source] & groups_with[rule.link.target]
            return not is_settled and rule.id not in needless and (narrower or rule.kind != "narrower")

        forms = self._forms([decision.link for decision in verdicts])
        standing = _not_overruled(list(zip(forms, verdicts, strict=True)))
        blocklist, rejected = Blocklist(decisions.values()), {f for f, d in standing if d.verdict == "reject"}
        groups = [
            part
            for rule in self._unproposed(on_groups)
            for part in _allowed(rule, member_forms, blocklist, rejected)
            if part.id == rule.id or part.id not in decisions  # else it is listed under its own decision
        ]
        rules = with_blocks(self._pair_rules(standing, is_listed), blocklist)
        # `_allowed` has set the groups' status term by term, so they need only their examples cleaned.
        rules += [
            replace(rule, evidence=clean.evidence)
            for rule, clean in zip(groups, with_blocks(groups, blocklist), strict=True)
        ]
        notes = {
            decision.link.id: decision.note for decision in decisions.values() if decision.verdict == "note"
        }
        rules = [replace(rule, note=notes[rule.id]) if rule.id in notes else rule for rule in rules]
        return sorted(rules, key=lambda rule: (_tier(rule), busiest_first(rule)))

    def _pair_rules(
        self, standing: list[tuple[Pair, Decision]], is_listed: Callable[[Rule], bool]
    ) -> list[Rule]:
        """Return the pairs that have a verdict, and the undecided proposals that `is_listed` marks."""
        by_form, by_id = dict(standing), {decision.key: decision for _, decision in standing}
        rejections = {
            rule_id: entry
            for form, entry in by_form.items()
            if entry.verdict == "reject"
            for rule_id in self._ids_by_core.get(_core(form), ())
        }
        rules, met = [], set()
        for rule in self.proposed:
            form = frozenset(rule.link.pair)
            if decision := by_id.get(rule.id) or by_form.get(form):
                met.add(decision.key)
                rules.append(self._decided(rule, decision))
            elif decision := rejections.get(rule.id):
                rules.append(replace(rule, status="rejected", decision=decision))
            elif is_listed(rule):
                rules.append(rule)
        return rules + self._unproposed([decision for key, decision in by_id.items() if key not in met])

    def proposed_direction(self, link: Link) -> Link | None:
        """Return a pair in the direction in which it is proposed in any punctuation, or None if it is not."""
        form = self._forms([link])[0]
        proposal = next(
            (rule.link for rule in self.proposed if rule.id == link.id or {*rule.link.pair} == form), None
        )
        return _directed_as(link, proposal) if proposal else None

    def _as_proposed(self, terms: list[str]) -> list[str]:
        """Return terms as the proposals write them, so that a decision on `x-men` holds for `x men`."""
        folded = list(map(fold, terms))
        return folded if self.store.facts["tagging"] else plain(folded)

    def _forms(self, links: list[Link]) -> list[Pair]:
        terms = self._as_proposed([term for link in links for term in link.pair])
        return [frozenset(terms[n : n + 2]) for n in range(0, len(terms), 2)]

    def _decided(self, rule: Rule, decision: Decision) -> Rule:
        if decision.verdict == "reject":
            link = rule.link if decision.key == rule.id else decision.link
            return replace(rule, link=link, status="rejected", decision=decision)
        link = _directed_as(decision.link, rule.link) if decision.as_proposed else decision.link
        evidence = rule.evidence
        if link != rule.link:
            turned = evidence.products and link.source == rule.link.target
            products = evidence.products[::-1] if turned and evidence.products else evidence.products
            evidence = replace(evidence, products=products, gained=None, broke=None)
        is_faded = rule.absent_days is not None and decision.verdict == "accept"
        flags = ("faded",) * is_faded + _product_flags(link, evidence)
        return replace(rule, link=link, evidence=evidence, status="accepted", decision=decision, flags=flags)

    def _unproposed(self, decisions: list[Decision]) -> list[Rule]:
        """Return the rules of decisions on what this model does not propose."""
        links = [self._one_way(d.link) if d.as_proposed else d.link for d in decisions]
        new = [link for link in links if link not in self._looked_up]
        self._looked_up.update(
            (rule.link, rule) for rule in self._look_up([x for x in new if not x.is_group])
        )
        self._looked_up.update(
            (rule.link, rule) for rule in self._look_up_groups([x for x in new if x.is_group])
        )
        rules = []
        for link, decision in zip(links, decisions, strict=True):
            rule = replace(self._looked_up[link], link=link, decision=decision)
            if decision.verdict == "reject":
                rules.append(replace(rule, status="rejected", flags=()))
            else:
                flags = ("faded",) * (decision.verdict == "accept") + rule.flags
                rules.append(replace(rule, status="accepted", flags=flags))
        return rules

    def _one_way(self, link: Link) -> Link:
        """Return a rule whose direction was never recorded, leading from the rarer term to the commoner.

        That is how proposals for misspellings and abbreviations point, and it is never more than was accepted
        of a two-way rule.
        """
        terms = list(map(fold, link.terms))
        counts = self._searches_for(terms)
        source, target = sorted(terms, key=counts.__getitem__)
        return Link(source, target, "one-way")

    def _searches_for(self, terms: list[str]) -> dict[str, int]:
        if not (self.searches and terms):
            return dict.fromkeys(terms, 0)
        counts = self.searches.touched_by([Link(term, "", "drop") for term in terms])
        return dict(zip(terms, counts.tolist(), strict=True))

    def _look_up_groups(self, groups: list[Link]) -> list[Rule]:
        """Return groups with the evidence of a pair of their busiest terms: a contradicted one, if any is."""
        counts = self._searches_for(sorted({fold(term) for group in groups for term in group.terms}))
        pairs_of = {}
        for group in groups:
            terms = sorted(dict.fromkeys(map(fold, group.terms)), key=lambda term: -counts[term])
            busiest = [term for term in terms[:_BUSIEST_IN_GROUP] if counts[term]]
            sides = [set(terms)] * 2 if group.direction == "both" else [{*map(fold, s)} for s in group.sides]
            pairs_of[group] = (
                sides[0],
                [Link(a, b, "both") for a, b in combinations(busiest, 2) if all({a, b} & s for s in sides)],
            )
        found = {rule.link: rule for rule in self._look_up([p for _, ps in pairs_of.values() for p in ps])}
        rules = []
        for group, (sources, pairs) in pairs_of.items():
            rule = Rule(group, "manual", 0, sum(counts[source] for source in sources))
            if doubted := next((found[pair] for pair in pairs if "contradicted" in found[pair].flags), None):
                reason = f"{doubted.link}: {doubted.evidence.reason}"
                evidence = replace(doubted.evidence, reason=reason, products=None)
                rule = replace(rule, evidence=evidence, flags=("contradicted",))
            rules.append(rule)
        return rules

    def _look_up(self, links: list[Link]) -> list[Rule]:
        """Return pairs with what the log says of them. It says nothing of a term under the privacy floor."""
        if not (self.searches and links):
            return [Rule(link, "manual", 0, 0) for link in links]
        apart = self.searches.agreement([link.pair for link in links]).apart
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


def _directed_as(link: Link, proposal: Link) -> Link:
    """Return a two-way link in the direction of a proposal whose terms may be punctuated otherwise."""
    if link.id == proposal.id:
        return proposal
    if proposal.direction == "both":
        return link
    forwards = plain([link.source]) == [proposal.source]
    return Link(*(link.pair if forwards else link.pair[::-1]), proposal.direction)


def _allowed(rule: Rule, forms: dict[str, str], blocklist: Blocklist, rejected: set[Pair]) -> list[Rule]:
    """Return a group and, if it holds a blocked word or a rejected pair, what is left of it."""
    if rule.status == "rejected":
        return [rule]
    blocked = set(filter(blocklist.blocks, rule.link.terms))
    rest = rule.link.without(blocked) if blocked else rule.link
    parts = _without_pairs(rest, forms, rejected) if rest else []
    if parts == [rule.link]:
        return [rule]
    whole = replace(rule, status="blocked" if blocked else "rejected", flags=())
    return [whole, *(replace(rule, link=part) for part in parts)]


def _without_pairs(group: Link, forms: dict[str, str], rejected: set[Pair]) -> list[Link]:
    """Return the rules that do all that a group does, except between the terms of a rejected pair."""
    sources, targets = (group.terms, group.terms) if group.direction == "both" else group.sides
    sources_by_targets = defaultdict(list)
    for source in sources if rejected else ():
        allowed = (t for t in targets if t == source or Pair((forms[source], forms[t])) not in rejected)
        sources_by_targets[tuple(allowed)].append(source)
    if sources_by_targets.keys() <= {targets}:
        return [group]
    # A mutual group's sources are among its targets, so replacing them keeps them.
    direction = "one-way" if group.direction == "one-way" else "replace"
    return [
        Link.group(some, allowed, direction)
        for allowed, some in sources_by_targets.items()
        if allowed and len({*some, *allowed}) > 1
    ]


def _not_overruled(verdicts: list[tuple[Pair, Decision]]) -> list[tuple[Pair, Decision]]:
    """Return the verdicts without acceptances that a later rejection in other punctuation has ended."""
    in_time = sorted(verdicts, key=lambda entry: entry[1].when)
    rejected = {form: decision.when for form, decision in in_time if decision.verdict == "reject"}
    return [(form, d) for form, d in in_time if d.verdict == "reject" or d.when >= rejected.get(form, "")]


def _core(form: Pair) -> Pair:
    """Return the words in which a pair differs. A rejected pair must not return with words around it."""
    core = frozenset(differing(min(form), max(form)))
    return form if "" in core else core


def _product_flags(link: Link, evidence: Evidence) -> tuple[str, ...]:
    if evidence.products is None or link.direction == "drop":
        return ()
    found = sum(evidence.products) if link.direction == "both" else evidence.products[1]
    return () if found else ("finds nothing",)


def _tier(rule: Rule) -> int:
    """Return 0 for a synonym that waits for a reviewer, 1 for another rule that waits, and else 2."""
    if not rule.waits or rule.kind == "narrower":
        return 2
    return 0 if rule.kind in ("synonym", "abbreviation") else 1
