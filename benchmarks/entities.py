"""Entities: what they add to W-SimRank, how well queries are linked, and what linking costs."""

import csv
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

import querykin
from benchmarks.click_graphs import generated, job_for
from benchmarks.harness import Bench, Row, Timed, timed
from querykin.core.arrays import Csr
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.core.workers import Workers
from querykin.entities.link import find_entities, link
from querykin.entities.mentions import tokenize_folded
from querykin.entities.readers import read_ontology
from querykin.logs.engine import open_engine
from querykin.measures.job import QueryLinks
from querykin.measures.simrank.methods import e_simrank, w_simrank
from querykin.model.tables import write_table
from querykin.text.normalize import fold, strip_accents
from scripts.convert_zerozero import convert

LEAST_GAINS = {"with the catalogue": 0.13, "from the log alone": 0.07}
MOST_SLOWDOWN = 1.5
MOST_SECONDS, MOST_GIB = 60, 6


def best_buy_precisions(shared: Path, folder: Path, source: str) -> dict[str, float]:
    """p@1 of `w-simrank` and `e-simrank` against the model-labelled intents."""
    data, methods = shared / "data" / "bestbuy-xbox", ("w-simrank", "e-simrank")
    catalog = data / "catalog.csv" if source == "with the catalogue" else None
    model = querykin.mine(data / "clicks.csv", methods=methods, min_users=2, catalog=catalog, quiet=True)
    precisions = {}
    for method in methods:
        model.export("pairs", pairs := folder / f"bestbuy-{method}.csv", method=method, include_rare=True)
        scores = subprocess.check_output([sys.executable, shared / "tools" / "score_pairs.py", pairs])
        precisions[method] = json.loads(scores)["p@1"]
    return precisions


def zerozero_shares(shared: Path, folder: Path) -> dict[str, float]:
    """The share of graded queries that are linked to their best entity and no other, own clicks hidden."""
    convert(shared / "data" / "zerozero", folder := folder / "zerozero")
    graph = querykin.mine(folder / "clicks.csv", methods="cosine", quiet=True).store.graph
    ontology = read_ontology(str(folder / "entities.csv"), Settings())
    words, by_alias = tokenize_folded(graph.queries.texts), {}
    for place, entity in enumerate(ontology.aliases.owners()):
        by_alias.setdefault(strip_accents(fold(ontology.aliases.texts[place])), ontology.ids[entity])

    grades = defaultdict(dict)
    with (folder / "grades.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            grades[row["query_id"], row["query"]][row["entity"]] = int(row["grade"])
    hits = defaultdict(list)
    for (_, text), graded in grades.items():
        best = [[entity] for entity, grade in graded.items() if grade == max(graded.values())]
        query = graph.queries.texts.find(fold(text))
        others = graph.clicks.scipy().multiply((np.arange(graph.clicks.height) != query)[:, None]).tocsr()
        others.eliminate_zeros()
        links = link(ontology, replace(graph, clicks=Csr.of(others)), words, Workers(1)).links
        hits["linker"].append([ontology.ids[entity] for entity in links.row(query)[0]] in best)
        hits["look-up"].append([by_alias.get(strip_accents(fold(text)))] in best)
    return {name: float(np.mean(found)) for name, found in hits.items()}


def quality(bench: Bench) -> Iterator[Row]:
    """Score `e-simrank` on Best Buy, and the linker on zerozero against a plain look-up of aliases."""
    for source, least in LEAST_GAINS.items():
        run = timed(lambda source=source: best_buy_precisions(bench.shared, bench.folder, source))
        plain, ours = run.value["w-simrank"], run.value["e-simrank"]
        job, result = f"`e-simrank` on Best Buy, entities {source}", f"p@1 {ours:.3f}, {ours - plain:+.3f}"
        yield Row(job, run, f"`w-simrank`: p@1 {plain:.3f}", result, f"+{least}", ours - plain >= least)
    run = timed(lambda: zerozero_shares(bench.shared, bench.folder))
    ours, look_up = run.value["linker"], run.value["look-up"]
    job, peer = (
        "Linking zerozero's queries, once for each with its clicks hidden",
        f"alias look-up: {look_up:.0%}",
    )
    yield Row(job, run, peer, f"{ours:.0%} to the best-graded entity", "above the look-up", ours > look_up)


def generated_ontology(bench: Bench) -> Path:
    """A million aliases at scale 1, from the log's own queries: two per entity, with a type and a parent.

    Names are pairs of words. One alias in five is a single word, which many entities share.
    """
    path = bench.folder / f"entities-{bench.scale:g}.csv"
    if not path.exists():
        count = int(500_000 * bench.scale)
        with open_engine() as engine:
            names = engine.arrow(
                f"""SELECT name FROM (
                    SELECT DISTINCT regexp_extract(Query, '^\\w+ \\w+') AS name FROM '{bench.log("liu")}'
                ) ORDER BY hash(name) LIMIT {2 * count}"""
            )["name"].to_pylist()
        columns = {
            "id": [f"e{n}" for n in range(count)],
            "name": names[:count],
            "aliases": [name if n % 5 > 1 else name.split()[0] for n, name in enumerate(names[count:])],
            "types": [names[n % 100].split()[1] for n in range(count)],
            "parents": [f"e{n // 50}" for n in range(count)],
        }
        write_table(pa.table(columns), path)
    return path


def speed(bench: Bench) -> Iterator[Row]:
    """Time deriving and linking on the generated `liu` log, and `e-simrank` against `w-simrank`."""
    path, workers = str(generated_ontology(bench)), Workers()
    # Large enough to compile every kernel.
    querykin.mine(bench.log("liu", 0.01), methods="w-simrank,e-simrank", min_users=1, quiet=True)
    clicks = generated(bench, "liu")
    graph = replace(querykin.load(bench.folder / f"clicks-liu-{bench.scale:g}-0").store.graph, clicks=clicks)

    def entities(path: str | None) -> Csr:
        return find_entities(graph, None, Settings(entities=path), workers, Progress(quiet=True)).links

    def share(links: Csr) -> str:
        return f"{np.mean(links.degrees() > 0):.0%} of the queries name an entity"

    derived = timed(lambda: share(entities(None)))
    met = derived.seconds < MOST_SECONDS and derived.peak_gib < MOST_GIB
    target = f"under {MOST_SECONDS} s and {MOST_GIB} GiB"
    yield Row("Deriving and linking the entities of `liu`", derived, "", derived.value, target, met)

    job, linking = job_for(clicks), timed(lambda: entities(path))
    ranking = timed(lambda: len(e_simrank(QueryLinks(clicks, entities=linking.value), job).targets))
    plain = timed(lambda: len(w_simrank(QueryLinks(clicks), job).targets)).seconds
    ours = Timed(linking.seconds + ranking.seconds, max(linking.peak_gib, ranking.peak_gib))
    work = f"reading {1e6 * bench.scale:,.0f} aliases and linking ({linking.seconds:.1f} s)"
    yield Row(
        f"`e-simrank` on `liu`, with {work}",
        ours,
        f"`w-simrank`: {plain:.1f} s",
        f"{ours.seconds / plain:.2f}× its time; {share(linking.value)}",
        f"at most {MOST_SLOWDOWN}×",
        ours.seconds <= MOST_SLOWDOWN * plain,
    )


SECTIONS = {"entities": quality, "entities-speed": speed}
