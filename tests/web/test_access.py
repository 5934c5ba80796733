"""Reaching the page with a token, directly and through a proxy. Every server here listens on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
from playwright.sync_api import expect

# The command as it is, except that the socket for --host 0.0.0.0 opens on loopback alone.
ON_LOOPBACK = """
import runpy
from querykin.web import server
listen = server._listen
server._listen = lambda host, port: listen("127.0.0.1", port)
runpy.run_module("querykin", run_name="__main__")
"""
PREFIX = "/search/synonyms"


@contextmanager
def proxy_to(upstream):
    """A reverse proxy that serves the server under a path of its own, and passes the Host header on."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{PREFIX}/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path, headers = self.path.removeprefix(PREFIX), dict(self.headers)
            answer = upstream.request(self.command, path, content=body, headers=headers)
            self.send_response(answer.status_code)
            for header in answer.headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(answer.content)

        do_GET = do_POST = forward

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        with httpx.Client(
            base_url=f"http://127.0.0.1:{proxy.server_port}{PREFIX}", trust_env=False
        ) as client:
            yield client
        proxy.shutdown()


def test_a_server_for_other_machines_makes_a_token_whose_link_opens_the_page(visit, start, shop):
    client = start(shop, "--host", "0.0.0.0", "--read-only", program=("-c", ON_LOOPBACK))
    address, token = client.link.split("#token=")
    assert len(token) >= 30 and "0.0.0.0" not in address
    assert client.get("/api/similar?q=sofa").status_code == 401
    assert client.get("/api/similar?q=sofa", headers={"Authorization": f"Bearer {token}"}).is_success
    page = visit(client, f"#token={token}")
    expect(page.locator(".chips")).to_contain_text("sofa")
    assert token not in page.url


def test_a_review_behind_a_proxy_after_a_wrong_token_and_one_in_curly_quotes(visit, start, built, decisions):
    upstream = start(built, "--token", "open+sesame", "--decisions", decisions)
    assert upstream.link.endswith("#token=open%2Bsesame")
    with proxy_to(upstream) as client:
        assert client.get("/api/rules").status_code == 401
        page = visit(client, "#/review?kind=spelling")
        for wrong in ("sesam", "s€same"):
            with page.expect_response("**/api/model"):
                page.get_by_label("Token").fill(wrong)
                page.keyboard.press("Enter")
            expect(page.get_by_label("Token")).to_have_value("")
            expect(page.get_by_role("alert")).to_contain_text("not this server's token")
        page.get_by_label("Token").fill(" “open+sesame” ")
        page.keyboard.press("Enter")
        expect(page.locator(".headline")).to_contain_text("typo000")
        page.keyboard.press("a")
        expect(page.locator("#tally")).to_contain_text("1 accepted")
        page.close()
    assert "typo000" in decisions.read_text()


def test_a_token_from_the_environment_is_not_printed(start, shop, monkeypatch):
    monkeypatch.setenv("QUERYKIN_TOKEN", "sesame")
    client = start(shop, "--read-only")
    assert "sesame" not in client.link
    assert client.get("/api/model").status_code == 401
