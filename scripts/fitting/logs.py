"""The real logs that the models are fitted on, and altered copies that stand for other sites."""

import csv
import os
import random
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

import querykin
from querykin.api.language import language_of
from querykin.core.progress import Progress
from querykin.lexicon.learn import Inputs
from querykin.logs.catalog import read_catalog
from querykin.logs.side_tables import read_table
from querykin.measures.registry import METHODS
from querykin.model.catalog import CatalogTitles
from querykin.model.remeasuring import measurer_of
from querykin.model.store import Store
from querykin.text.encoder import DEFAULT_ENCODER, Encoder
from querykin.text.language import language_named
from querykin.text.normalize import fold
from scripts.convert_zerozero import convert

MEASURES = ("session", *METHODS["vote"].rests_on)


def shared_data() -> Path:
    return Path(os.environ["QUERYKIN_SHARED"]) / "data"


@dataclass(frozen=True)
class Log:
    name: str
    file: str
    text: str
    """The column of queries or tags."""
    catalog: str | None = None
    options: tuple[tuple[str, object], ...] = ()

    @property
    def folder(self) -> Path:
        return _zerozero() if self.name == "zerozero" else shared_data() / self.name

    def table(self) -> pa.Table:
        return read_table(str(self.folder / self.file))

    def mine(self, table: pa.Table | None = None, catalog: bool = True, **options: object) -> querykin.Model:
        given = dict(self.options) | (
            {"catalog": self.folder / self.catalog} if self.catalog and catalog else {}
        )
        return querykin.mine(
            self.folder / self.file if table is None else table, quiet=True, **given | options
        )

    def inputs(self, table: pa.Table | None = None) -> Inputs:
        """What the lexicon is learnt from."""
        store = self.mine(table, methods=MEASURES).store
        inputs = inputs_of(store)
        if not self.catalog:
            return inputs
        catalog, resources = (
            read_catalog(str(self.folder / self.catalog), store.settings),
            store.graph.resources,
        )
        titles = CatalogTitles.of(catalog, catalog.match(resources), store.settings)
        return replace(inputs, titles=(titles.naming_texts(), titles.rows))


def inputs_of(store: Store) -> Inputs:
    """From a model mined with `MEASURES`. The default encoder is used where the log is English."""
    measurer = measurer_of(store)
    measurer.language = language_of(store.graph.queries, Progress(quiet=True))
    return replace(measurer.inputs, encoder=_encoder() if measurer.language.code == "en" else None)


_NO_FLOOR = (("min_users", 1),)
LOGS = {
    log.name: log
    for log in (
        Log("bestbuy-xbox", "clicks.csv", "query", "catalog.csv"),
        Log("bestbuy-all", "clicks.csv", "query", "catalog.csv.gz", _NO_FLOOR),
        Log(
            "homedepot",
            "train.csv.gz",
            "search_term",
            "train.csv.gz",
            (*_NO_FLOOR, ("where", "relevance::DOUBLE >= 2")),
        ),
        Log("lastfm-hetrec", "triples.tsv.gz", "tag"),
        Log("askubuntu", "tags.csv.gz", "tag"),
        Log("zerozero", "clicks.csv", "query", None, _NO_FLOOR),
    )
}


@cache
def _encoder() -> Encoder:
    return Encoder(DEFAULT_ENCODER)


@cache
def _zerozero() -> Path:
    folder = Path(tempfile.mkdtemp())
    convert(shared_data() / "zerozero", folder)
    return folder


def read_tsv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def sampled(table: pa.Table, share: float) -> pa.Table:
    """A thinner log."""
    return table.filter(np.random.default_rng(0).random(len(table)) < share)


def made_up_word(rng: random.Random) -> str:
    syllables = (
        rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") + rng.choice(["", "", "l", "n", "k"])
        for _ in range(rng.randint(2, 3))
    )
    return "".join(syllables)


def typo_of(word: str, rng: random.Random) -> str:
    """One slip: a letter left out, doubled, added or changed, or two letters swapped."""
    place, letter = (
        rng.randrange(1 - (rng.random() < 0.2), len(word) - 1),
        rng.choice("aaeeiioouybcdfghklmnprstvw"),
    )
    start, rest = word[:place], word[place:]
    slips = [
        rest[1:],
        rest[1:],
        rest[0] + rest,
        letter + rest,
        letter + rest[1:],
        letter + rest[1:],
        rest[1] + rest[0] + rest[2:],
    ]
    return start + rng.choice(slips)


def mistyped(log: Log, count: int) -> tuple[pa.Table, dict[tuple[str, str], float]]:
    """The log with a typo in some of its rare queries or tags, each of which labels a pair."""
    table, rng, english = log.table(), random.Random(0), language_named("en")
    texts = [fold(text or "") for text in table[log.text].to_pylist()]
    rows = Counter(texts)
    holders = Counter(word for text in rows for word in text.split())
    rare, typed, labels = sorted(text for text in rows if rows[text] <= 10), {}, {}
    for text in rng.sample(rare, min(count, len(rare))):
        word = rng.choice(text.split() or [""])
        if word.isalpha() and len(word) > 3 and holders[word] > 3:
            typo = typo_of(word if rng.random() < 0.8 else typo_of(word + "e" * (len(word) < 5), rng), rng)
            if typo not in holders and not english.is_word(typo):
                typed[text], labels[typo, word] = text.replace(word, typo), 1.0
    column = pa.array(typed.get(text, text) for text in texts)
    return table.set_column(table.column_names.index(log.text), log.text, column), labels


def planted(log: Log, count: int) -> tuple[pa.Table, dict[tuple[str, str], float]]:
    """The log with pairs that it labels by itself, which have real clicks and misleading text.

    Some words get an alias that takes a share of their rows: the same, though nothing in the text says so.
    Others are renamed to look like a word that they have nothing to do with: different.
    """
    table, rng = log.table(), random.Random(0)
    texts = [fold(text or "") for text in table[log.text].to_pylist()]
    units = [[text] if log.text == "tag" else text.split() for text in texts]
    uses, english = Counter(unit for row in units for unit in row), language_named("en")
    common = [
        unit
        for unit, times in uses.most_common(8 * count)
        if times >= 12 and unit.isalpha() and len(unit) > 3
    ]
    words = rng.sample(common, min(3 * count, len(common)) // 3 * 3)
    spare = [word for word in english.frequencies if word.isalpha() and len(word) > 3 and word not in uses][
        2000:12000
    ]

    def alias() -> str:
        made_up = made_up_word(rng)
        return rng.choice([made_up, made_up, rng.choice(spare), " ".join(rng.sample(spare, 2))])

    def lookalike(word: str) -> str:
        place = rng.randrange(1, len(word))
        return rng.choice([word + "s", word[:place] + rng.choice("aeinrst") + word[place + 1 :], word[:3]])

    aliases = {word: (alias(), rng.uniform(0.1, 0.5)) for word in words[::3]}
    renamed = {word: lookalike(model) for word, model in zip(words[1::3], words[2::3], strict=True)}
    renamed = {word: name for word, name in renamed.items() if name not in uses}
    labels = {(word, name): 1.0 for word, (name, _) in aliases.items()}
    labels |= {
        (renamed[word], model): 0.0
        for word, model in zip(words[1::3], words[2::3], strict=True)
        if word in renamed
    }

    def altered(unit: str) -> str:
        name, share = aliases.get(unit, (unit, 0))
        return name if rng.random() < share else renamed.get(unit, unit)

    column = pa.array(" ".join(map(altered, row)) for row in units)
    return table.set_column(table.column_names.index(log.text), log.text, column), labels
