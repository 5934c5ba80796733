import json
from dataclasses import replace

import numpy as np
import pytest

import querykin
from querykin.core.progress import Progress
from querykin.study.benz.compute import frequency_ranks, ground, mean_overlap, random_partners, rank_profile
from querykin.study.benz.results import MEASURES, Comparison, Leader
from querykin.study.rankings import ABSENT, Rankings, leading
from querykin.text.wordnet.similarity import Grounding
from tests.study.conftest import BROADER, PLANTED, SIBLINGS, SYNONYMS, tagging_log
from tests.support import crowd, log_of, run, toy_term_log


def mine(log, **options):
    return querykin.mine(log, **{"methods": "cooccurrence", "quiet": True} | options)


def test_the_toys_overlaps_and_mean_ranks_at_two():
    store, terms = mine(toy_term_log(), min_users=1).store, np.arange(4)
    rankings = Rankings(store, Progress(quiet=True))
    rows = {measure: leading(rankings.lists(measure), terms, 2) for measure in MEASURES}
    assert mean_overlap(rows["cooccurrence"], rows["tag-context"]) == 1.0
    assert mean_overlap(rows["cooccurrence"], rows["folkrank"]) == 1.5
    assert mean_overlap(rows["user-context"], rows["folkrank"]) == 2.0
    ranks = frequency_ranks(store.logsonomy.terms.frequency)
    assert ranks.tolist() == [3, 1, 2, 4]
    for measure, expected in ("cooccurrence", [3, 2, 3, 2]), ("tag-context", [3.5, 3.5, 2.5, 2.5]):
        alone = [rank_profile(terms[[at]], rows[measure][[at]], ranks) for at in np.argsort(ranks)]
        assert [profile.bands[0].mean_rank for profile in alone] == expected


def test_planted_relations_are_counted(planted):
    [data] = planted.study(quiet=True).data_sets
    found = data.grounded["resource-context"]
    assert found.pairs == 2 * len(PLANTED)
    assert found.relations == {
        "synonyms": 2 * len(SYNONYMS),
        "siblings": 2 * len(SIBLINGS),
        "broader": len(BROADER),
        "narrower": len(BROADER),
    }
    assert (found.same_base, found.displacement.value) == (2, 0)
    assert sum(found.lengths.values()) == pytest.approx(1)
    assert found.path_length.high < data.grounded["random"].path_length.low
    assert data.grounded["cooccurrence"].path_length.value is None
    assert data.leaders["synonyms"].pairs == 2 * len(SYNONYMS)


def test_displacement_is_positive_towards_the_general():
    partners = {"cooccurrence": np.array([1, ABSENT]), "random": np.array([ABSENT, 0])}
    grounded, _ = ground(Grounding(["pistol", "gun"]), np.arange(2), partners)
    assert [found.displacement.value for found in grounded.values()] == [2, -2]
    assert [found.relations["broader"] for found in grounded.values()] == [1, 0]


@pytest.mark.parametrize("seed", range(4))
def test_any_tiny_data_set_gets_a_page(seed):
    random = np.random.default_rng(seed)
    rows = [("u", "car", "r"), ("v", "sofa", "s")]
    rows += [(random.choice(["u", "v"]), random.choice(["car", "auto", "x"]), "r") for _ in range(seed)]
    model = mine(log_of("user tag resource", [tuple(map(str, row)) for row in rows]))
    found = model.study(model, quiet=True)
    json.dumps(found.as_dict(), allow_nan=False)
    assert "can place at most" in found.html()


def test_only_first_neighbours_count():
    # "xyzzy" comes first for "oak", so "tree" is never tried for it.
    extra = [(user, tag, "page") for user in "ab" for tag in ("oak", "xyzzy")]
    extra += [("c", "oak", "p"), ("c", "tree", "p"), ("d", "poodle", "q"), ("d", "dog", "q")]
    extra += [(user, tag, "r") for user in "ef" for tag in ("dog", "canine")]
    found = mine(tagging_log(SYNONYMS + SIBLINGS + [("violin", "rose")], extra)).study(quiet=True)
    shapes = found.data_sets[0].grounded["cooccurrence"].shapes
    assert [(shape.up, shape.down, shape.pairs) for shape in shapes] == [(0, 1, 2), (1, 0, 2)]


