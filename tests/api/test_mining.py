import gzip
import random
from itertools import combinations

import pyarrow.csv
import pytest

import querykin
from querykin.api.mine import DEMO_FOLDER, DEMO_LOG
from scripts import make_demo_log
from tests.support import TOY_QUERIES, scores, toy_click_log, toy_term_log


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("simrank", [0.584953, 0.311435, 0.215108, 0.392106, 0.263542, 0.617706]),
        ("w-simrank", [0.587486, 0.294190, 0.219605, 0.310985, 0.238954, 0.548666]),
        ("cosine", [0.857493, 0.134535, 0, 0.392232, 0, 0.832050]),
    ],
)
def test_query_reference_values_from_a_log(method, expected):
    model = querykin.mine(toy_click_log(), methods=method, min_users=1)
    found = [scores(model.similar(a)).get(b, 0) for a, b in combinations(TOY_QUERIES, 2)]
    assert found == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("cooccurrence", [0, 2, 1, 2, 1, 1]),
        ("tag-context", [1, 0.149071, 0.516398, 0.149071, 0.516398, 0.769800]),
        ("resource-context", [0.866025, 0.894427, 0.707107, 0.903696, 0.408248, 0.316228]),
        ("user-context", [0, 0.816497, 0.707107, 0.577350, 0.5, 0.866025]),
        ("folkrank", [-0.012673, -0.005535, -0.004033, -0.006834, -0.006754, -0.005742]),
    ],
)
def test_term_reference_values_from_a_log(method, expected):
    model = querykin.mine(toy_term_log(), preset="benz", quiet=True)
    pairs = combinations(["auto", "car", "cheap", "rental"], 2)
    assert [scores(model.related(a, method)).get(b, 0) for a, b in pairs] == pytest.approx(expected, abs=1e-5)


def test_row_order_and_threads_change_no_list(demo_folder):
    table = pyarrow.csv.read_csv(DEMO_LOG)
    shuffled = table.take(random.Random(0).sample(range(len(table)), len(table)))
    usual = querykin.load(demo_folder)
    other = querykin.mine(
        shuffled, methods="all", catalog=usual.store.settings.catalog, threads=1, quiet=True
    )
    assert other.info()["methods"] == usual.info()["methods"]
    for method in usual.info()["methods"]:
        columns = ["source", "target", "rank", "relation"]
        assert other.pairs(method).select(columns).equals(usual.pairs(method).select(columns)), method


def test_a_large_log_gets_slow_methods_only_by_name(monkeypatch):
    monkeypatch.setattr("querykin.measures.measurer._LARGE_LOG", 3)
    usual = querykin.mine(toy_term_log(), min_users=1, quiet=True)
    assert not {"cosine", "folkrank"} & {*usual.info()["methods"], *usual.info()["seconds"]}
    assert any("cosine, folkrank" in note for note in usual.info()["notes"])
    with pytest.raises(querykin.QuerykinError, match=r"--methods \S*folkrank"):
        usual.related("car", "folkrank")
    assert querykin.mine(toy_term_log(), methods="vote,folkrank", min_users=1).related("car", "folkrank")


def test_an_unknown_method_is_refused_before_the_log_is_read():
    with pytest.raises(querykin.QuerykinError, match=r"no method 'simrnk'.*simrank"):
        querykin.mine("absent.csv", methods="simrnk")


def test_the_only_method_asked_for_cannot_be_skipped():
    with pytest.raises(querykin.QuerykinError, match="--column user="):
        querykin.mine(toy_click_log(), methods="user-context")


def test_the_demo_log_is_what_its_script_writes(tmp_path):
    def content(path):
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()

    make_demo_log.main(tmp_path)
    assert {p.name: content(p) for p in tmp_path.iterdir()} == {
        p.name: content(p) for p in DEMO_FOLDER.iterdir()
    }


def test_best_buy(shared):
    model = querykin.mine(shared / "data/bestbuy-xbox/clicks.csv", methods="simrank,tag-context", quiet=True)
    assert all("gear" in n.target for n in model.similar("Gears of War 3", "simrank", top=5))
    assert "warefare" in scores(model.related("warfare", "tag-context"))
    assert model.explain("mw3", "modern warfare 3").queries.clicks.strongest[0].name == "2670133"


def test_last_fm(shared):
    model = querykin.mine(shared / "data/lastfm-hetrec/triples.tsv.gz", preset="benz", quiet=True)
    assert (model.info()["users"], model.info()["resources"]) == (1892, 12523)
    assert "rap" in scores(model.related("hip-hop", "folkrank", top=3))
