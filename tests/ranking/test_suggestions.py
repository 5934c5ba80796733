"""Related searches and completions, on a small shop with every sort of query that must not be shown."""

import csv
import io
import json
from collections import Counter, defaultdict
from itertools import count

import numpy as np
import pytest

import querykin
from querykin.lexicon.structures import completion_key
from querykin.text.normalize import fold
from tests.support import log_of, run

CODES = ["*", "#", "summer_sale_20250826", "2622037 2127204", "category:kettles", "kettle &amp; cup"]
SEARCHES = {
    "kettle": {"k1": 150, "k2": 100, "k3": 50},
    "kettles": {"k1": 15, "k2": 10, "k3": 5},
    "electric kettle": {"k2": 60},
    "kettle electric": {"k2": 20},
    "electric ket": {"k2": 8},
    "copper kettle": {"k3": 40},
    "glass kettle": {"gone": 40},
    "kettle buyfakes": {"k4": 3},
    "kettlebell": {"b1": 30},
    "crème brûlée torch": {"t1": 20},
    "stainless steel pressure cooker with lid": {"p1": 9},
    "stainless steel pressure cooker with timer": {"p2": 9},
    "ketchup for one": {"s1": 2},
    **{code: {"k1": 10, "k3": 10, "b1": 10} for code in CODES},
}
TITLES = {"k1": "Steel kettle", "k2": "Electric kettle", "k3": "Copper kettle", "k4": "Camping kettle"}
TITLES |= {"gone": "Glass kettle", "b1": "Kettlebell", "t1": "Torch", "p1": "Cooker", "p2": "Timer cooker"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    users, folder = count(), tmp_path_factory.mktemp("suggestions") / "model"
    rows = [
        (f"u{next(users)}", query, result)
        for query, clicks in SEARCHES.items()
        for result, people in clicks.items()
        for _ in range(people)
    ]
    rows += [(f"new{n}", "kettle", "t1") for n in range(3)]
    catalog = log_of("id title available", [(sku, title, sku != "gone") for sku, title in TITLES.items()])
    querykin.mine(log_of("user query resource", rows), folder, catalog=catalog, quiet=True)
    return folder


@pytest.fixture
def model(folder, tmp_path):
    (tmp_path / "decisions.jsonl").touch()
    return querykin.load(folder, decisions=tmp_path / "decisions.jsonl")


def completed(model, prefix, top=None):
    return [each.text for each in model.complete(prefix, top)]


@pytest.mark.parametrize("query", ["kettle", "kettles"])
def test_related_searches_are_clean_backed_and_in_stock(model, query):
    assert [each.target for each in model.similar(query, showable=True)] == [
        "electric kettle",
        "copper kettle",
    ]


def test_nothing_unfit_is_ever_offered(model):
    shown = {*completed(model, "", 99), *model.pairs(showable=True, include_rare=True)["target"].to_pylist()}
    assert "kettle" in shown
    assert shown.isdisjoint([*CODES, "glass kettle", "electric ket", "kettles", "ketchup for one"])


@pytest.mark.parametrize(
    ("prefix", "first"),
    [
        ("KET", "kettle"),
        ("kettleb", "kettlebell"),
        ("creme-bru", "crème brûlée torch"),
        ("tor", "crème brûlée torch"),
        ("coppre k", "copper kettle"),
        ("elctric", "electric kettle"),
        ("stainless steel pressure cooker with t", "stainless steel pressure cooker with timer"),
    ],
)
def test_what_a_prefix_finds(model, prefix, first):
    assert completed(model, prefix, 1) == [first]


def test_a_list_has_each_intent_once_and_weighs_all_spellings(model):
    found = completed(model, "ket")
    assert len({"electric kettle", "kettle electric"} & set(found)) == 1
    assert found.index("kettlebell") < found.index("copper kettle")
    assert model.complete("ket")[0].weight == 333
    assert "kettlebell" not in completed(model, "kettle ")
    assert completed(model, "zzzz") == completed(model, "kx") == []


def test_blocked_words_leave_no_gap(model):
    model.review().file.record([querykin.Decision("block", querykin.Link.of("kettle", "", "drop"))])
    assert completed(model, "ket", 1) == ["kettlebell"]
    texts = [row["text"] for row in csv.DictReader(io.StringIO(model.export("completions")))]
    assert [text for text in texts if "kettle" in text] == ["kettlebell"]


def test_the_table_and_the_command(model, folder):
    rows = list(csv.DictReader(io.StringIO(model.export("completions", top=2))))
    assert rows[0] == {"text": "kettle", "weight": "333"} and len(rows) == 2
    assert json.loads(run("complete", folder, "copp", "--json").stdout) == [
        {"text": "copper kettle", "weight": 40}
    ]


def test_recent_clicks_weigh_more():
    rows = [(f"a{n}", "sandals", "s", "2025-01-01") for n in range(30)]
    rows += [(f"b{n}", "santa hat", "h", "2025-12-01") for n in range(10)]
    model = querykin.mine(log_of("user query resource time", rows), quiet=True)
    assert completed(model, "san") == ["santa hat", "sandals"]


def test_the_index_agrees_with_a_scan(demo_folder):
    model, random = querykin.load(demo_folder), np.random.default_rng(0)
    stored = model.store.suggestions.completions
    texts = stored.texts.arrow().to_pylist()
    keys = list(map(completion_key, texts))
    for key in random.choice(keys, 60):
        prefix = key[: random.integers(len(key) + 1)].strip()
        best = {}
        for text, other, intent in zip(texts, keys, stored.intents.tolist(), strict=True):
            if other.startswith(prefix):
                best.setdefault(intent, text)
        assert completed(model, prefix, len(best)) == list(best.values())


def test_completions_lead_to_next_months_clicks(shared):
    data = shared / "data" / "bestbuy-xbox"
    model = querykin.mine(
        data / "clicks.csv",
        catalog=data / "catalog.csv",
        where="query_time < '2011-10-01'",
        methods="fused",
        quiet=True,
    )
    graph = model.store.graph
    with (data / "clicks.csv").open(encoding="utf-8", newline="") as file:
        later = Counter(
            (fold(r["query"])[:3], r["sku"]) for r in csv.DictReader(file) if r["query_time"] >= "2011-10"
        )

    def favourite(text):
        results, clicks = graph.clicks.row(graph.queries.texts.find(text))
        return graph.resources[results[clicks.argmax()]]

    popular = defaultdict(list)
    for query in np.argsort(-graph.queries.frequency, kind="stable").tolist():
        if graph.queries.offered[query]:
            popular[graph.queries.texts[query][:3]].append(graph.queries.texts[query])

    def reached(offered):
        hits = sum(n for (start, sku), n in later.items() if sku in map(favourite, offered(start)[:5]))
        return hits / later.total()

    assert reached(lambda start: completed(model, start)) > reached(popular.__getitem__) + 0.02
