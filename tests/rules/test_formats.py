"""The writers, and the grammars of the formats that no test engine loads."""

import json
import re

import numpy as np
import pytest
import rdflib
from rdflib.namespace import SKOS

from querykin.core.arrays import Lists, Texts
from querykin.graphs.structures import Vocabulary
from querykin.lexicon.structures import BROADER, NARROWER, RELATED
from querykin.rules.blocklist import Refusals
from querykin.rules.export.formats import FORMATS
from querykin.rules.export.skos import skos
from querykin.rules.rule import Link, Rule
from tests.rules.support import awkward_links, written

ENGINES = [name for name, form in FORMATS.items() if form.write and form.synonyms]
RULES = ["tv => television", "sofa <=> couch", "teh =>> tea", "acme => (nothing)"]


def test_solr_keeps_the_typed_word_unless_told_to_replace_it():
    assert written("solr", RULES)[0] == "couch, sofa\nteh => tea\ntv => tv, television\n"
    assert written("stopwords", RULES)[0] == "acme\n"


def test_solr_terms_are_written_as_tokens():
    assert written("solr", ["x-ray <=> 沙发"])[0] == "x ray, 沙 发\n"


@pytest.mark.parametrize("to", ENGINES)
def test_files_do_not_depend_on_how_busy_the_rules_are(to):
    assert written(to, awkward_links())[0] == written(to, awkward_links()[::-1])[0]


@pytest.mark.parametrize("to", ENGINES)
@pytest.mark.parametrize(
    "rule", ["c++ <=> cpp", "& <=> plus", ".net <=> dotnet", '55" => large', "wi fi <=> wi-fi"]
)
def test_what_an_analyser_would_change_is_left_out(to, rule):
    text, left_out = written(to, [rule])
    assert text == written(to, [])[0]
    assert "analyser" in left_out[rule]


@pytest.mark.parametrize("to", ["solr", "elasticsearch", "opensearch"])
def test_stop_words_in_a_rule(to):
    rules = ["retinol <=> vitamin a", "lotr => lord of the rings"]
    assert written(to, rules)[1] == {}
    assert list(written(to, rules, stop_filter=True)[1]) == rules
    assert written(to, [], own=rules, stop_filter=True) == written(to, rules)
    assert list(written(to, ["acme => (nothing)", "acme mug <=> cup"])[1]) == ["acme mug <=> cup"]


@pytest.mark.parametrize("to", ["elasticsearch", "algolia"])
def test_past_the_limit_the_least_busy_rules_go(to):
    text, left_out = written(to, [Link(f"a{n}", f"b{n}", "both") for n in range(10_002)])
    assert list(left_out) == ["a10000 <=> b10000", "a10001 <=> b10001"]
    assert len(text.splitlines()) == 10_002  # with the two brackets


def test_meilisearch_limits():
    text, left_out = written(
        "meilisearch", ["one two three four <=> quartet", *(f"k => t{n}" for n in range(51))]
    )
    assert json.loads(text) == {"quartet": ["one two three four"], "k": sorted(f"t{n}" for n in range(50))}
    assert list(left_out) == ["one two three four => quartet", "k => t50"]


def test_elasticsearch_shape():
    rules = json.loads(written("elasticsearch", awkward_links())[0])["synonyms_set"]
    assert len({rule["id"] for rule in rules}) == len(rules) > 10
    term = r"(?:[^,\\=]|\\.)*\w(?:[^,\\=]|\\.)*"
    for rule in rules:
        assert rule.keys() == {"id", "synonyms"}
        assert re.fullmatch(rf"(?:{term} => )?{term}(?:, {term})*", rule["synonyms"])


def test_algolia_and_typesense_shapes():
    ids = [Link.parse(rule).id for rule in RULES]
    assert json.loads(written("algolia", RULES[:2])[0]) == [
        {"objectID": ids[1], "type": "synonym", "synonyms": ["couch", "sofa"]},
        {"objectID": ids[0], "type": "onewaysynonym", "input": "tv", "synonyms": ["television"]},
    ]
    assert json.loads(written("typesense", RULES[:2])[0])["items"] == [
        {"id": ids[1], "synonyms": ["couch", "sofa"]},
        {"id": ids[0], "root": "tv", "synonyms": ["television"]},
    ]
    for record in json.loads(written("algolia", awkward_links())[0]):
        assert record.keys() == {"objectID", "type", "synonyms"} | (
            {"input"} if record["type"] != "synonym" else set()
        )
    for item in json.loads(written("typesense", awkward_links())[0])["items"]:
        assert item.keys() - {"root"} == {"id", "synonyms"}
        assert len(item["synonyms"]) >= 2 - ("root" in item)


