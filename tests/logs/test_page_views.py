"""Server logs and page-view exports, against what a simulated shop knows that its visitors did."""

import json
import random
from collections import Counter
from datetime import datetime, timedelta
from urllib.parse import quote_plus

import pyarrow as pa
import pytest

import querykin
from tests.logs.support import as_csv, read, refusal
from tests.logs.test_layouts import PAIR, lines
from tests.support import run

SITE, BROWSER = "https://www.shop.example", "Mozilla/5.0 (X11; Linux x86_64) Firefox/120.0"
SEARCH = f"{SITE}/search?q=sofa"
QUERIES = ["sofa", "café crème", "c++ & c#", '1/2" drill', "100% wool", "沙发"]


def view(url, referrer="", who=1, status=200, agent=BROWSER, method="GET", time=datetime(2025, 1, 2, 10)):
    return locals()


def visits(seed):
    """Returns page views, and the events that they stand for."""
    draw, views, events = random.Random(seed), [], Counter()
    for who in range(40):
        for query in draw.sample(QUERIES, 2):
            search = f"/search?page=1&q={quote_plus(query)}&sort=best"
            products = draw.sample(range(5), draw.randrange(3))
            views += [view(search, f"{SITE}/", who), view("/cart", SITE + search, who)]
            for product in products:
                page = f"/p/{product}?_pos={who}&utm_source=x"
                views += [view(page, SITE + search, who), view("/p/9", SITE + page, who)]
            events.update([(query, f"/p/{product}", 1) for product in products] or [(query, None, 0)])
    draw.shuffle(views)
    return views, events


def combined(views, before="", after=""):
    return "".join(
        f'{before}192.0.2.{v["who"]} - - [{v["time"]:%d/%b/%Y:%H:%M:%S} +0100] "{v["method"]} {v["url"]} '
        f'HTTP/1.1" {v["status"]} 512 "{v["referrer"] or "-"}" "{v["agent"]}"{after}\n'
        for v in views
    )


def nginx(v):
    return {
        "time_iso8601": v["time"].isoformat(),
        "remote_addr": f"192.0.2.{v['who']}",
        "remote_user": "",
        "status": v["status"],
        "http_referer": v["referrer"],
        "http_user_agent": v["agent"],
    }


def caddy(v):
    headers = {"Referer": [v["referrer"]], "User-Agent": [v["agent"]]}
    request = {"remote_ip": f"2001:db8::{v['who']}", "method": "GET", "uri": v["url"], "headers": headers}
    return {"ts": v["time"].timestamp(), "request": request, "user_id": "", "status": v["status"]}


def ga4(v, name="page_view", **more):
    texts = {"page_location": SITE + v["url"], "page_referrer": v["referrer"], **more}
    listed = [{"key": key, "value": {"string_value": text, "int_value": None}} for key, text in texts.items()]
    return {
        "event_timestamp": 1735812000000000,
        "event_name": name,
        "event_params": [*listed, {"key": "ga_session_id", "value": {"string_value": None, "int_value": 7}}],
        "user_id": None,
        "user_pseudo_id": f"c{v['who']}",
        "traffic_source": {"term": "shoes"},
    }


def ga4_rows(views):
    """Google Analytics records a search twice, and further events on each page."""
    searches = [ga4(v, "view_search_results", search_term="x") for v in views if "q=" in v["url"]]
    return [*map(ga4, views), *(ga4(v, "scroll") for v in views), *searches]


def split_url(v, name):
    path, _, parameters = v["url"].partition("?")
    return nginx(v) | {"uri": path, name: parameters}


LAYOUTS = {
    "combined": combined,
    "with more fields": lambda views: combined(views, after=' "-" rt=0.1 uct="0.0"'),
    "with the site": lambda views: combined(views, before="shop.example:443 "),
    "nginx request": lambda views: lines(
        *(nginx(v) | {"request": f"GET {v['url']} HTTP/2.0"} for v in views)
    ),
    "nginx query_string": lambda views: lines(*(split_url(v, "query_string") for v in views)),
    "nginx query": lambda views: lines(*(split_url(v, "query") for v in views)),
    "caddy": lambda views: lines(*map(caddy, views)),
    "ga4 json": lambda views: lines(*ga4_rows(views)),
    "ga4 table": lambda views: pa.Table.from_pylist(ga4_rows(views)),
    "ga4 flattened": lambda views: as_csv(
        [("user_pseudo_id", "event_name", "search_term", "page_location", "page_referrer")]
        + [(v["who"], "page_view", "", SITE + v["url"], v["referrer"]) for v in views]
    ),
    "snowplow": lambda views: as_csv(
        [("domain_userid", "event", "page_url", "page_referrer")]
        + [
            (v["who"], kind, SITE + v["url"], v["referrer"])
            for v in views
            for kind in ("page_view", "page_ping")
        ]
    ),
}


