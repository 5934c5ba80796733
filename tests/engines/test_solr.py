import re
from urllib.parse import urlencode

import pytest

import querykin
from querykin import Review
from querykin.rules.imports import read_lines
from tests.engines.conftest import arrows_of, demo_titles, terms_of, unfound
from tests.rules.support import OWN_FILES, import_file

_CORE = "/solr/products"
_FIELD_TYPES = {
    "spaces": ("whitespace", {"ignoreCase": "false"}),
    "contracting": ("whitespace", {"ignoreCase": "true", "expand": "false"}),
    "words": ("standard", {"ignoreCase": "true"}),
}


@pytest.fixture(scope="module")
def server(solr):
    return solr


def conf_of(server):
    return server.folder / "home" / "products" / "conf"


def load(server, titles, synonyms=b"", stop_words=b""):
    (conf_of(server) / "synonyms.txt").write_bytes(synonyms)
    (conf_of(server) / "stopwords.txt").write_bytes(stop_words)
    server.call("GET", "/solr/admin/cores?action=RELOAD&core=products")
    server.call("POST", f"{_CORE}/update", {"delete": {"query": "*:*"}})
    server.call(
        "POST", f"{_CORE}/update?commit=true", [{"id": n, "title_txt": t} for n, t in enumerate(titles)]
    )


def search(server, query):
    params = {"defType": "edismax", "qf": "title_txt", "q.op": "AND", "rows": 2000, "fl": "id"}
    params["q"] = re.sub(r"[^\w ]", r"\\\g<0>", query)
    return [
        int(doc["id"])
        for doc in server.call("POST", f"{_CORE}/select", {"params": params})["response"]["docs"]
    ]


def test_each_rule_loads_and_finds_both_documents(server, review):
    arrows = arrows_of(review, "solr")
    documents = terms_of(arrows)
    load(server, documents, review.export("solr").content, review.export("stopwords").content)
    assert unfound(arrows, documents, {typed: search(server, typed) for typed in dict(arrows)}) == []


def analyses(server, synonyms, terms):
    """What each of three kinds of field makes of each term, under one file of synonyms."""
    load(server, [], synonyms)
    found = {}
    for field_type in _FIELD_TYPES:
        for term in terms:
            params = {"analysis.fieldtype": field_type, "analysis.query": term}
            answer = server.call("GET", f"{_CORE}/analysis/field?{urlencode(params)}")
            found[field_type, term] = paths(answer["analysis"]["field_types"][field_type]["query"][-1])
    return found


def paths(tokens, start=1):
    """The phrases that a graph of tokens stands for."""
    length = "org.apache.lucene.analysis.tokenattributes.PositionLengthAttribute#positionLength"
    leaving = [token for token in tokens if token["position"] == start]
    return {(t["text"], *rest) for t in leaving for rest in paths(tokens, start + t[length])} or {()}


@pytest.fixture(scope="module")
def field_types(server):
    for name, (tokenizer, options) in _FIELD_TYPES.items():
        filters = [{"name": "synonymGraph", "synonyms": "synonyms.txt"} | options]
        analyser = {"tokenizer": {"name": tokenizer}, "filters": filters}
        field_type = {"name": name, "class": "solr.TextField", "analyzer": analyser}
        server.call("POST", f"{_CORE}/schema", {"add-field-type": field_type})


@pytest.mark.usefixtures("field_types")
@pytest.mark.parametrize("path", OWN_FILES, ids=lambda path: path.stem)
def test_a_team_s_file_comes_back_with_the_same_meaning(server, reviews, tmp_path, path):
    review = import_file(Review(reviews("awkward").store, tmp_path / "decisions.jsonl"), path)
    terms = sorted({term for line in read_lines(path) for term in line.link.terms})
    before = analyses(server, path.read_bytes(), terms)
    assert analyses(server, review.export("solr", accepted_only=True).content, terms) == before
    expanded = [term for term in terms if before["spaces", term] != {tuple(term.split())}]
    assert len(expanded) > len(terms) / 2


def test_the_guide(server, follow_guide, tmp_path):
    load(server, demo_titles())
    assert search(server, "couch") == []
    assert "Sofa" in follow_guide("From log to rules", "Solr", URL=server.url).split("numFound")[-1]
    querykin.load(tmp_path / "model").review().deploy(f"{server.url}{_CORE}", rollback=True)
    assert search(server, "couch") == []
    output = follow_guide("Solr, with files", URL=server.url, CONF=str(conf_of(server)))
    assert "Sofa" in output.split("numFound")[-1]
    load(server, ["red sofa", "acme mug"], stop_words=b"acme\n")
    assert (search(server, "acme sofa"), search(server, "acme")) == ([0], [1])
