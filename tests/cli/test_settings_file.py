"""`querykin.toml`, and the gate that a routine run under it stops at."""

import json
import os
import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest
import typer.main

import querykin
from querykin import Settings
from querykin.api.mine import DEMO_CATALOG, DEMO_LOG
from querykin.cli.app import app
from tests.support import crowd, run, write_csv


@pytest.fixture
def settings(tmp_path, monkeypatch, demo_folder):
    """Writes the settings file of a folder that holds a model and one own rule."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo_folder, tmp_path / "model")
    run("decide", "add", "zebra", "okapi", "--decisions", "ours.jsonl")

    def write(text):
        (tmp_path / "querykin.toml").write_text(f'model = "model"\ndecisions = "ours.jsonl"\n{text}')

    return write


def test_the_routine_needs_no_arguments_from_any_folder(tmp_path, monkeypatch):
    shop = tmp_path / "shop"
    (shop / "logs").mkdir(parents=True)
    rows = [(*row, "2026-03-01") for row in crowd("sofa", "p1") + crowd("staff", "p1")]
    write_csv(shop / "logs" / "a.csv", "who typed sku time", [*rows, ("old", "settee", "p1", "2020-01-01")])
    write_csv(shop / "titles.csv", "id title", [("p1", "Sofa")])
    text = """model = "m"\r\nlog = "logs/*.csv"\r\ncatalog = "titles.csv"\r\nexclude = ["staff"]
        column = { user = "who", query = "typed" }
        [mine]\nsince = 2026-01-01\ntop = 3\nmin_users = 2
        [export]\nto = "solr"\noutput = "synonyms.txt"\n"""
    (shop / "querykin.toml").write_text(text, encoding="utf-8-sig")
    monkeypatch.chdir(tmp_path)
    config = ["--config", "shop/querykin.toml"]
    run(*config, "mine", "--top", "4")
    model = querykin.load(shop / "m")
    assert (model.settings.top, model.settings.min_users, model.settings.since) == (4, 2, "2026-01-01")
    assert [model.knows("queries", query) for query in ("sofa", "staff", "settee")] == [True, False, False]
    run(*config, "export")
    assert (shop / "synonyms.txt").exists()
    assert json.loads(run(*config, "replay", "--json").stdout)["clicks"] == 4


def test_every_flag_is_a_key(settings):
    commands, text = typer.main.get_command(app).commands, ""
    for name in ("mine", "export", "replay", "deploy", "serve"):
        text += f"[{name}]\n"
        for each in (each for each in commands[name].params if not each.envvar and each.name != "decisions"):
            value = "true" if getattr(each, "is_flag", False) else '"x"'
            text += f"{max(each.opts, key=len).lstrip('-')} = {value}\n"
    settings(text)
    assert "zebra" in run("decide", "list", "--model", "model").stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('catalogue = "x"', "no setting 'catalogue'. Try: catalog"),
        ("[serve]\nmin-users = 2", r"no setting 'min-users' under \[serve\]"),
        ("[mining]\ntop = 2", "no setting 'mining'. Try: .*mine"),
        ("top = 2", r"Put it under \[mine\] or"),
        ('yes = "no"', "yes takes true or false"),
        ("since = true", "since takes one value"),
        ('catalog = ["a", "b"]', "catalog takes one value"),
        ('token = "hunter2"', "QUERYKIN_TOKEN"),
        ('url = "http://ann:hunter2@127.0.0.1/products"', "QUERYKIN_AUTHORIZATION"),
        ("since = 90d", "not valid TOML.*line 3"),
    ],
)
def test_a_mistake_stops_every_command(settings, text, message):
    settings(text)
    said = run("info", status=2).stderr
    assert re.search(message, said) and "hunter2" not in said
    run("mine", "--help")


def test_a_switch_can_be_turned_off_and_another_format_goes_elsewhere(settings, tmp_path):
    settings('accepted-only = true\n[export]\nto = "solr"\noutput = "synonyms.txt"')
    run("export")
    assert (tmp_path / "synonyms.txt").read_text() == "zebra, okapi\n"
    assert list(json.loads(run("export", "--to", "meilisearch").stdout)) == ["okapi", "zebra"]
    assert "undecided" in run("export", "--to", "csv").stdout
    assert run("export", "--to", "pairs").stdout.count("\n") > 10
    assert (tmp_path / "synonyms.txt").read_text() == "zebra, okapi\n"
    run("export", "--no-accepted-only")
    assert (tmp_path / "synonyms.txt").read_text().count("\n") > 1


def test_look_ups_take_the_model_and_obey_the_decisions(settings, tmp_path):
    settings("")
    first = json.loads(run("similar", "sofa", "--json").stdout)[0]["target"]
    run("decide", "reject", "sofa", first)
    (tmp_path / "model" / "decisions-location.json").unlink()
    for words in (["sofa"], ["model", "sofa"]):
        assert first not in [each["target"] for each in json.loads(run("similar", *words, "--json").stdout)]
    run("similar", status=2)
    assert "QUERYKIN_DECISIONS" not in os.environ


def test_a_sample_obeys_the_decisions(settings, tmp_path):
    settings("")
    run("decide", "block", "sofa")
    (tmp_path / "model" / "decisions-location.json").unlink()
    (tmp_path / "none.jsonl").touch()
    run("evaluate", "--sample", "ours.csv")
    run("evaluate", "--sample", "all.csv", "--decisions", "none.jsonl")
    assert '"sofa"' in (tmp_path / "all.csv").read_text("utf-8")
    assert '"sofa"' not in (tmp_path / "ours.csv").read_text("utf-8")


@pytest.mark.long
def test_a_bad_rule_fails_the_gate_and_is_not_deployed(settings, tmp_path):
    shutil.copy(DEMO_LOG, tmp_path / "log.csv.gz")
    shutil.copy(DEMO_CATALOG, tmp_path / "catalog.csv")
    settings('catalog = "catalog.csv"\naccepted-only = true')
    run("replay", "log.csv.gz", "--max-worse", "0")
    run("decide", "add", "sofa =>> lamp")
    run("replay", "log.csv.gz")
    run("replay", "log.csv.gz", "--max-worse", "50%")
    assert "sofa =>> lamp" in run("replay", "log.csv.gz", "--max-worse", "0.005", status=1).stderr
    run("replay", "log.csv.gz", "--max-worse", "5", status=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("querykin.core.remote.Remote.send", lambda *_: pytest.fail("a request was made"))
        stopped = run("deploy", "http://127.0.0.1/products", "--replay", "log.csv.gz", status=1)
    assert "0.50% may" in stopped.stderr


def test_a_window_rolls_with_the_day():
    settings = Settings.from_options(since="90d", until="1w")
    today = datetime.now(UTC).date()
    assert (settings.since, settings.until) == (str(today - timedelta(90)), str(today - timedelta(7)))
