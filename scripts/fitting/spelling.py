"""Fit the weights of the spelling corrector, and write them into the package.

    python -m scripts.fitting.spelling [--without homedepot] [--output FILE]

It learns from the corrections that Google offered for Home Depot's searches, and from generated slips in
those of Best Buy's queries that a model was mined without. Fit the lexicon first.
"""

import argparse
import csv
import json
import random
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from querykin.lexicon.structures import Lexicon
from querykin.lookup.rewrite import corrector_of, doubtful_pieces
from querykin.lookup.spelling import WEIGHTS_FILE, Reading
from querykin.text.normalize import fold
from querykin.text.variants import pieces_of
from scripts.fitting.logs import LOGS, Log, typo_of

_PENALTY = 1.0
_CLEAN_WEIGHT = 2.0
"""Each correction gives one misspelt query and one right one, but most real queries are right."""
GENERATED_FROM = ("bestbuy-xbox", "bestbuy-all")
_GENERATED = 600

Choice = tuple[list[Reading], int, float]
"""The readings of one word, the place of the right one, and the weight of the example."""


def choices_of(lexicon: Lexicon, typed: str, right: str, weight: float) -> Iterator[Choice]:
    """Where no reading is right, leaving the word as typed counts as right."""
    corrector, tokens, wanted = corrector_of(lexicon), typed.split(), f" {' '.join(pieces_of(right))} "
    for start in range(len(tokens)):
        for _, words, place, joinable in doubtful_pieces(tokens[:start], tokens[start:]):
            if len(readings := corrector.readings(words, place, joinable)) > 1:
                fits = [
                    f" {' '.join(each.words)} " in wanted
                    and f" {' '.join(words[place : place + each.typed_words])} " not in wanted
                    for each in readings
                ]
                yield readings, fits.index(True) if any(fits) else 0, weight


def choices_in(lexicon: Lexicon, corrections: list[tuple[str, str]], weight: float) -> Iterator[Choice]:
    for typed, right in corrections:
        yield from choices_of(lexicon, typed, right, weight)
        yield from choices_of(lexicon, right, right, weight * _CLEAN_WEIGHT)


def slip_in(query: str, rng: random.Random) -> str:
    words = query.split()
    place, luck = rng.randrange(len(words)), rng.random()
    word = words[place]
    if luck < 0.1:
        words[place : place + 2] = ["".join(words[place : place + 2])]
    elif word.isalpha() and len(word) > 3:
        cut = rng.randrange(2, len(word) - 1)
        typo = typo_of(word, rng)
        words[place] = (
            f"{word[:cut]} {word[cut:]}" if luck < 0.15 else typo_of(typo, rng) if luck < 0.3 else typo
        )
    return " ".join(words)


def generated(log: Log) -> Iterator[Choice]:
    table, rng = log.table(), random.Random(0)
    texts = [fold(text) for text in table[log.text].to_pylist()]
    unseen = np.array([zlib.crc32(text.encode()) % 3 == 0 for text in texts])
    whole = log.mine(encoder="none")
    clean = sorted({text for text, hidden in zip(texts, unseen, strict=True) if hidden})
    terms = whole.store.lexicon
    clean = [
        text
        for text in clean
        if all((n := terms.find(w)) is not None and not terms.misspelt[n] for w in text.split())
    ]
    corrections = [(slip_in(text, rng), text) for text in rng.choices(clean, k=_GENERATED)]
    for catalog in (True, False):
        yield from choices_in(
            log.mine(table.filter(~unseen), catalog, encoder="none").store.lexicon, corrections, 0.5
        )


def home_depot(corrections: list[tuple[str, str]]) -> Iterator[Choice]:
    for catalog, weight in ((True, 1.0), (False, 0.3)):
        yield from choices_in(
            LOGS["homedepot"].mine(None, catalog, encoder="none").store.lexicon, corrections, weight
        )


def home_depot_corrections() -> list[tuple[str, str]]:
    with (LOGS["homedepot"].folder / "corrections.csv").open(encoding="utf-8", newline="") as file:
        return [(fold(row["typed"]), fold(row["corrected"])) for row in csv.DictReader(file)]


def fit(choices: list[Choice]) -> dict[str, float]:
    """Conditional logistic regression: each word's readings compete."""
    readings = [reading for each, _, _ in choices for reading in each]
    names = sorted({name for reading in readings for name in reading.features})
    table = np.array([[reading.features.get(name, 0) for name in names] for reading in readings], np.float64)
    sizes, right, weight = map(
        np.array, zip(*((len(each), place, w) for each, place, w in choices), strict=True)
    )
    starts = np.cumsum(sizes) - sizes

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = table @ weights
        totals = np.logaddexp.reduceat(scores, starts)
        expected = np.exp(scores - np.repeat(totals, sizes)) * np.repeat(weight, sizes)
        value = weight @ (totals - scores[starts + right]) + _PENALTY * weights @ weights / 2
        return value, table.T @ expected - table[starts + right].T @ weight + _PENALTY * weights

    fitted = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return dict(zip(names, fitted.round(2).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--without", choices=["homedepot"])
    parser.add_argument("--output", type=Path, default=WEIGHTS_FILE)
    arguments = parser.parse_args()
    choices = [choice for name in GENERATED_FROM for choice in generated(LOGS[name])]
    if not arguments.without:
        choices += home_depot(home_depot_corrections())
    arguments.output.write_text(json.dumps(fit(choices), indent=1) + "\n")


if __name__ == "__main__":
    main()
