import json
import os
import re
import shlex
import signal
import subprocess
import sys
from dataclasses import fields

import pytest
import typer.main

import querykin
from querykin.cli.app import app
from tests.support import crowd, log_of, run, run_program, write_csv


@pytest.fixture
def log(tmp_path):
    rows = crowd("red sofa", "p1") + crowd("red couch", "p1") + crowd("[bold]沙发", "p1\x1b[2J")
    return write_csv(tmp_path / "my clicks.csv", "who words item", rows)


COLUMNS = ["--column", "user=who", "--column", "query=words", "--column", "resource=item"]


def test_demo_shows_results_and_writes_nothing(tmp_path):
    result = run("demo", cwd=tmp_path)
    assert re.search(r"same \(synonym\) +sofa\n", result.stdout)
    assert "generated" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("verb", "text"), [("similar", "couch"), ("related", "fridge")])
def test_look_ups_print_the_library_s_results(demo_folder, verb, text):
    printed = json.loads(run(verb, demo_folder, text, "--top", 3, "--json").stdout)
    assert [list(entry) for entry in printed] == [["target", "score", "rank", "relation"]] * 3
    assert [querykin.Neighbor(**entry) for entry in printed] == getattr(querykin.load(demo_folder), verb)(
        text, top=3
    )


def test_info_explain_and_export(demo_folder):
    facts = json.loads(run("info", demo_folder, "--json").stdout)
    assert all(facts[key] > 0 for key in ("queries", "resources", "edges", "terms", "users", "triples"))
    assert set(facts["methods"]) <= set(facts["seconds"])
    assert f"{facts['edges']:,} edges" in run("info", demo_folder).stdout
    evidence = json.loads(run("explain", demo_folder, "sofa", "couch", "--json").stdout)
    assert evidence["queries"]["clicks"]["strongest"][0]["name"] == "P1001"
    assert "As terms" in run("explain", demo_folder, "sofa", "couch").stdout
    exported = run("export", demo_folder, "--to", "pairs", "--level", "terms").stdout
    assert '"fridge","refrigerator"' in exported


def test_an_export_says_how_many_rules_wait_and_why_there_are_none(demo_folder, tmp_path):
    rules = querykin.load(demo_folder).review().rules()
    waiting = [rule for rule in rules if not rule.ships()]
    export = ["export", demo_folder, "--to", "solr"]
    assert f"wait for a reviewer: {len(waiting)}." in run(*export).stderr
    assert f"wait for a reviewer: {len(rules)}." in run(*export, "--accepted-only").stderr
    likely = sum(rule.confidence >= 0.8 for rule in waiting)
    assert f"wait for a reviewer: {likely}." in run(*export, "--min-score", "0.8").stderr
    querykin.load(demo_folder).review(tmp_path / "all.jsonl").accept(*waiting)
    assert "wait for" not in run(*export, "--decisions", tmp_path / "all.jsonl").stderr
    unrelated = log_of("user query sku", crowd("sofa", "p1") + crowd("kettle", "p2"))
    querykin.mine(unrelated, tmp_path / "m", quiet=True)
    assert "proposes no rule" in run("export", tmp_path / "m", "--to", "merges").stderr


def test_the_command_named_for_a_missing_method_adds_it(log, tmp_path):
    run("mine", log, "-o", tmp_path / "m", "--methods", "simrank", *COLUMNS)
    advice = run("similar", tmp_path / "m", "red sofa", "--method", "cosine", status=2).stderr
    run(*shlex.split(advice.partition("with: querykin")[2]))
    assert "red couch" in run("similar", tmp_path / "m", "red sofa", "--method", "cosine").stdout
    assert "\x1b" not in run("explain", tmp_path / "m", "[bold]沙发", "[bold]沙发").stdout


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["similar", "nowhere", "sofa"], "nowhere is not a model"),
        (["mine", "absent.csv", "-o", "m"], "absent.csv"),
        (["mine", "my clicks.csv", "-o", "m"], "words"),
        (["mine", "my clicks.csv", "-o", "m", "--column", "words"], "ROLE=NAME"),
    ],
)
def test_bad_input_ends_with_status_2_and_one_message(log, tmp_path, arguments, named):
    result = run_program(*arguments, status=2, cwd=tmp_path)
    assert named in result.stderr
    assert not result.stdout
    assert list(tmp_path.iterdir()) == [log]


def test_every_setting_has_a_flag():
    flags = {parameter.name for parameter in typer.main.get_command(app).commands["mine"].params}
    assert {field.name for field in fields(querykin.Settings)} - flags == {
        "columns",
        "catalog_columns",
        "field_weights",
    }


@pytest.mark.parametrize(
    ("arguments", "allowed"), [(["--help"], set()), (["similar", "{model}", "couch"], {"numpy"})]
)
def test_light_commands_load_no_heavy_library(demo_folder, monkeypatch, arguments, allowed):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    report = run_program(*(argument.format(model=demo_folder) for argument in arguments)).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert loaded & {"numpy", "numba", "duckdb", "scipy", "pyarrow", "pandas", "matplotlib"} == allowed


ENDLESS_MINE = """
import threading
from querykin.cli.app import main
from querykin.measures.registry import Method

Method.load = lambda self: lambda links, job: threading.Event().wait()
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_does_not_wait_for_the_kernel_and_keeps_the_old_model(log, tmp_path, stop):
    arguments = ["mine", str(log), "-o", str(tmp_path / "m"), "--methods", "cosine", *COLUMNS]
    run(*arguments)
    before = sorted(tmp_path.rglob("*"))
    command = [sys.executable, "-c", ENDLESS_MINE, *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("cosine: running") for line in process.stderr)
        process.send_signal(stop)
        try:
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert sorted(tmp_path.rglob("*")) == before
    assert querykin.load(tmp_path / "m").similar("red sofa")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX file descriptors")
@pytest.mark.parametrize("stream", [1, 2])
def test_mining_needs_no_open_output(log, tmp_path, stream):
    arguments = ["mine", log, "-o", tmp_path / "m", "--preset", "benz", *COLUMNS]
    run(*arguments, preexec_fn=lambda: os.close(stream))
    assert querykin.load(tmp_path / "m").related("sofa")


def test_running_out_of_memory_ends_with_one_message():
    program = (
        "import querykin; querykin.load = lambda _: bytes(2**62); import querykin.cli.app as a; a.main()"
    )
    ended = subprocess.run([sys.executable, "-c", program, "info", "m"], capture_output=True, check=False)
    assert (ended.returncode, ended.stderr[:23]) == (1, b"querykin: out of memory")