def test_querqy_grammar():
    assert written("querqy", RULES[1::2])[0] == (
        "acme =>\n  DELETE\n  UP(0.1): acme\n\ncouch =>\n  SYNONYM: sofa\n\nsofa =>\n  SYNONYM: couch\n"
    )
    text, left_out = written("querqy", awkward_links())
    term = r"""[^\s\\*#":$@=][^\n\\*#":$=]*"""
    assert re.fullmatch(rf"(?:{term} =>\n(?:  SYNONYM: {term}\n)+\n?){{10,}}", text)
    assert "colon" in left_out["facet <=> field:value"]


def test_querqy_escapes_own_terms_and_loses_only_those_that_it_cannot_hold():
    text, left_out = written("querqy", [], own=['[c#, 16:9, 55" x*]'])
    assert text == '55\\" x\\* =>\n  SYNONYM: c\\#\n\nc\\# =>\n  SYNONYM: 55\\" x\\*\n'
    assert next(iter(left_out.values())).startswith("only '16:9'")


def test_engines_that_keep_hyphens_get_the_forms_that_people_use():
    rule, texts = ["tee => t shirt"], [Texts.of(["red t-shirt", "t shirt", "x-ray"])]
    item = json.loads(written("typesense", rule, texts=texts)[0])["items"][0]
    assert (item["root"], item["synonyms"]) == ("tee", ["t shirt", "t-shirt"])
    text = written("querqy", ["t shirt => tee"], texts=texts)[0]
    assert text == "t shirt =>\n  SYNONYM: tee\n\nt-shirt =>\n  SYNONYM: tee\n"
    assert "t-shirt =>" in written("querqy", ["t-shirt => tee"])[0]


def test_a_group_is_one_record_where_the_engine_has_such():
    group, terms = ["[TV, C++, e-bike, 土豆]"], ["TV", "C++", "e-bike", "土豆"]

    def parsed(to):
        return json.loads(written(to, [], own=group)[0])

    assert written("solr", [], own=group) == ("TV, C++, e-bike, 土豆\n", {})
    assert [rule["synonyms"] for rule in parsed("elasticsearch")["synonyms_set"]] == [", ".join(terms)]
    assert parsed("opensearch")["analysis"]["filter"]["querykin_synonyms"]["synonyms"] == [", ".join(terms)]
    assert [record["synonyms"] for record in parsed("algolia")] == [terms]
    assert [(i["synonyms"], i["symbols_to_index"]) for i in parsed("typesense")["items"]] == [(terms, ["+"])]
    assert parsed("meilisearch") == {term: sorted(set(terms) - {term}) for term in terms}


def test_mined_rules_give_way_to_own_ones():
    mined, own = ["acme => (nothing)", "teh => tea"], ["acme mug <=> cup", "teh =>> the"]
    assert written("solr", mined, own)[0] == "acme mug, cup\nteh => the\n"
    assert written("stopwords", mined, own) == ("", {"acme => (nothing)": "a rule of your own holds it"})
    crowd = [Link(f"a{n}", f"b{n}", "both") for n in range(10_000)]
    assert list(written("algolia", crowd, ["y <=> z"])[1]) == ["a9999 <=> b9999"]


@pytest.mark.parametrize("seed", range(5))
def test_skos_meets_the_integrity_conditions(seed):
    random = np.random.default_rng(seed)
    terms = sorted({term for link in awkward_links() for term in link.pair})
    counts, everyone = random.integers(1, 99, len(terms)), np.ones(len(terms), bool)
    items = Vocabulary(Texts.of(terms), counts, counts, ~everyone, everyone)
    size = 2 * len(terms)
    relations = random.choice([BROADER, NARROWER, RELATED], size)
    lists = Lists(np.arange(0, size + 1, 2), random.integers(0, len(terms), size), np.ones(size), relations)
    pairs = [random.choice(terms, 2, replace=False).tolist() for _ in range(25)]
    rules = [Rule(Link.of(*pair), random.choice(["spelling", "synonym"]), 1, 1) for pair in pairs]
    text = skos(rules, Refusals([]), items, [lists])
    graph = rdflib.Graph().parse(data=text, format="turtle")
    labels = [
        str(label)
        for role in (SKOS.prefLabel, SKOS.altLabel, SKOS.hiddenLabel)
        for label in graph.objects(None, role)
    ]
    assert sorted(labels) == terms
    assert (
        set(graph.subject_objects(SKOS.broader))
        == {(b, a) for a, b in graph.subject_objects(SKOS.narrower)}
        != set()
    )
    for concept in graph.subjects(rdflib.RDF.type, SKOS.Concept):
        above = set(graph.objects(concept, SKOS.broader * "+"))
        assert len(list(graph.objects(concept, SKOS.prefLabel))) == 1
        assert above.isdisjoint({concept, *graph.objects(concept, SKOS.related)})
