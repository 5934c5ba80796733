"""`--check` against a stand-in server. tests/engines runs it against a real one."""

import json
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from querykin import QuerykinError
from querykin.rules.export.check import IndexAnalyser


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        status, body = self.server.answer
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests = []
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


ANALYSIS = {
    "analyzer": {"one": {"filter": ["rules"]}, "two": {"filter": "lowercase, rules"}},
    "filter": {"rules": {"type": "synonym_graph"}},
}
TWO_ANALYSERS = {"products": {"settings": {"index": {"analysis": ANALYSIS}}}}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((302, ""), "not followed"),
        ((401, ""), "QUERYKIN_AUTHORIZATION"),
        ((200, "<html>"), "does not answer as"),
        ((200, json.dumps(TWO_ANALYSERS)), "one, two. Name one with --analyzer"),
    ],
)
def test_an_unusable_answer_ends_the_check_and_shows_no_password(server, answer, message):
    server.answer = answer
    with pytest.raises(QuerykinError, match=message) as raised:
        IndexAnalyser(f"http://ann:s%40cret@127.0.0.1:{server.server_port}/products")(["sofa"])
    assert "cret" not in str(raised.value)
    assert server.requests == [("/products/_settings", f"Basic {b64encode(b'ann:s@cret').decode()}")]


@pytest.mark.parametrize("url", ["products", "file:///products", "http://[", "http:///products"])
def test_a_bad_url_is_refused_at_once(url):
    with pytest.raises(QuerykinError, match="--check takes"):
        IndexAnalyser(url)
