"""A table of pairs without the rows that the decisions refuse.

Arrow first narrows the rows down to those that a decision may touch, so that Python sees few.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Bools
from querykin.rules.blocklist import Refusals

_WORDS_PER_PATTERN = 2000
"""Arrow refuses a regular expression that is too long."""


def without_refused(pairs: pa.RecordBatchReader, refusals: Refusals) -> pa.RecordBatchReader:
    """Filter a stream of `source`, `target` and, if it has one, `relation`. The rows keep their ranks."""
    if not refusals:
        return pairs

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in pairs:
            yield batch.filter(~_refused(batch, refusals))

    return pa.RecordBatchReader.from_batches(pairs.schema, batches())


def _refused(batch: pa.RecordBatch, refusals: Refusals) -> Bools:
    ends = [batch[name].dictionary_encode() for name in ("source", "target")]
    source_blocked, target_blocked = (
        _blocked(end.dictionary, refusals)[end.indices.to_numpy()] for end in ends
    )
    refused: Bools = source_blocked | target_blocked
    if not refusals.rejected_with:
        return refused
    relations = batch["relation"] if "relation" in batch.schema.names else pa.nulls(len(batch), pa.string())
    is_same = np.array(pc.equal(relations, "same").fill_null(False))
    rejected = _letters(pa.array(list(refusals.rejected_with), pa.large_string()))
    # A rejected pair has a rejected term at both ends. A pair that rests on one holds it at either end.
    are_terms, hold_term = np.ones(len(batch), np.bool_), np.zeros(len(batch), np.bool_)
    for end in ends:
        are_terms &= np.array(pc.is_in(_letters(end.dictionary), rejected))[end.indices.to_numpy()]
        texts = end.filter(is_same).dictionary_decode()
        hold_term[is_same] |= _may_hold(texts, [*refusals.rejected_with, *refusals.variants])
    rows = np.flatnonzero((are_terms | hold_term) & ~refused)
    columns = (column.take(rows).to_pylist() for column in (*ends, relations))
    refused[rows] = [not refusals.allows(*row) for row in zip(*columns, strict=True)]
    return refused


def _blocked(texts: pa.Array, refusals: Refusals) -> Bools:
    blocked = _may_hold(texts, refusals.blocklist.runs)
    blocked[blocked] = refusals.blocklist.blocked(texts.filter(blocked).to_pylist())
    return blocked


def _may_hold(texts: pa.Array, terms: Iterable[str]) -> Bools:
    """Mark the texts that contain the longest word of any of the terms."""
    words = sorted({re.escape(max(term.split(), key=len)) for term in terms if term})
    found = np.zeros(len(texts), np.bool_)
    for start in range(0, len(words), _WORDS_PER_PATTERN):
        pattern = "|".join(words[start : start + _WORDS_PER_PATTERN])
        found |= np.array(pc.match_substring_regex(texts, pattern), np.bool_)
    return found


def _letters(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, r"[^\pL\pN]+", "")
