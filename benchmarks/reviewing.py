"""A long review queue in headless Chromium. Needs Chromium on the PATH."""

import shutil
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import querykin
from benchmarks.harness import GIB, Bench, Row, Timed
from benchmarks.serving import running
from querykin.model.store import Store
from querykin.model.writer import writing_model
from querykin.rules.decisions import DecisionsFile
from querykin.rules.rule import Decision, Evidence, Link, Rule
from querykin.rules.stored import PART, Proposals

RULES, KEYS, TARGET_SECONDS = 20_000, 40, 0.1

# From a key to the painted frame that shows the next rule, and on to the page's word that it is saved.
TIME_A_KEY = """async (key) => {
  const text = (selector) => document.querySelector(selector).textContent;
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const [before, start] = [text(".headline"), performance.now()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  do await painted(); while (text(".headline") === before);
  const shown = performance.now();
  while (!text("#tally").includes("All saved")) await painted();
  return [(shown - start) / 1000, (performance.now() - start) / 1000];
}"""


def write_model(like: Path, rules: list[Rule], folder: Path) -> None:
    """Write a copy of a model that proposes these rules."""
    store = Store.open(like)
    leaves = {name: leaf for name, leaf in store.leaves.items() if not name.startswith(f"{PART}.")}
    with writing_model(folder) as writer:
        for name, part in {**leaves, PART: Proposals.of(rules, None)}.items():
            writer.add(name, part)
        writer.finish(store.facts)


def reviewing(bench: Bench) -> Iterator[Row]:
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        sys.exit("Skipped: needs Chromium on the PATH.")
    evidence = Evidence("A generated rule.", [(f"example {n}", 9 - n) for n in range(3)], ["A title"] * 3)
    rules = [
        Rule(Link.of(f"typo{n}", f"word{n}"), "spelling", 0.99, RULES - n, evidence) for n in range(RULES)
    ]
    querykin.demo(demo := bench.run_folder / "demo", quiet=True)
    write_model(demo, rules, model := bench.run_folder / "long-queue")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        for decided in (0, RULES // 2):
            file = DecisionsFile(bench.run_folder / f"decided-{decided}.jsonl")
            file.record(
                [Decision("reject" if n % 5 == 0 else "accept", rules[n].link) for n in range(decided)]
            )
            with running("querykin", "serve", model, "--decisions", file.path) as server:
                page = browser.new_page()
                page.add_init_script("localStorage.setItem('querykin-reviewer', 'benchmark')")
                page.goto(f"http://127.0.0.1:{server.port}/#/review")
                page.wait_for_selector(".headline")
                shown, saved = zip(
                    *(page.evaluate(TIME_A_KEY, "ar"[n % 2]) for n in range(KEYS)), strict=True
                )
                page.close()
                yield Row(
                    f"A key in a queue of {RULES:,} rules, {decided:,} decided, until the next rule shows",
                    Timed(statistics.median(shown), server.process.memory_info().rss / GIB),
                    result=f"slowest: {max(shown):.3f} s; saved after {statistics.median(saved):.3f} s",
                    target=f"under {TARGET_SECONDS} s",
                    met=max(shown) < TARGET_SECONDS,
                )


SECTIONS = {"reviewing": reviewing}
