import json

import pytest

from tests.logs.support import read, refusal
from tests.support import log_of


def users(header, rows, **options):
    found = read(
        log_of(f"query sku {header}", [(f"q{n}", "p1", *row) for n, row in enumerate(rows)]), **options
    )
    return [(event["user_id"], event["is_named"]) for event in sorted(found.events, key=lambda e: e["query"])]


def test_a_session_belongs_to_the_one_user_who_logged_in():
    rows = [(None, "s1"), ("ann", "s1"), (None, "s2"), ("bo", "s3"), ("cy", "s3"), (None, "s3")]
    assert users("user_id session_id", rows) == [
        *[("ann", True)] * 2,
        ("s2", False),
        ("bo", True),
        ("cy", True),
        ("s3", False),
    ]


def test_a_device_fills_a_sparse_user_and_joins_its_account():
    rows = [("ann", "phone"), (None, "phone"), ("ann", "laptop"), (None, "tablet")]
    assert users("user_id user_pseudo_id", rows) == [*[("ann", True)] * 3, ("tablet", True)]
    assert (
        "user" not in read(log_of("query sku client_id", [("a", "p", "c")]), columns={"user": ""}).log.roles
    )


def test_a_device_of_several_accounts_names_nobody():
    assert users("user_id client_id", [("ann", "web"), ("bo", "web"), (None, "web")])[2] == ("", False)


@pytest.mark.parametrize("guest", ["0", "0.0", "-1", "ANONYMOUS", "00000000-0000-0000-0000-000000000000"])
def test_a_placeholder_is_no_user(guest):
    assert set(users("user", [(guest,)] * 12 + [("7",)])) == {("", False), ("7", True)}


def test_a_user_0_among_equals_is_a_user():
    assert set(users("user", [("0",), ("1",)] * 12)) == {("0", True), ("1", True)}


def fusion(kind, user, query, result=None):
    return {"type": kind, "params": {"user_id": user, "query": query, "doc_id": result}}


def elastic(kind, user, query, result=None):
    record = {"event": {"action": kind}, "user": {"id": user}, "search": {"query": query}}
    return record | {"document": {"id": result}}


@pytest.mark.parametrize(
    ("record", "searches", "click"),
    [
        (fusion, ["request", "response"], "click"),
        (fusion, ["response"], "click"),
        (elastic, ["search"], "search_click"),
    ],
)
def test_a_search_event_without_a_click_is_kept_once(save, record, searches, click):
    typed = [("ann", "sofa"), ("bo", "sofa"), ("bo", "soffa")]
    records = [record(kind, *search) for search in typed for kind in searches]
    found = read(save("\n".join(map(json.dumps, [*records, record(click, "ann", "sofa", "p1")]))))
    assert found.count() == {
        ("ann", "sofa", "p1", 1): 1,
        ("bo", "sofa", None, 0): 1,
        ("bo", "soffa", None, 0): 1,
    }


@pytest.mark.parametrize(("field", "value"), [("query_string", "q=sofa"), ("query", "?q=sofa&page=2")])
def test_an_access_log_without_referrers_is_refused(save, field, value):
    lines = json.dumps({"remote_addr": "192.0.2.1", "uri": "/search", field: value}) + "\n"
    assert "--column referrer=NAME" in refusal(save(lines * 5))
