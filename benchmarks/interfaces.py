"""Every feature through the command line, the library and HTTP, on logs from a seed of their own."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import duckdb
import numpy as np

import querykin
from benchmarks.harness import GIB, Bench, Row, Timed, timed, timed_command
from benchmarks.serving import Server, running
from querykin.api.review import FORMATS
from querykin.rules.rule import Decision, Link

SEED = 11
SHARES = {"small": 0.001, "large": 0.1}
"""Of the run's scale."""
_REPEATED_UNDER_SECONDS, _REPEATS, _JUDGED_QUERIES = 1, 3, 1000


@dataclass(frozen=True)
class Feature:
    name: str
    command: tuple[object, ...] = ()
    call: Callable[[querykin.Model], object] | None = None
    path: str = ""
    body: object = None


def write_catalog(log: Path, catalog: Path) -> None:
    """Each host that was clicked, with its busiest query as the title."""
    duckdb.sql(
        """SELECT ClickURL AS id, arg_max(Query, (clicks, Query)) AS title FROM (
            SELECT ClickURL, Query, count(*) AS clicks FROM read_csv($log) WHERE ClickURL <> '' GROUP BY ALL
        ) GROUP BY id ORDER BY id""",
        params={"log": str(log)},
    ).to_csv(str(catalog))


def write_judgments(model: querykin.Model, path: Path) -> None:
    """Labelled at random: only the time to score them matters."""
    sample = model.sample(queries=_JUDGED_QUERIES, quiet=True).select(["query", "similar_query"])
    labels = np.random.default_rng(SEED).integers(2, size=len(sample))
    duckdb.from_arrow(sample.append_column("label", [labels])).to_csv(str(path))


def look_ups(model: querykin.Model, folder: Path) -> list[Feature]:
    queries, terms = model.store.vocabulary("queries"), model.store.vocabulary("terms")
    draw = np.random.default_rng(SEED)
    batch = [queries.texts[item] for item in draw.choice(np.flatnonzero(queries.offered), 1000)]
    a, b, term = batch[0], batch[1], terms.texts[int(terms.frequency.argmax())]
    other, unseen = model.related(term)[0].target, f"{a} {term}x"

    def feature(name: str, verb: str, **texts: str) -> Feature:
        command, path = (verb, folder, *texts.values()), f"/api/{verb}?{urlencode(texts)}"
        return Feature(name, command, lambda opened: getattr(opened, verb)(*texts.values()), path)

    return [
        feature("`similar`", "similar", q=a),
        feature("`similar`, unseen text", "similar", q=unseen),
        Feature(
            "`similar`, 1,000 queries",
            (),
            lambda m: [*map(m.similar, batch)],
            "/api/batch",
            {"queries": batch},
        ),
        feature("`related`", "related", term=term),
        feature("`rewrite`", "rewrite", q=unseen),
        feature("`complete`", "complete", q=a[:3]),
        feature("`results`", "results", q=a),
        feature("`results`, unseen text", "results", q=unseen),
        feature("`explain`, two queries", "explain", a=a, b=b),
        feature("`explain`, the busiest term", "explain", a=term, b=other),
        Feature("`info` or the overview", ("info", folder), querykin.Model.info, "/api/overview"),
        Feature("The drawn graph", path=f"/api/graph?{urlencode({'q': a})}"),
    ]


