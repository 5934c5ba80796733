import gzip
import io
import json
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.logs.support import EXPECTED, HEADER, RECORDS, ROWS, as_csv, read, refusal

CSV = as_csv().encode()
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def parquet():
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(RECORDS), file)
    return file.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


FILES = {
    "csv": CSV,
    "semicolons": as_csv(delimiter=";"),
    "pipes": as_csv(delimiter="|"),
    "tsv from a csv writer": as_csv(delimiter="\t"),
    "tsv with every field quoted": as_csv(delimiter="\t", quoting=1),
    "raw tsv": "".join("\t".join(map(str, row)) + "\n" for row in [HEADER, *ROWS]),
    "backslash escapes": CSV.replace(b'""', b'\\"'),
    "json lines": LINES,
    "json array": json.dumps(RECORDS),
    "indented json": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "indented objects in a row": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "json envelope": json.dumps({"took": 3, "data": RECORDS}),
    "search dump": json.dumps({"hits": {"hits": [{"_id": "x", "_source": record} for record in RECORDS]}}),
    "nested json": "\n".join(json.dumps({"params": record}) for record in RECORDS),
    "utf-16 json": LINES.encode("utf-16"),
    "parquet": parquet(),
    "xlsx": workbook(about=[["Exported today"]], log=[["Clicks"], [], HEADER, *ROWS]),
    "gzip": gzip.compress(CSV),
    "gzip in two members": gzip.compress(CSV[:40]) + gzip.compress(CSV[40:]),
    "zstd": zstd(CSV),
    "json lines in zstd": zstd(LINES.encode()),
    "zip": zipped(log=CSV, about="Our clicks."),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_container_gives_the_same_events_whatever_its_name(save, kind):
    found = read(save(FILES[kind], "it's [a] log.gz"))
    assert found.count() == EXPECTED
    assert (found.log.rows, found.log.dropped) == (len(ROWS), {})


@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        lambda records: pd.DataFrame(records).set_index("query"),
        pl.DataFrame,
        pl.LazyFrame,
        pa.Table.from_pylist,
        lambda records: pa.Table.from_pylist(records).to_reader(),
        lambda records: pa.Table.from_pylist([{"event": record} for record in records]),
    ],
)
def test_tables_in_memory(make):
    assert read(make(RECORDS)).count() == EXPECTED


def test_ids_that_pandas_made_floats_are_whole_again():
    frame = pd.DataFrame({"query": ["sofa", "couch"], "sku": [9854804, None]})
    assert read(frame).count("query resource clicks") == {("sofa", "9854804", 1): 1, ("couch", None, 0): 1}


def test_typed_cells_of_a_workbook(save):
    rows = [["query", "sku", "time"], [360, 9854804, datetime(2024, 3, 1, 10, 30)]]
    found = read(save(workbook(log=rows)))
    assert found.count("query resource time") == {("360", "9854804", datetime(2024, 3, 1, 10, 30)): 1}


def test_several_files_a_folder_and_a_glob(save, tmp_path):
    first = save(as_csv([HEADER, *ROWS[:3]]), "logs/a.csv")
    second = save(as_csv([row[::-1] for row in [HEADER, *ROWS[3:]]]), "logs/deeper/b.csv")
    save("", "logs/empty.csv")
    save("About, in short\nWe have: user,query,sku,clicks\nAsk us, any time.\n", "logs/about.txt")
    save(CSV, "logs/.hidden.csv")
    assert read(first, second, first).count() == EXPECTED
    assert read(f"{tmp_path}/**/*.csv").count() == EXPECTED
    folder = read(tmp_path / "logs")
    assert folder.count() == EXPECTED
    assert "about.txt" in folder.notes and "empty.csv" in folder.notes
    assert folder.log.inputs == {str(path): path.stat().st_size for path in (first, second)}


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV))))
    assert read("-").count() == EXPECTED


def test_a_field_that_first_appears_late_is_found(save):
    lines = '{"query": "sofa", "sku": 1}\n' * 30_000 + '{"query": "sofa", "sku": "p", "user": "u"}\n'
    assert read(save(lines)).count() == {("", "sofa", "1", 1): 30_000, ("u", "sofa", "p", 1): 1}


def test_results_listed_within_each_search(save):
    searches = [{"query": "sofa", "results": [{"sku": "a", "clicks": 2}]}, {"query": "x", "results": []}]
    found = read(save(json.dumps(searches)))
    assert found.count("query resource clicks") == {("sofa", "a", 2): 1, ("x", None, 0): 1}


@pytest.mark.parametrize("kind", ["gzip", "zstd", "zip", "parquet", "xlsx", "json array", "json envelope"])
def test_a_cut_off_file_is_an_error(save, kind):
    message = refusal(save(FILES[kind][:-12], "cut.log"))
    assert "cut.log" in message and "cut off" in message


def test_a_bad_checksum_is_an_error(save):
    packed = bytearray(gzip.compress(CSV))
    packed[-6] ^= 1
    assert "damaged" in refusal(save(bytes(packed)))


def test_what_is_no_log_is_refused_by_name(save, tmp_path):
    assert "no file or folder" in refusal(tmp_path / "absent.csv")
    assert "log.csv is empty" in refusal(save("\n\n"))
    assert "It has no rows" in refusal(save("query,sku\n"))
    assert "log.csv is not CSV" in refusal(save(b"\x89PNG\r\n\x1a\n" + bytes(range(256))))
    assert "Pass a path" in refusal({"query": "sofa"})


def test_files_that_would_count_differently_are_refused(save):
    with_users = save(CSV, "a.csv")
    assert "b.csv has none" in refusal(with_users, save("query,sku\nsofa,1\n", "b.csv"))
    assert "c.csv holds tags" in refusal(with_users, save("user,tag,sku\nu,sofa,1\n", "c.csv"))


def test_the_series_that_pandas_counts_pairs_into():
    counts = pd.DataFrame({"query": ["sofa", "sofa"], "sku": ["p", "p"]}).value_counts()
    assert read(counts).count("query resource clicks") == {("sofa", "p", 2): 1}


def test_text_stored_as_binary():
    table = pa.table({"query": ["café".encode()], "sku": [b"\xff"]})
    assert read(table).count("query resource") == {("café", "\\xFF"): 1}
