import itertools
import json
import time

import pytest

from tests.engines.conftest import arrows_of, demo_titles, terms_of, unfound

_NAMES = (f"index-{n}" for n in itertools.count())


@pytest.fixture(scope="module")
def server(meilisearch):
    return meilisearch


def settle(server):
    while server.call("GET", "/tasks?statuses=enqueued,processing")["results"]:
        time.sleep(0.05)
    assert server.call("GET", "/tasks?statuses=failed")["results"] == []


def load(server, index, titles):
    """Without typo tolerance, which would find a misspelling's document whatever the rules."""
    settings = {"typoTolerance": {"enabled": False}, "searchableAttributes": ["title"]}
    server.call("PATCH", f"/indexes/{index}/settings", settings)
    server.call("POST", f"/indexes/{index}/documents", [{"id": n, "title": t} for n, t in enumerate(titles)])
    settle(server)


def search(server, index, query):
    body = {
        "q": query.replace('"', " ") + " ",
        "matchingStrategy": "all",
        "limit": 1000,
    }  # the space ends a prefix
    return [hit["id"] for hit in server.call("POST", f"/indexes/{index}/search", body)["hits"]]


def test_each_rule_loads_and_finds_both_documents(server, review):
    export, index = review.export("meilisearch"), next(_NAMES)
    one_way_out = {link.pair for link, _ in export.left_out}
    arrows = [arrow for arrow in arrows_of(review, "meilisearch") if arrow not in one_way_out]
    documents = terms_of(arrows)
    server.call("PUT", f"/indexes/{index}/settings/synonyms", export.content)
    load(server, index, documents)
    assert len(server.call("GET", f"/indexes/{index}/settings/synonyms")) == len(json.loads(export.content))
    assert unfound(arrows, documents, {typed: search(server, index, typed) for typed in dict(arrows)}) == []


def test_the_guide(server, follow_guide):
    load(server, "products", demo_titles())
    assert search(server, "products", "couch") == []
    follow_guide("From log to rules", "Meilisearch", URL=server.url)
    settle(server)
    assert search(server, "products", "couch")