def whole_model_jobs(folder: Path, log: Path, decisions: Path, judged: Path) -> list[Feature]:
    under, rule = ("--decisions", decisions), {"verdict": "add", "source": "couch", "target": "sofa"}

    def export(to: str, name: str) -> Feature:
        file = folder.with_name(name)
        return Feature(
            f"`export --to {to} -o {name}`",
            ("export", folder, "--to", to, "-o", file, *under),
            lambda m: m.export(to, file, decisions=decisions),
            f"/api/export/{to}" if to in FORMATS else "",
        )

    def decide(model: querykin.Model) -> object:
        return model.review(decisions).file.record([Decision("add", Link.of("couch", "sofa"))])

    return [
        Feature("`info --verify`", ("info", folder, "--verify"), querykin.Model.verify),
        Feature(
            "`decide`",
            ("decide", "add", "couch", "sofa", *under),
            decide,
            "/api/decisions",
            {"decisions": [rule]},
        ),
        Feature("The rules", (), lambda m: m.review(decisions).rules(), "/api/rules"),
        *(export("pairs", name) for name in ("pairs.csv", "pairs.parquet")),
        *map(export, ("solr", "csv", "skos"), ("synonyms.txt", "rules.csv", "terms.ttl")),
        *(export(to, f"{to}.csv") for to in ("completions", "merges", "boosts", "judgments")),
        Feature("`diff`", ("diff", folder, folder, *under), lambda m: m.review(decisions).since(m)),
        Feature(
            "`replay`", ("replay", folder, log, *under), lambda m: m.review(decisions).replay(log, quiet=True)
        ),
        Feature("`replay --boosts`", ("replay", folder, log, "--boosts", *under)),
        Feature("`evaluate`", ("evaluate", folder, judged), lambda m: m.evaluate(judged, quiet=True)),
        Feature(
            "`study -o study.html`",
            ("study", folder, "-o", folder.with_name("study.html")),
            lambda m: m.study(quiet=True).html(),
        ),
    ]


def first_and_later(job: Callable[[], Timed]) -> list[Timed]:
    """The first run, and for a quick job the median of some more."""
    first = job()
    if first.seconds > _REPEATED_UNDER_SECONDS:
        return [first]
    return [first, Timed(statistics.median(job().seconds for _ in range(_REPEATS)), first.peak_gib)]


def row_of(feature: Feature, size: str, folder: Path, server: Server) -> Row:
    ways = {}
    if feature.command:
        ways["command"] = first_and_later(lambda: timed_command(*feature.command))[-1:]
    if call := feature.call:
        model = querykin.load(folder)
        ways["library"] = first_and_later(lambda: timed(lambda: call(model)))
    if feature.path:
        ways["HTTP"] = first_and_later(
            lambda: timed(lambda: server.ask(feature.path, feature.body), server.process)
        )
    figures = (f"{way} {', then '.join(_text(run.seconds) for run in runs)}" for way, runs in ways.items())
    return Row(f"{feature.name}, {size}", next(iter(ways.values()))[-1], result="; ".join(figures))


def _text(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def interfaces(bench: Bench) -> Iterator[Row]:
    for size, share in SHARES.items():
        log, here = bench.log("aol", bench.scale * share, SEED), bench.run_folder / f"interfaces-{size}"
        here.mkdir()
        folder, catalog, decisions, judged = (
            here / n for n in ("model", "catalog.csv", "decisions.jsonl", "judged.csv")
        )
        write_catalog(log, catalog)
        if size == "small":
            querykin.mine(log, catalog=catalog, quiet=True)  # compiles the kernels
        called = timed(lambda: querykin.mine(log, folder, catalog=catalog, quiet=True))  # noqa: B023
        mined = timed_command("mine", log, "--catalog", catalog, "-o", folder)
        model = querykin.load(folder)
        sizes = "{rows:,} rows, {queries:,} queries".format(**model.info())
        yield Row(
            f"`mine`, {size}: {sizes}",
            mined,
            result=f"command {_text(mined.seconds)}; library {_text(called.seconds)}",
        )
        write_judgments(model, judged)
        with running("querykin", "serve", folder, "--decisions", decisions) as server:
            ready = Timed(server.ready_after, server.process.memory_info().rss / GIB)
            yield Row(f"`serve` until it answers, {size}", ready)
            for feature in (*look_ups(model, folder), *whole_model_jobs(folder, log, decisions, judged)):
                yield row_of(feature, size, folder, server)


SECTIONS = {"interfaces": interfaces}
