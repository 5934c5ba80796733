from itertools import product

import numpy as np
import pytest

from querykin.text.wordnet.database import NOUN, PARTS, VERB, shipped_wordnet
from querykin.text.wordnet.similarity import Grounding

FIRST, SECOND = np.array([0]), np.array([1])


def senses_of(entries):
    wordnet = shipped_wordnet()
    totals = wordnet.sense_totals.ravel()
    spans = [slice(int(totals[:entry].sum()), int(totals[: entry + 1].sum())) for entry in entries]
    return [synset for span in spans for synset in wordnet.sense_synset[span].tolist()]


def test_the_graph_has_wordnet_3_0s_size():
    wordnet = shipped_wordnet()
    assert np.bincount(wordnet.synset_part[2:])[:2].tolist() == [82_115, 13_767]
    assert np.bincount(wordnet.parents)[:2].tolist() == [1, 559]


@pytest.mark.parametrize(
    ("word", "plain", "smoothed", "information"),
    [("dog", 56, 246, 6.884412), ("cat", 23, 62, 8.262609), ("carnivore", 91, 457, 6.265060)],
)
def test_information_content(word, plain, smoothed, information):
    wordnet = shipped_wordnet()
    synset = senses_of(wordnet.entries(word))[0]
    assert wordnet.frequencies(smoothing=0)[[synset, NOUN]].tolist() == [plain, 128_767]
    assert wordnet.frequencies()[[synset, NOUN]].tolist() == [smoothed, 240_324]
    assert wordnet.information[synset] == pytest.approx(information, abs=1e-6)


@pytest.mark.parametrize(
    ("first", "second", "up", "down", "distance"),
    [
        ("car", "automobile", 0, 0, 0),
        ("dog", "canine", 1, 0, 0.150660),
        ("guitar", "banjo", 1, 1, 5.665734),
        ("pistol", "gun", 2, 0, 2.048564),
        ("dog", "cat", 2, 2, 2.616901),
        ("brain", "tumor", 3, 9, 13.173618),
        ("eat", "sing", 2, 2, 17.254829),
    ],
)
def test_reference_paths(first, second, up, down, distance):
    paths = Grounding([first, second]).paths(FIRST, SECOND)
    assert (paths.up[0], paths.down[0]) == (up, down)
    assert paths.distance[0] == pytest.approx(distance, abs=1e-6)


def test_a_word_distance_is_the_least_over_all_senses():
    assert Grounding(["eat", "sing"]).distances(FIRST, SECOND)[0] == pytest.approx(13.407978, abs=1e-6)


@pytest.mark.parametrize(
    ("word", "bases"),
    [
        ("guns", ["gun"]),
        ("mice", ["mouse"]),
        ("glasses", ["glasses", "glass"]),
        ("cheapest", ["cheap"]),
        ("hot_dogs", ["hot dog"]),
        ("axes", ["ax", "axis", "axe"]),
        ("xbox", []),
        ("", []),
    ],
)
def test_base_forms(word, bases):
    assert shipped_wordnet().base_forms(word) == bases


@pytest.mark.parametrize("words", [["cheap", "car"], ["eat", "guitar"], ["xbox", "car"], ["zzz", "qqq"]])
def test_a_path_needs_two_nouns_or_two_verbs(words):
    grounding = Grounding(words)
    paths = grounding.paths(FIRST, SECOND)
    assert (paths.found[0], paths.length[0], paths.likelihood[0]) == (False, -1, 0)
    assert np.isnan([paths.distance[0], grounding.distances(FIRST, SECOND)[0]]).all()


def test_coverage_and_depth():
    grounding = Grounding(["entity", "dog", "eat", "cheap", "quickly", "xbox"])
    assert grounding.covered.tolist() == [True] * 5 + [False]
    assert grounding.depths().tolist() == [0, 8, 1, -1, -1, -1]


def test_no_words_and_no_pairs():
    none = np.empty(0, np.int32)
    for grounding in Grounding([]), Grounding(["car"]):
        assert len(grounding.paths(none, none).up) == len(grounding.opposition(none, none)) == 0


def test_synonyms_opposites_and_forms():
    words = ["cheap", "inexpensive", "expensive", "gun", "guns", "car", "automobile", "gondola"]
    grounding, first, second = Grounding(words), np.array([0, 0, 3, 5, 5]), np.array([1, 2, 4, 6, 7])
    synonymy = grounding.synonymy(first, second)
    assert (synonymy > 0.5).tolist() == [True, False, True, True, False]
    assert synonymy[1] == 0 < synonymy[4]
    assert (grounding.opposition(first, second) > 0).tolist() == [False, True, False, False, False]
    assert grounding.share_base(first, second).tolist() == [False, False, True, False, False]


def slow_path(first, second):
    wordnet = shipped_wordnet()
    starts = np.concatenate([[0], np.cumsum(wordnet.parent_totals, dtype=int)])

    def ancestors(synset):
        steps, level, depth = {}, {synset}, 0
        while level:
            steps = dict.fromkeys(level, depth) | steps
            level = {p for s in level for p in wordnet.parents[starts[s] : starts[s + 1]].tolist()}
            depth += 1
        return steps

    candidates = []
    for part in NOUN, VERB:
        sides = (
            enumerate(senses_of([e for e in wordnet.entries(word) if e % len(PARTS) == part]))
            for word in (first, second)
        )
        for (i, a), (j, b) in product(*sides):
            ups, downs, content = ancestors(a), ancestors(b), wordnet.information
            common = ups.keys() & downs.keys()
            distance = content[a] + content[b] - 2 * max(content[c] for c in common)
            candidates += [(ups[c] + downs[c], part, i + j, i, ups[c], downs[c], distance) for c in common]
    if not candidates:
        return -1, -1, np.nan, np.nan
    return *min(candidates)[-3:], min(candidate[-1] for candidate in candidates)


@pytest.mark.parametrize("seed", range(3))
def test_paths_match_a_search_of_every_sense_pair(seed, monkeypatch):
    monkeypatch.setattr("querykin.text.wordnet.similarity._PAIRS_AT_ONCE", 16)
    wordnet, random = shipped_wordnet(), np.random.default_rng(seed)
    ambiguous = np.flatnonzero(wordnet.sense_totals[:, : VERB + 1].sum(axis=1) > 4)
    words = [wordnet.lemmas[at] + random.choice(["", "s"]) for at in random.choice(ambiguous, 40)]
    first, second = random.integers(len(words), size=(2, 80))
    grounding = Grounding(words)
    found = np.column_stack([*grounding.paths(first, second)[:3], grounding.distances(first, second)])
    expected = [slow_path(words[a], words[b]) for a, b in zip(first, second, strict=True)]
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "nouns_only", "measured", "correlation"),
    [
        ("MC-30", True, 30, -0.865),
        ("RG-65", True, 65, -0.859),
        ("WS-353-SIM", False, 203, -0.670),
        ("SIMLEX-999", False, 899, -0.547),
    ],
)
def test_distance_falls_as_human_ratings_rise(shared, name, nouns_only, measured, correlation):
    rows = [line.split() for line in (shared / f"data/wordsim/EN-{name}.txt").read_text().splitlines()]
    first = np.arange(len(rows)) * 2
    grounding = Grounding(word.lower() for row in rows for word in row[:2])
    distances = grounding.distances(first, first + 1, nouns_only)
    known, ratings = ~np.isnan(distances), np.array([float(row[2]) for row in rows])
    assert (known.sum(), np.corrcoef(distances[known], ratings[known])[0, 1]) == (
        measured,
        pytest.approx(correlation, abs=1e-3),
    )
