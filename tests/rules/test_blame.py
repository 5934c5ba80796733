"""A broken click is charged to the rule that broke it."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from querykin.core.arrays import Texts
from querykin.rules.replay.blame import tally
from querykin.rules.rule import Link
from querykin.rules.simulator.bm25 import TitleIndex
from querykin.rules.simulator.effects import SearchSimulator
from querykin.text.standard_analyzer import tokenize


def broken(titles, queries, clicks, links):
    """The clicks that each rule broke, and all that rank worse than without rules."""
    clicks = csr_array(np.array(clicks, float))
    simulator = SearchSimulator(TitleIndex(Texts.of(titles)), tokenize(Texts.of(queries)), clicks)
    ruled, plain = (simulator.run(each).reciprocal_ranks() for each in (links, []))
    return tally(simulator, links, ruled, plain)[2].tolist(), clicks.data @ (ruled < plain)


@pytest.mark.parametrize("order", [1, -1])
def test_a_sound_rule_that_only_opens_the_way_is_not_blamed(order):
    links = [Link.parse("xbox => (nothing)"), Link.parse("halo => gears")][::order]
    titles, queries = ["halo xbox edition", "gears", "fable"], ["halo xbox", "fable xbox"]
    found, _ = broken(titles, queries, [[7, 0, 0], [0, 0, 3]], links)
    assert found[::order] == [0, 7]


def test_two_bad_rules_do_not_hide_each_other():
    links = [Link.parse("red =>> blue"), Link.parse("sofa =>> lamp")]
    assert sum(broken(["red sofa"], ["red sofa"], [[4]], links)[0]) == 4


@pytest.mark.parametrize("seed", range(5))
def test_every_click_that_ranks_worse_is_charged_and_none_twice(seed):
    random, words = np.random.default_rng(seed), [f"w{n}" for n in range(8)]
    titles, queries = ([" ".join(random.choice(words, size)) for _ in range(30)] for size in (4, 2))
    kinds = ["both", "one-way", "replace"]
    links = [Link.of(*random.choice(words, 2, replace=False), random.choice(kinds)) for _ in range(5)]
    clicks = random.integers(0, 3, (30, 30))
    found, worse = broken(titles, queries, clicks, links)
    assert 0 < worse <= sum(found) <= clicks.sum()
