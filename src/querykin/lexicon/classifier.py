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
_BLOCK_PAIRS = 2048


class Trees(NamedTuple):
    """Complete binary trees, one in each row. Node n has the children 2n + 1 and 2n + 2."""

    feature: Ids
    threshold: Floats
    """A value above it goes right."""
    missing_goes_right: Bools
    leaves: Floats
    """What each leaf adds to the log odds."""


class Classifier(NamedTuple):
    features: list[str]
    trees: Trees

    def probabilities(self, table: Floats, workers: Workers) -> Doubles:
        """`table` is `features` by pairs."""
        log_odds = np.zeros(table.shape[1])

        def score(start: int, stop: int) -> None:
            _add_leaves(self.trees, table, start, np.empty(stop - start, np.int32), log_odds)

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
def _add_leaves(trees: Trees, table: Floats, start: int, nodes: Ids, log_odds: Doubles) -> None:
    """Take a block of pairs down each tree a level at a time, so that no step waits for the one before."""
    splits = trees.feature.shape[1]
    for tree in range(len(trees.feature)):
        for pair in range(len(nodes)):
            nodes[pair] = 0
        while nodes[0] < splits:
            for pair in range(len(nodes)):
                node = nodes[pair]
                value = table[trees.feature[tree, node], start + pair]
                right = (value > trees.threshold[tree, node]) | (
                    np.isnan(value) & trees.missing_goes_right[tree, node]
                )
                nodes[pair] = 2 * node + 1 + right
        for pair in range(len(nodes)):
            log_odds[start + pair] += trees.leaves[tree, nodes[pair] - splits]
