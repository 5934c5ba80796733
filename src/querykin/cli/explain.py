"""`querykin explain`."""

from typing import Annotated

from typer import Argument

import querykin
from querykin.cli.entity_text import entity_section
from querykin.cli.options import AsJson, ModelPath
from querykin.cli.output import say, say_json, score_text, table
from querykin.core.results import Explanation, Overlap, Placing, QueryEvidence, TermEvidence


def explain(
    model: ModelPath,
    a: Annotated[str, Argument(metavar="A", help="A query or term.")],
    b: Annotated[str, Argument(metavar="B", help="Another one.")],
    as_json: AsJson = False,
) -> None:
    """Show the clicks, words and entities behind a pair's score."""
    explanation = querykin.load(model).explain(a, b)
    if as_json:
        say_json(explanation)
    else:
        say(explanation_text(explanation))


def explanation_text(explanation: Explanation) -> str:
    a, b, sections = f'"{explanation.a}"', f'"{explanation.b}"', []
    if explanation.queries:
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
