import csv
from dataclasses import astuple

import pyarrow as pa
import pyarrow.parquet
import pytest

import querykin
from querykin.core.files import without_formula_guard
from querykin.model import tables
from tests.support import log_of

AWKWARD = ["=1+1", "+sum(a1)", "-2+3", "@cmd", "'=quoted", "'tis", 'say "hi", twice', "沙发"]


@pytest.fixture(scope="module")
def model():
    log = log_of("query resource", [(query, "p1") for query in AWKWARD])
    return querykin.mine(log, methods="cosine", min_users=1)


def test_csv_cells_cannot_run_as_formulas_and_read_back(model, tmp_path):
    model.export("pairs", tmp_path / "pairs.csv")
    header, *rows = csv.reader((tmp_path / "pairs.csv").read_text(encoding="utf-8").splitlines())
    assert header == ["source", "target", "score", "rank", "relation"]
    assert {row[4] for row in rows} == {""}
    cells = [cell for row in rows for cell in row[:2]]
    assert not any(cell[0] in "=+-@" for cell in cells)
    assert set(without_formula_guard(pa.array(cells)).to_pylist()) == set(AWKWARD)


def test_parquet_has_the_text_untouched(model, tmp_path):
    model.export("pairs", tmp_path / "pairs.parquet")
    assert set(pyarrow.parquet.read_table(tmp_path / "pairs.parquet")["source"].to_pylist()) == set(AWKWARD)


def test_a_failed_export_keeps_the_file_before_it(model, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    target = tmp_path / "pairs.csv"
    target.write_text("last month")
    monkeypatch.setattr(pa.csv, "write_csv", full_disk)
    with pytest.raises(querykin.QuerykinError, match="No space"):
        model.export("pairs", target, force=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["last month"]


def test_pairs_agree_with_look_ups_across_batches(demo_folder, monkeypatch):
    monkeypatch.setattr(tables, "_PAIRS_PER_BATCH", 97)
    model = querykin.load(demo_folder)
    rows = model.pairs("simrank", top=4, min_score=0.4).to_pylist()
    listed = [
        (source, *astuple(neighbor))
        for source in sorted({row["source"] for row in rows})
        for neighbor in model.similar(source, "simrank", top=4, min_score=0.4)
    ]
    assert len(rows) > 97
    assert [(row["source"], row["target"], row["rank"]) for row in rows] == [(*x[:2], x[3]) for x in listed]