@pytest.mark.parametrize("size", [2, 3, 500])
def test_random_partners_are_other_terms(size):
    terms = np.arange(size) * 3
    partners = random_partners(terms)
    assert (partners != terms).all()
    assert np.isin(partners, terms).all()


def random_tags(seed, tags):
    random = np.random.default_rng(seed)
    picks = zip(*(random.choice(pool, 1500) for pool in (list("abcdefghijkl"), tags, 40)), strict=True)
    return log_of("user tag resource", [tuple(map(str, pick)) for pick in picks])


def test_the_numbers_do_not_depend_on_which_lists_were_mined():
    log = random_tags(0, [word for pair in PLANTED for word in pair])
    short, full = mine(log, top=2), mine(log, methods=",".join(MEASURES), top=15)
    assert short.study(quiet=True).as_dict() == full.study(quiet=True).as_dict()


@pytest.mark.parametrize("seed", range(2))
def test_overlap_between_data_sets_limits_candidates_before_the_cut(seed):
    tags = [f"t{n:02}" for n in range(70)]
    logs = random_tags(seed, tags[:45]), random_tags(seed + 9, tags[25:])
    both = mine(logs[0]).study(mine(logs[1]), quiet=True).comparison
    whole = [mine(log, methods=",".join(MEASURES), top=50) for log in logs]
    shared = tags[25:45]

    def top_ten(model, tag, measure):
        return set([found.target for found in model.related(tag, measure) if found.target in shared][:10])

    assert both.shared_terms == len(both.rank_pairs) == 20
    for measure in "cooccurrence", "tag-context", "resource-context", "user-context":
        common = [len(top_ten(whole[0], tag, measure) & top_ten(whole[1], tag, measure)) for tag in shared]
        assert both.overlap[measure] == pytest.approx(np.mean(common))


def test_a_data_set_agrees_with_itself():
    model = mine(random_tags(0, [f"t{n}" for n in range(30)]))
    found = model.study(model, quiet=True)
    assert found.comparison.rank_correlation == pytest.approx(1)
    assert set(found.comparison.overlap.values()) == {10}
    assert found.comparison.overlap_by_chance["folkrank"] == pytest.approx(100 / 29)
    assert len({data.name for data in found.data_sets}) == 2


def test_another_language_gets_no_empty_charts(planted):
    model = mine(tagging_log([("沙发", "长椅"), ("汽车", "轿车"), ("car", "车")]))
    alone, beside = model.study(quiet=True), model.study(planted, quiet=True)
    assert "17% of the 6" in alone.data_sets[0].ungrounded_because
    assert alone.data_sets[0].grounded == {}
    assert [section.plot.name for section in alone.page().sections if section.plot] == ["figure-2-ranks"]
    assert "share 1 term, too few" in findings(beside, "Figure 1")
    assert findings(beside, "Figure 6")
    json.dumps(beside.as_dict(), allow_nan=False)


def test_nothing_under_the_floor_is_shown_unless_asked_for():
    rows = [*crowd("red sofa", "r1"), *crowd("blue sofa", "r1"), ("loner", "sofa embarrassing", "r1")]
    model = mine(log_of("user query resource", rows))
    unasked = model.study(model, quiet=True)
    assert "embarrassing" not in unasked.html() + json.dumps(unasked.as_dict())
    [example] = model.study(terms=["Embarrassing"], quiet=True).data_sets[0].examples
    assert example.related["cooccurrence"] == ["sofa"]


def test_a_log_without_users_skips_user_context():
    model = mine(log_of("query url clicks", [("red sofa", "r1", 9), ("red couch", "r1", 9)]))
    found = model.study(quiet=True)
    assert list(found.data_sets[0].skipped) == ["user-context"]
    assert "There is no user-context" in findings(found, "Table 1")


