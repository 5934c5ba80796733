"""Whatever stops a write, the old data stays whole and nothing is left for ever."""

import errno
import itertools
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import querykin
from querykin.core.files import writing
from querykin.model.store import Store
from querykin.model.writer import writing_model
from tests.faults.support import contents, mine, mine_arguments, neighbor_in
from tests.support import run, run_program, wait_for

# For each step number that it reads, a child saves the model and is killed before that file operation.
KILLED_SAVES = """
import itertools, os, signal, sys
import querykin, querykin.model.writer

model = querykin.load(sys.argv[1])
for line in sys.stdin:
    if not (child := os.fork()):
        steps = itertools.count()
        sys.addaudithook(
            lambda event, _: event in ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir")
            and next(steps) == int(line)
            and os.kill(os.getpid(), signal.SIGKILL)
        )
        model.save(sys.argv[2])
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def assert_tidy(folder):
    assert list(folder.parent.iterdir()) == [folder]
    assert sorted(path.name[:13] for path in folder.iterdir()) == ["manifest.json", "querykin-data"]


@pytest.mark.parametrize("replacing", [True, False])
def test_a_kill_before_any_step_of_writing_leaves_one_whole_model(tmp_path, folder, replacing):
    old = querykin.Model(Store({"name": "old"}, {"numbers": np.arange(3), "more": np.arange(4)}))
    querykin.Model(Store({"name": "new"}, old.store.leaves)).save(tmp_path / "new")
    command, seen = [sys.executable, "-c", KILLED_SAVES, tmp_path / "new", folder], set()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as saver:
        for step in itertools.count():
            old.save(folder)
            assert_tidy(folder)
            if not replacing:
                shutil.rmtree(folder)
            print(step, file=saver.stdin, flush=True)
            if (status := int(saver.stdout.readline())) == 0:
                break
            assert status == -signal.SIGKILL
            for left in folder.parent.glob(".querykin-partial-*"):
                os.utime(left, (0, 0))  # an empty one is spared for a minute, as its run may be starting
            seen.add(querykin.load(folder).info()["name"] if folder.exists() else None)
    assert seen == {"old" if replacing else None, "new"}


@pytest.mark.long
def test_mine_killed_at_random_moments(folder):
    mine(folder, "couch")
    command = [sys.executable, "-m", "querykin", *mine_arguments(folder, "settee")]
    for delay in [0, *np.random.default_rng(0).uniform(0, 0.8, 2)]:
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            process.stderr.readline()  # the first stage has begun
            time.sleep(delay)
            process.kill()
        assert neighbor_in(folder) in ("couch", "settee")
    mine(folder, "divan")
    assert_tidy(folder)


def test_what_a_killed_run_left_for_another_folder_is_cleared_and_a_live_one_is_not(folder):
    abandoned = folder.with_name(".querykin-partial-0123456789abcdef") / "model"
    abandoned.mkdir(parents=True)
    os.utime(abandoned.parent, (0, 0))
    with writing_model(folder.with_name("other")) as live:
        live.add("numbers", np.arange(3))
        mine(folder, "couch")
        assert live.finish({}).leaves["numbers"].tolist() == [0, 1, 2]
    assert sorted(path.name for path in folder.parent.iterdir()) == ["other", "shop"]


@pytest.mark.parametrize("replacing", [True, False])
def test_a_second_mine_to_one_folder_is_refused_and_harms_neither(folder, replacing):
    if replacing:
        mine(folder, "couch")
    first = mine(None, "settee").store
    with writing_model(folder) as writer:
        for name, leaf in first.leaves.items():
            writer.add(name, leaf)
        refusal = run_program(*mine_arguments(folder, "divan"), status=2).stderr
        assert f"Another querykin is writing {folder}" in refusal
        writer.finish(first.facts)
    assert neighbor_in(folder) == "settee"
    assert_tidy(folder)


def test_a_failed_mine_leaves_no_empty_parents(tmp_path):
    with pytest.raises(querykin.QuerykinError, match=r"absent\.csv"):
        querykin.mine(tmp_path / "absent.csv", tmp_path / "a" / "b" / "c")
    assert not list(tmp_path.iterdir())


def test_a_folder_of_the_user_s_inside_a_model_is_kept(folder):
    mine(folder, "couch")
    (folder / "data-20260101").mkdir()
    (kept := folder / "data-20260101" / "clicks.npy").write_text("mine")
    mine(folder, "settee")
    assert kept.read_text() == "mine"


def test_a_disk_that_fills_at_any_file_is_named_and_changes_nothing(folder, monkeypatch):
    new = mine(None, "settee")
    mine(folder, "couch")
    before, files = contents(folder.parent), len(list(folder.rglob("*.*")))
    for room in range(files):
        flushed = itertools.count()

        def flush(_, room=room, flushed=flushed):
            if next(flushed) >= room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", flush)
        with pytest.raises(querykin.QuerykinError, match="shop: No space left"):
            new.save(folder)
        assert contents(folder.parent) == before


@pytest.mark.long
def test_a_write_that_the_system_cuts_short_is_named_and_changes_nothing(folder, demo_folder):
    mine(folder, "couch")
    decisions, pairs = folder.with_name("decisions.jsonl"), folder.with_name("pairs.csv")
    run("decide", "add", "couch", "sofa", "--decisions", decisions)
    pairs.write_text("last month's")
    before = contents(folder.parent)
    for target, arguments in {
        folder: mine_arguments(folder, "settee"),
        pairs: ["export", demo_folder, "--to", "pairs", "-o", pairs, "--force"],
        decisions: ["decide", "block", *"abcdefghijklmnopqrst", "--decisions", decisions],
    }.items():
        ended = run_program(
            *arguments, status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))
        )
        assert f"Cannot write {target}: File too large" in ended.stderr
        assert contents(folder.parent) == before


def test_what_a_killed_export_left_is_private_and_goes_with_the_next_write(folder):
    script = (
        "import os, sys; from querykin.core.files import writing\n"
        "with writing(sys.argv[1]) as file: file.write(b'half'); file.flush(); os.kill(os.getpid(), 9)"
    )
    (pairs := folder.with_name("pairs.csv")).write_text("last month's")
    subprocess.run([sys.executable, "-c", script, pairs], check=False)
    (left,) = set(folder.parent.iterdir()) - {pairs}
    assert (pairs.read_text(), left.stat().st_mode & 0o077) == ("last month's", 0)
    with writing(pairs) as first, writing(folder.with_name("other.csv")):
        first.write(b"whole")
    assert sorted(path.name for path in folder.parent.iterdir()) == ["other.csv", "pairs.csv"]
    assert pairs.read_text() == "whole"


def test_a_closed_terminal_leaves_nothing(folder):
    command = [sys.executable, "-m", "querykin", "mine", "-", "-o", folder]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL), **pipes
    ) as process:
        wait_for(lambda: list(folder.parent.glob("*/content/*")))
        process.send_signal(signal.SIGHUP)
    assert (process.returncode, list(folder.parent.iterdir())) == (130, [])
