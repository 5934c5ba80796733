"""A replay reads a log as the mined one was read."""

import json

import querykin
from tests.support import crowd, log_of, run, write_csv


def test_it_keeps_the_mined_options_in_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = crowd("sofa", "p1") + crowd("zebra", "p1") + crowd("jo quarnby", "p1") + crowd("staff test", "p1")
    rows = [(*row, "2026-03-01") for row in rows + [("loner", "my hernia", "p1")] * 30]
    write_csv(tmp_path / "log.csv", "who query sku time", rows)
    write_csv(tmp_path / "catalog.csv", "id title", [("p1", "Sofa")])
    options = {
        "columns": {"user": "who"},
        "exclude": "quarnby",
        "until": "2026-04-01",
        "catalog": "catalog.csv",
    }
    model = querykin.mine("log.csv", "model", quiet=True, **options)
    later = log_of("who query sku time", [(*row, "2026-05-01") for row in crowd("yak", "p1")])
    assert [failure.query for failure in model.review().replay(later, quiet=True).failing] == ["yak"]
    (tmp_path / "elsewhere").mkdir()
    flags = ["--column", "query=query", "--exclude", "staff", "--json"]
    found = json.loads(run("replay", "../model", "../log.csv", *flags, cwd="elsewhere").stdout)
    assert [failure["query"] for failure in found["failing"]] == ["zebra"]


def test_a_few_clicks_of_nobody_known_are_not_three_people(demo_folder):
    log = log_of("query sku", [("my hernia", "P1001")] * 3 + [("zebra", "P1001")] * 40)
    found = querykin.load(demo_folder).review().replay(log, quiet=True)
    assert [failure.query for failure in found.failing] == ["zebra"]
