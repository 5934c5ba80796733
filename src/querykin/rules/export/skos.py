"""A SKOS vocabulary in Turtle: merges give a concept its labels, and the hierarchy links concepts."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

from querykin.core.arrays import Lists
from querykin.core.grouping import top_k
from querykin.graphs.structures import Vocabulary
from querykin.lexicon.structures import BROADER, NARROWER, RELATED_KEPT, SPELLING
from querykin.rules.blocklist import Refusals
from querykin.rules.export.merges import merges
from querykin.rules.rule import Rule

_MOST_CONCEPTS = 20_000
_HEAD = [
    "@prefix skos: <http://www.w3.org/2004/02/skos/core#> .",
    "",
    "<urn:querykin:scheme> a skos:ConceptScheme .",
]

Pair = frozenset[str]


@dataclass
class _Scheme:
    refusals: Refusals
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each preferred label, the others with their roles."""
    preferred: dict[str, str] = field(default_factory=dict)
    """The preferred label of each term's concept."""
    broader: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    related: set[Pair] = field(default_factory=set)

    def concept(self, term: str) -> str:
        preferred = self.preferred.setdefault(term, term)
        self.labels.setdefault(preferred, {})
        return preferred

    def link(self, term: str, other: str, is_broader: bool = False) -> None:
        ends = self.preferred.get(term, term), self.preferred.get(other, other)
        if ends[0] == ends[1] or self.refusals.refuses(term, other) or self.refusals.refuses(*ends):
            return
        lower, upper = map(self.concept, ends)
        if not is_broader:
            self.related.add(Pair((lower, upper)))
        elif lower not in self.ancestors(upper):
            self.broader[lower].add(upper)

    def ancestors(self, concept: str) -> set[str]:
        found: set[str] = set()
        level = {concept}
        while level := {upper for lower in level for upper in self.broader.get(lower, ())} - found:
            found |= level
        return found


def skos(rules: list[Rule], refusals: Refusals, items: Vocabulary, linked: list[Lists]) -> str:
    """Return the vocabulary. `rules` are those to write, and the lists in `linked` are over `items`."""
    scheme = _Scheme(refusals)
    for variant, (canonical, is_misspelt) in merges(rules, refusals, items).items():
        scheme.preferred[variant] = scheme.concept(canonical)
        scheme.labels[canonical][variant] = "hiddenLabel" if is_misspelt else "altLabel"
    # A rule whose terms could not be merged still relates them.
    for rule in rules:
        for typed, found in rule.link.arrows:
            scheme.link(found, typed, is_broader=rule.kind == "narrower")
    for lists in linked:
        for link in _listed_links(items, lists):
            scheme.link(*link)
    return "\n".join([*_HEAD, *_turtle(scheme), ""])


def _listed_links(items: Vocabulary, lists: Lists) -> Iterator[tuple[str, str, bool]]:
    """Yield each term with its broader terms and its strongest related ones, and which of the two each is."""
    for item in top_k(items.frequency * items.offered, _MOST_CONCEPTS).tolist():
        span, term, related = lists.span(item), items.texts[item], 0
        for target, relation in zip(
            lists.targets[span].tolist(), lists.relations[span].tolist(), strict=True
        ):
            other = items.texts[target]
            if relation in (BROADER, NARROWER):
                yield (term, other, True) if relation == BROADER else (other, term, True)
            elif relation < SPELLING and (related := related + 1) <= RELATED_KEPT:
                yield term, other, False


def _turtle(scheme: _Scheme) -> Iterator[str]:
    above = {concept: scheme.ancestors(concept) for concept in scheme.labels}
    iris, links = {concept: _iri(concept) for concept in scheme.labels}, defaultdict(list)
    for lower, uppers in scheme.broader.items():
        for upper in uppers:
            links[lower].append(("broader", upper))
            links[upper].append(("narrower", lower))
    for one, other in scheme.related:
        if one not in above[other] and other not in above[one]:  # SKOS forbids both sorts of link at once
            links[one].append(("related", other))
            links[other].append(("related", one))
    for concept, labels in sorted(scheme.labels.items()):
        facts = [f"{iris[concept]} a skos:Concept", "skos:inScheme <urn:querykin:scheme>"]
        facts.append(f"skos:prefLabel {_literal(concept)}")
        facts += sorted(f"skos:{role} {_literal(label)}" for label, role in labels.items())
        facts += [f"skos:{name} {iris[other]}" for name, other in sorted(links[concept])]
        yield "\n" + " ;\n    ".join(facts) + " ."


def _literal(label: str) -> str:
    return json.dumps(label, ensure_ascii=False)  # Turtle escapes strings as JSON does


def _iri(concept: str) -> str:
    return f"<urn:querykin:concept:{quote(concept, safe='')}>"
