"""Whether boosts help, in a real OpenSearch and by each source of pooling, and what they cost."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

from benchmarks.harness import Bench, Row, timed
from benchmarks.rules import figures_text

_METHODS = ("cosine", "simrank", "w-simrank", "e-simrank", "fused")
_LEAST_MRR, _MOST_EMPTY, _MOST_WORSE = 0.70, 0.04, 0.06
_MOST_COST, _MOST_GROWTH = 3, 0.1
_ROUNDS, _UNSEEN_STEP = 3, 5


def boosts(bench: Bench) -> Iterator[Row]:
    """Mine Best Buy before October, and search its titles for each later click, with rules and boosts."""
    from tests.engines import servers
    from tests.engines.boosts_proof import BoostsProof

    if not servers.installed("opensearch"):
        sys.exit("Skipped: run .ci/install-engines first.")
    with servers.opensearch() as server:
        proof = BoostsProof(server, bench.shared, bench.run_folder)
        full, table = timed(proof.with_server), timed(proof.with_table)
    replay, found = timed(lambda: proof.replay(boosts=True).boosts), full.value
    met = found.mean_reciprocal_rank >= _LEAST_MRR and found.no_result < _MOST_EMPTY
    yield Row(
        "Rules and `/api/results`",
        full,
        result=figures_text(found),
        target=f"no result under {_MOST_EMPTY:.0%}, MRR {_LEAST_MRR}, worse {_MOST_WORSE:.0%}",
        met=met and found.worse <= _MOST_WORSE,
        accuracy=f"replay: {figures_text(replay.value['all'].both)}",
    )
    yield Row("Rules and `--to boosts`", table, result=figures_text(table.value))
    for name, part in replay.value.items():
        for setup in ("neither", "rules", "boosts", "both"):
            job = f"`replay --boosts`, {name} ({part.clicks:,} clicks), {setup}"
            yield Row(job, replay, result=figures_text(getattr(part, setup)))
    yield from _look_up_costs(proof.model, list(proof.plain))


def _look_up_costs(model: Any, texts: list[str]) -> Iterator[Row]:
    from querykin import UnknownItemError

    def seconds(look_up: Callable[[str], object], asked: list[str]) -> float:
        started = time.process_time()
        for text in asked:
            with suppress(UnknownItemError):
                look_up(text)
        return (time.process_time() - started) / len(asked)

    def rounds(asked: list[str]) -> list[tuple[float, float]]:
        return [(seconds(model.results, asked), seconds(similar, asked)) for _ in range(_ROUNDS)]

    similar, queries = partial(model.answer, "queries", hints=False), model.store.graph.queries
    offered = [queries.texts[query] for query in queries.offered.nonzero()[0]]
    unseen = [text for text in texts if not model.knows("queries", text)][::_UNSEEN_STEP]
    for name, asked in (("logged queries", offered), ("unseen text", unseen)):
        run = timed(partial(rounds, asked))
        ours, theirs = map(min, zip(*run.value, strict=True))
        result = f"{ours * 1e6:.0f} µs of CPU, {ours / theirs:.1f} times `similar`"
        yield Row(
            f"`results`, {name}",
            run,
            result=result,
            target=f"{_MOST_COST} times",
            met=ours <= _MOST_COST * theirs,
        )


def boosts_pooling(bench: Bench) -> Iterator[Row]:
    """Replay the same clicks with each method's lists as the source of the pooling."""
    from unittest.mock import patch

    import querykin
    from querykin.lookup import results
    from tests.engines.proof import SPLIT

    folder = bench.shared / "data" / "bestbuy-xbox"
    options = {"catalog": folder / "catalog.csv", "until": SPLIT, "methods": (*_METHODS, "vote")}
    review = querykin.mine(folder / "clicks.csv", quiet=True, **options).review(
        bench.run_folder / "none.jsonl"
    )
    review.file.record([])
    finders = {f"Pooled over `{method}`": results.ResultFinder(review.store, method) for method in _METHODS}
    own = results.ResultFinder(review.store, "none").results
    own_alone = SimpleNamespace(results=lambda text, proven: own(text, proven=True))
    for job, finder in {"Own clicks alone": own_alone, **finders}.items():
        with patch.object(results, "ResultFinder", return_value=finder):
            run = timed(lambda: review.replay(folder / "clicks.csv", since=SPLIT, boosts=True, quiet=True))
        part = run.value.boosts["all"]
        result = f"alone: {figures_text(part.boosts)}; with rules: {figures_text(part.both)}"
        yield Row(job, run, result=result)


def boosts_mining(bench: Bench) -> Iterator[Row]:
    """Measure the share of a default `mine`'s CPU time that goes to recent clicks and the index of titles."""
    from unittest.mock import patch

    import querykin
    from querykin.api import graphs
    from querykin.api.run import running
    from querykin.core.progress import Progress
    from querykin.core.settings import Settings
    from querykin.lookup.results import TitleWords

    spent: list[float] = []

    def counted(step: Callable[..., object], *arguments: object) -> object:
        started = time.process_time()
        value = step(*arguments)
        spent.append(time.process_time() - started)
        return value

    def graph_seconds(log: object) -> float:
        with running(Settings.from_options(), Progress(quiet=True)) as run:
            counted(graphs.build_graphs, [log], run)
        return spent.pop()

    data = bench.shared / "data"
    jobs = {
        "Best Buy Xbox": (data / "bestbuy-xbox/clicks.csv", data / "bestbuy-xbox/catalog.csv"),
        "Best Buy, 53,048 products": (data / "bestbuy-all/clicks.csv", data / "bestbuy-all/catalog.csv.gz"),
        "`aol`": (bench.log("aol"), None),
    }
    querykin.demo(quiet=True)  # loads the kernels, which would else flatter the first share
    with patch.object(TitleWords, "of", partial(counted, TitleWords.of)):
        for name, (log, catalog) in jobs.items():
            spent.clear()
            run = timed(partial(counted, partial(querykin.mine, log, catalog=catalog, quiet=True)))
            total, weighted = spent.pop(), graph_seconds(log)
            # Recent clicks are summed in the same query as the clicks, so they are timed by leaving them out.
            with patch.object(graphs, "click_weight", return_value=None):
                spent.append(max(weighted - graph_seconds(log), 0))
            growth = sum(spent) / (total - sum(spent))
            result = f"{sum(spent):.2f} s of {total:.1f} s of CPU, {growth:.1%} more"
            yield Row(
                f"Default `mine`, {name}",
                run,
                result=result,
                target=f"{_MOST_GROWTH:.0%}",
                met=growth <= _MOST_GROWTH,
            )


SECTIONS = {"boosts": boosts, "boosts-pooling": boosts_pooling, "boosts-mining": boosts_mining}
