"""Convert ZZQueryLog (André Soares and zerozero.pt) to a click log, an ontology and graded answers.

python scripts/convert_zerozero.py FOLDER OUTPUT_FOLDER
"""

import csv
import json
import sys
from pathlib import Path


def write(path: Path, header: str, rows) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(), *rows])


def resource_of(result: dict) -> str:
    """Most results have no Wikidata id, and are known by their description alone."""
    parts = (result.get(key) or "" for key in ("label", "type", "sport", "country"))
    return result.get("entity_id") or "/".join(parts)


def entity_row(document: dict) -> list[str]:
    claims = {
        name: [claim["value"]] if "value" in claim else claim["values"]
        for name, claim in document.get("claims", {}).items()
    }
    labels = document.get("labels", {})
    aliases = [*labels.values(), *(alias for some in document.get("aliases", {}).values() for alias in some)]
    types = claims.pop("instance of", [])
    context = [
        *document.get("descriptions", {}).values(),
        *(value for some in claims.values() for value in some),
    ]
    lists = ("|".join(map(str, values)) for values in (aliases, types, context))
    return [document["wikidata_id"], labels.get("pt", ""), *lists, document["wikidata_id"]]


def convert(source: Path, target: Path) -> None:
    queries, documents = (
        json.loads((source / f"zz_query_log_{name}.json").read_text("utf-8"))
        for name in ("queries", "documents")
    )
    texts = {query["query_id"]: query["query"] for query in queries}
    grades = map(str.split, (source / "zz_query_log_qrels.txt").read_text().splitlines())
    clicks = (
        [query["query"], resource_of(hit), hit["clicks"]] for query in queries for hit in query["results"]
    )
    target.mkdir(parents=True, exist_ok=True)
    write(target / "clicks.csv", "query resource clicks", clicks)
    write(target / "entities.csv", "id name aliases types context resources", map(entity_row, documents))
    write(
        target / "grades.csv",
        "query_id query entity grade",
        ([query_id, texts[query_id], entity, grade] for query_id, _, entity, grade in grades),
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    convert(*map(Path, sys.argv[1:]))
