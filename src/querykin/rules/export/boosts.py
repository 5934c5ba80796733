"""What people want for each logged query, as a table of boosts or as graded judgments."""

import csv
import io
import re
import zlib
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from querykin.core.arrays import Doubles
from querykin.core.files import with_formula_guard
from querykin.core.results import Result
from querykin.graphs.structures import Vocabulary

Results = Callable[[str], list[Result]]
"""Gives the products that may be offered for a text, the most wanted first."""

JUDGED_QUERIES = 200
_BOOSTS = pa.schema({"query": pa.large_string(), "resource": pa.large_string(), "weight": pa.float64()})
_JUDGMENTS = pa.schema({"query": pa.large_string(), "docid": pa.large_string(), "rating": pa.int32()})
_ROWS_PER_BATCH = 50_000
_GRADE_STEPS = (1 / 8, 1 / 2)
"""A product's grade is 1, and one more for each of these shares of the best weight that it reaches."""


class Judgment(NamedTuple):
    query: str
    docid: str
    rating: int


def boost_stream(queries: Vocabulary, results: Results) -> pa.RecordBatchReader:
    """Return the boosts of every query above the privacy floor, in text order and then by weight."""
    texts = (queries.texts[query] for query in np.flatnonzero(queries.offered).tolist())
    rows = ((text, result.resource, result.weight) for text in texts for result in results(text))

    def batches() -> Iterator[pa.RecordBatch]:
        while batch := list(islice(rows, _ROWS_PER_BATCH)):
            yield pa.record_batch(list(zip(*batch, strict=True)), schema=_BOOSTS)

    return pa.RecordBatchReader.from_batches(_BOOSTS, batches())


def random_numbers(texts: list[str]) -> Doubles:
    """Return a number between 0 and 1 for each text. It is a hash, so next month's sample is alike."""
    return (np.array([zlib.crc32(text.encode()) for text in texts], np.float64) + 0.5) / 2**32


def judgments(queries: Vocabulary, results: Results, count: int) -> list[Judgment]:
    """Return grades from 1 to 3 for `count` queries above the privacy floor, drawn by their clicks."""
    texts = [queries.texts[query] for query in np.flatnonzero(queries.offered).tolist()]
    # Efraimidis and Spirakis's weighted sample.
    order = np.argsort(queries.frequency[queries.offered] / np.log(random_numbers(texts)), kind="stable")
    answers = ((texts[place], results(texts[place])) for place in order.tolist())
    drawn = dict(islice(((text, found) for text, found in answers if found), count))
    return [
        Judgment(text, each.resource, 1 + sum(each.weight >= step * found[0].weight for step in _GRADE_STEPS))
        for text, found in sorted(drawn.items())
        for each in found
    ]


def judgment_table(judged: list[Judgment]) -> pa.Table:
    return pa.Table.from_pylist([each._asdict() for each in judged], _JUDGMENTS)


def quepid_csv(judged: list[Judgment]) -> str:
    """Return Quepid's CSV. Quepid refuses a line with a further comma unless it has just two quotes."""
    table, lines = judgment_table(judged), [",".join(Judgment._fields) + "\n"]
    texts = (with_formula_guard(table[name].combine_chunks()).to_pylist() for name in ("query", "docid"))
    for row in zip(*texts, table["rating"].to_pylist(), strict=True):
        csv.writer(written := io.StringIO(), lineterminator="\n").writerow(row)
        line = written.getvalue()
        if line.count("\n") == 1 and (line.count(",") == 2 or line.count('"') == 2):
            lines.append(line)
    return "".join(lines)


def qrels(judged: list[Judgment]) -> str:
    """Return TREC qrels. No field may hold a space, so a query's id is its text, percent-encoded."""
    docids = (re.sub(r"\s", lambda space: quote(space[0]), each.docid) for each in judged)
    rows = zip(judged, docids, strict=True)
    return "".join(f"{quote(each.query, safe='')} 0 {docid} {each.rating}\n" for each, docid in rows)
