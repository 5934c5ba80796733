"""The array code against slow and obvious twins."""

import numpy as np
import pytest

from querykin.core.arrays import Csr, Texts
from querykin.lexicon.canonical import Respellings, respelled
from querykin.lexicon.click_similarity import Noise, Profiles, agreements, overlaps
from querykin.lexicon.corpus import Corpus
from querykin.lexicon.ngrams import Phrases
from querykin.lexicon.structures import SPELLING
from querykin.text.words import split_words


def random_corpus(seed):
    rng = np.random.default_rng(seed)
    texts = sorted({" ".join(rng.choice(list("abcd"), rng.integers(1, 6))) for _ in range(60)})
    clicks, none = rng.poisson(0.5, (len(texts), 9)), np.zeros((len(texts),) * 2)
    return texts, Corpus(split_words(Texts.of(texts)), Csr.of(clicks), np.ones(len(texts)), Csr.of(none))


def spelled(words):
    ends = zip(words.offsets, words.offsets[1:], strict=False)
    return [" ".join(words.vocabulary[word] for word in words.ids[start:end]) for start, end in ends]


@pytest.mark.parametrize("seed", range(4))
def test_shared_contexts_are_texts_with_equal_rests(seed):
    texts, corpus = random_corpus(seed)
    phrases = Phrases.of(corpus)
    names = phrases.spelled(np.arange(len(phrases)))

    def rests(phrase):
        found = set()
        for number, words in enumerate(map(str.split, texts)):
            places = (n for n in range(len(words)) if words[n : n + len(phrase)] == phrase)
            found |= {(number, (*words[:n], *words[n + len(phrase) :])) for n in places}
        return found

    short = np.flatnonzero(phrases.lengths <= 2)
    for one, other in np.random.default_rng(seed).choice(short, (30, 2)):
        own, far = rests(names[one].split()), rests(names[other].split())
        _, first, second = phrases.shared_contexts(np.array([one]), np.array([other]))
        expected = {(a, b) for a, rest in own for b, other_rest in far if rest == other_rest}
        assert set(zip(first.tolist(), second.tolist(), strict=True)) <= expected
        assert bool(len(first)) == bool(expected)


@pytest.mark.parametrize("seed", range(4))
def test_respelling_replaces_phrases_and_pooling_adds_up_clicks(seed):
    texts, corpus = random_corpus(seed)
    sides = (
        split_words(Texts.of(side)).under(corpus.words.vocabulary) for side in (["a b", "c"], ["d", "d d d"])
    )
    rules = Respellings(*sides, np.full(2, SPELLING, np.uint8), np.full(2, 0.9), np.ones(2, np.bool_))
    words, changes = respelled(corpus.words, rules)
    expected = [text.replace("a b", "d").replace("c", "d d d") for text in texts]
    assert spelled(words) == expected
    assert changes.misspelt.tolist() == [new != old for new, old in zip(expected, texts, strict=True)]

    readings, reading_of = corpus.pooled(words)
    assert spelled(readings.words) == list(dict.fromkeys(expected))
    members = np.eye(len(readings))[reading_of].T
    assert np.array_equal(readings.clicks.scipy().toarray(), members @ corpus.clicks.scipy().toarray())


@pytest.mark.parametrize("seed", range(4))
def test_overlaps_match_dense_arithmetic(seed):
    rng = np.random.default_rng(seed)
    dense = rng.poisson(rng.choice([0, 0.05, 2], (30, 1)), (30, 200))
    one, other = rng.integers(30, size=(2, 300))
    a, b = dense[one], dense[other]
    expected = [(a * b).sum(axis=1), (a * (b > 0)).sum(axis=1), (b * (a > 0)).sum(axis=1)]
    assert np.array_equal(overlaps(Csr.of(dense), one, other), expected)


def test_one_click_proves_less_than_many():
    clicks = Csr.of(np.array([[90, 10, 0], [1, 0, 0], [45, 5, 0], [0, 5, 45]]))
    found = agreements(Profiles.of(clicks, Noise()), np.zeros(3), np.arange(1, 4))
    assert found.keeps.tolist() == [1, 1, 0]
    assert found.weight[0] < 0.3 < 0.9 < found.weight[1]
