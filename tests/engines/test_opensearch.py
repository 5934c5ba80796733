import itertools
import json

import numpy as np
import pytest
from scipy.sparse import csr_array

from querykin import QuerykinError
from querykin.core.arrays import Texts
from querykin.rules.rule import Link
from querykin.rules.simulator.bm25 import TitleIndex
from querykin.rules.simulator.effects import SearchSimulator
from querykin.text.standard_analyzer import analysed, loses_meaning, tokenize
from tests.engines import servers
from tests.engines.conftest import arrows_of, demo_titles, terms_of, unfound
from tests.engines.proof import Proof, make_index, search, with_files
from tests.rules.support import AWKWARD_PAIRS, written

_NAMES = (f"index-{n}" for n in itertools.count())


@pytest.fixture(scope="module")
def server(opensearch):
    return opensearch


def indexed(server, titles, analysis=None):
    make_index(server, name := next(_NAMES), titles, analysis)
    return name


def analysis_for(review, to):
    text = review.export(to).content.decode()
    if to == "opensearch":
        return json.loads(text)
    rules = (
        text.splitlines() if to == "solr" else [rule["synonyms"] for rule in json.loads(text)["synonyms_set"]]
    )
    return with_files(rules, review.export("stopwords").content.decode().splitlines())


@pytest.mark.parametrize("to", ["opensearch", "solr", "elasticsearch"])
def test_each_rule_loads_and_finds_both_documents(server, review, to):
    arrows = arrows_of(review, to)
    documents = terms_of(arrows)
    index = indexed(server, documents, analysis_for(review, to))
    assert unfound(arrows, documents, search(server, index, sorted(dict(arrows)))) == []


@pytest.mark.parametrize("rule", ["&, and", "lord of the rings, lotr"])
def test_a_rule_that_is_left_out_would_have_broken_the_index(server, rule):
    with pytest.raises(servers.RefusedError, match="Failed to build"):
        indexed(server, ["title"], with_files([rule], ["_english_"]))


def test_own_rules_load_whatever_their_symbols(server):
    settings = json.loads(
        written("opensearch", [], own=["[&, and, plus]", "E-Bike <=> pedelec", "& =>> n"])[0]
    )
    index = indexed(server, ["salt plus pepper", "red pedelec"], settings)
    assert search(server, index, ["salt and pepper", "e-bike"]) == {"salt and pepper": [0], "e-bike": [1]}


def test_an_export_with_no_rules_loads(server):
    index = indexed(server, ["red sofa"], json.loads(written("opensearch", [])[0]))
    assert search(server, index, ["sofa"]) == {"sofa": [0]}


def test_filler_is_ignored_but_never_empties_a_search(server):
    settings = json.loads(written("opensearch", ["acme => (nothing)", "for sale => (nothing)"])[0])
    index = indexed(server, ["red sofa", "acme mug", "acme's story"], settings)
    found = search(
        server, index, ["ACME red sofa, for-sale", "acme", "acme for sale", "acme's", "acmes sofa"]
    )
    assert list(found.values()) == [[0], [1], [1], [2], []]


def test_our_tokens_are_those_of_the_standard_analyser(server):
    terms = [
        *terms_of(AWKWARD_PAIRS),
        "3.5mm 1,000 a_b 1/2 l.a. 'tis a.1 2x4 東京タワー の o'neil's 10:30 _x_",
    ]
    for term, ours, lossy in zip(terms, analysed(terms), loses_meaning(terms), strict=True):
        tokens = server.call("POST", "/_analyze", {"analyzer": "standard", "text": term})["tokens"]
        assert ours.split() == [
            token["token"] for token in tokens if not (lossy and token["type"] == "<EMOJI>")
        ]


@pytest.mark.parametrize("seed", range(3))
def test_replay_ranks_as_opensearch_does(server, seed):
    random, words = np.random.default_rng(seed), [f"w{n}" for n in range(14)]

    def texts(count, longest):
        return [" ".join(random.choice(words, random.integers(1, longest + 1))) for _ in range(count)]

    titles, queries = texts(80, 7), sorted(set(texts(150, 3)))
    pairs = [
        (a, b) for a, b in zip(texts(12, 2), texts(12, 2), strict=True) if a != b and "w0" not in f"{a} {b}"
    ]
    links = [Link.of(*pair, random.choice(["both", "one-way", "replace"])) for pair in pairs]
    links.append(Link.of("w0", "", "drop"))
    found = search(server, indexed(server, titles, json.loads(written("opensearch", links)[0])), queries)
    everything = csr_array(np.ones((len(queries), len(titles))))
    ranks = (
        SearchSimulator(TitleIndex(Texts.of(titles)), tokenize(Texts.of(queries)), everything)
        .run(links)
        .ranks.toarray()
    )
    ours = [np.argsort(row)[np.count_nonzero(row == 0) :].tolist() for row in ranks]
    assert [sorted(row) for row in ours] == [sorted(row) for row in found.values()]
    # Scores that are equal but for rounding may fall either way.
    assert np.mean([a == b for a, b in zip(ours, found.values(), strict=True)]) > 0.95


