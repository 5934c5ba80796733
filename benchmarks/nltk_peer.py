"""NLTK on the same WordNet files, for the benchmark and for the test of agreement."""

import shutil
import warnings
from pathlib import Path

import numpy as np

from querykin.text.wordnet.database import PARTS, VERB, shipped_wordnet

DEBIAN_FOLDER = Path("/usr/share/wordnet")
_LEXICOGRAPHER_FILES = 45


def stage(scratch: Path) -> Path:
    """Debian's files, with stand-ins for the names of the source files, which NLTK insists on."""
    folder = scratch / "nltk-wordnet"
    shutil.copytree(DEBIAN_FOLDER, folder, dirs_exist_ok=True)
    (folder / "lexnames").write_text("".join(f"{n} file{n} 0\n" for n in range(_LEXICOGRAPHER_FILES)))
    return folder


def open_reader(folder: Path):
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    class Reader(WordNetCorpusReader):
        def map_wn(self, version="wordnet"):
            """Only other languages need this map, and NLTK would load it from a download."""

    nltk.data.path.append(str(folder))
    with warnings.catch_warnings(action="ignore"):
        return Reader(str(folder), None)


def senses(reader, word):
    """The word's noun synsets and its verb synsets."""
    return [reader.synsets(word.replace(" ", "_"), part) for part in "nv"]


def path_length(first, second) -> int:
    """Between two results of `senses`; -1 if they have no part of speech in common."""
    lengths = (
        one.shortest_path_distance(other, simulate_root=one.pos() == "v")
        for ones, others in zip(first, second, strict=True)
        for one in ones
        for other in others
    )
    return min(lengths, default=-1)


def commonest_words() -> list[str]:
    """WordNet's lemmas, by how often tagged text had them as nouns or verbs."""
    wordnet = shipped_wordnet()
    entry = np.repeat(np.arange(wordnet.sense_totals.size), wordnet.sense_totals.ravel())
    lemma, part = np.divmod(entry, len(PARTS))
    counts = np.bincount(lemma, wordnet.sense_count * (part <= VERB))
    return [wordnet.lemmas[at] for at in np.argsort(-counts, kind="stable")]


def sample_pairs(pairs: int, vocabulary: int = 10_000):
    """Pairs from a vocabulary like a log's: the commonest nouns and verbs, a fifth of them inflected."""
    random = np.random.default_rng(0)
    endings = random.choice(["", "s", "ed", "ing"], vocabulary, p=[0.8, 0.14, 0.03, 0.03])
    words = [word + ending for word, ending in zip(commonest_words(), endings, strict=False)]
    return words, *random.integers(vocabulary, size=(2, pairs))
