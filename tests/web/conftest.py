import gzip
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import querykin
from querykin.api.mine import DEMO_CATALOG, DEMO_LOG
from querykin.model.store import Store
from querykin.model.writer import writing_model
from querykin.rules.rule import Evidence, Link, Rule
from querykin.rules.stored import PART, Proposals
from tests.support import missing

MARKUP = "<img src=x onerror=window.hacked=1>"
RARE = "sofa for my hernia"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The demo's log, with a popular query that is markup and a rare one that is private."""
    folder = tmp_path_factory.mktemp("served")
    rows = [f"2026-03-02 10:00:00,x{n},{MARKUP},{sku}\n" for n in range(40) for sku in ("P1001", "")]
    rows += [f"2026-03-02 10:00:00,loner,{RARE},{sku}\n" for sku in ("P1001", "P1002", "", "")]
    (folder / "log.csv").write_text(gzip.decompress(DEMO_LOG.read_bytes()).decode() + "".join(rows))
    methods = "fused,vote,cosine"
    querykin.mine(folder / "log.csv", folder / "shop", methods=methods, catalog=DEMO_CATALOG, quiet=True)
    return folder / "shop"


def with_rules(model, rules, folder):
    """Writes a copy of a model that proposes exactly these rules."""
    store = Store.open(model)
    with writing_model(folder) as writer:
        for name, leaf in store.leaves.items():
            if not name.startswith(f"{PART}."):
                writer.add(name, leaf)
        writer.add(PART, Proposals.of(rules, store.part(PART, Proposals).catalog_titles))
        writer.finish(store.facts)
    return folder


def numbered_rules(count):
    """Safe rules `typo000 => word000` and so on, in that order in the queue."""
    return [
        Rule(Link.of(f"typo{n:03}", f"word{n:03}", "one-way"), "spelling", 0.99, 1000 - n)
        for n in range(count)
    ]


@pytest.fixture(scope="session")
def built(shop):
    """The shop with known rules: 250 numbered ones, and a few of other kinds."""
    others = [
        Rule(Link.of("couch", "sofa", "one-way"), "synonym", 0.99, 50, Evidence("Mined.", [("couch", 50)])),
        Rule(Link.of("red couch", "red sofa"), "synonym", 0.99, 40),
        Rule(Link.of("c++", "cpp"), "abbreviation", 0.99, 30),
        Rule(Link.of("cheap", "", "drop"), "filler", 0.99, 20),
        Rule(Link.of("book case", "bookcase"), "spacing", 0.99, 10),
        Rule(Link.of("fridge", "refrigerator", "one-way"), "inflection", 0.01, 5),
    ]
    return with_rules(shop, numbered_rules(250) + others, shop.with_name("built"))


@contextmanager
def serving(model, *flags, program=("-m", "querykin")):
    """A real `querykin serve` on a free loopback port, and a client for it that has the printed `link`."""
    command = [sys.executable, *program, "serve", model, "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            announced = process.stderr.readline()
            address = re.search(r"http://[^/]+:(\d+)\S*", announced)
            assert address, announced + process.stderr.read()
            with httpx.Client(
                base_url=f"http://127.0.0.1:{address[1]}", timeout=60, trust_env=False
            ) as client:
                client.link = address[0]
                yield client
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()


@pytest.fixture(scope="session")
def _shared_server(shop):
    with serving(shop, "--decisions", shop.with_name("decisions.jsonl")) as client:
        yield client


@pytest.fixture
def decisions(shop):
    path = shop.with_name("decisions.jsonl")
    path.unlink(missing_ok=True)
    return path


@pytest.fixture
def server(_shared_server, decisions):
    """With no decision made yet."""
    return _shared_server


@pytest.fixture
def start():
    with ExitStack() as servers:
        yield lambda *arguments, **options: servers.enter_context(serving(*arguments, **options))


@pytest.fixture(scope="session")
def _built_server(built):
    with serving(built, "--decisions", built.with_name("decisions.jsonl")) as client:
        yield client


@pytest.fixture
def team(_built_server, decisions):
    """A server of the `built` model, with no decision made yet."""
    return _built_server


@pytest.fixture(scope="package")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        missing("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, decisions):
    """Opens a view in a browser profile of its own. No script may fail, or fetch from anywhere else."""
    pages, faults = [], []

    def open_page(client, view, name="Ana", **options):
        page, address = browser.new_page(**options), str(client.base_url).rstrip("/")
        pages.append(page)
        page.on("pageerror", faults.append)
        page.on("request", lambda request: address in request.url or faults.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        if name:
            page.add_init_script(f"localStorage.setItem('querykin-reviewer', {name!r})")
        page.goto(f"{address}/{view}")
        expect(page.locator("main .card").first).to_be_visible()
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults
