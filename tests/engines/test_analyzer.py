"""A stemming analyser and several fields in a real OpenSearch, against what querykin assumes of them."""

import json

import numpy as np
import pytest
from scipy.sparse import csr_array

from querykin.core.arrays import Texts
from querykin.rules.export.check import IndexAnalyser
from querykin.rules.simulator.bm25 import TitleIndex
from querykin.rules.simulator.effects import SearchSimulator
from querykin.text.analysis import Analysis
from querykin.text.standard_analyzer import tokenize
from tests.engines.proof import Proof


def index_with(opensearch, name, filters):
    analyser = {"tokenizer": "standard", "filter": ["lowercase", *filters]}
    settings = {"number_of_replicas": 0, "analysis": {"filter": filters, "analyzer": {"shop": analyser}}}
    mappings = {"properties": {"title": {"type": "text", "analyzer": "shop"}}}
    opensearch.call("PUT", f"/{name}", {"settings": settings, "mappings": mappings})
    return f"{opensearch.url}/{name}"


@pytest.mark.parametrize("description", ["english", "stem=pt,accents,stop=de da"])
def test_a_description_gives_the_engine_s_tokens(opensearch, description):
    terms = ["the men's batteries", "ps tvs us", "camisolas de são joão", "running wi-fi 3.5mm", "da", "йод"]
    analysis = Analysis.parse(description)
    url = index_with(opensearch, description[:4], analysis.lucene_filters())
    assert analysis(terms) == IndexAnalyser(url).searched_as(terms)
    if description == "english":
        assert analysis(terms) == IndexAnalyser(url, analyzer="english").searched_as(terms)


def test_words_are_found_across_fields_as_by_multi_match(opensearch):
    random, weights = np.random.default_rng(0), {"title": 3, "brand": 2, "text": 1}

    def texts(count, shortest, longest):
        lengths = random.integers(shortest, longest + 1, count)
        return [" ".join(f"w{n}" for n in random.zipf(1.3, length) % 60) for length in lengths]

    fields = {"title": texts(200, 2, 6), "brand": texts(200, 0, 1), "text": texts(200, 0, 20)}
    opensearch.call("PUT", "/fields", {"settings": {"number_of_replicas": 0}})
    rows = [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]
    lines = [line for n, row in enumerate(rows) for line in ({"index": {"_id": n}}, row)]
    opensearch.call(
        "POST", "/fields/_bulk?refresh=true", "".join(json.dumps(x) + "\n" for x in lines).encode()
    )
    queries = sorted(set(texts(80, 1, 3)))
    index = TitleIndex(Texts.of(fields["title"]), [(Texts.of(fields[f]), w) for f, w in weights.items()])
    everything = csr_array(np.ones((len(queries), len(rows))))
    ranks = SearchSimulator(index, tokenize(Texts.of(queries)), everything).run([]).ranks.toarray()
    how = {"type": "cross_fields", "operator": "and", "fields": [f"{f}^{w}" for f, w in weights.items()]}
    best = []
    for query, ours in zip(queries, ranks, strict=True):
        body = {"query": {"multi_match": {"query": query} | how}, "size": len(rows), "_source": False}
        found = [int(hit["_id"]) for hit in opensearch.call("POST", "/fields/_search", body)["hits"]["hits"]]
        assert sorted(found) == np.flatnonzero(ours).tolist()
        best += [1 / ours[first] for first in found[:1]]
    assert np.mean(best) > 0.95


def test_rules_add_to_the_english_analyser_and_replay_agrees(opensearch, shared, tmp_path):
    proof = Proof(opensearch, shared, tmp_path / "none.jsonl", analyzer="english")
    plain, ruled, replay = proof.without_rules(), proof.with_settings(), proof.replay()
    assert ruled.mean_reciprocal_rank >= plain.mean_reciprocal_rank + 0.03
    assert ruled.worse < 0.005
    for real, ours in ((plain, replay.without_rules), (ruled, replay.with_rules)):
        assert {name: getattr(ours, name) for name in vars(real)} == pytest.approx(vars(real), abs=0.01)

    # The index itself overrules the description, in both directions.
    stemming, standard = (
        index_with(opensearch, name, filters)
        for name, filters in (("kstem", {"stems": {"type": "kstem"}}), ("standard", {}))
    )
    with_stems, without = (proof.review.export("solr", check=url) for url in (stemming, standard))
    needless = {link for link, reason in with_stems.left_out if "needless" in reason}
    assert needless
    assert without.written == with_stems.written + len(needless)
    learnt = proof.review.replay(
        proof.log, since="2011-10-01", quiet=True, check=f"{opensearch.url}/proof-english-plain"
    )
    assert learnt.without_rules.mean_reciprocal_rank == pytest.approx(plain.mean_reciprocal_rank, abs=0.01)