@pytest.mark.parametrize(("seed", "layout"), list(enumerate(LAYOUTS)))
def test_each_layout_gives_what_the_visitors_did(save, seed, layout):
    views, expected = visits(seed)
    content = LAYOUTS[layout](views)
    found = read(save(content) if isinstance(content, str) else content)
    events = found.count(PAIR).elements()
    assert (
        Counter((query, page and page.removeprefix(SITE), clicks) for query, page, clicks in events)
        == expected
    )
    assert len(set(found.values("user_id"))) == 40 and found.log.all_named
    assert found.log.rows == expected.total() + sum(found.log.dropped.values())


USUAL = [
    view("/search?q=sofa"),
    view("/p/1", SEARCH),
    view("/search?q=bed"),
    view("/p/2", f"{SITE}/search?q=bed"),
]
CLICKS = Counter([("sofa", "/p/1", 1), ("bed", "/p/2", 1)])


@pytest.mark.parametrize(
    ("reason", "others"),
    [
        ("asset", [view(url, SEARCH) for url in ("/a.CSS?v=2", "/_next/image?q=75", "/search/suggest?q=so")]),
        ("redirect", [view("/p/3", SEARCH, status=status) for status in (301, 302, 404, 500)]),
        ("redirect", [view("/p/3", SEARCH, method="POST"), view("/search?q=p3", status=302)]),
        (
            "bot by its user agent",
            [view("/p/3", SEARCH, agent="Googlebot/2.1"), view("/search?q=x", agent="curl/8")],
        ),
        ("home, cart", [view(url, SEARCH) for url in ("/", "/de/cart", "/account/login", "/search?q=")]),
        ("another page", [view("/search?q=sofa&page=2", SEARCH)]),
        ("not from the site", [view("/p/3", "https://www.google.com/search?q=sofa")]),
        ("not from the site", [view("/p/3", "https://rival.example/search?q=sofa", who=2)]),
        ("not from the site", [view("/chairs?s=price"), view("/p/3", f"{SITE}/chairs?s=price")]),
        ("not from the site", [view("/p/3", f"{SITE}/p/1?q=sofa"), view("/hints?q=so")]),
        ("query in the URL is not UTF-8", [view("/search?q=caf%E9")]),
    ],
)
def test_what_is_no_click(save, reason, others):
    found = read(save(combined(USUAL + others)))
    assert found.count(PAIR) == CLICKS
    assert [count for why, count in found.log.dropped.items() if why.startswith(reason)] == [len(others)]


@pytest.mark.parametrize(
    ("other", "event"),
    [
        (view("/p/3", SEARCH, status=304), ("sofa", "/p/3", 1)),
        (view("/p/3?q=sofa&queryID=7", SEARCH), ("sofa", "/p/3", 1)),
        (view("/p/3?s=large", SEARCH), ("sofa", "/p/3", 1)),
        (view("/?p=3", SEARCH), ("sofa", "/?p=3", 1)),
        (view("/p/3", "http://shop.example/search?q=sofa", agent='An \\"odd\\" one'), ("sofa", "/p/3", 1)),
        (view("/p/3", f"{SITE}/de/suche?q=bett"), ("bett", "/p/3", 1)),
        (view("/search?q=soffa", SEARCH, status=404), ("soffa", None, 0)),
        (view("/search/empty?q=caf\\xC3\\xA9+100%"), ("café 100%", None, 0)),
    ],
)
def test_what_is_kept(save, other, event):
    assert read(save(combined([*USUAL, other]))).count(PAIR) == CLICKS + Counter([event])


@pytest.mark.parametrize(("search", "named"), [("/?s=", None), ("/f?find%5Bwhat%5D=", "find[what]")])
def test_query_parameters(save, search, named):
    path = save(combined([view(f"{search}sofa"), view("/p/1", f"{SITE}{search}sofa"), view(f"{search}bed")]))
    assert read(path, query_parameter=named).count(PAIR) == {("sofa", "/p/1", 1): 1, ("bed", None, 0): 1}
    assert "--query-parameter" in refusal(path, query_parameter="it's")


