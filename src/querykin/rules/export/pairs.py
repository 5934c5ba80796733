"""Decisions laid over a table of pairs."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.rules.blocklist import Blocklist
from querykin.rules.export.rejections import Rejections
from querykin.rules.rule import Decision

_GAP = r"[^\pL\pN]"


def without_refused(pairs: Any, decisions: list[Decision]) -> Any:
    """The ranks of the rows that stay are left as they are."""
    rejected = Rejections(decision.link for decision in decisions if decision.verdict == "reject")
    runs = (f"{_GAP}+".join(map(re.escape, run.split())) for run in sorted(Blocklist(decisions).runs))
    blocked = "|".join(runs)
    if not (rejected.pairs or blocked):
        return pairs

    def batches() -> Iterator[Any]:
        for batch in pairs:
            ends = batch["source"], batch["target"]
            refused = rejected.among(*ends)
            for texts in ends if blocked else ():
                refused |= np.array(pc.match_substring_regex(texts, f"(?:^|{_GAP})(?:{blocked})(?:$|{_GAP})"))
            yield batch.filter(~refused)

    return pa.RecordBatchReader.from_batches(pairs.schema, batches())
