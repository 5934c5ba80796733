"""Rejected pairs in a model's lists, which keep the punctuation that rules leave out."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from querykin.core.arrays import Bools
from querykin.rules.rule import Link
from querykin.text.standard_analyzer import plain


class Rejections:
    def __init__(self, links: Iterable[Link]) -> None:
        terms = plain([term for link in links for term in link.pair])
        self.pairs = set(map(frozenset, zip(terms[::2], terms[1::2], strict=True)))
        self.terms = pa.array(terms, pa.large_string())

    def among(self, sources: Any, targets: Any) -> Bools:
        """Which rows of two Arrow arrays hold a rejected pair, either way round."""
        found = np.zeros(len(sources), np.bool_)
        if self.pairs:
            numbered = sources.dictionary_encode()
            rows = np.flatnonzero(self._may_be_rejected(numbered.dictionary)[numbered.indices.to_numpy()])
            ends = (plain(texts.take(rows).to_pylist()) for texts in (sources, targets))
            found[rows] = [frozenset(pair) in self.pairs for pair in zip(*ends, strict=True)]
        return found

    def _may_be_rejected(self, texts: Any) -> Bools:
        """Much quicker than `plain`, so that it sees few rows."""
        letters, known = (pc.replace_substring_regex(side, r"[^\pL\pN]+", "") for side in (texts, self.terms))
        return np.array(pc.is_in(letters, known))
