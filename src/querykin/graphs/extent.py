"""How large the graphs will be, as the engine can tell before they are built."""

from dataclasses import dataclass

from querykin.core.settings import Level
from querykin.logs.engine import Engine
from querykin.logs.log import Log

_BYTES_A_WORD = 12
"""Of a query and its resource together."""
_TEXT = "sum(bit_length(query) + bit_length(coalesce(resource, ''))) / 8"


@dataclass(frozen=True)
class Extent:
    queries: int = 0
    """An estimate."""
    edges: int = 0
    edge_text: int = 0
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
    """If no row of the log were dropped or repeated, and each few bytes of its `text` were a word."""
    words = log.rows if log.tagging else max(log.rows, text // _BYTES_A_WORD)
    queries, terms = ("queries" in levels), ("terms" in levels)
    return Extent(
        *(queries * size for size in (log.rows, log.rows, text)),
        *(terms * size for size in (log.rows, text, words)),
    )


def text_bytes(engine: Engine) -> int:
    return int(engine.ask(f"SELECT {_TEXT} FROM events")[0][0])


def measured_extent(engine: Engine, log: Log, pairs: str | None, clicks: str | None) -> Extent:
    """From the tables that the two graphs will be made of."""
    words = "1" if log.tagging else "1 + length(query) - length(replace(query, ' ', ''))"
    of_pairs = (
        engine.ask(f"SELECT approx_count_distinct(query), count(*), {_TEXT} FROM {pairs}") if pairs else []
    )
    of_clicks = engine.ask(f"SELECT count(*), {_TEXT}, sum({words}) FROM {clicks}") if clicks else []
    queries, edges, *rest = (
        int(count) for (row,) in (of_pairs or [(0,) * 3], of_clicks or [(0,) * 3]) for count in row
    )
    return Extent(min(queries, edges), edges, *rest)
