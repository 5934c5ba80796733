import json
from datetime import datetime

import pytest

from tests.logs.support import read, refusal
from tests.logs.test_formats import zipped

PAGE = "https://shop.example/p/1"
PAIR = "query resource clicks"


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_aol(save):
    found = read(
        save(
            "AnonID\tQuery\tQueryTime\tItemRank\tClickURL\n"
            "71\tsofa bed\t2006-03-04 10:15:00\t2\thttp://www.shop.example\n"
            "71\tcouch\t2006-03-04 10:16:10\t\t\n"
            '72\t"settee\t2006-03-04 10:17:10\n'
            "72\t-\t2006-03-04 10:18:10\t1\thttp://www.shop.example\n"
        )
    )
    assert found.count() == {
        ("71", "sofa bed", "http://www.shop.example", 1): 1,
        ("71", "couch", None, 0): 1,
        ("72", '"settee', None, 0): 1,
    }
    assert found.log.dropped == {"no query": 1}


@pytest.mark.parametrize("has_header", [True, False])
def test_liu(save, has_header):
    header = "Query Url ClickCount MinPositionRank QueryImpressionCount UrlImpressionCount "
    header = (header + "QueryUrlImpressionCount\n").replace(" ", "\t")
    path = save(header * has_header + f"sofa bed\t{PAGE}\t12\t1\t400\t950\t180\n")
    found = read(path, layout=None if has_header else "liu", max_position=5, min_impressions=2)
    columns = f"{PAIR} position query_impressions resource_impressions impressions"
    assert found.count(columns) == {("sofa bed", PAGE, 12, 1, 400, 950, 180): 1}


def test_orcas_and_other_files_without_a_header(save):
    path = save(f"9000001\tsofa bed\tD123\t{PAGE}\n9000002\tcouch\tD123\t{PAGE}\n")
    expected = {("sofa bed", PAGE, 1): 1, ("couch", PAGE, 1): 1}
    assert read(path, layout="orcas").count(PAIR) == expected
    assert read(path, columns={"query": "column1", "resource": "column3"}).count(PAIR) == expected
    assert "--layout (aol, liu, orcas" in refusal(path)
    assert "no layout 'orca'" in refusal(path, layout="orca")


@pytest.mark.parametrize(
    "keys", [["sofa", PAGE], [PAGE, "sofa"], ["2025-01-02", "usa", PAGE, "MOBILE", "sofa"]]
)
def test_search_console_api(save, keys):
    row = {"keys": keys, "clicks": 12.0, "impressions": 180.0, "ctr": 0.067, "position": 2.4}
    first = save(json.dumps({"rows": [row], "responseAggregationType": "byPage"}, indent=1), "1.json")
    last = save('{"responseAggregationType": "byPage"}', "2.json")
    found = read(first, last, max_position=3)
    assert found.count(f"{PAIR} impressions position") == {("sofa", PAGE, 12, 180, 2.4): 1}


def test_search_console_api_without_pages(save):
    path = save(json.dumps({"rows": [{"keys": ["sofa"], "clicks": 1, "impressions": 2, "ctr": 0.5}]}))
    assert '["query", "page"]' in refusal(path)


def test_search_console_in_bigquery(save):
    path = save(
        "data_date,site_url,url,query,is_anonymized_query,country,impressions,clicks,sum_position\n"
        f"2025-01-02,https://shop.example/,{PAGE},sofa,false,usa,10,3,15\n"
        f"2025-01-02,https://shop.example/,{PAGE},,true,usa,900,70,1000\n"
    )
    found = read(path, max_position=3)
    assert found.count(f"{PAIR} position") == {("sofa", PAGE, 3, 2.5): 1}
    assert found.log.dropped == {"no query": 1}


@pytest.mark.parametrize(
    "content",
    [
        "Top queries,Clicks,Impressions,CTR,Position\nsofa,1,2,50%,1\n",
        "Häufigste Suchanfragen,Klicks,Impressionen,CTR,Position\nsofa,1,2,50%,1\n",
        "data_date,site_url,query,impressions,clicks,sum_top_position\n2025-01-02,s,sofa,2,1,0\n",
        zipped(Filters="Filter,Value\na,b\n", Pages="Top pages,Clicks,CTR\np,1,5%\n"),
    ],
)
def test_search_console_exports_without_pairs(save, content):
    message = refusal(save(content))
    assert "no query and page pairs" in message and "searchdata_url_impression" in message


def event(action, query_id, product, ordinal=1, **more):
    attributes = {"object": {"object_id": product}, "position": {"ordinal": ordinal}}
    return {"action_name": action, "query_id": query_id, "event_attributes": attributes, **more}


SEARCHES = [
    {"query_id": "q1", "user_query": "Sofa", "client_id": "c1", "timestamp": "2025-01-02T10:00:00Z"},
    {"query_id": "q2", "user_query": "couch", "client_id": "c2", "query_response_hit_ids": ["p1"]},
]
EVENTS = [
    event("click", "q1", 7, {"index": 2}, timestamp=1735812005000),  # 1.0
    event("add_to_cart", "q1", "p2", user_id="", session_id="s"),  # 1.1
    event("click", None, "p3", 4, user_query="settee", user_id="u3"),  # 1.3
    event("impression", "q2", "p1"),
    event("click", "lost", "p1"),
    {"action_name": "click", "query_id": "q1", "event_attributes": None},
]


