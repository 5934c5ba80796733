"""Fit the weights with which `fused` adds up a pair's signals, and write them into the package.

python scripts/fit_fused_weights.py CLICKS.csv INTENTS.tsv

INTENTS.tsv has the columns query and intent. An intent is `family|...`, or `other` for none of those named.
"""

import csv
import json
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import querykin
from querykin.core.arrays import Lists, offsets_of
from querykin.core.workers import Workers
from querykin.meaning.fusion.candidates import Tray, gather
from querykin.meaning.fusion.fused import WEIGHTS_FILE, fused, index_of, judge_of
from querykin.meaning.fusion.judging import SIGNALS, Desk, judge_pair
from querykin.meaning.fusion.learning import learn
from querykin.meaning.fusion.ranking import members_of
from querykin.meaning.words import ranges
from querykin.measures.job import Cut
from querykin.model.remeasuring import measurer_of

FOLDS = 5
MIN_USERS = 2
_CANDIDATES = 40
_PENALTY = 0.1
_OTHER = "other"


@dataclass(frozen=True)
class Examples:
    signals: np.ndarray
    right: np.ndarray
    weight: np.ndarray
    folds: np.ndarray
    """Those of the source and of the target."""

    def fit(self, held_out: int | None = None, unused: tuple[str, ...] = ()) -> np.ndarray:
        """Logistic regression. No pair that touches the held-out fold takes part."""
        rows = (self.folds != held_out).all(axis=1)
        used = np.array([signal not in unused for signal in SIGNALS])
        signals, right, weight = self.signals[rows] * used, self.right[rows], self.weight[rows]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            log_odds = signals @ weights
            value = weight @ (np.logaddexp(0, log_odds) - right * log_odds) + _PENALTY * weights @ weights / 2
            return value, signals.T @ (weight * (expit(log_odds) - right)) + _PENALTY * weights

        return minimize(loss, np.zeros(len(SIGNALS)), jac=True, method="L-BFGS-B").x


class Labelled:
    """A log whose queries have intents, with each family of intents in one fold."""

    def __init__(self, log: Path, intents: Path) -> None:
        model = querykin.mine(log, methods="cosine", min_users=MIN_USERS, quiet=True)
        self.graph = measurer_of(model.store).graph
        queries = self.graph.queries
        self.cut = Cut.of(model.store.settings.top, queries.offered, queries.frequency)
        with intents.open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        found = ((model.store.find("queries", row["query"]), row["intent"]) for row in rows)
        self.intents = {query: intent for query, intent in found if query is not None}
        self.folds = np.full(len(queries.offered), -1)
        for query, intent in self.intents.items():
            if intent != _OTHER:
                self.folds[query] = zlib.crc32(intent.partition("|")[0].encode()) % FOLDS

    def examples(self, learning) -> Examples:
        judge = judge_of(learning, np.zeros(len(SIGNALS)))
        members = members_of(learning.reading_of, len(learning.readings), self.cut)
        index = index_of(learning, judge, members.degrees() > 0)
        tray, desk, rows = Tray.of(index, _CANDIDATES), Desk.empty(), []
        for source in np.flatnonzero(self.folds >= 0):
            reading = learning.reading_of[source]
            for place in range(gather(index, judge.profiles, tray, reading)):
                judge_pair(judge, desk, reading, tray.found[place], tray.found_dots[place])
                targets = [query for query in members.row(tray.found[place])[0] if query in self.intents]
                for target in targets:
                    right = self.intents[source] == self.intents[target]
                    rows.append((desk.signals.copy(), right, 1 / len(targets), self.folds[[source, target]]))
        return Examples(*map(np.array, zip(*rows, strict=True)))

    def held_out_lists(self, learning, examples: Examples, unused: tuple[str, ...] = ()) -> Lists:
        """Each labelled query's list under weights that were fitted without its family."""
        runs = [fused(learning, self.cut, Workers(), examples.fit(fold, unused))[0] for fold in range(FOLDS)]
        before = offsets_of(np.array([len(run.targets) for run in runs]))
        starts = np.stack([run.offsets + before[fold] for fold, run in enumerate(runs)])
        folds, queries = np.maximum(self.folds, 0), np.arange(len(self.folds))
        offsets, places = ranges(starts[folds, queries], starts[folds, queries + 1] - starts[folds, queries])
        return Lists(
            offsets, *(np.concatenate(column)[places] for column in list(zip(*runs, strict=True))[1:])
        )


def main(log: Path, intents: Path) -> None:
    labelled = Labelled(log, intents)
    weights = labelled.examples(learn(labelled.graph, Workers())).fit()
    text = json.dumps(dict(zip(SIGNALS, weights.round(2).tolist(), strict=True)), indent=1)
    WEIGHTS_FILE.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
