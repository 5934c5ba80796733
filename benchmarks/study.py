"""Grounding against NLTK, and the study against the mining that it follows."""

import json
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import nltk_peer
from benchmarks.harness import Bench, Row, timed, timed_command
from querykin.meaning.wordnet.database import SHIPPED, WordNet
from querykin.meaning.wordnet.grounding import Grounding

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


def study(bench: Bench):
    """Whole commands. The model has the five measures' lists, as the paper's preset leaves it."""
    with tempfile.TemporaryDirectory(dir=bench.folder) as scratch:
        model, page = Path(scratch, "aol"), Path(scratch, "study.html")
        mining = timed_command("mine", bench.log("aol"), "-o", model, "--preset", "benz")
        ours = timed_command("study", model, "-o", page, "--json")
    [found] = json.loads(ours.value)["data_sets"]
    pairs = sum(measure["pairs"] for measure in found["grounded"].values())
    yield Row(
        "`study` of the `aol` model, with its page",
        ours,
        peers=f"`mine --preset benz` {mining.seconds:.1f} s",
        result=f"{ours.seconds / mining.seconds:.0%} of mining",
        target="under 100%",
        met=ours.seconds < mining.seconds,
        accuracy=f"{found['sizes']['terms']:,} terms, {pairs:,} pairs grounded",
    )


SECTIONS = {"grounding": grounding, "study": study}
