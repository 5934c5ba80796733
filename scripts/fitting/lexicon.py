"""Fit the lexicon's classifier, and write it into the package.

    python -m scripts.fitting.lexicon [--without LOG] [--output FILE]

The labels are those in the shared logs' term-pairs.tsv and in labels/ beside this file, all model-labelled,
and pairs that altered and generated logs label by themselves. Each log is read several ways, as a site
without a
catalogue or with less traffic would have it, so that the model does not lean on any one source.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np

import querykin
from querykin.core.arrays import Texts
from querykin.core.grouping import find_sorted
from querykin.core.workers import Workers
from querykin.lexicon.candidates import find_candidates
from querykin.lexicon.classifier import CLASSIFIER_FILE, Classifier, Trees
from querykin.lexicon.features import FEATURES, feature_table
from querykin.lexicon.learn import Inputs, gather_evidence
from querykin.lexicon.pairs import Pairs
from querykin.lexicon.proposals import pair_keys
from scripts.fitting.generated_shops import generated_shop
from scripts.fitting.logs import LOGS, MEASURES, Log, inputs_of, mistyped, planted, read_tsv, sampled

LABELS = Path(__file__).with_name("labels")
VALUES = {"form": 1, "abbreviation": 1, "synonym": 1, "same": 1, "arguable": 0.5, "different": 0}
DEPTH, TREES = 6, 250
_THIN_SHARE = 0.2
_PLANTED = {"bestbuy-xbox": 60, "lastfm-hetrec": 60}
"""In the other logs a query's rows are not separate people's, so an alias would not share its clicks."""

_MISTYPED = 300
_TELLING_WEIGHT = 0.6
"""What few clicks mean is learnt from the real logs alone."""
_GENERATED_SHOPS, _GENERATED_WEIGHT = 60, 0.25

Labels = dict[tuple[str, str], float]


class Examples(NamedTuple):
    log: str
    table: np.ndarray
    """Pairs by features."""
    label: np.ndarray
    weight: np.ndarray


def labels_of(log: Log) -> Labels:
    files = [path for path in (LABELS / f"{log.name}.tsv", log.folder / "term-pairs.tsv") if path.exists()]
    return {(row["source"], row["target"]): VALUES[row["label"]] for path in files for row in read_tsv(path)}


def pairs_of(inputs: Inputs) -> Pairs:
    evidence = gather_evidence(inputs, Workers())[2]
    return Pairs(evidence, find_candidates(evidence))


def labelled(pairs: Pairs, labels: Labels) -> np.ndarray:
    """Each candidate's label, or NaN."""
    entries, values = pairs.evidence.entries, np.full(len(pairs), np.nan)
    terms = np.array(
        [
            [-1 if (term := entries.terms.typed.texts.find(text)) is None else term for text in pair]
            for pair in labels
        ]
    )
    known = (terms >= 0).all(axis=1)
    keys = pair_keys(pairs.candidates.one, pairs.candidates.other)
    place = find_sorted(keys, pair_keys(*entries.of_term[terms[known]].astype(np.int64).T))
    values[place[place >= 0]] = np.array(list(labels.values()))[known][place >= 0]
    return values


def readings_of(log: Log) -> Iterator[tuple[str, Inputs, Labels]]:
    inputs, labels = log.inputs(), labels_of(log)
    yield "whole", inputs, labels
    if inputs.titles:
        yield "no catalogue", replace(inputs, titles=None), labels
    yield "thin", log.inputs(sampled(log.table(), _THIN_SHARE)), labels
    if inputs.titles:
        table, own_labels = mistyped(log, _MISTYPED)
        yield "mistyped", log.inputs(table), own_labels
    if log.name in _PLANTED:
        table, own_labels = planted(log, _PLANTED[log.name])
        yield "planted", replace(log.inputs(table), titles=None, encoder=None), own_labels


def examples_of(log: str, table: np.ndarray, values: np.ndarray, weight: float) -> Examples:
    """Each labelled pair as it is, and again without the encoder and at random without other sources."""
    known = ~np.isnan(values)
    rows, masked, rng = table[:, known].T, table[:, known].T.copy(), np.random.default_rng(0)
    for source, share in {"encoder": 1, "measures": 0.2, "wordnet": 0.2}.items():
        columns = [feature.source == source for feature in FEATURES.values()]
        masked[np.ix_(rng.random(len(masked)) < share, columns)] = np.nan
    return Examples(log, np.r_[rows, masked], np.tile(values[known], 2), np.full(2 * len(rows), weight / 2))