@pytest.mark.parametrize("form", ["two files", "bulk", "dump"])
def test_ubi(save, form):
    records = EVENTS + SEARCHES + SEARCHES[:1]
    contents = {
        "two files": [lines(*EVENTS), lines(*SEARCHES)],
        "bulk": [lines(*(line for record in records for line in ({"index": {"_index": "ubi"}}, record)))],
        "dump": [lines(*({"_index": "ubi", "_source": record} for record in records))],
    }
    found = read(*(save(text, f"{n}.json") for n, text in enumerate(contents[form])), max_position=9)
    asked = datetime(2025, 1, 2, 10)
    assert found.count("user_id query resource position time") == {
        ("c1", "sofa", "7", 2, asked): 1,
        ("c1", "sofa", "p2", 1, asked): 1,
        ("u3", "settee", "p3", 4, None): 1,
        ("c2", "couch", None, None, None): 1,
    }
    assert found.log.dropped == {
        "action is not among --actions": 1,
        "orphan: its query or tag id is not in the log": 1,
        "click names no result": 1,
    }


def test_ubi_actions(save):
    path = save(lines(*SEARCHES, *EVENTS))
    assert read(path, actions="add_to_cart").count(PAIR) == {("sofa", "p2", 1): 1, ("couch", None, 0): 1}
    assert "holds click, add_to_cart, impression" in refusal(path, actions="buy")
    assert "Add the export of ubi_events" in refusal(save(lines(*SEARCHES)))


def test_a_flat_log_with_a_query_id_is_not_joined(save):
    assert read(save("query_id,user_query,sku\n1,sofa,p\n")).count(PAIR) == {("sofa", "p", 1): 1}
    assert read(save("query_id,user_query,sku,action\n1,sofa,p,click\n")).values("query") == ["sofa"]


def test_a_flat_log_with_ubi_s_names_keeps_its_other_columns(save):
    path = save("query_id,query,sku,action_name,visitor_id,rank,date\n1,sofa,p,click,u1,3,2025-01-02\n")
    assert read(path, max_position=9).count("user_id position time") == {("u1", 3, datetime(2025, 1, 2)): 1}


def test_the_page_of_a_ubi_query_is_no_result(save):
    searches = [search | {"query_attributes": {"page": 1}} for search in SEARCHES]
    events = save(lines(*EVENTS), "events.json")
    assert read(events, save(lines(*searches))).count() == read(events, save(lines(*SEARCHES))).count()


def test_a_hetrec_row_without_a_user_is_kept(save):
    uses = save("userID\tartistID\ttagID\n7\t52\t13\n\t53\t13\n", "user_taggedartists.dat")
    assert read(uses, save("tagID\ttagValue\n13\trock\n")).values("resource") == ["52", "53"]


@pytest.mark.parametrize(
    ("names", "when", "stamp"),
    [("tagID\ttagValue", "day\tmonth\tyear", "17\t4\t2009"), ("id\tvalue", "timestamp", "1239926400000")],
)
def test_hetrec(save, names, when, stamp):
    tags = save(f"{names}\r\n13\tmúsica española\r\n14\tNA\r\n".encode("latin-1"), "tags.dat")
    uses = "".join(f"7\t52\t{tag}\t{stamp}\n" for tag in (13, 14, 99))
    uses = save(f"userID\tartistID\ttagID\t{when}\n{uses}", "user_taggedartists.dat")
    found = read(uses, tags, since="2009-04-17", until="2009-04-18")
    assert found.log.tagging
    assert found.count() == {("7", "música española", "52", 1): 1, ("7", "na", "52", 1): 1}
    assert list(found.log.dropped.values()) == [1]
    assert "Give both" in refusal(uses)


def test_movielens(save):
    new = save('userId,movieId,tag,timestamp\n7,26,"Dark, funny",1500000000\n', "tags.csv")
    old = save("7::26::Dark, funny::1500000000\n", "tags.dat")
    for found in read(new), read(old, layout="movielens"):
        assert found.log.tagging
        assert found.count() == {("7", "dark, funny", "26", 1): 1}


def test_fusion(save):
    signals = [
        {"type": kind, "params": {"query": "sofa", "doc_id": "p1", "user_id": "u7"}}
        for kind in ("click", "response")
    ]
    assert read(save(json.dumps(signals))).count() == {("u7", "sofa", "p1", 1): 1}


def test_columns_that_are_not_recognised(save):
    path = save("who,typed,got,url\nu,sofa,p,/search\n")
    assert "Its columns are: who, typed, got, url. Name it with --column query=NAME" in refusal(path)
    assert "no column 'whom'" in refusal(path, columns={"query": "typed", "user": "whom"})
    assert "no role 'person'" in refusal(path, columns={"person": "who"})
    found = read(path, columns={"query": "Typed", "resource": "got", "user": "who"})
    assert found.count() == {("u", "sofa", "p", 1): 1}


def test_two_columns_of_one_name(save):
    path = save("query,url,URL\nsofa,a,b\n")
    assert "two columns called url" in refusal(path)
    assert read(path, columns={"resource": "url (2)"}).values("resource") == ["b"]
