import numpy as np
import pytest

from querykin.study.intervals import Estimate, Ratio, clearly_behind, gaps_to_best


def share_of(values, clusters=None):
    return Ratio(np.asarray(values, float), np.ones(len(values)), clusters)


@pytest.mark.parametrize(("hits", "low", "high"), [(0, 0, 0.2775), (5, 0.2366, 0.7634), (10, 0.7225, 1)])
def test_yes_or_no_cases_get_wilsons_interval(hits, low, high):
    found = share_of([1] * hits + [0] * (10 - hits)).share()
    assert (found.low, found.high) == pytest.approx((low, high), abs=1e-4)


def test_a_mean_gets_students_interval():
    found = share_of([1, 2, 3, 4, 5]).mean()
    assert (found.value, found.low, found.high) == pytest.approx((3, 1.036757, 4.963243))


def test_no_cases_is_not_zero():
    assert share_of([]).share() == share_of([]).mean() == Estimate(None, None, None, 0)
    assert share_of([3]).mean() == Estimate(3, None, None, 1)


@pytest.mark.parametrize("seed", range(3))
def test_intervals_hold_the_truth_although_clusters_are_alike(seed):
    random, held = np.random.default_rng(seed), []
    for _ in range(400):
        clusters = np.repeat(np.arange(60), random.geometric(0.2, 60))
        found = share_of(random.random(len(clusters)) < random.beta(0.6, 1.4, 60)[clusters], clusters).share()
        held.append(found.low <= 0.3 <= found.high)
    assert 0.92 <= np.mean(held) < 0.995


@pytest.mark.parametrize(("cases", "systems"), [(4, 2), (30, 2), (300, 2), (100, 6)])
def test_equal_systems_seldom_have_a_clear_winner(cases, systems):
    random, wins = np.random.default_rng(cases), []
    for _ in range(400):
        gaps = gaps_to_best({str(n): share_of(random.random(cases) < 0.5) for n in range(systems)})
        wins.append(all(map(clearly_behind, list(gaps.values())[1:])))
    assert np.mean(wins) <= 0.07


def test_a_steady_gap_is_clear_although_the_intervals_overlap():
    worse = np.arange(200) % 2 == 0
    shares = {"worse": share_of(worse), "better": share_of(worse | (np.arange(200) < 24))}
    assert shares["worse"].share().high > shares["better"].share().low
    gaps = gaps_to_best(shares)
    assert [(name, clearly_behind(gap)) for name, gap in gaps.items()] == [("better", False), ("worse", True)]