def generated_examples(seed: int) -> Examples:
    """Every third shop has a catalogue. Of the many pairs that are plainly unlike, a few stand for all."""
    shop = generated_shop(seed)
    inputs = inputs_of(querykin.mine(shop.log, methods=MEASURES, quiet=True).store)
    if seed % 4:  # most names here are made up, which says little about what an encoder is worth
        inputs = replace(inputs, encoder=None)
    if seed % 3 == 0:
        titles = [shop.titles[resource] for resource in inputs.graph.resources.arrow().to_pylist()]
        inputs = replace(inputs, titles=(Texts.of(titles), np.arange(len(titles), dtype=np.int32)))
    pairs = pairs_of(inputs)
    meaning = np.array([shop.meanings.get(text, f"only {text}") for text in pairs.texts])
    values = (meaning[pairs.one] == meaning[pairs.other]).astype(np.float64)
    is_name = np.array([text in shop.meanings for text in pairs.texts])
    # Phrases with filler, or with a part of a name, may be the same or not.
    unknown = (
        ~(is_name[pairs.one] | is_name[pairs.other]) & ~pairs.evidence.entries.whole[pairs.entries[pairs.one]]
    )
    unlike = (pairs.pooled.agreement < 0.3) & (pairs.writing.variant == 0) & (values == 0)
    has_filler = np.array([shop.filler in text.split() for text in pairs.texts])
    unknown |= has_filler[pairs.one] | has_filler[pairs.other]
    unknown |= pairs.pooled.weight < _TELLING_WEIGHT
    values[unknown | (unlike & (np.random.default_rng(seed).random(len(pairs)) > 0.1))] = np.nan
    return examples_of("generated", feature_table(pairs, list(FEATURES)), values, _GENERATED_WEIGHT)


def all_examples() -> list[Examples]:
    examples = [generated_examples(seed) for seed in range(_GENERATED_SHOPS)]
    for log in LOGS.values():
        for name, inputs, labels in readings_of(log):
            pairs = pairs_of(inputs)
            table, values = feature_table(pairs, list(FEATURES)), labelled(pairs, labels)
            examples.append(
                examples_of(log.name, table, values, 0.5 if name in ("thin", "no catalogue") else 1)
            )
    return examples


def fit(examples: list[Examples]) -> Classifier:
    table, label, weight = (np.concatenate(column) for column in list(zip(*examples, strict=True))[1:])
    settings = {
        "objective": "cross_entropy",
        "max_depth": DEPTH,
        "num_leaves": 24,
        "learning_rate": 0.08,
        "min_sum_hessian_in_leaf": 1.5,
        "min_data_in_leaf": 30,
        "lambda_l2": 5,
        "feature_fraction": 0.25,
        "max_bin": 63,
        "monotone_constraints": [feature.direction for feature in FEATURES.values()],
        "deterministic": True,
        "num_threads": 1,
        "verbose": -1,
    }
    booster = lightgbm.train(settings, lightgbm.Dataset(table, label, weight=weight), TREES)
    classifier = Classifier(list(FEATURES), _complete_trees(booster.dump_model()["tree_info"]))
    sample = np.ascontiguousarray(table[::50])
    ours = classifier.probabilities(np.ascontiguousarray(sample.T), Workers())
    assert np.mean(np.abs(ours - booster.predict(sample)) > 1e-3) < 0.01, (
        "the trees were not copied faithfully"
    )
    return classifier


def _complete_trees(dumped: list[dict]) -> Trees:
    splits = (len(dumped), 2**DEPTH - 1)
    trees = Trees(
        np.zeros(splits, np.int32),
        np.zeros(splits, np.float32),
        np.zeros(splits, np.bool_),
        np.zeros((len(dumped), 2**DEPTH), np.float32),
    )

    def copy(tree: int, node: dict, place: int) -> None:
        if place >= splits[1]:
            trees.leaves[tree, place - splits[1]] = node["leaf_value"]
            return
        if "split_feature" in node:
            threshold = np.float32(exact := min(node["threshold"], 1e30))
            trees.feature[tree, place] = node["split_feature"]
            trees.threshold[tree, place] = (
                np.nextafter(threshold, -np.inf) if float(threshold) > exact else threshold
            )
            # LightGBM reads a value as 0 where the fit saw none missing.
            missing_left = node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] >= 0
            trees.missing_goes_right[tree, place] = not missing_left
        copy(tree, node.get("left_child", node), 2 * place + 1)
        copy(tree, node.get("right_child", node), 2 * place + 2)

    for number, tree in enumerate(dumped):
        copy(number, tree["tree_structure"], 0)
    return trees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--without", choices=LOGS, help="leave this log's labels out")
    parser.add_argument("--output", type=Path, default=CLASSIFIER_FILE)
    arguments = parser.parse_args()
    fit([each for each in all_examples() if each.log != arguments.without]).save(arguments.output)


if __name__ == "__main__":
    main()
