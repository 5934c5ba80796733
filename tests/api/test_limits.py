"""--memory-limit and --temp-dir."""

import os
import re
import signal
import subprocess
import sys
import time
from functools import partial

import duckdb
import numpy as np
import psutil
import pytest

import querykin
from querykin.api.budget import Budget
from querykin.core import spill
from querykin.core.errors import QuerykinError
from querykin.core.memory import parse_size, resident_bytes
from querykin.core.scratch import scratch_folder, temporary_files_in
from querykin.logs import formats
from querykin.measures.onehop import methods
from tests.support import run_program, toy_click_log


@pytest.fixture(scope="module")
def long_log(tmp_path_factory):
    """More text than a gigabyte of memory takes, in which one pair in 50 has two clicks."""
    path = tmp_path_factory.mktemp("long") / "log.parquet"
    duckdb.execute(f"""COPY (
        SELECT 'query ' || hash(n) % 500000 AS query, repeat('long/', 60) || hash(n, 1) % 900000 AS url,
            1 + (n % 50 = 0)::INTEGER AS clicks FROM range(3000000) AS rows(n)) TO '{path}'""")
    return path


def start(*arguments):
    command = [sys.executable, "-m", "querykin", "mine", *map(str, arguments), "--methods", "jaccard", "-q"]
    return psutil.Popen(command, stdout=subprocess.DEVNULL)


def peak_of(process):
    peak = 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.005)
    assert process.returncode == 0
    return peak


@pytest.mark.parametrize(
    ("text", "size"), [("4GB", 4 * 10**9), ("4g", 2**32), ("1.5 GiB", 3 * 2**29), ("512mb", 512 * 10**6)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["4", "lots", "-1GB", "0GB", "4,5GB", 4])
def test_what_is_no_size(text):
    with pytest.raises(QuerykinError, match="such as 4GB"):
        querykin.mine(toy_click_log(), memory_limit=text)


@pytest.mark.long
def test_a_log_larger_than_the_limit(long_log, tmp_path):
    flags = ["--min-users", 1, "--preset", "liu", "--memory-limit", "1GB", "--temp-dir", tmp_path]
    assert peak_of(start(long_log, "-o", tmp_path / "model", *flags)) < 10**9
    (edges,) = duckdb.execute(
        f"SELECT count(*) FROM (SELECT 1 FROM '{long_log}' GROUP BY query, url HAVING sum(clicks) > 1)"
    ).fetchone()
    assert querykin.load(tmp_path / "model").info()["edges"] == edges
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.long
def test_a_job_that_cannot_fit_names_a_limit_that_does(long_log, tmp_path):
    flags = [long_log, "-o", tmp_path / "model", "--temp-dir", tmp_path, "--memory-limit"]
    message = run_program("mine", "--methods", "jaccard", *flags, "1GB", status=2).stderr
    assert not list(tmp_path.iterdir())
    need = re.search(r"needs about (\S+) of memory", message)[1]
    assert parse_size(need) / 2 < peak_of(start(*flags, need)) < parse_size(need)


@pytest.mark.long
def test_long_text_counts_as_well_as_many_rows(tmp_path):
    log = tmp_path / "log.parquet"
    duckdb.execute(
        f"COPY (SELECT 'q' || n AS query, repeat('x', 2000) || n AS url FROM range(200000) r(n)) TO '{log}'"
    )
    flags = ["-o", tmp_path / "model", "--methods", "jaccard", "--memory-limit", "1.2GB"]
    assert "needs about" in run_program("mine", log, *flags, status=2).stderr


def test_a_limit_too_small_for_any_log():
    with pytest.raises(QuerykinError, match="even a small log needs about"):
        querykin.mine("no such file", memory_limit="100MB")


@pytest.mark.long
def test_a_kernel_that_outgrows_the_limit_is_stopped(monkeypatch, tmp_path):
    options = {"methods": "cosine", "min_users": 1, "quiet": True}
    before = querykin.mine(toy_click_log(), tmp_path, **options).info()

    def greedy(_links, job):
        held = []
        job.workers.map(lambda *_: held.append(np.ones(2**20)) or time.sleep(0.002), [(0, 1)] * 400)
        pytest.fail(f"It took {8 * len(held)} MiB.")

    monkeypatch.setattr(methods, "cosine", greedy)
    with pytest.raises(QuerykinError, match="stage cosine needed more memory"):
        querykin.mine(
            toy_click_log(), tmp_path, memory_limit=f"{resident_bytes() // 10**6 + 1000}MB", **options
        )
    assert querykin.load(tmp_path).info() == before


def test_counting_first_and_keeping_all_on_disk_change_nothing(monkeypatch, demo_folder):
    monkeypatch.setattr(Budget, "is_ample", lambda *_: False)
    monkeypatch.setattr(formats, "_GROWTH_OF_TEXT", 10**9)
    monkeypatch.setattr(spill, "ON_DISK_FROM_BYTES", 64)
    model = querykin.demo(methods="all", quiet=True)
    assert "count" in model.info()["seconds"]
    np.testing.assert_equal(model.store.leaves, querykin.load(demo_folder).store.leaves)


@pytest.mark.long
@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGKILL", None)])
def test_spilled_files_do_not_outlast_an_interrupt(long_log, tmp_path, ending):
    (temp := tmp_path / "temp").mkdir()
    process = start(long_log, "-o", tmp_path / "model", "--memory-limit", "1GB", "--temp-dir", temp)
    while not list(temp.glob("*/content/log_rows/*")):
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(ending)
    process.wait()
    if ending == signal.SIGKILL:
        querykin.mine(toy_click_log(), methods="cosine", temp_dir=temp, quiet=True)
    assert not list(temp.iterdir())


def test_a_folder_in_use_is_left_alone(tmp_path):
    with temporary_files_in(str(tmp_path)), scratch_folder() as first:
        os.utime(first.parent, (0, 0))
        with scratch_folder():
            assert first.exists()


def test_a_temp_dir_that_is_not_there(tmp_path):
    with pytest.raises(QuerykinError, match=r"Cannot keep temporary files in .*absent.*--temp-dir"):
        querykin.mine(toy_click_log(), temp_dir=tmp_path / "absent")


@pytest.mark.long
@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file sizes")
def test_a_full_temp_dir(long_log, tmp_path):
    import resource

    flags = ["-o", tmp_path / "model", "--memory-limit", "1GB", "--temp-dir", tmp_path]
    small_files = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (2**20, 2**20))
    assert "--temp-dir" in run_program("mine", long_log, *flags, status=2, preexec_fn=small_files).stderr
    assert not list(tmp_path.iterdir())
