"""The server over loopback, beside an empty FastAPI route. Needs `wrk` on the PATH."""

import http.client
import json
import re
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import psutil

from benchmarks.harness import GIB, Bench, Row, Timed, timed
from benchmarks.whole import demo_model, large_model, sample_queries

ROUNDS, SECONDS, CONNECTIONS, QUERIES = 3, 4, 8, 200_000

# Each request asks for another query, so that no cache can flatter the server.
WRK_SCRIPT = """
local requests, sent = {}, 0
function init(arguments)
  for path in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("GET", path) end
  sent = tonumber(arguments[2])
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
function done(summary, latency)
  print(string.format("figures %d %d %d %d", summary.requests, summary.duration,
                      latency:percentile(99), summary.errors.status))
end
"""


@dataclass(frozen=True)
class Server:
    port: int
    ready_after: float
    process: psutil.Popen

    def ask(self, path: str, body: object = None) -> bytes:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        verb, content = ("POST", json.dumps(body)) if body else ("GET", None)
        connection.request(verb, path, content, {"Content-Type": "application/json"})
        answer = connection.getresponse()
        assert answer.status in (200, 404), (path, answer.status)  # 404 answers an unknown text
        return answer.read()


@contextmanager
def running(*command: object) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    started = time.perf_counter()
    process = psutil.Popen(
        [sys.executable, "-m", *map(str, command), "--port", str(port)], stderr=subprocess.DEVNULL
    )
    try:
        while time.perf_counter() - started < 60:
            try:
                Server(port, 0, process).ask("/healthz")
                break
            except ConnectionError:
                time.sleep(0.01)
        yield Server(port, time.perf_counter() - started, process)
    finally:
        process.terminate()
        process.wait()


def load(server: Server, script: Path, paths: Path, skip: int) -> tuple[float, float]:
    """Requests a second, and the 99th percentile in milliseconds."""
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", "-s", script]
    command += [f"http://127.0.0.1:{server.port}", "--", paths, str(skip)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    requests, microseconds, p99, failed = map(int, re.findall(r"figures (.*)", output)[0].split())
    assert not failed, output
    return requests / microseconds * 1e6, p99 / 1000


def serving(bench: Bench) -> Iterator[Row]:
    if not shutil.which("wrk"):
        sys.exit("Skipped: needs wrk on the PATH.")
    large, script, paths = large_model(bench), bench.folder / "load.lua", bench.folder / "paths.txt"
    queries = sample_queries(large, QUERIES)
    script.write_text(WRK_SCRIPT)
    paths.write_text("".join(f"/api/similar?q={quote(query)}\n" for query in queries))
    with running("querykin", "serve", demo_model(bench)) as small:
        on_demo = small.ready_after
    peer = ("uvicorn", "benchmarks.empty_route:app", "--no-access-log")
    with running("querykin", "serve", large) as ours, running(*peer) as empty:
        memory = ours.process.memory_info().rss / GIB
        ratio = ours.ready_after / on_demo
        yield Row(
            "`serve` on the `liu` model, until it answers",
            Timed(ours.ready_after, memory),
            f"on the demo model: {on_demo:.2f} s",
            f"{ratio:.2f}×",
            "about the same",
            ratio <= 1.25,
        )
        runs = [[load(s, script, paths, n * QUERIES // ROUNDS) for s in (ours, empty)] for n in range(ROUNDS)]
        (rate, p99), (peer_rate, peer_p99) = (
            map(statistics.median, zip(*side, strict=True)) for side in zip(*runs, strict=True)
        )
        yield Row(
            f"`/api/similar` on it, {CONNECTIONS} connections: {rate:,.0f} a second, p99 {p99:.2f} ms",
            Timed(1 / rate, ours.process.memory_info().rss / GIB),
            f"an empty route: {peer_rate:,.0f} a second, p99 {peer_p99:.2f} ms",
            f"{rate / peer_rate:.0%} of its rate, {p99 / peer_p99:.2f}× its p99",
            "at least 70%; at most 2×",
            rate >= 0.7 * peer_rate and p99 <= 2 * peer_p99,
        )
        for job, path, body in [
            ("`/api/batch` of 1,000 queries", "/api/batch", {"queries": queries[:1000]}),
            ("`/api/explain`", f"/api/explain?a={quote(queries[0])}&b={quote(queries[1])}", None),
            ("`/api/graph`", f"/api/graph?q={quote(queries[0])}", None),
            ("`/api/overview`, first call", "/api/overview", None),
            ("`/api/similar` for an unknown query", f"/api/similar?q={quote(queries[0])}zz", None),
        ]:
            yield Row(job, timed(lambda path=path, body=body: ours.ask(path, body), ours.process))


SECTIONS = {"serving": serving}
