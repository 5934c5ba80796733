import re

import pytest

from tests.engines import servers
from tests.engines.conftest import arrows_of, demo_titles, started, terms_of, unfound

_CORE = "/solr/products"


@pytest.fixture(scope="module")
def server():
    with started("apache-solr", servers.solr) as running:
        yield running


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


def test_the_guide(server, follow_guide):
    load(server, demo_titles())
    assert search(server, "couch") == []
    assert (
        "Sofa"
        in follow_guide("From log to rules", "Solr", URL=server.url, CONF=str(conf_of(server))).split(
            "numFound"
        )[-1]
    )
