"""What Spark makes of a log, against DuckDB."""

import gzip
from collections import Counter
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from querykin.api.run import running
from querykin.core.errors import QuerykinError
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from tests.logs.support import EXPECTED, HEADER, RECORDS, ROWS, as_csv
from tests.logs.test_page_views import combined, ga4_rows, visits
from tests.logs.test_position_bias import COLUMNS, EVERY, REASON, shop
from tests.support import log_of


def read(sources, session=None, **options):
    settings = Settings.from_options(engine="spark" if session else None, **options)
    with running(settings, Progress(quiet=True), session) as run, run.reading(sources) as (engine, log):
        events = engine.arrow(f"FROM {engine.gathered('SELECT * FROM events')}").to_pylist()
        return Counter(tuple(event.values()) for event in events), log.rows, log.dropped, log.roles


def test_files_as_people_save_them(spark, tmp_path):
    (tmp_path / "excel.csv").write_bytes(("My report\r\n" + as_csv(delimiter=";")).encode("utf-16"))
    (tmp_path / "old.csv.gz").write_bytes(
        gzip.compress(as_csv([HEADER, *ROWS * 50, ["cut"]]).encode("cp1252"))
    )
    (tmp_path / "notes.txt").write_text("Nothing to mine here.")
    options = {"where": "clicks < 1000 and sku <> '${x}\\'", "exclude": r"^\d+$"}
    found = read([tmp_path], spark, **options)
    assert found == read([tmp_path], **options)
    assert found[2] == {"does not meet --where": 51, "matches --exclude": 51, "malformed": 1}


@pytest.mark.parametrize(
    "names", [["lastfm-hetrec/tags.dat", "lastfm-hetrec/user_taggedartists.dat"], ["ubi"]]
)
def test_layouts_that_are_joined(spark, shared, names):
    sources = [next((shared / "data").glob(f"{name}*")) for name in names]
    assert read(sources, spark) == read(sources)


def test_a_table_is_judged_as_a_whole_however_it_is_partitioned(spark):
    """Only one row tells the order of day and month, and only one that the action is ever filled."""
    rows = [
        {"a`b.\\": {"query": f"q{n}", "sku": n}, "date": f"0{n}/02/2026", "action": None} for n in range(1, 8)
    ]
    table = pa.Table.from_pylist([*rows, rows[0] | {"date": "27/02/2026", "action": "click"}])
    frame = spark.createDataFrame(table).repartition(3).cache()
    found = read([frame], spark, since="2026-02-03")
    assert frame.storageLevel.useMemory
    assert found == read([table], since="2026-02-03")
    assert found[2] == {"action is not among --actions": 7}


def test_parts_that_differ(spark, tmp_path):
    late = datetime(2026, 2, 5)
    parts = {
        "sku=007/a.parquet": pa.table({"query": ["a"], "time": [late], "clicks": [2]}),
        "sku=7/a.parquet": pa.table({"query": ["b"], "time": [late], "clicks": [3]}),
        "b.parquet": pa.table({"q": ["c"], "time": pa.array([late], pa.timestamp("ns")), "sku": [7.0]}),
    }
    for name, table in parts.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pq.write_table(table, tmp_path / name)
    (tmp_path / "c.csv").write_text("query,sku,time\n" + "d,1,2026-02-05\n" * 1200)
    (tmp_path / "d.csv").write_text("query,sku,time\ne,1,5 Feb 2026\n")
    found = read([tmp_path], spark, since="2026-02-01")
    assert found == read([tmp_path], since="2026-02-01")
    assert (len(found[0]), found[2]) == (5, {})


def test_urls_go_to_sparks_own_file_systems(spark, tmp_path):
    """viewfs is a scheme that only Hadoop knows, mounted here on a local folder."""
    (tmp_path / "day=1").mkdir()
    pq.write_table(pa.Table.from_pylist(RECORDS[:2]), tmp_path / "day=1" / "part 0.parquet")
    nanoseconds = pa.array([0], pa.timestamp("ns"))  # which Spark cannot read
    pq.write_table(
        pa.Table.from_pylist(RECORDS[2:3]).append_column("x", [nanoseconds]), tmp_path / "ns.parquet"
    )
    (tmp_path / "more rows.csv").write_text(as_csv([HEADER, *ROWS[3:]]), "utf-8")
    spark.conf.set("fs.viewfs.mounttable.shop.link./logs", tmp_path.as_uri())
    events, *_ = read(["viewfs://shop/logs"], spark)
    assert (
        Counter((user, query, sku, clicks) for query, sku, clicks, user, _ in events.elements()) == EXPECTED
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nosuchfs://logs", "nosuchfs.*connector"),
        ("-", "cannot read a pipe"),
        ("cut.gz", "cut.gz cannot be unpacked"),
    ],
)
def test_bad_input_gets_one_line(spark, tmp_path, source, message):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(as_csv().encode())[:-9])
    with pytest.raises(QuerykinError, match=message) as caught:
        read([tmp_path / source if "." in source else source], spark)
    assert "\n" not in str(caught.value)


def test_a_dataframe_without_rows(spark):
    with pytest.raises(QuerykinError, match="It has no rows"):
        read([spark.createDataFrame([], "query string, sku string")], spark)


def test_page_views_and_position_bias(spark, tmp_path):
    views, expected = visits(0)
    (tmp_path / "access.log").write_text(combined(views), "utf-8")
    pq.write_table(pa.Table.from_pylist(ga4_rows(views)), tmp_path / "ga4.parquet")
    for source in (tmp_path / "access.log", tmp_path / "ga4.parquet"):
        found = read([source], spark)
        assert found == read([source]) and found[0].total() == expected.total()
    promoted = log_of(COLUMNS, shop(EVERY, 0.3))
    found = read([promoted], spark)
    assert found == read([promoted]) and found[2] == {REASON: len(EVERY)}
