"""The entities section of `querykin explain`."""

from querykin.cli.output import score_text, table
from querykin.core.entity_results import EntityEvidence, EntityLink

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
        f"Entities in common: {len(evidence.shared) or 'none'} (evidence {score_text(evidence.evidence)})"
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
