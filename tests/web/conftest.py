import gzip
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import httpx
import pytest

import querykin
from querykin.api.mine import DEMO_CATALOG, DEMO_LOG

MARKUP = "<img src=x onerror=window.hacked=1>"
RARE = "sofa for my hernia"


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


@contextmanager
def serving(model, *flags):
    """A real `querykin serve` on a free loopback port, and a client for it."""
    command = [sys.executable, "-m", "querykin", "serve", model, "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            announced = process.stderr.readline()
            address = re.search(r"http://[^/]+", announced)
            assert address, announced + process.stderr.read()
            with httpx.Client(base_url=address[0], timeout=60, trust_env=False) as client:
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
        yield lambda *arguments: servers.enter_context(serving(*arguments))
