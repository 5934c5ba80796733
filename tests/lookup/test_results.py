"""`Model.results`, and the exports and the replay that read it."""

import csv
import io
import json
import random
import shutil
from pathlib import Path
from urllib.parse import unquote

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import querykin
from querykin.cli.app import app
from querykin.rules.export.boosts import Judgment, qrels, quepid_csv
from tests.support import log_of, write_csv

OLD, NOW = "2024-01-01", "2024-06-30"
PRODUCTS = [
    *[("h3", "Halo 3", 1), ("h4", "Halo 4", 1), ("h5", "Halo 5: Guardians", 1), ("h6", "Halo 6", 0)],
    *[("lamp", "Desk Lamp", 1), ("sold", "Desk Lamp XL", 0), ("bulb", "Bulb", 1), ("spam", "Mug", 1)],
    *[("last", "Parka", 1), ("this", "Anorak", 1), ("seen", "Kettle A", 1), ("bought", "Kettle B", 1)],
    *[("rare", "Shade", 1), ("tee", "Crew Neck", 1), ("polo", "Polo", 1), ("rude", "Darn Polo", 1)],
]
CLICKS = [
    *[
        ("halo 3", "h3", 40),
        ("halo 3", "h4", 1),
        ("halo 4", "h4", 40),
        ("halo", "h3", 20),
        ("halo", "h4", 30),
    ],
    *[("desk lamp", name, 100) for name in ("lamp", "sold", "gone")],
    *[("desk lamp", "spam", 4, NOW, "purchase")] * 30,
    *[("shade", "rare", 2), ("shade", "bulb", 4), ("my secret wish", "bulb", 1)],
    *[("jacket", "last", 30, OLD), ("jacket", "this", 10)],
    *[("kettle", "seen", 10), ("kettle", "bought", 6, NOW, "purchase")],
    *[("t shirt", "tee", 30), ("t shirt", "polo", 10), ("t shirt", "rude", 5), ("t-shirt", "tee", 3)],
]


def rows_of(query, product, users, time=NOW, action="click"):
    return [(f"{query} {product} {n}", query, product, time, action) for n in range(users)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    rows = [row for clicks in CLICKS for row in rows_of(*clicks)]
    write_csv(folder / "log.csv", "user query resource time action", rows)
    write_csv(folder / "catalog.csv", "id title available", PRODUCTS)
    querykin.mine(folder / "log.csv", folder / "model", catalog=folder / "catalog.csv", quiet=True)
    return folder


@pytest.fixture
def model(files, tmp_path):
    (tmp_path / "decisions.jsonl").touch()
    return querykin.load(files / "model", decisions=tmp_path / "decisions.jsonl")


def weights(model, text):
    return {result.resource: result.weight for result in model.results(text)}


def invoke(*words, status=0):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


def test_a_thin_query_and_unseen_text_borrow_from_the_same_intent(model):
    reasons = {result.resource: result.reason for result in model.results("T-Shirt")}
    assert list(reasons) == ["tee", "polo", "rude"]
    assert reasons["polo"] == 'clicked for "t shirt"'
    assert list(weights(model, "t shirts")) == ["tee", "polo", "rude"]


def test_a_sequel_lends_nothing(model):
    assert list(weights(model, "halo 3")) == ["h3"]
    assert list(weights(model, "halo 4")) == ["h4"]
    assert list(weights(model, "halo 5")) == ["h5"]


def test_without_a_catalogue_an_unseen_sequel_gets_no_boost(files):
    plain = querykin.mine(files / "log.csv", quiet=True)
    assert plain.results("halo 5") == []
    assert list(weights(plain, "halo please")) == ["h4", "h3"]


def test_recent_clicks_and_purchases_count_for_more_and_thin_evidence_for_less(model):
    assert list(weights(model, "jacket")) == ["this", "last"]
    assert list(weights(model, "kettle")) == ["bought", "seen"]
    assert weights(model, "shade")["bulb"] < 4 / 6


def test_a_new_product_is_boosted_if_it_is_in_stock(model):
    assert list(weights(model, "halo")) == ["h4", "h3", "h5"]


def test_a_title_is_found_however_its_words_are_spaced(model):
    assert [(each.resource, each.reason) for each in model.results("crewneck")] == [
        ("tee", "its title matches")
    ]
    assert list(weights(model, "ano rak")) == ["this"]
    assert list(weights(model, "crew nwck")) == ["tee"]
    assert model.results("crew socks") == model.results("neckcrew") == []
    assert "rare" not in weights(model, "sha de")


@pytest.mark.parametrize("methods", ["fused", "cosine"])
def test_neither_what_is_gone_or_sold_out_nor_the_choice_of_a_few_is_boosted(files, methods):
    mined = querykin.mine(files / "log.csv", catalog=files / "catalog.csv", methods=methods, quiet=True)
    assert list(weights(mined, "desk lamp")) == ["lamp"]


def test_the_privacy_floor_holds(model):
    assert list(weights(model, "shade")) == ["bulb"]
    assert model.results("my secret wish") == []
    for to in ("boosts", "judgments", "qrels"):
        assert not any(word in model.export(to) for word in ("secret", "rare"))


def test_blocked_words_and_rejected_pairs_hold(model, tmp_path):
    decisions = ["--decisions", tmp_path / "decisions.jsonl"]
    for word in ("darn", "kettle"):
        invoke("decide", "block", word, *decisions)
    assert list(weights(model, "t-shirt")) == ["tee", "polo"]
    assert model.results("kettle") == []
    assert not any(word in model.export("boosts") + model.export("judgments") for word in ("rude", "kettle"))
    model.review().reject(querykin.Link.of("t-shirt", "t shirt"))
    assert list(weights(model, "t-shirt")) == ["tee"]


@pytest.mark.parametrize("text", ["", " ", "*", "\ud800", "halo " * 500, "ハロー"])
def test_any_text_gets_an_answer(model, text):
    assert model.results(text) == []


def test_the_table_of_boosts_holds_the_results_of_each_offered_query(model, tmp_path):
    model.export("boosts", tmp_path / "boosts.parquet", top=2)
    queries = sorted({clicks[0] for clicks in CLICKS} - {"my secret wish"})
    assert pq.read_table(tmp_path / "boosts.parquet").to_pylist() == [
        {"query": query, "resource": result.resource, "weight": result.weight}
        for query in queries
        for result in model.results(query, top=2)
    ]
    with pytest.raises(querykin.QuerykinError, match="--include-rare"):
        model.export("boosts", include_rare=True)


def test_judgments_grade_clicked_products_alike_in_both_forms(model):
    header, *rows = csv.reader(io.StringIO(model.export("judgments")))
    assert header == ["query", "docid", "rating"]
    assert [row[1:] for row in rows if row[0] == "t shirt"] == [["tee", "3"], ["polo", "2"], ["rude", "2"]]
    assert "h5" not in {row[1] for row in rows}
    lines = map(str.split, model.export("qrels").splitlines())
    assert [[unquote(query), docid, grade] for query, _, docid, grade in lines] == rows


def test_judgments_are_drawn_by_traffic():
    rows = [(f"query {n}", f"p{n}", 900 if n < 50 else 100) for n in range(100)]
    mined = querykin.mine(log_of("query resource clicks", rows), methods="cosine", quiet=True)
    drawn = [int(row["docid"][1:]) for row in csv.DictReader(io.StringIO(mined.export("judgments", top=30)))]
    assert len(set(drawn)) == 30
    assert 22 <= sum(n < 50 for n in drawn) < 30


def test_awkward_text_stays_text_in_judgments():
    judged = [Judgment(text, "a b", 1) for text in ("sofa, red", '55" tv', '55" tv, red', "=1+1", "#1")]
    kept = [row[0] for row in csv.reader(io.StringIO(quepid_csv(judged)))]
    assert kept == ["query", "sofa, red", '55" tv', "'=1+1", "#1"]
    assert qrels(judged).splitlines()[-1] == "%231 0 a%20b 1"


def test_replay_scores_boosts_by_segment(model, tmp_path):
    later = [("desk lamp", "lamp"), ("jacket", "this"), ("jacket", "last"), ("t shirts", "polo")]
    log = write_csv(tmp_path / "later.csv", "query resource", later)
    found = model.review().replay(log, boosts=True, quiet=True)
    scores = {
        name: (part.clicks, part.neither.mean_reciprocal_rank, part.boosts.mean_reciprocal_rank)
        for name, part in found.boosts.items()
    }
    assert scores == {"all": (4, 0.25, 0.75), "head": (1, 1, 1), "tail": (2, 0, 0.75), "unseen": (1, 0, 0.5)}
    assert (found.boosts["all"].neither, found.boosts["all"].rules) == (found.without_rules, found.with_rules)
    assert (found.without_rules.no_result, found.boosts["all"].both.no_result) == (0.75, 0)
    assert found.boosts["all"].sampled_queries is None


def test_boosts_for_very_many_queries_are_scored_on_a_weighted_sample(model, tmp_path, monkeypatch):
    later = [("desk lamp", "lamp")] * 900 + [(f"zq{n * 7919}", "polo") for n in range(2100)]
    log = write_csv(tmp_path / "later.csv", "query resource", later)
    monkeypatch.setattr("querykin.rules.replay.boosts.MOST_QUERIES", 300)
    found = model.review().replay(log, boosts=True, quiet=True)
    whole, head = found.boosts["all"], found.boosts["head"]
    assert (whole.clicks, whole.sampled_queries, head.clicks, head.sampled_queries) == (3000, 300, 900, None)
    assert found.without_rules.no_result == 0.7
    assert whole.neither.no_result == pytest.approx(0.7, abs=0.04)


def test_the_command_line_and_its_gate(files, model, tmp_path):
    (first,) = json.loads(invoke("results", files / "model", "halo", "--top", 1, "--json"))
    assert (first["resource"], first["title"]) == ("h4", "Halo 4")
    assert "has no clicks yet" in invoke("results", files / "model", "halo")
    log = write_csv(tmp_path / "later.csv", "query resource", [("kettle", "seen")])
    replay = [
        "replay",
        files / "model",
        log,
        "--max-worse",
        "1%",
        "--decisions",
        tmp_path / "decisions.jsonl",
    ]
    assert "boosts alone" not in invoke(*replay)
    assert "boosts alone" in invoke(*replay, "--boosts", status=1)


@pytest.mark.parametrize("seed", range(3))
def test_weights_are_falling_shares_of_distinct_products_in_any_row_order(seed):
    pick = random.Random(seed)
    texts = ["sofa", "sofas", "red sofa", "lamp", "lamps"]
    rows = [
        (f"u{n}", pick.choice(texts), f"p{pick.randrange(8)}", f"2024-0{pick.randint(1, 9)}-01")
        for n in range(300)
    ]
    one, other = (
        querykin.mine(log_of("user query resource time", each), quiet=True) for each in (rows, rows[::-1])
    )
    assert one.export("boosts") == other.export("boosts")
    for text in [*texts, "sofa bed"]:
        shares = [result.weight for result in one.results(text)]
        assert shares == sorted(weights(one, text).values(), reverse=True)
        assert 0 < sum(shares) < 1


def test_a_model_of_the_first_release_answers_without_fading(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "releases" / "0.1.0" / "model.zip", tmp_path)
    old = querykin.load(tmp_path / "model")
    assert old.store.graph.recent_clicks is None
    assert "sofa" in old.results("soffa")[0].title.lower()
