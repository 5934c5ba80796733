import random

import pytest

import querykin
from querykin.cli.explain import explanation_text
from tests.support import crowd, log_of


@pytest.fixture(scope="module")
def shop(demo_folder):
    return querykin.load(demo_folder, hide_rare=True)


@pytest.fixture(scope="module")
def short_lists():
    """Each list has one entry, so most pairs are in none."""
    clicked = {"a sofa": "s", "a couch": "s", "a divan": "s", "a settee": "s", "halo 2": "h", "halo 3": "g"}
    clicked |= {"halo 1": "h", "halo 4": "g"}
    rows = [row for query, result in clicked.items() for row in crowd(query, result, 6)]
    return querykin.mine(
        log_of("user query resource", rows), methods="cosine,cooccurrence", top=1, quiet=True
    )


@pytest.mark.parametrize(
    ("a", "b", "relation"),
    [
        ("a divan", "a settee", "same"),
        ("A  Sofa", "a sofa", "same"),
        ("halo 2", "halo 3", "sibling"),
        ("a sofa", "halo 3", "unrelated"),
        ("a sofa", "a sofa in green", "narrower"),
        ("a sofa", "sofa", "broader"),
        ("a sofa", "never typed", "unknown"),
    ],
)
def test_a_pair_that_no_list_has_gets_a_verdict(short_lists, a, b, relation):
    assert short_lists.explain(a, b).verdict.relation == relation


def test_a_misspelt_text_is_explained_by_its_corrections(shop):
    explanation = shop.explain("refrigerattor", "refrigerator")
    assert (explanation.verdict.relation, explanation.verdict.read_as) == ("same", ["refrigerator"] * 2)
    assert '"refrigerattor" is corrected to "refrigerator"' in explanation_text(explanation)
    assert shop.explain("refrigerattor", "tv stand").queries.clicks.total_a > 0


def test_any_two_texts_get_a_verdict_that_agrees_with_the_first_one_s_list(shop):
    rng, busiest = random.Random(1), shop.overview()["busiest"]["queries"]
    odd = ["{a}", '"', "word " * 40, "沙发", "3", *(text[:-1] + "q" for text in busiest[:5])]
    for _ in range(60):
        explanation = shop.explain(*rng.sample(busiest + odd, 2))
        assert explanation.verdict.summary and "not among the nearest" not in explanation_text(explanation)
    for query in busiest[:8]:
        for neighbor in shop.similar(query):
            assert shop.explain(query, neighbor.target).verdict.relation == neighbor.relation


def test_decisions_bind_a_verdict_and_the_further_neighbours(demo_folder, tmp_path):
    model = querykin.load(demo_folder, decisions=tmp_path / "d.jsonl")
    (tmp_path / "d.jsonl").touch()
    far = model.further("queries", "sofa")[0].target
    assert far not in [neighbor.target for neighbor in model.similar("sofa")]
    pairs = [("sofa", far), ("refrigerator", "tv stand")]
    model.review().file.record([querykin.Decision("reject", querykin.Link.of(*pair)) for pair in pairs])
    assert far not in [each.target for each in model.further("queries", "sofa")]
    assert model.explain("refrigerattor", "tv stand").verdict.relation == "refused"


def test_tags_are_told_of_without_clicks():
    rows = [row for tag in ("hip hop", "hip-hop", "rap") for item in "abc" for row in crowd(tag, item)]
    text = explanation_text(
        querykin.mine(log_of("user tag resource", rows), quiet=True).explain("hip hop", "hip-hop"), True
    )
    assert "They mean the same." in text and "Items with both tags: 3." in text
    assert "click" not in text and "search" not in text


def test_an_empty_text_is_refused(shop):
    with pytest.raises(querykin.QuerykinError, match="empty"):
        shop.explain(" ", "sofa")
