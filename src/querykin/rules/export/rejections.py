"""Finding rejected pairs in whole columns of texts."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Bools
from querykin.rules.blocklist import pair_key
from querykin.rules.rule import Link


class Rejections:
    def __init__(self, links: Iterable[Link]) -> None:
        self.pairs = {pair_key(*link.pair) for link in links}
        self.terms = pa.array([term for pair in self.pairs for term in pair], pa.large_string())

    def among(self, sources: pa.Array, targets: pa.Array) -> Bools:
        """Return which rows of two Arrow arrays hold a rejected pair, either way round."""
        found = np.zeros(len(sources), np.bool_)
        if self.pairs:
            numbered = sources.dictionary_encode()
            rows = np.flatnonzero(self._may_be_rejected(numbered.dictionary)[numbered.indices.to_numpy()])
            ends = (texts.take(rows).to_pylist() for texts in (sources, targets))
            found[rows] = [pair_key(*pair) in self.pairs for pair in zip(*ends, strict=True)]
        return found

    def _may_be_rejected(self, texts: pa.Array) -> Bools:
        """Return which texts have a rejected term's letters, so that Python sees few rows."""
        letters, known = (pc.replace_substring_regex(side, r"[^\pL\pN]+", "") for side in (texts, self.terms))
        return np.array(pc.is_in(letters, known))
