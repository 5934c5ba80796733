"""Which candidates are good for which queries, from judged pairs, from queries with intents, or from both."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Doubles, Longs
from querykin.core.errors import QuerykinError
from querykin.core.grouping import find_sorted
from querykin.logs.side_tables import find_column
from querykin.study.evaluation.sheets import PAIR_COLUMNS, Sheet, TextIds, numbers, read_sheet
from querykin.study.rankings import ABSENT

BAD, GOOD, UNJUDGED = 0, 1, -1
NO_INTENT = "other"
"""The intent that differs from every named one, and says nothing more."""

_COLUMNS = PAIR_COLUMNS | {
    "label": ("label", "judgment", "judgement", "rating", "grade", "good", "relevant", "relevance", "same"),
    "intent": ("intent", "cluster", "group"),
    "difficulty": ("difficulty",),
}
_WORDS = {GOOD: ("good", "yes", "y", "true"), BAD: ("bad", "no", "n", "false")}
_LAYOUTS = (
    "Judgments are either query, similar_query, label (1 or 0) or query, intent; either may add difficulty. "
    "Name the columns so in a header."
)
_MOST_DIFFICULTIES = 6


def read_judgments(source: Any, encoding: str | None, note: Callable[[str], None]) -> Sheet:
    """Read a path or a table of judged pairs or of intents, and refuse any other layout or label."""
    sheet = read_sheet(source, _COLUMNS, ("query", "candidate", "label", "difficulty"), encoding, note)
    if not sheet.has_header and sheet.columns.keys() == PAIR_COLUMNS.keys():
        sheet = replace(sheet, columns=dict(zip(("query", "intent"), sheet.columns.values(), strict=True)))
        first, second = ([sheet.cell(role, 0)] for role in ("query", "intent"))
        named = find_column(first, _COLUMNS["query"]) or find_column(second, _COLUMNS["intent"])
        if named and not sheet.first_cell_recurs("intent"):
            sheet = replace(sheet.without_first_row(), has_header=True)
    elif not sheet.has_header and "label" in sheet.columns:
        unlabelled = np.isnan(_labels(sheet.columns["label"][:1])[0])
        sheet = sheet.without_first_row() if unlabelled and sheet.starts_with_names("label") else sheet
    columns = sheet.columns
    layout = next(
        (roles for roles in (["candidate", "label"], ["intent"]) if columns.keys() >= {"query", *roles}), None
    )
    if layout is None:
        raise sheet.refusal(f"it has only the columns for {' and '.join(columns)}. {_LAYOUTS}")
    sheet = replace(
        sheet, columns={role: columns[role] for role in ("query", *layout, "difficulty") if role in columns}
    )
    for role in PAIR_COLUMNS.keys() & sheet.columns.keys():
        sheet.require_text(role, sheet.filled(layout[-1]))
    if "label" in layout:
        invalid = np.flatnonzero(sheet.filled("label") & ~np.isin(_labels(columns["label"]), (GOOD, BAD)))
        if len(invalid):
            query, candidate, label = (sheet.cell(role, invalid[0]) for role in ("query", *layout))
            raise sheet.refusal(
                f"{query!r} and {candidate!r} have the label {label!r}, not 1 or 0. {_LAYOUTS}"
            )
    return sheet


def refuse_unknown_header(sheet: Sheet, text_ids: TextIds) -> None:
    """Refuse a file of intents whose first row could be either a header or an unknown query.

    A header that was read as a query would count against every system.
    """
    if sheet.has_header or "intent" not in sheet.columns:
        return
    query, intent = (sheet.cell(role, 0) for role in ("query", "intent"))
    known = text_ids.ids(sheet.columns["query"]) < text_ids.known
    if known.any() and not known[0] and sheet.starts_with_names("intent"):
        raise sheet.refusal(
            f"its first row, {query!r} and {intent!r}, could be a header or a query that the model lacks. "
            "Start the file with the header query, intent."
        )


def _blank_rows(sheet: Sheet) -> int:
    """Count the pairs that nobody labelled, or the queries without an intent."""
    subject, verdict = ("candidate", "label") if "label" in sheet.columns else ("query", "intent")
    return int((sheet.filled(subject) & ~sheet.filled(verdict)).sum())


def _labels(texts: pa.Array) -> Doubles:
    """Parse labels as numbers, with GOOD or BAD for words such as "yes" and "no"."""
    values = numbers(texts).copy()
    for label, words in _WORDS.items():
        values[np.asarray(pc.is_in(texts, pa.array(words, texts.type)))] = label
    return values


class Judgments:
    """The judgments of all the sheets. `queries` holds the ids of the test queries, in ascending order.

    Intents are not expanded into pairs, because those would grow with the square of the queries.
    """

    def __init__(self, sheets: Sequence[Sheet], text_ids: TextIds) -> None:
        self._text_ids = text_ids
        self.source = ", ".join(sheet.name for sheet in sheets)
        self._intent, intents = self._per_query(sheets, "intent")
        self._other = intents.index(NO_INTENT) if NO_INTENT in intents else len(intents)
        named = np.flatnonzero((self._intent != ABSENT) & (self._intent != self._other))
        self._keys, self._verdicts = self._pairs([sheet for sheet in sheets if "label" in sheet.columns])
        sources, targets = np.divmod(self._keys, text_ids.size)
        self.queries: Longs = np.union1d(named, sources)
        self.pair_count, self.intent_count = len(self._keys), len(intents) - (NO_INTENT in intents)
        self.candidates = np.union1d(np.flatnonzero(self._intent != ABSENT), targets)
        self.blank_rows = sum(map(_blank_rows, sheets))

        implied = self._by_intent(sources, targets)
        self._refuse_conflict(self._keys[(implied != UNJUDGED) & (implied != self._verdicts)])
        self._good_pairs = self._keys[(self._verdicts == GOOD) & (implied == UNJUDGED)]
        self._named = named

        difficulty, self.difficulties = self._per_query(sheets, "difficulty")
        self.difficulty: Longs = difficulty[self.queries]
        """Each test query's place in `difficulties`, or ABSENT."""
        if len(self.difficulties) > _MOST_DIFFICULTIES:
            raise QuerykinError(
                f"{self.source}: the difficulty column has {len(self.difficulties):,} values, such as "
                f"{self.difficulties[0]!r}. Use at most {_MOST_DIFFICULTIES}. {_LAYOUTS}"
            )

    def verdicts(self, sources: Longs, targets: Longs) -> Longs:
        """Return GOOD, BAD or UNJUDGED for each pair. A target that is ABSENT is UNJUDGED."""
        verdicts = self._by_intent(sources, targets)
        keys = sources * self._text_ids.size + targets
        places = find_sorted(self._keys, keys.ravel()).reshape(keys.shape)
        verdicts[places >= 0] = self._verdicts[places[places >= 0]]
        return np.where(targets == ABSENT, UNJUDGED, verdicts)

    def good_counts(self, among: Bools | None = None) -> Longs:
        """Return how many good candidates each test query has, among those that `among` marks."""
        among = np.ones(self._text_ids.size, np.bool_) if among is None else among
        sources, targets = np.divmod(self._good_pairs, self._text_ids.size)
        counts = np.bincount(
            np.searchsorted(self.queries, sources[among[targets]]), minlength=len(self.queries)
        )
        intents, counted = self._intent[self._named], among[self._named]
        members = np.bincount(intents, counted).astype(np.int64)
        counts[np.searchsorted(self.queries, self._named)] += members[intents] - counted
        return counts

    def clusters(self) -> Longs:
        """Return each test query's cluster. Those of one intent are right or wrong together, so share one."""
        own = np.where(np.isin(self.queries, self._named), -1 - self._intent[self.queries], self.queries)
        return np.unique(own, return_inverse=True)[1]

    def _by_intent(self, sources: Longs, targets: Longs) -> Longs:
        """Return the verdict that the intents alone imply for each pair."""
        first, second = self._intent[sources], self._intent[targets]
        unjudged = (first == ABSENT) | (second == ABSENT) | ((first == second) & (first == self._other))
        return np.where(unjudged, UNJUDGED, np.where(first == second, GOOD, BAD))

    def _pairs(self, sheets: Sequence[Sheet]) -> tuple[Longs, Longs]:
        """Return the judged pairs as sorted keys, `source * size + target`, and their verdicts.

        A pair of texts that fold alike is dropped, because a query is never in its own list.
        """
        judged = [np.empty(0, np.int64)]
        for sheet in sheets:
            sources, targets = (self._text_ids.ids(sheet.columns[role]) for role in PAIR_COLUMNS)
            keys, labels = sources * self._text_ids.size + targets, _labels(sheet.columns["label"])
            kept = sheet.filled("label") & (sources != targets)
            judged.append(keys[kept] * 2 + labels[kept].astype(np.int64))
        keys, verdicts = np.divmod(np.unique(np.concatenate(judged)), 2)
        self._refuse_conflict(keys[1:][np.diff(keys) == 0])
        return keys, verdicts

    def _refuse_conflict(self, keys: Longs) -> None:
        if len(keys):
            query, candidate = map(self._text_ids.text, divmod(int(keys[0]), self._text_ids.size))
            raise QuerykinError(
                f"{self.source}: {candidate!r} is judged both good and bad for {query!r} (case and spacing "
                f"do not count; conflicting pairs in all: {len(keys):,}). Keep one judgment for each pair."
            )

    def _per_query(self, sheets: Sequence[Sheet], role: str) -> tuple[Longs, list[str]]:
        """Return each id's value in a column, as a position or ABSENT, and the sorted distinct values."""
        having = [(sheet, sheet.filled(role)) for sheet in sheets if role in sheet.columns]
        texts = pa.chunked_array(
            [sheet.columns[role].filter(rows) for sheet, rows in having], pa.large_string()
        )
        values, place_of = pc.unique(texts).sort(), np.full(self._text_ids.size, ABSENT)
        if len(values):
            queries = np.concatenate(
                [self._text_ids.ids(sheet.columns["query"])[rows] for sheet, rows in having]
            )
            place_of[queries] = places = np.asarray(pc.index_in(texts, values))
            for row in np.flatnonzero(place_of[queries] != places)[:1]:
                one, other = (values[int(place)].as_py() for place in (places[row], place_of[queries[row]]))
                raise QuerykinError(
                    f"{self.source}: {self._text_ids.text(queries[row])!r} has the {role} {one!r} and also "
                    f"{other!r}. Give each query one. {_LAYOUTS}"
                )
        return place_of, values.to_pylist()