def test_check_follows_the_index_s_own_analyser(server, reviews):
    review, analysis = reviews("awkward"), with_files(["a1, b1"], ["red", "rings"])
    analysis["analysis"]["analyzer"]["querykin"]["tokenizer"] = "whitespace"
    index = indexed(server, ["title"], analysis)
    before = server.call("GET", f"/{index}")
    export = review.export("solr", check=f"{server.url}/{index}")
    rules = export.content.decode().splitlines()
    assert {"c++, cpp", "&, and", "retinol, vitamin a", "bolts\\, nuts, fasteners"} <= set(rules)
    assert (
        dict(export.left_out)[Link.parse("lord of the rings => lotr")] == "your analyser drops a word of it"
    )
    assert server.call("GET", f"/{index}") == before
    analysis["analysis"]["filter"]["rules"]["synonyms"] = rules
    index = indexed(server, ["title"], analysis)
    for link in (
        rule.link for rule in review.rules() if rule.ships() and rule.link not in dict(export.left_out)
    ):
        tokens = server.call("POST", f"/{index}/_analyze", {"analyzer": "querykin", "text": link.source})[
            "tokens"
        ]
        assert set(" ".join(link.pair).split()) <= {token["token"] for token in tokens}


def test_check_against_the_standard_analyser_keeps_stop_words_but_not_symbols(server, reviews):
    export = reviews("awkward").export("solr", check=server.url, index=indexed(server, ["title"]))
    rules = export.content.decode().splitlines()
    assert "lord of the rings => lord of the rings, lotr" in rules
    assert {Link.parse("c++ <=> cpp"), Link.parse("& <=> and")} <= dict(export.left_out).keys()
    indexed(server, ["title"], with_files(rules))


def test_check_passes_over_an_analyser_for_autocomplete(server, reviews):
    review, index = reviews("awkward"), next(_NAMES)
    analysis = {
        "tokenizer": {"prefixes": {"type": "edge_ngram", "min_gram": 1, "max_gram": 3}},
        "analyzer": {"autocomplete": {"tokenizer": "prefixes", "filter": ["lowercase"]}},
    }
    title = {"type": "text", "fields": {"suggest": {"type": "text", "analyzer": "autocomplete"}}}
    server.call(
        "PUT", f"/{index}", {"settings": {"analysis": analysis}, "mappings": {"properties": {"title": title}}}
    )
    usual = review.export("elasticsearch", check=server.url, index=indexed(server, ["title"]))
    assert review.export("elasticsearch", check=server.url, index=index).content == usual.content
    assert usual.written >= 15
    with pytest.raises(QuerykinError, match="as one for autocomplete"):
        review.export("elasticsearch", check=server.url, index=index, analyzer="autocomplete")


def test_check_names_an_index_that_is_not_there(server, reviews):
    with pytest.raises(QuerykinError, match="404: no such index"):
        reviews("awkward").export("solr", check=f"{server.url}/absent")


def test_the_guide(server, follow_guide):
    make_index(server, "products", demo_titles())
    assert search(server, "products", ["couch"]) == {"couch": []}
    assert "Sofa" in follow_guide("From log to rules", "OpenSearch", URL=server.url).splitlines()[-1]


def test_rules_help_later_searches_and_replay_agrees(server, shared, tmp_path):
    proof = Proof(server, shared, tmp_path / "none.jsonl")
    plain, ruled, stopped = proof.without_rules(), proof.with_settings(), proof.with_stop_filter()
    assert ruled.no_result <= plain.no_result / 2
    for figures in (ruled, stopped):
        assert figures.mean_reciprocal_rank >= plain.mean_reciprocal_rank + 0.06
        assert figures.worse < 0.005
    replay = proof.replay()
    for real, ours in (
        (plain, replay.without_rules),
        (ruled, replay.with_rules),
        (stopped, replay.with_stop_filter),
    ):
        assert {name: getattr(ours, name) for name in vars(real)} == pytest.approx(vars(real), abs=0.002)
