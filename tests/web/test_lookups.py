import shutil
from dataclasses import asdict
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

import querykin
from tests.support import crowd, log_of, wait_for
from tests.web.conftest import MARKUP, RARE


def rows(neighbors):
    return [neighbor.as_dict() for neighbor in neighbors]


def test_answers_are_the_library_s(server, shop):
    model = querykin.load(shop)
    similar = server.get("/api/similar", params={"q": "TV  stand", "method": "cosine", "top": 3}).json()
    assert similar == rows(model.similar("tv stand", "cosine", 3))
    assert server.get("/api/related?term=fridge").json() == rows(model.related("fridge"))
    assert server.get("/api/rewrite?q=soffa").json() == asdict(model.rewrite("soffa"))
    assert server.get("/api/explain?a=sofa&b=couch").json() == asdict(model.explain("sofa", "couch"))
    batch = server.post(
        "/api/batch", json={"queries": ["sofa", "zzzz"], "terms": ["fridge"], "top": 2}
    ).json()
    assert batch == {
        "queries": [rows(model.similar("sofa", top=2)), None],
        "terms": [rows(model.related("fridge", top=2))],
    }


def test_unseen_text_is_answered_and_says_how(server):
    answer = server.get("/api/similar", params={"q": "refrigerattor"})
    assert unquote(answer.headers["X-Answered-As"]) == "refrigerator"
    unknown = server.get("/api/similar", params={"q": "refrigerattor", "method": "cosine"})
    assert (unknown.status_code, unknown.json()["nearest"][0]) == (404, "refrigerator")


def test_the_graph_has_titles_and_starts_with_the_query(server):
    graph = server.get("/api/graph?q=sofa").json()
    assert (graph["queries"][0], graph["results"][0]) == (
        "sofa",
        {"id": "P1001", "title": "Harlow Grey Sofa"},
    )


def test_opensearch_suggestions(server):
    answer = server.get("/osjson", params={"query": "Sofa "})
    assert answer.headers["Content-Type"] == "application/x-suggestions+json"
    assert answer.json()[0] == "Sofa "
    assert answer.json()[1]
    completions = server.get("/api/complete?q=sof&top=3").json()
    assert [set(each) for each in completions] == [{"text", "weight"}] * 3
    assert server.get("/osjson?query=sof").json()[1][:3] == [each["text"] for each in completions]
    assert server.get("/osjson?query=zzzz").json() == ["zzzz", []]
    urls = ElementTree.fromstring(server.get("/opensearch.xml").text).findall("{*}Url")
    assert f"{server.base_url}/osjson?query={{searchTerms}}" in [url.get("template") for url in urls]


@pytest.mark.parametrize(
    "path",
    [
        "/api/similar?q={}",
        "/api/similar?q={}&method=cosine",
        "/api/related?term={}",
        "/api/rewrite?q={}",
        "/api/graph?q={}",
        "/api/explain?a=sofa&b={}",
        "/osjson?query={}",
    ],
)
def test_a_rare_query_is_answered_as_one_never_typed(server, shop, path):
    assert querykin.load(shop).similar(RARE, "cosine")
    for rare, unseen in ((RARE, RARE.replace("hernia", "hernix")), ("hernia", "hernix")):
        first, second = (server.get(path.format(text)) for text in (rare, unseen))
        assert (first.status_code, first.text) == (
            second.status_code,
            second.text.replace("hernix", "hernia"),
        )
        assert "hernia" not in second.text


def test_no_view_of_the_log_shows_a_rare_query(server):
    overview = server.get("/api/overview").json()
    assert overview["unclicked"][0] == {"query": MARKUP, "searches": 40, "clicks": 40}
    for path in (
        "overview",
        "rules",
        "outlook",
        "queue",
        "examples",
        "further?q=sofa",
        "export/csv",
        "export/skos",
        "graph?q=sofa",
        "explain?a=sofa&b=sofa bed",
    ):
        answer = server.get(f"/api/{path}")
        assert answer.is_success
        assert "hernia" not in answer.text


def test_a_model_mined_again_is_taken_up_without_a_failed_request(start, tmp_path):
    def mine(other):
        log = log_of("user query resource", crowd("sofa", "p1") + crowd(other, "p1"))
        querykin.mine(log, tmp_path / "m", methods="cosine", quiet=True)

    def neighbor():
        return client.get("/api/similar?q=sofa").raise_for_status().json()[0]["target"]

    mine("couch")
    client = start(tmp_path / "m", "--read-only")
    mine("settee")
    wait_for(lambda: neighbor() == "settee")
    shutil.rmtree(tmp_path / "m")
    assert neighbor() == "settee"
    mine("divan")
    wait_for(lambda: neighbor() == "divan")
