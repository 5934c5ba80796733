"""Grounding against NLTK, and the study against the mining that it follows."""

import json
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import querykin
from benchmarks import nltk_peer
from benchmarks.harness import Bench, Row, timed, timed_command
from benchmarks.whole import large_model
from querykin.core.arrays import Texts
from querykin.model.store import Store
from querykin.text.wordnet.database import SHIPPED, WordNet
from querykin.text.wordnet.similarity import Grounding

PAIRS = 50_000


def grounding(bench: Bench):
    """Both start from words, with their index loaded. NLTK looks each word up once."""
    if not nltk_peer.DEBIAN_FOLDER.exists():
        sys.exit("Skipped: NLTK needs Debian's wordnet-base.")
    words, first, second = nltk_peer.sample_pairs(PAIRS)
    wordnet = WordNet.read(SHIPPED)
    ours = timed(lambda: Grounding(words, wordnet).paths(first, second).length)
    with tempfile.TemporaryDirectory() as scratch:
        reader = nltk_peer.open_reader(nltk_peer.stage(Path(scratch)))
        senses = cache(lambda word: nltk_peer.senses(reader, words[word]))
        theirs = timed(
            lambda: [nltk_peer.path_length(senses(a), senses(b)) for a, b in zip(first, second, strict=True)]
        )
    speed_up = theirs.seconds / ours.seconds
    yield Row(
        f"WordNet paths of {PAIRS:,} pairs of {len(words):,} words",
        ours,
        peers=f"NLTK {theirs.seconds:.1f} s",
        result=f"{speed_up:.0f}× as fast",
        target="20×",
        met=speed_up >= 20,
        accuracy=f"{np.mean(ours.value == theirs.value):.2%} of the lengths equal NLTK's",
    )


def in_english(model: querykin.Model, folder: Path, skip: int = 0) -> Path:
    """A copy whose terms are common English words, as WordNet would have no work with generated ones."""
    store, count = model.store, len(model.store.logsonomy.terms.texts)
    texts = Texts.of(sorted(nltk_peer.commonest_words()[skip : skip + count]))
    renamed = {f"logsonomy.terms.texts.{name}": array for name, array in vars(texts).items()}
    assert renamed.keys() <= store.leaves.keys()
    querykin.Model(Store(store.facts, store.leaves | renamed)).save(folder)
    return folder


def study(bench: Bench):
    """Whole commands, page included. With two models, all five measures are computed anew for each."""
    with tempfile.TemporaryDirectory(dir=bench.folder) as name:
        scratch = Path(name)
        mined = querykin.load(large_model(bench, "aol"))
        first = in_english(mined, scratch / "first")
        jobs = {
            "the `aol` model": [first],
            "two such models that share half their terms": [
                first,
                in_english(mined, scratch / "other", 5000),
            ],
        }
        for job, models in jobs.items():
            ours = timed_command("study", *models, "-o", scratch / "study.html", "--json")
            sets = json.loads(ours.value)["data_sets"]
            pairs = sum(measure["pairs"] for data in sets for measure in data["grounded"].values())
            limit = sum(mined.info()["seconds"].values()) * len(models)
            yield Row(
                f"`study` of {job}",
                ours,
                peers=f"{len(models)} × `mine --preset benz`: {limit:.1f} s",
                result=f"{ours.seconds / limit:.0%} of mining",
                target="under 100%",
                met=ours.seconds < limit,
                accuracy=f"{pairs:,} pairs grounded",
            )


SECTIONS = {"grounding": grounding, "study": study}
