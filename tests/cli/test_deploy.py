"""`querykin deploy` against a stand-in for Meilisearch. tests/engines has the real engines."""

import json

import pytest

from querykin.core.remote import Remote
from tests.support import run

THEIRS = {"zebra": ["okapi"]}


class Index:
    """Holds one document, "fridge". If it is `deaf`, it stores synonyms and does not apply them."""

    def __init__(self):
        self.synonyms, self.deaf = THEIRS, False

    def ask(self, method, path, body=None):
        if path == "settings/synonyms":
            if method == "GET":
                return self.synonyms
            self.synonyms = json.loads(json.dumps(body))
            return {"taskUid": 1}
        if path == "search":
            term = body["q"].strip(' "')
            return {"totalHits": int("fridge" in [term, *([] if self.deaf else self.synonyms.get(term, []))])}
        return {"results": [], "status": "succeeded"}


@pytest.fixture
def index(monkeypatch):
    index = Index()
    monkeypatch.setattr(Remote, "ask", lambda _, *request: index.ask(*request))
    monkeypatch.setattr(Remote, "send", lambda *_: pytest.fail("a request was sent"))
    return index


@pytest.fixture
def deploy(demo_folder, tmp_path):
    decisions = ["--decisions", tmp_path / "decisions.jsonl"]
    run("decide", "add", "icebox", "fridge", "--one-way", *decisions)
    command = ["deploy", demo_folder, "http://127.0.0.1/indexes/products", "--accepted-only", *decisions]
    return lambda *flags, **options: run(*command, *flags, **options)


def test_rules_go_beside_the_shop_s_own_and_can_be_taken_back(index, deploy):
    assert "+ icebox => fridge" in deploy("--dry-run").stdout
    assert index.synonyms == THEIRS
    assert "Deployed" in deploy().stdout
    assert index.synonyms == THEIRS | {"icebox": ["fridge"]}
    assert "needs no change" in deploy().stdout
    deploy("--rollback")
    assert index.synonyms == THEIRS


def test_rules_that_change_no_search_are_taken_out_again(index, deploy):
    index.deaf = True
    assert "icebox" in deploy(status=2).stderr
    assert index.synonyms == THEIRS
