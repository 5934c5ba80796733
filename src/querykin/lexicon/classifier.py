"""The fitted model that gives the probability that a pair means the same: gradient-boosted trees.

scripts/fitting/lexicon.py fits it on the features in `features` and writes classifier.npz. Which side of a
pair is the typo is decided afterwards, in `standard_forms`.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from querykin.core.arrays import Bools, Doubles, Floats, Ids
from querykin.core.jit import kernel
from querykin.core.workers import Workers, spans

CLASSIFIER_FILE = Path(__file__).with_name("classifier.npz")
_BLOCK_PAIRS = 1024


class Trees(NamedTuple):
    """Complete binary trees, one in each row. Node n has the children 2n + 1 and 2n + 2."""

    feature: Ids
    threshold: Floats
    """A value above it goes right."""
    missing_goes_right: Bools
    leaves: Floats
    """What each leaf adds to the log odds."""


class _Splits(NamedTuple):
    """The nodes that matter. A tree was made complete by copying a leaf to every node below it."""

    is_split: Bools
    values: Floats
    """For every node, the value of its leftmost leaf."""

    @classmethod
    def of(cls, trees: Trees) -> "_Splits":
        inner = trees.feature.shape[1]
        values = np.hstack([np.empty_like(trees.threshold), trees.leaves])
        is_split = np.zeros(values.shape, np.bool_)
        for node in reversed(range(inner)):
            left, right = 2 * node + 1, 2 * node + 2
            values[:, node] = values[:, left]
            is_split[:, node] = is_split[:, left] | is_split[:, right] | (values[:, left] != values[:, right])
        return cls(is_split, values)


class Classifier(NamedTuple):
    features: list[str]
    trees: Trees

    def probabilities(self, table: Floats, workers: Workers) -> Doubles:
        """Return each pair's probability of meaning the same. `table` is `features` by pairs."""
        log_odds, splits = np.zeros(table.shape[1]), _Splits.of(self.trees)

        def score(start: int, stop: int) -> None:
            _add_leaves(
                self.trees, splits, table, start, np.empty(stop - start, np.int32), log_odds[start:stop]
            )

        workers.map(score, spans(len(log_odds), _BLOCK_PAIRS))
        probabilities: Doubles = expit(log_odds)
        return probabilities

    def save(self, path: Path) -> None:
        np.savez_compressed(path, features=np.array(self.features), **self.trees._asdict())


def load_classifier(path: Path) -> Classifier:
    with np.load(path) as arrays:
        return Classifier(arrays["features"].tolist(), Trees(*(arrays[name] for name in Trees._fields)))


@cache
def shipped_classifier() -> Classifier:
    return load_classifier(CLASSIFIER_FILE)


@kernel
def _add_leaves(
    trees: Trees, splits: _Splits, table: Floats, start: int, nodes: Ids, log_odds: Doubles
) -> None:
    """Take a block of pairs down each tree. A split is tried on all the pairs, which SIMD makes cheap."""
    for tree in range(len(trees.feature)):
        for pair in range(len(nodes)):
            nodes[pair] = 0
        for node in range(trees.feature.shape[1]):
            if not splits.is_split[tree, node]:
                continue
            values, threshold = table[trees.feature[tree, node], start:], trees.threshold[tree, node]
            here = np.int32(node)
            missing_goes_right = trees.missing_goes_right[tree, node]
            for pair in range(len(nodes)):
                right = (values[pair] > threshold) | (np.isnan(values[pair]) & missing_goes_right)
                nodes[pair] += (nodes[pair] == here) * (here + 1 + right)  # to 2n + 1 or 2n + 2
        for pair in range(len(nodes)):
            log_odds[pair] += splits.values[tree, np.uint32(nodes[pair])]
