"""`querykin explain`."""

from typing import Annotated

from typer import Argument

import querykin
from querykin.cli.options import AsJson, DecisionsPath, ModelPath
from querykin.cli.output import say, say_json, score_text, table
from querykin.core.results import (
    EntityEvidence,
    EntityLink,
    Explanation,
    Overlap,
    Placing,
    QueryEvidence,
    TermEvidence,
)

_MATCHES = {
    "exact": 'as "{}"',
    "spacing": 'as "{}", spaced differently',
    "typo": 'as "{}", misspelt',
    "part": 'by a part of "{}"',
}
_CHOICES = {
    "context": "the query's other words",
    "clicks": "what was clicked",
    "prior": "its prior",
    "popularity": "its popularity in the log",
    "id": "its id, as nothing else differs",
}


def entity_section(a: str, b: str, evidence: EntityEvidence) -> str:
    rows = [row for query, links in ((a, evidence.a), (b, evidence.b)) for row in _rows(query, links)]
    heading = (
        f"Entities in common: {len(evidence.shared) or 'none'}. "
        f"e-simrank keeps {evidence.evidence:.0%} of the pair's w-simrank score."
    )
    return f"{heading}\n{table(rows, '<<<')}"


def _rows(query: str, links: list[EntityLink]) -> list[tuple[str, str, str]]:
    rows: list[tuple[str, str, str]] = []
    for link in links:
        entity = link.name if link.id == link.name else f"{link.name} [{link.id}]"
        notes = (
            []
            if link.match == "exact" and link.alias == link.name
            else [_MATCHES[link.match].format(link.alias)]
        )
        if link.chosen_by:
            notes.append(f"ambiguous, chosen by {_CHOICES[link.chosen_by]}")
        rows.append(("" if rows else query, entity, "; ".join(notes)))
    return rows or [(query, "names none", "")]


def explain(
    model: ModelPath,
    a: Annotated[str, Argument(metavar="A", help="Any query, term or tag.")],
    b: Annotated[str, Argument(metavar="B", help="Another one.")],
    decisions: DecisionsPath = None,
    as_json: AsJson = False,
) -> None:
    """Say how two texts relate, and show the clicks, words and entities behind that."""
    opened = querykin.load(model, decisions=decisions)
    explanation = opened.explain(a, b)
    if as_json:
        say_json(explanation)
    else:
        say(explanation_text(explanation, opened.store.facts["tagging"]))


def explanation_text(explanation: Explanation, tagging: bool = False) -> str:
    """Return the verdict and the evidence as text. Tags have no clicks, so they are told of as terms."""
    verdict = explanation.verdict
    a, b = (f'"{text}"' for text in verdict.read_as)
    sections = ["\n".join([verdict.summary, *(f"  - {reason}" for reason in verdict.reasons)])]
    if explanation.queries and not (tagging and explanation.terms):
        sections += _query_sections(a, b, explanation.queries)
    if explanation.terms:
        sections += _term_sections(a, b, explanation.terms)
    return "\n\n".join(sections)


def _query_sections(a: str, b: str, evidence: QueryEvidence) -> list[str]:
    clicks = evidence.clicks
    heading = f"Clicks: {a} has {clicks.total_a:,} and {b} has {clicks.total_b:,}. Results in common"
    scores = _scores(f"As queries, from {a} to {b}:", evidence.scores, evidence.reasons)
    sections = [scores, _overlap(heading, clicks)]
    if evidence.through:
        sections.append(f"Linked through: {', '.join(evidence.through)}")
    words = {
        "in both": evidence.shared_words,
        f"only in {a}": evidence.only_a,
        f"only in {b}": evidence.only_b,
    }
    sections.append(
        "Words:\n" + table(((key, " ".join(found)) for key, found in words.items() if found), "<<")
    )
    if evidence.entities:
        sections.append(entity_section(a, b, evidence.entities))
    return sections


def _term_sections(a: str, b: str, evidence: TermEvidence) -> list[str]:
    scores = _scores(f"As terms, from {a} to {b}:", evidence.scores, evidence.reasons)
    if not (evidence.resources.total_a and evidence.resources.total_b):  # a word past --max-terms
        return [scores]
    return [
        scores,
        f"Used together, by one user for one resource: {evidence.together:,} times",
        _overlap("Resources in common", evidence.resources),
        _overlap("Terms that occur with both", evidence.companions),
    ]


def _scores(heading: str, placings: list[Placing], reasons: list[str]) -> str:
    rows = [
        (p.method, "not in the list", "", "")
        if p.score is None
        else (p.method, score_text(p.score), f"rank {p.rank}", p.relation or "")
        for p in placings
    ]
    return "\n".join([heading, *(f"  - {reason}" for reason in reasons), table(rows, "<<<<")])


def _overlap(heading: str, overlap: Overlap) -> str:
    if not overlap.count:
        return f"{heading}: none"
    rows = [(shared.a, shared.b, shared.name, shared.title or "") for shared in overlap.strongest]
    listing = table([("first", "second", "", ""), *rows], ">><<")
    return f"{heading}: {overlap.count:,} (cosine {overlap.cosine:.2f})\n{listing}"
