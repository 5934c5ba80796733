import pytest

from querykin.web.guard import is_loopback
from tests.support import run

ACCEPT = {"decisions": [{"verdict": "accept", "source": "couch", "target": "sofa"}]}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.rebound.example:80"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_can_neither_read_nor_write(server, decisions, headers):
    assert server.get("/api/similar?q=sofa", headers=headers).status_code == 403
    assert server.post("/api/decisions", json=ACCEPT, headers=headers).status_code == 403
    assert not decisions.exists()


def test_a_link_from_another_site_opens_the_page_but_cannot_frame_it(server):
    page = server.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_oversized_requests_are_refused(server):
    assert server.get("/api/similar", params={"q": "a" * 1001}).status_code == 422
    assert server.get("/api/similar", params={"q": "a" * 40_000}).status_code == 414
    assert server.post("/api/batch", json={"queries": ["a"] * 1001}).status_code == 422
    assert server.post("/api/batch", content=b" " * (2**20 + 1)).status_code == 413
    assert server.post("/api/batch", content=iter([b"{}"])).status_code == 411


def test_a_token_guards_all_that_comes_from_the_log(start, shop):
    client = start(shop, "--token", "sesame", "--read-only")
    for headers in ({}, {"Authorization": "Bearer sesam"}):
        assert client.get("/api/similar?q=sofa&token=sesame", headers=headers).status_code == 401
    assert client.get("/osjson?query=sofa").status_code == 401
    assert client.get("/osjson?query=sofa&token=sesame").is_success
    assert client.get("/healthz").is_success
    client.headers.update({"Authorization": "Bearer sesame", "Host": "search.example"})
    assert client.get("/api/similar?q=sofa").is_success
    assert client.post("/api/decisions", json=ACCEPT).status_code == 404
    assert [client.get(f"/api/{path}").status_code for path in ("rules", "overview", "export/solr")] == [
        404
    ] * 3


def test_only_loopback_names_need_no_token():
    assert [is_loopback(host) for host in ("localhost", "[::1]", "", "::", "0.0.0.0")] == [1, 1, 0, 0, 0]


def test_a_busy_port_is_named(server, shop):
    result = run("serve", shop, "--read-only", "--port", server.base_url.port, status=2)
    assert "--port" in result.stderr
