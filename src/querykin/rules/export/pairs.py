"""A table of pairs without the rows that hold a blocked word or a rejected pair."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Bools
from querykin.rules.blocklist import Blocklist, rejected_links
from querykin.rules.export.rejections import Rejections
from querykin.rules.rule import Decision


def without_refused(pairs: pa.RecordBatchReader, decisions: Iterable[Decision]) -> pa.RecordBatchReader:
    """Filter a stream with the columns `source` and `target`. The rows that stay keep their ranks."""
    decisions = list(decisions)
    rejected, blocklist = Rejections(rejected_links(decisions)), Blocklist(decisions)
    if not (rejected.pairs or blocklist.runs):
        return pairs

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in pairs:
            ends = batch["source"], batch["target"]
            refused = rejected.among(*ends)
            for texts in ends if blocklist.runs else ():
                refused |= _blocked(texts, blocklist)
            yield batch.filter(~refused)

    return pa.RecordBatchReader.from_batches(pairs.schema, batches())


def _blocked(texts: pa.Array, blocklist: Blocklist) -> Bools:
    """Return which texts are blocked. Arrow first narrows them down, so that Python sees few."""
    numbered = texts.dictionary_encode()
    telling = "|".join(re.escape(max(run.split(), key=len)) for run in blocklist.runs)
    suspects = np.array(pc.match_substring_regex(numbered.dictionary, telling))
    suspects[suspects] = blocklist.blocked(numbered.dictionary.filter(suspects).to_pylist())
    return np.asarray(suspects[numbered.indices.to_numpy()])