def test_people_and_times(save):
    people = [
        ("203.0.113.1, 10.0.0.9", BROWSER),
        ("203.0.113.1", BROWSER),
        ("203.0.113.1", "Safari"),
        ("::2", BROWSER),
    ]
    log = "".join(combined([view("/p/1", SEARCH, agent=agent)], after=f' "{via}"') for via, agent in people)
    found = read(save(log), since="2025-01-02T09:00", until="2025-01-02T09:01")
    assert sorted(Counter(found.values("user_id")).values()) == [1, 1, 2]


def test_filters_and_columns(save):
    assert read(save(combined(USUAL)), where="clicked_page = '/p/2'").count(PAIR) == {("bed", "/p/2", 1): 1}
    path = save(as_csv([("wer", "wo", "woher"), *((v["who"], v["url"], v["referrer"]) for v in USUAL)]))
    assert read(path, columns={"page": "wo", "referrer": "woher", "address": "wer"}).count(PAIR) == CLICKS


@pytest.mark.parametrize("more", ["", ",ip", ",sku,status"])
def test_a_click_log_with_referrers_is_still_a_click_log(save, more):
    path = save(f"query,url,referrer{more}\nsofa,/p/1,/search?q=bed{',1' * more.count(',')}\n")
    assert read(path).values("query") == ["sofa"]


def test_page_views_beside_a_click_log(save):
    found = read(save(combined(USUAL), "access.log"), save("user,query,sku\nu,futon,p\n"))
    assert found.count(PAIR) == CLICKS + Counter([("futon", "p", 1)])


def test_broken_lines(save):
    log = combined(USUAL * 10)
    found = read(save(log + log[:70]))
    assert found.log.dropped["malformed"] == 1
    assert "line 41: not a request in the combined format" in found.notes and "192.0" not in found.notes
    assert "over the limit of 1%" in refusal(save(log + f"{log[:70]}\n" * 9))


@pytest.mark.parametrize(
    "line",
    [
        '192.0.2.1 - - [02/Jan/2025:10:00:00 +0000] "GET /search?q=sofa HTTP/1.1" 200 512',
        "2025-01-02T10:00:00 192.0.2.1 GET /search?q=sofa",
        "2025-01-02T10:00:00|2001:db8::1|GET|/search?q=sofa",
    ],
)
def test_a_refusal_shows_no_address(save, line):
    message = refusal(save(f"{line}\n" * 3))
    assert "192.0.2" not in message and "db8" not in message


def test_mining_and_replaying_store_no_address(save, tmp_path):
    views = [
        view(url, referrer, who, time=datetime(2025, 1, 2) + timedelta(hours=who))
        for who in range(3)
        for query in ("sofa", "couch")
        for url, referrer in ((f"/f?was={query}", ""), ("/p/1", f"{SITE}/f?was={query}"))
    ]
    log, catalog = save(combined(views), "access.log"), save("url,title\n/p/1,Sofa\n")
    model = querykin.mine(log, tmp_path / "model", query_parameter="was", catalog=catalog, quiet=True)
    assert [found.target for found in model.similar("couch")] == ["sofa"]
    assert not any(b"192.0.2" in file.read_bytes() for file in (tmp_path / "model").rglob("*.*"))
    replayed = json.loads(run("replay", tmp_path / "model", log, "--json").stdout)
    assert (replayed["searches"], replayed["clicks"]) == (6, 6)


def test_searches_with_lists_of_results(save):
    shown = [{"id": "p1", "clicked": False}, {"id": 2, "clicked": True}]
    path = save(
        lines({"id": "s1", "query": "sofa", "results": shown}, {"id": "s2", "query": "x", "results": []})
    )
    assert read(path).count(f"{PAIR} position") == {
        ("sofa", "p1", 0, 1): 1,
        ("sofa", "2", 1, 2): 1,
        ("x", None, 0, None): 1,
    }


@pytest.mark.parametrize(
    ("results", "clicks"), [(["p1", "p2"], ["p2"]), ([{"sku": "p1"}, {"sku": "p2"}], [{"sku": "p2"}])]
)
def test_results_that_were_only_shown_are_no_clicks(save, results, clicks):
    searches = [{"query": "sofa", "results": results}, {"query": "bed", "results": results}]
    path = save(
        lines(searches[0] | {"user_clicks" if "sku" in results[0] else "clicked": clicks}, searches[1])
    )
    assert read(path).count(PAIR) == {("sofa", "p2", 1): 1, ("bed", None, 0): 1}
    assert "known as the resource" in refusal(save(lines(*searches)))
