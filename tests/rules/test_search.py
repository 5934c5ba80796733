import math

import numpy as np
import pytest
from scipy.sparse import csr_array

from querykin.core.arrays import Texts
from querykin.rules.rule import Link
from querykin.rules.simulator import bm25
from querykin.rules.simulator.effects import SearchSimulator
from querykin.text.phrase_match import count_phrases
from querykin.text.standard_analyzer import tokenize


def texts(random, count, longest, words=8):
    return [
        " ".join(f"w{n}" for n in random.integers(0, words, random.integers(0, longest + 1)))
        for _ in range(count)
    ]


def trial_of(titles, queries, clicks):
    return SearchSimulator(
        bm25.TitleIndex(Texts.of(titles)), tokenize(Texts.of(queries)), csr_array(np.array(clicks, float))
    )


def plain_ranks(titles, query):
    titles, words = [title.split() for title in titles], query.split()
    mean = sum(map(len, titles)) / sum(map(bool, titles))

    def weight(word, title):
        holders, count = sum(word in other for other in titles), title.count(word)
        idf = math.log(1 + (sum(map(bool, titles)) - holders + 0.5) / (holders + 0.5))
        return idf * count / (count + 1.2 * (0.25 + 0.75 * len(title) / mean))

    found = [n for n, title in enumerate(titles) if words and set(words) <= set(title)]
    found.sort(key=lambda n: -round(sum(weight(word, titles[n]) for word in words), 9))
    return [found.index(n) + 1 if n in found else 0 for n in range(len(titles))]


@pytest.mark.parametrize("seed", range(5))
def test_phrases_are_counted_as_by_hand(seed):
    random = np.random.default_rng(seed)
    phrases, lines = texts(random, 40, 3, 5), texts(random, 30, 9, 4)
    expected = [
        [sum(line.split()[n : n + len(p.split())] == p.split() != [] for n in range(9)) for line in lines]
        for p in phrases
    ]
    assert (
        count_phrases(tokenize(Texts.of(phrases)), tokenize(Texts.of(lines))).toarray().tolist() == expected
    )


@pytest.mark.parametrize(("seed", "words"), [(0, 8), (1, 8), (2, 8), (3, 150), (4, 150)])
def test_ranks_are_bm25_s(seed, words, monkeypatch):
    monkeypatch.setattr(bm25, "_CANDIDATES_PER_BLOCK", 50)
    random = np.random.default_rng(seed)
    titles, queries = texts(random, 40, 6 + words // 3, words), texts(random, 50, 3, words + 1)
    outcome = trial_of(titles, queries, np.ones((50, 40))).run([])
    expected = [plain_ranks(titles, query) for query in queries]
    assert outcome.ranks.toarray().tolist() == expected
    assert outcome.results.tolist() == [max(row) for row in expected]


@pytest.mark.parametrize("seed", range(5))
def test_a_rule_s_effect_is_what_changes_without_it(seed):
    random = np.random.default_rng(seed)
    simulator = trial_of(texts(random, 40, 6), texts(random, 60, 4), random.poisson(0.3, (60, 40)))
    pairs = {
        frozenset(pair) for pair in zip(texts(random, 20, 2), texts(random, 20, 2), strict=True) if all(pair)
    }
    directions = ["both", "one-way", "replace"]
    links = [
        Link.of(*pair, random.choice(directions)) for pair in sorted(map(sorted, pairs)) if len(pair) == 2
    ]
    links += [Link("w0", "", "drop"), Link("w1 w2", "", "drop")]
    effects, clicks, with_all = (
        simulator.effects(links),
        simulator.clicks.data,
        simulator.run(links).reciprocal_ranks(),
    )
    for n in range(len(links)):
        change = with_all - simulator.run(links[:n] + links[n + 1 :]).reciprocal_ranks()
        assert (effects.gained[n], effects.broke[n]) == (clicks @ (change > 0), clicks @ (change < 0))
    assert effects.gained.sum() > 0
    again, anew = simulator.run_again(simulator.run([]), links), simulator.run(links)
    assert again.results.tolist() == anew.results.tolist()
    assert again.ranks.data.tolist() == anew.ranks.data.tolist()


def test_a_stop_filter_empties_a_search_that_is_all_filler():
    simulator, stop = (
        trial_of(["acme mug", "sofa"], ["acme", "acme sofa"], np.eye(2)),
        [Link("acme", "", "drop")],
    )
    assert simulator.run(stop).results.tolist() == [1, 1]
    assert simulator.run(stop, keep_one=False).results.tolist() == [0, 1]
