"""A small clean log, and a way to see what reading makes of any file."""

import csv
import io
from collections import Counter
from dataclasses import dataclass

import pytest

from querykin.core.errors import QuerykinError
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.logs.engine import open_engine
from querykin.logs.reader import Log, read_log

HEADER = ["user", "query", "sku", "clicks"]
ROWS = [
    ["01", "sofa, bed", "007", 1234],
    ["1", "café crème", "7", 12],
    ["u3", '1/2" drill', "p3", 1],
    ["u4", "null", "p4", 2],
    ["u5", "NA", "p5", 3],
    ["u6", "007", "p6", 4],
    ["u7", "c++ für anfänger", "p7", 5],
]
EXPECTED = Counter((user, query.lower(), sku, clicks) for user, query, sku, clicks in ROWS)
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


@dataclass
class Read:
    log: Log
    events: list[dict]
    notes: str

    def count(self, columns="user_id query resource clicks"):
        return Counter(tuple(event[name] for name in columns.split()) for event in self.events)

    def values(self, column):
        return sorted(event[column] for event in self.events)


def read(*sources, **options):
    progress = Progress(quiet=True)
    with open_engine() as engine:
        log = read_log(engine, sources, Settings.from_options(**options), progress)
        return Read(log, engine.arrow("FROM events").to_pylist(), "\n".join(progress.notes))


def refusal(*sources, **options):
    with pytest.raises(QuerykinError) as caught:
        read(*sources, **options)
    return str(caught.value)


def as_csv(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()
