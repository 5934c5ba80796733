"""Whole models from Spark, against DuckDB's."""

import pickle
import threading
import time
from functools import partialmethod

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest

import querykin
from querykin.core.errors import QuerykinError
from querykin.spark.tasks import SparkWorkers
from tests.support import log_of


def assert_same(on_spark, on_duckdb):
    np.testing.assert_equal(on_spark.store.leaves, on_duckdb.store.leaves)
    theirs, ours = on_spark.info(), on_duckdb.info()
    assert (theirs["settings"]["engine"], ours["settings"]["engine"]) == ("spark", "duckdb")
    assert all(ours["pairs"].values())
    assert {key for key in ours if theirs[key] != ours[key]} <= {"settings", "seconds"}


def generated_log(seed, count=30_000):
    """One large component and many small ones, with searches that got no click, a bot and unfolded text."""
    rng = np.random.default_rng(seed)
    topics = rng.integers(4000, size=count)
    spellings = ("{} sofa", "{} Couch ", "ＴＶ {}", "{} café")
    rows = [
        (
            f"u{rng.integers(3000)}",
            spellings[rng.integers(4)].format(f"t{topic}"),
            None if rng.random() < 0.1 else f"p{topic + rng.integers(3) * (topic < 3000)}",
            1_700_000_000 + int(rng.integers(10_000)),
        )
        for topic in topics
    ]
    rows += [("crawler", f"t{n} sofa", f"p{n}", 1_700_000_000 + n) for n in range(2500)]
    return log_of("user query url time", rows)


@pytest.mark.parametrize("name", ["bestbuy-xbox/clicks.csv", "lastfm-hetrec/triples.tsv.gz"])
def test_real_logs(spark, shared, name):
    log = shared / "data" / name
    assert_same(querykin.mine(log, quiet=True, spark=spark), querykin.mine(log, quiet=True))


@pytest.mark.usefixtures("usual_plans", "no_shared_disk")
def test_a_generated_log_while_an_executor_is_killed(spark, tmp_path, monkeypatch):
    log, folder = generated_log(0), tmp_path / "log [1]"
    folder.mkdir()
    for part in range(3):
        pq.write_table(log.slice(part * 11_000, 11_000), folder / f"part-{part}.parquet", 3000)
    monkeypatch.setattr("querykin.spark.parquet.PARTITION_ROWS", 8000)  # so that each file is read in pieces
    killed, killers, spread = [], [], SparkWorkers.spread

    def kill_in_a_task():
        while not spark.sparkContext.statusTracker().getActiveStageIds():
            time.sleep(0.01)
        children = psutil.Process().children(recursive=True)
        killed.append(next(p for p in children if "ExecutorBackend" in " ".join(_command(p))))
        killed[0].kill()

    def spread_and_kill(self, work, blocks):
        if not killers:
            killers.append(threading.Thread(target=kill_in_a_task, daemon=True))
            killers[0].start()
        return spread(self, work, blocks)

    monkeypatch.setattr(SparkWorkers, "spread", spread_and_kill)
    on_spark = querykin.mine(folder, tmp_path / "model", quiet=True, spark=spark)
    assert killed and not killed[0].is_running()
    assert on_spark.info()["dropped"] == {"bot by its activity (see --keep-bots)": 2500}
    assert_same(on_spark, querykin.mine(folder, quiet=True))


def _command(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def test_a_dataframe_with_the_other_methods(spark):
    log = generated_log(1).drop_columns("user")
    spark.range(1).createOrReplaceTempView("events")
    before = spark.conf.getAll
    methods = "simrank,w-simrank,e-simrank,simrank++,walk,jaccard"
    options = {"preset": "liu", "min_clicks": 1, "methods": methods, "quiet": True}
    assert_same(querykin.mine(spark.createDataFrame(log), **options), querykin.mine(log, **options))
    assert spark.conf.getAll == before
    assert [table.name for table in spark.catalog.listTables("global_temp")] == ["events"]
    assert spark.table("events").count() == 1


def test_the_driver_receives_only_the_cut_logsonomy(spark, tmp_path, monkeypatch):
    """Two clicks in three hold no frequent term, and the texts of users and queries are most of the log."""
    rows = [
        (
            f"{n % 5000:u>64}" if n % 7 else None,
            f"w{n % 4} w{n % 5} " * (n % 3 == 0) + f"{n:r>40}",
            f"https://shop.example/{n % 300 if n % 3 == 0 else n}",
        )
        for n in range(30_000)
    ]
    log, frames, received = log_of("user query url", rows), type(spark.range(1)), []
    pq.write_table(log, path := tmp_path / "log.parquet")

    def counted(frame, fetch, **options):
        rows = list(fetch(frame, **options))
        received.extend(len(pickle.dumps(tuple(row))) for row in rows)
        return rows

    for name in ("collect", "toLocalIterator"):
        monkeypatch.setattr(frames, name, partialmethod(counted, getattr(frames, name)))
    for name in ("toArrow", "toPandas"):  # These would bring rows that are not counted.
        monkeypatch.setattr(frames, name, None)
    options = {"methods": "cooccurrence", "max_terms": 5, "quiet": True}
    model = querykin.mine(path, spark=spark, **options)
    assert_same(model, querykin.mine(path, **options))
    kept = sum(np.asarray(leaf).nbytes for key, leaf in model.store.leaves.items() if "logsonomy" in key)
    assert kept / 2 < sum(received) < 1.1 * kept < log.nbytes / 10


def test_another_master_is_refused(spark):
    with pytest.raises(QuerykinError, match="already running on local-cluster"):
        querykin.mine(generated_log(2, 10), master="local[1]", spark=spark)


def test_guests_devices_search_events_and_mixed_dates(spark):
    rng = np.random.default_rng(2)
    rows = [
        (
            str(rng.integers(1, 60) * (rng.random() < 0.3)),
            *(f"{kind}{rng.integers(400)}" if rng.random() < 0.3 else None for kind in "ds"),
            f"t{rng.integers(150)} sofa",
            f"p{rng.integers(200)}",
            "click" if rng.random() < 0.7 else "search",
            f"2025-01-02 {rng.integers(24):02}:00:00" if n < 1190 else "31/01/2025",
        )
        for n in range(1200)
    ]
    log = log_of("user client_id session query sku action time", rows)
    options = {"methods": "cosine,cooccurrence", "quiet": True}
    assert_same(querykin.mine(log, spark=spark, **options), querykin.mine(log, **options))
