"""The real files, against counts made with the standard library alone."""

import csv
import gzip
import json
from collections import Counter

import pytest

import querykin
from querykin.logs.side_tables import read_table
from querykin.text.normalize import fold
from tests.logs.support import read
from tests.support import run


def rows_of(path, encoding="utf-8", **dialect):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding=encoding, newline="") as file:
        return list(csv.DictReader(file, **dialect))


def test_best_buy(shared):
    path = shared / "data/bestbuy-xbox/clicks.csv"
    found = read(path)
    assert found.count() == Counter((row["user"], fold(row["query"]), row["sku"], 1) for row in rows_of(path))
    assert (found.log.rows, found.log.dropped) == (33_892, {})
    october = sum(row["query_time"] >= "2011-10" for row in rows_of(path))
    assert read(path, until="2011-10-01").log.dropped == {"not before --until": october}


def test_last_fm_joined_and_as_published(shared):
    folder = shared / "data/lastfm-hetrec"
    rows = rows_of(folder / "triples.tsv.gz", delimiter="\t", quoting=csv.QUOTE_NONE)
    expected = Counter((row["user"], fold(row["tag"]), row["resource"], 1) for row in rows)
    for names in (["triples.tsv.gz"], ["tags.dat", "user_taggedartists.dat"]):
        found = read(*(folder / name for name in names))
        assert found.count() == expected
        assert (found.log.tagging, found.log.rows, found.log.dropped) == (True, 186_479, {})
        assert "español" in found.values("query")


def test_home_depot(shared):
    path = shared / "data/homedepot/train.csv.gz"
    rows = [row for row in rows_of(path, "latin-1") if float(row["relevance"]) >= 2]
    found = read(path, where="relevance >= 2")
    expected = Counter((fold(row["search_term"]), row["product_uid"]) for row in rows)
    assert found.count("query resource") == expected
    assert found.log.dropped == {"does not meet --where": 74_067 - len(rows)}
    titles = {row["product_title"].strip() for row in rows}
    assert titles <= set(read_table(path, "latin-1")["product_title"].to_pylist())
    assert len(read_table(path)) == 74_067
    assert any("°" in title or "å" in title for title in titles)


def test_ubi(shared, tmp_path):
    path = shared / "data/ubi-chorus-synthetic/ubi_queries_events.ndjson"
    records = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()[1::2]]
    typed = {record["query_id"]: record["user_query"] for record in records if "action_name" not in record}
    expected = Counter(
        (fold(query), record["event_attributes"]["object"]["object_id"])
        for record in records
        if record.get("action_name") == "click"
        and (query := record.get("user_query") or typed.get(record["query_id"]))
    )
    found = read(path, actions="click").count("query resource")
    assert {pair: count for pair, count in found.items() if pair[1]} == expected
    assert expected.total() > 200
    summary = run("mine", path, "-o", tmp_path / "model", "--methods", "cosine")
    assert "No pairs" in summary.stderr and "privacy floor" in summary.stderr


@pytest.mark.parametrize("method", ["simrank", "fused", "vote"])
def test_ten_thousand_clicks_of_one_user_count_as_one(shared, tmp_path, method):
    def lists(repeats):
        extra = tmp_path / "extra.csv"
        rows = (f"x,2107458,gears of war 3,{1316000000 + second}\n" for second in range(repeats))
        extra.write_text("user,sku,query,query_time\n" + "".join(rows))
        logs = [shared / "data/bestbuy-xbox/clicks.csv", extra]
        return querykin.mine(logs, methods=method, quiet=True).pairs(method=method)

    assert lists(10_000).equals(lists(1))


def test_zerozero_as_published(shared):
    path = shared / "data/zerozero/zz_query_log_queries.json"
    expected = Counter(
        (
            fold(search["query"]),
            hit.get("entity_id") or " / ".join(hit[key] for key in ("label", "country", "sport", "type")),
            hit["clicks"],
        )
        for search in json.loads(path.read_text("utf-8"))
        for hit in search["results"]
    )
    found = read(path)
    assert found.count("query resource clicks") == expected
    assert (found.log.rows, sum(found.values("clicks"))) == (6_856, 1_893_821)
