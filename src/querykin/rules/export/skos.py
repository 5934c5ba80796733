"""A SKOS vocabulary in Turtle: rules give a concept its labels, and the lists link concepts."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

from querykin.core.arrays import Lists
from querykin.core.grouping import top_k
from querykin.graphs.structures import Vocabulary
from querykin.lexicon.structures import BROADER, NARROWER, SPELLING
from querykin.rules.export.rejections import Rejections
from querykin.rules.rule import Link, Rule
from querykin.text.normalize import fold
from querykin.text.standard_analyzer import plain

_MOST_CONCEPTS = 10_000
_HEAD = [
    "@prefix skos: <http://www.w3.org/2004/02/skos/core#> .",
    "",
    "<urn:querykin:scheme> a skos:ConceptScheme .",
]

Pair = frozenset[str]


@dataclass
class _Scheme:
    rejected: Rejections
    forms: dict[str, str]
    """Each term as rejections write it."""
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each preferred label, the others with their roles."""
    home: dict[str, str] = field(default_factory=dict)
    broader: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    related: set[Pair] = field(default_factory=set)

    def concept(self, term: str) -> str:
        preferred = self.home.setdefault(term, term)
        self.labels.setdefault(preferred, {})
        return preferred

    def is_rejected(self, term: str, other: str) -> bool:
        return Pair((self.forms[term], self.forms[other])) in self.rejected.pairs

    def add_label(self, term: str, to: str, role: str) -> None:
        """A term that has its concept already stays there, so that synonyms do not chain."""
        preferred = self.concept(to)
        barred = any(self.is_rejected(term, other) for other in (preferred, *self.labels[preferred]))
        if term in self.home or barred or (preferred != to and role == "altLabel"):
            self.link(term, to)
        else:
            self.home[term], self.labels[preferred][term] = preferred, role

    def link(self, term: str, other: str, is_broader: bool = False) -> None:
        lower, upper = self.concept(term), self.concept(other)
        if lower == upper or self.is_rejected(term, other) or self.is_rejected(lower, upper):
            return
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


def skos(
    rules: list[Rule],
    rejected: Rejections,
    items: Vocabulary,
    lists: Lists,
    blocked: Callable[[list[str]], list[bool]],
) -> str:
    """Return the vocabulary. `rules` are those to write, most searches first."""
    listed = list(_listed_links(items, lists))
    pairs = [link[:2] for link in listed] + [_labels_of(rule.link) for rule in rules]
    terms = sorted({term for pair in pairs for term in pair})
    scheme = _Scheme(rejected, dict(zip(terms, plain(terms), strict=True)))

    def uses(term: str) -> int:
        item = items.texts.find(term)
        return int(items.frequency[item]) if item is not None and items.offered[item] else 0

    labelling = []
    for rule in rules:
        labels = _labels_of(rule.link)
        if rule.link.direction == "both":
            *variants, preferred = sorted(labels, key=uses)
            labelling += [(variant, preferred, rule.kind) for variant in variants]
        else:
            labelling += [(*arrow, rule.kind) for arrow in rule.link.arrows if arrow[0] != arrow[1]]
    for variant, preferred, kind in sorted(labelling, key=lambda entry: -uses(entry[1])):
        if kind != "narrower":
            scheme.add_label(variant, preferred, "hiddenLabel" if kind == "spelling" else "altLabel")
    links = [(narrower, term, True) for term, narrower, kind in labelling if kind == "narrower"]
    links += listed
    barred = {term for term, is_blocked in zip(terms, blocked(terms), strict=True) if is_blocked}
    for term, other, is_broader in links:
        if barred.isdisjoint((term, other)):
            scheme.link(term, other, is_broader)
    return "\n".join([*_HEAD, *_turtle(scheme), ""])


def _labels_of(link: Link) -> tuple[str, ...]:
    """Labels are folded, so that a rule's terms join the concepts of the model's lists."""
    return tuple(dict.fromkeys(map(fold, link.terms))) if link.is_group else link.pair


def _listed_links(items: Vocabulary, lists: Lists) -> Iterator[tuple[str, str, bool]]:
    for item in top_k(items.frequency * items.offered, _MOST_CONCEPTS).tolist():
        span = lists.span(item)
        for target, relation in zip(
            lists.targets[span].tolist(), lists.relations[span].tolist(), strict=True
        ):
            term, other = items.texts[item], items.texts[target]
            if relation < SPELLING:
                yield (other, term, True) if relation == NARROWER else (term, other, relation == BROADER)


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