def test_refusals(planted):
    with pytest.raises(querykin.UnknownItemError, match="guitar"):
        planted.study(terms="guitr")
    with pytest.raises(querykin.QuerykinError, match="--min-users"):
        mine(log_of("user query resource", [("a", "red sofa", "r")])).study()
    with pytest.raises(querykin.QuerykinError, match=r"needs terms.*--methods cosine,cooccurrence"):
        mine(toy_term_log(), methods="cosine").study()


def test_the_command(demo_folder, tmp_path):
    found = json.loads(run("study", demo_folder, "--json", "-o", tmp_path / "study.html").stdout)
    term = found["data_sets"][0]["examples"][0]["term"]
    assert "<svg" in (tmp_path / "study.html").read_text(encoding="utf-8")
    assert f"{term} (rank" in run("study", demo_folder, "--terms", f"{term.upper()}, {term}").stdout
    assert "data.noun" in run("study", demo_folder, "--wordnet", tmp_path, status=2).stderr


def test_real_tags_and_real_clicks_side_by_side(shared):
    lastfm = mine(shared / "data/lastfm-hetrec/triples.tsv.gz", max_terms=1500)
    found = lastfm.study(mine(shared / "data/bestbuy-xbox/clicks.csv"), quiet=True)
    for data in found.data_sets:
        found_by, by_chance = data.grounded["tag-context"], data.grounded["random"]
        assert found_by.path_length.value < by_chance.path_length.value
        assert found_by.relations["synonyms"] > by_chance.relations["synonyms"]
    assert found.comparison.shared_terms > 20
    assert found.html().count("<figure") == 6


def findings(study, title):
    [section] = [section for section in study.page().sections if section.title.startswith(title)]
    return " ".join(section.findings)


@pytest.mark.parametrize(
    ("folkrank", "cooccurrence", "expected"),
    [
        (2.0, 0.1, "Under no measure do the two agree more"),
        (2.0, 0.6, "under cooccurrence: on 0.50 more"),
        (3.5, 0.6, "under folkrank and cooccurrence: on 0.50 more"),
    ],
)
def test_agreement_is_judged_against_chance(planted, folkrank, cooccurrence, expected):
    study = planted.study(quiet=True)
    overlap, chance = (
        {"folkrank": folkrank, "cooccurrence": cooccurrence},
        {"folkrank": 3.0, "cooccurrence": 0.1},
    )
    both = Comparison(3, 1.0, [[1, 1], [2, 2], [3, 3]], 1.0, overlap, chance)
    assert expected in findings(replace(study, data_sets=study.data_sets * 2, comparison=both), "Overlap")


def with_the_same_results(study, name, rivals):
    """The study as if `name` had found just what resource context did."""
    [data] = study.data_sets
    found = data.grounded["resource-context"]
    data = replace(
        data,
        grounded=data.grounded | {name: found},
        ranks=dict.fromkeys(["folkrank", "resource-context"], data.ranks["resource-context"]),
        overlap={a: dict.fromkeys(row, 1.0) for a, row in data.overlap.items()},
        leaders={kind: Leader("resource-context", count, rivals) for kind, count in found.relations.items()},
    )
    return replace(study, data_sets=[data])


def test_a_tie_has_no_single_winner(planted):
    study = with_the_same_results(planted.study(quiet=True), "folkrank", ["folkrank"])
    assert "Most synonyms: folkrank and resource-context, with 10 each." in findings(study, "In short")
    assert findings(study, "Table 3") == "Every two measures share 1.00 terms of ten."
    for figure in "Figure 2", "Figure 3", "Figure 4":
        assert "folkrank and resource-context" in findings(study, figure)
    assert "rarest" not in findings(study, "Figure 2")


def test_nothing_wins_that_does_no_better_than_chance(planted):
    study = with_the_same_results(planted.study(quiet=True), "random", ["random"])
    assert "synonyms: no measure gave more than the 10 of random partners" in findings(study, "In short")
    for figure in "Figure 3", "Figure 4":
        assert findings(study, figure).startswith("No measure")
