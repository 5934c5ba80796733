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
    refused, is_same = np.zeros((2, len(batch)), np.bool_)
    if "relation" in batch.schema.names:
        is_same = np.array(pc.equal(batch["relation"], "same").fill_null(False))
    rejected = pa.array(list(refusals.rejected_with), pa.large_string())
    suspects = np.ones(len(batch), np.bool_)
    touched = np.zeros(len(batch), np.bool_)
    for end in ends:
        texts, rows = end.dictionary, end.indices.to_numpy()
        blocked = _may_hold(texts, refusals.blocklist.runs)
        blocked[blocked] = refusals.blocklist.blocked(texts.filter(blocked).to_pylist())
        refused |= blocked[rows]
        if len(rejected):
            suspects &= np.array(pc.is_in(_letters(texts), _letters(rejected)))[rows]
            touched |= _may_hold(texts, [*refusals.rejected_with, *refusals.variants])[rows]
    rows = np.flatnonzero(touched & (suspects | is_same) & ~refused)
    sources, targets = (end.take(rows).to_pylist() for end in ends)
    refused[rows] = [
        not refusals.allows(source, target, "same" if same else None)
        for source, target, same in zip(sources, targets, is_same[rows].tolist(), strict=True)
    ]
    return np.asarray(refused)


def _may_hold(texts: pa.Array, terms: Iterable[str]) -> Bools:
    """Mark the texts that contain the longest word of any of the terms."""
    words = sorted({re.escape(max(term.split(), key=len)) for term in terms if term})
    found = np.zeros(len(texts), np.bool_)
    for start in range(0, len(words), _WORDS_PER_PATTERN):
        found |= np.array(
            pc.match_substring_regex(texts, "|".join(words[start : start + _WORDS_PER_PATTERN]))
        )
    return found


def _letters(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, r"[^\pL\pN]+", "")
