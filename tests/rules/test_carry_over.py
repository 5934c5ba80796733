"""Which rules outlast a month that says little about them. Each test plants the earlier model's rule."""

import pytest

import querykin
from querykin import Link, Rule
from querykin.api import mine
from tests.support import log_of, write_csv

PLANTED = Link.parse("zebra => sofa")
TITLES = {"p1": "Sofa", "p2": "Lamp", "p3": "Rug"}
USUAL = [("sofa", "p1", 20), ("lamp", "p2", 20), ("rug", "p3", 20)]


@pytest.fixture
def mine_month(tmp_path):
    """Mines a month into one folder, and returns the planted rule as that model has it, or None."""

    def mine_it(month, searches=USUAL, titles=TITLES, **options):
        rows = [
            (f"{query}-{n}", query, product, f"2026-{month:02}-{1 + 27 * (n % 2):02}")
            for query, product, users in searches
            for n in range(users)
        ]
        catalog = write_csv(tmp_path / "catalog.csv", "id title", titles.items())
        log = log_of("user query resource time", rows)
        model = querykin.mine(log, tmp_path / "model", catalog=catalog, quiet=True, **options)
        return next((rule for rule in model.review().rules() if rule.link == PLANTED and rule.ships()), None)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mine, "propose", lambda *_: [Rule(PLANTED, "synonym", 0.95, 9)])
        assert mine_it(2)
    return mine_it


def test_a_rule_outlasts_quiet_months_but_not_half_a_year(mine_month):
    assert mine_month(3) == mine_month(3) is not None
    assert mine_month(7).absent_days == 150
    assert mine_month(9) is None


def test_a_rule_that_still_helps_stays_and_tells_nothing_of_rare_searches(mine_month):
    rule = mine_month(12, [*USUAL, ("zebra", "p1", 1)])
    assert (rule.searches, rule.evidence.examples, rule.evidence.gained) == (0, [], None)


@pytest.mark.parametrize(
    "change",
    [
        {"searches": [*USUAL, ("zebra", "p2", 20)]},
        {"titles": TITLES | {"p1": "Bench"}},
        {"searches": [("nail", "p1", 20), ("saw", "p2", 20)]},
        {"min_users": 4},
        {"exclude": "zebra"},
        {"month": 2},
        {"month": 1},
    ],
    ids=["clicks", "catalogue", "another site", "higher floor", "excluded", "same log", "earlier log"],
)
def test_a_rule_leaves_at_once_for_cause(mine_month, change):
    assert mine_month(**{"month": 3} | change) is None


def test_most_of_best_buy_s_helpful_rules_outlast_a_month(shared, tmp_path):
    folder = shared / "data" / "bestbuy-xbox"
    log, options = folder / "clicks.csv", {"catalog": folder / "catalog.csv", "quiet": True}
    september = querykin.mine(log, tmp_path / "model", since="2011-09-01", until="2011-10-01", **options)
    effects = september.review().replay(log, since="2011-10-01", quiet=True).rules
    helpful = {effect.id for effect in effects if effect.gained > effect.broke}
    october = querykin.mine(log, tmp_path / "model", since="2011-10-01", **options)
    lost = helpful - {rule.id for rule in october.review().rules() if rule.ships()}
    assert len(lost) < len(helpful) / 10
