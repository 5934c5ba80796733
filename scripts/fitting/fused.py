"""Fit the weights with which `fused` adds up a pair's features, and write them into the package.

    python -m scripts.fitting.fused

Fit the lexicon first. Best Buy's intents.tsv has the columns query and intent. An intent is `family|...`, or
`other` for none of those named.
"""

import csv
import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import querykin
from querykin.core.arrays import Lists, offsets_of, ranges
from querykin.core.workers import Workers
from querykin.measures.job import TopKSpec
from querykin.model.remeasuring import measurer_of
from querykin.ranking.candidates import DEEP, Accumulators, gather
from querykin.ranking.features import FEATURES, pair_features
from querykin.ranking.fused import WEIGHTS_FILE, fused, index_of, members_of, scorer_of
from querykin.text.encoder import DEFAULT_ENCODER
from scripts.fitting.logs import LOGS, MEASURES

FOLDS = 5
MIN_USERS = 2
_PENALTY = 1.0
_OTHER = "other"


@dataclass(frozen=True)
class Examples:
    features: np.ndarray
    right: np.ndarray
    weight: np.ndarray
    folds: np.ndarray
    """Those of the source and of the target."""

    def fit(self, held_out: int | None = None, unused: tuple[str, ...] = ()) -> np.ndarray:
        """Logistic regression. No pair that touches the held-out fold takes part."""
        rows = (self.folds != held_out).all(axis=1)
        used = np.array([feature not in unused for feature in FEATURES])
        features, right, weight = self.features[rows] * used, self.right[rows], self.weight[rows]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            log_odds = features @ weights
            value = weight @ (np.logaddexp(0, log_odds) - right * log_odds) + _PENALTY * weights @ weights / 2
            return value, features.T @ (weight * (expit(log_odds) - right)) + _PENALTY * weights

        bounds = [(least if least > 0 else None, least if least < 0 else None) for least in FEATURES.values()]
        return minimize(loss, np.zeros(len(FEATURES)), jac=True, bounds=bounds).x * used


class Labelled:
    """A log whose queries have intents, with each family of intents in one fold."""

    def __init__(self, log: Path, intents: Path) -> None:
        model = querykin.mine(log, methods=MEASURES, min_users=MIN_USERS, quiet=True)
        self.measurer = measurer_of(model.store)
        self.measurer.encoder = DEFAULT_ENCODER
        self.graph = self.measurer.graph
        queries = self.graph.queries
        self.spec = TopKSpec.of(model.store.settings.top, queries.offered, queries.frequency)
        with intents.open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        found = ((model.store.find("queries", row["query"]), row["intent"]) for row in rows)
        self.intents = {query: intent for query, intent in found if query is not None}
        self.folds = np.full(len(queries.offered), -1)
        for query, intent in self.intents.items():
            if intent != _OTHER:
                self.folds[query] = zlib.crc32(intent.partition("|")[0].encode()) % FOLDS

    def examples(self, learning) -> Examples:
        scorer, sources = scorer_of(learning), np.flatnonzero(self.folds >= 0)
        members = members_of(learning.canonical.of_query, len(learning.canonical.corpus), self.spec)
        index = index_of(learning, scorer, members.degrees() > 0)
        canonical, depths = (
            learning.canonical.of_query[sources].astype(np.int64),
            np.full(len(sources), DEEP, np.uint8),
        )
        found = gather(index, scorer.profiles, Accumulators.of(index, self.spec.top), canonical, depths)
        pairs = zip(np.repeat(sources, np.diff(found.offsets)), found.sides[:, 1], strict=True)
        rows = []
        for (source, reading), features in zip(pairs, pair_features(scorer, found).features.T, strict=True):
            targets = [query for query in members.row(reading)[0] if query in self.intents]
            for target in targets:
                right = self.intents[source] == self.intents[target]
                rows.append((features, right, 1 / len(targets), self.folds[[source, target]]))
        return Examples(*map(np.array, zip(*rows, strict=True)))

    def held_out_lists(self, learning, unused: tuple[str, ...] = ()) -> Lists:
        """Each labelled query's list under weights that were fitted without its family."""
        examples = self.examples(learning)
        runs = [fused(learning, self.spec, Workers(), examples.fit(fold, unused)) for fold in range(FOLDS)]
        before = offsets_of(np.array([len(run.targets) for run in runs]))
        starts = np.stack([run.offsets + before[fold] for fold, run in enumerate(runs)])
        folds, queries = np.maximum(self.folds, 0), np.arange(len(self.folds))
        offsets, places = ranges(starts[folds, queries], starts[folds, queries + 1] - starts[folds, queries])
        return Lists(
            offsets, *(np.concatenate(column)[places] for column in list(zip(*runs, strict=True))[1:])
        )


def main() -> None:
    folder = LOGS["bestbuy-xbox"].folder
    labelled = Labelled(folder / "clicks.csv", folder / "intents.tsv")
    weights = labelled.examples(labelled.measurer.learning).fit()
    text = json.dumps(dict(zip(FEATURES, weights.round(2).tolist(), strict=True)), indent=1)
    WEIGHTS_FILE.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
