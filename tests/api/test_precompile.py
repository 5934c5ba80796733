import json
import os
import subprocess
import sys

import numba
import pytest

import querykin
from querykin.api import precompile

LISTED = json.loads(precompile.KERNELS_FILE.read_text())


def test_the_demo_calls_every_listed_kernel_with_the_listed_types():
    querykin.demo(quiet=True)
    for name, *arguments in LISTED:
        called = precompile._named(name).signatures
        assert tuple(map(precompile._numba_type, arguments)) in called, (
            f"{name}: run scripts/record_kernels.py"
        )


@pytest.mark.long
def test_another_process_fills_the_cache_from_the_last_module(tmp_path):
    command = [sys.executable, "-m", precompile.__name__, "0", str(len(LISTED))]
    subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True)
    assert list(tmp_path.rglob(f"*{LISTED[-1][0].partition(':')[2]}-*.nbc"))


def test_processes_start_once_for_a_listed_kernel_and_end_with_the_run(tmp_path, monkeypatch):
    def listed(number):
        return number

    started, start = [], subprocess.Popen

    def start_idle(command, **options):
        started.append(start([sys.executable, "-c", "import time; time.sleep(60)"], **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", start_idle)
    monkeypatch.setattr(precompile, "KERNELS_FILE", tmp_path / "kernels.json")
    precompile.KERNELS_FILE.write_text(json.dumps([[f"{__name__}:listed", "int64"]]))
    with precompile.compiling_ahead(threads=3):
        numba.njit(listed)(0.5)
        assert not started
        numba.njit(listed)(1), numba.njit(listed)(2)
        assert [process.poll() for process in started] == [None, None]
    assert all(process.returncode for process in started)
