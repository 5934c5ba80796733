"""The sizes of the graphs before they are built, from which their memory is estimated."""

from dataclasses import dataclass

from querykin.core.settings import Level
from querykin.logs.engine import Engine
from querykin.logs.reader import Log

_BYTES_A_WORD = 12
"""The bytes of a row's query and resource for each word of the query."""
_TEXT = "sum(bit_length(query) + bit_length(coalesce(resource, ''))) / 8"


@dataclass(frozen=True)
class Extent:
    """The rows, and the bytes of text, that this process would have to hold to build the graphs."""

    queries: int = 0
    """An estimate."""
    edges: int = 0
    pairs: int = 0
    """The rows that the click graph is made from: its edges, and what else was typed."""
    pair_text: int = 0
    clicks: int = 0
    """The rows that the logsonomy is made from."""
    click_text: int = 0
    words: int = 0

    def __str__(self) -> str:
        sizes = {"queries": self.queries, "uses of a term": self.words}
        return " and ".join(
            f"some {float(f'{count:.2g}'):,.0f} {what}" for what, count in sizes.items() if count
        )


def generous_extent(log: Log, levels: set[Level], text: int = 0) -> Extent:
    """Returns the extent if no row were dropped or repeated, and each few bytes of `text` were a word."""
    words = log.rows if log.tagging else max(log.rows, text // _BYTES_A_WORD)
    of_pairs = [log.rows, log.rows, log.rows, text] if "queries" in levels else [0] * 4
    return Extent(*of_pairs, *([log.rows, text, words] if "terms" in levels else []))


def text_bytes(engine: Engine) -> int:
    return int(engine.ask(f"SELECT {_TEXT} FROM events")[0][0])


def measured_extent(engine: Engine, log: Log, pairs: str | None, clicks: str | None) -> Extent:
    """Returns the extent of the tables that the click graph and the logsonomy will be made of, if given."""

    def totals(table: str | None, *columns: str) -> list[int]:
        row = engine.ask(f"SELECT {', '.join(columns)} FROM {table}")[0] if table else [0] * len(columns)
        return list(map(int, row))

    queries = "least(approx_count_distinct(query), count(*))"
    words = "1" if log.tagging else "1 + length(query) - length(replace(query, ' ', ''))"
    return Extent(
        *totals(pairs, queries, "count(resource)", "count(*)", _TEXT),
        *totals(clicks, "count(*)", _TEXT, f"sum({words})"),
    )
