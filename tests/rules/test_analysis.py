"""What a catalogue's fields and stock, and an engine's analysis, do to rules and replays."""

import json

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

import querykin
from querykin import Link, QuerykinError
from querykin.core.arrays import Texts
from querykin.rules.simulator.bm25 import TitleIndex
from querykin.rules.simulator.effects import SearchSimulator
from querykin.text.analysis import Analysis
from querykin.text.standard_analyzer import tokenize

_THINGS = [
    "kettle",
    "pillow",
    "ladder",
    "helmet",
    "blanket",
    "mirror",
    "candle",
    "wallet",
    "carpet",
    "basket",
    "hammer",
    "bucket",
]
PLURAL, TYPO = Link.of("kettles", "kettle"), Link.of("blankte", "blanket")


def log_of(searches):
    rows = [(query, product) for query, product, users in searches for _ in range(users)]
    queries, products = zip(*rows, strict=True)
    return pa.table({"user": [f"u{n}" for n in range(len(rows))], "query": queries, "sku": products})


@pytest.fixture(scope="module")
def model():
    """A shop with a stemmer. Its brand is in no title, and it has run out of mirrors."""
    searches = [(f"{colour}{thing}", f"00{thing}", 9) for thing in _THINGS for colour in ("", "red ")]
    searches += [("kettles", "00kettle", 9), ("blankte", "00blanket", 5), ("mirorr", "00mirror", 5)]
    searches += [("zwiling", "00hammer", 20), ("zwilling", "00hammer", 4), ("sofa", "gone", 9)]
    catalog = {
        "code": _THINGS,
        "title": [f"Red {thing}" for thing in _THINGS],
        "brand": ["Zwilling" if thing == "hammer" else "Acme" for thing in _THINGS],
        "in_stock": [thing != "mirror" for thing in _THINGS],
    }
    options = {"catalog": pa.table(catalog), "analysis": "english", "encoder": "none"}
    return querykin.mine(log_of(searches), quiet=True, **options)


@pytest.fixture
def review(model, tmp_path):
    review = model.review(tmp_path / "decisions.jsonl")
    review.file.record([])
    return review


def test_mine_counts_the_clicks_that_found_a_product(model):
    clicks = 12 * 2 * 9 + 9 + 5 + 5 + 20 + 4 + 9
    matched = pytest.approx(1 - 9 / clicks, abs=1e-5)
    assert model.info()["catalog"] == {
        "products": 12,
        "out_of_stock": 1,
        "id_column": "code",
        "matched": matched,
    }


def test_a_brand_is_spelt_as_the_catalogue_has_it(model, review):
    assert model.rewrite("zwiling").corrected == "zwilling"
    assert "zwiling => zwiling, zwilling" in review.export("solr").content.decode()


def test_no_rule_points_at_what_is_out_of_stock(review):
    targets = {target for rule in review.rules() for _, target in rule.link.arrows}
    assert "blanket" in targets
    assert "mirror" not in targets


def test_needless_rules_leave_the_queue_and_the_export(review):
    assert {PLURAL.id, TYPO.id} & {rule.id for rule in review.rules()} == {TYPO.id}
    export = review.export("solr")
    assert b"kettles" not in export.content + review.export("csv").content
    assert [reason for link, reason in export.left_out if link.id == PLURAL.id] == [
        "your engine's analysis makes it needless"
    ]
    assert b"kettles" in review.export("solr", analysis="standard").content


@pytest.mark.parametrize("verdict", ["add", "accept"])
def test_a_person_s_rule_stays(review, verdict):
    review.file.record([querykin.Decision(verdict, PLURAL)])
    assert PLURAL.id in {rule.id for rule in review.rules()}
    assert b"kettles" in review.export("solr").content


def test_the_exported_analyser_stems_after_the_synonyms(review):
    analysis = json.loads(review.export("opensearch").content)["analysis"]
    steps = [analysis["filter"][name]["type"] for name in analysis["analyzer"]["querykin"]["filter"][1:]]
    assert steps == ["synonym_graph", "stemmer", "stop", "porter_stem"]


@pytest.mark.parametrize(
    ("options", "failing"),
    [
        ({}, 0),
        ({"analysis": "standard"}, 1 + 2),
        ({"field_weights": {"brand": 0}}, 4),
        ({"catalog": pa.table({"id": _THINGS, "name": _THINGS})}, 4),
    ],
)
def test_replay_searches_as_the_engine_does(review, options, failing):
    log = log_of([("ladders", "ladder", 1), ("the pillow", "pillow", 2), ("acme bucket", "bucket", 4)])
    assert review.replay(log, quiet=True, **options).without_rules.no_result == round(failing / 7, 5)


@pytest.mark.parametrize(("weights", "ranks"), [((3, 1), [1, 2]), ((1, 3), [2, 1])])
def test_weights_order_the_fields(weights, ranks):
    titles, brands = Texts.of(["apple", "phone"]), Texts.of(["farm", "apple"])
    index = TitleIndex(titles, list(zip((titles, brands), weights, strict=True)))
    simulator = SearchSimulator(
        index, tokenize(Texts.of(["apple", "apple phone"])), csr_array(np.ones((2, 2)))
    )
    assert simulator.run([]).ranks.toarray().tolist() == [ranks, [0, 1]]


@pytest.mark.parametrize(
    ("description", "term", "tokens"),
    [
        ("standard", "the men's cafés", "the men's cafés"),
        ("english", "the men's batteries of ps", "men batteri ps"),
        ("accents", "são joão йод", "sao joao йод"),
        ("stem=pt, accents, stop=de da", "camisolas de évora", "camisol evor"),
        ("stem=german", "stühle", "stuhl"),
        ("stop", "to be", ""),
    ],
)
def test_a_description(description, term, tokens):
    assert Analysis.parse(description)([term]) == [tokens]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"analysis": "stemmed"}, "no step 'stemmed'"),
        ({"analysis": "stem=xx"}, "no stemmer for 'xx'"),
        ({"field_weights": {"price": 1}}, "no role 'price'"),
        ({"field_weights": {"title": "high"}}, "takes a number"),
        ({"field_weights": {"title": "nan"}}, "takes a number"),
    ],
)
def test_a_bad_option_is_refused_before_the_log_is_read(options, message):
    with pytest.raises(QuerykinError, match=message):
        querykin.mine("absent.csv", **options)
