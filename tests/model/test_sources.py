"""What a model keeps of the files that it was mined from: their places, and who may read them."""

import json
import os
import shutil
import stat
import sys
import zipfile
from pathlib import Path

import pytest

import querykin
from tests.support import crowd, log_of, write_csv

ROWS = crowd("sofa", "p1") + crowd("couch", "p1")
needs_modes = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")


@pytest.fixture
def project(tmp_path, monkeypatch):
    (project := tmp_path / "project" / "data").mkdir(parents=True)
    monkeypatch.chdir(project.parent)
    usual = os.umask(0o022)
    project.chmod(0o755)
    write_csv(project / "log.csv", "user query resource", ROWS)
    write_csv(project / "catalog.csv", "id title", [("p1", "Sofa")])
    yield project.parent
    os.umask(usual)


def mine(log="data/log.csv"):
    return querykin.mine(log, "models/shop", catalog="data/catalog.csv", methods="cosine", quiet=True)


def shared_bits(model):
    """The rights of group and others to the manifest, the data folder and the arrays."""
    return {stat.S_IMODE(path.stat().st_mode) & 0o066 for path in model.store.folder.rglob("*")}


def test_remembered_paths_hold_in_any_folder_and_after_a_move(project, tmp_path, monkeypatch):
    mine()
    monkeypatch.chdir(tmp_path)
    shutil.copytree(project / "models" / "shop", "alone")
    querykin.load("alone").save("saved/again")
    for copy in ("alone", "saved/again"):
        assert querykin.load(copy).store.source_file("data/log.csv") == project / "data" / "log.csv"
    moved = project.rename(tmp_path / "moved")
    model = querykin.load("moved/models/shop")
    assert {moved / "data" / "log.csv", moved / "data" / "catalog.csv"} <= set(model.store.source_files())
    with pytest.raises(querykin.QuerykinError, match=r"mine \S+moved.data.log.csv.*=\S+moved.data.catalog"):
        model.similar("sofa", "jaccard")


@needs_modes
@pytest.mark.parametrize(
    ("path", "mode", "bits"),
    [
        ("data/log.csv", 0o644, 0o044),
        ("data/log.csv", 0o640, 0o040),
        ("data/log.csv", 0o600, 0),
        ("data/catalog.csv", 0o600, 0),
        ("data", 0o700, 0),
    ],
)
def test_a_model_is_as_private_as_its_sources(project, path, mode, bits):
    assert shared_bits(mine()) == {0o044}
    Path(path).chmod(mode)
    assert shared_bits(mine()) == {bits}
    querykin.load("models/shop").save("copy")
    assert shared_bits(querykin.load("copy")) == {bits}


@needs_modes
def test_a_model_of_a_table_is_private(project):
    assert shared_bits(mine(log_of("user query resource", ROWS))) == {0}


def test_a_new_model_keeps_the_names_of_the_first_releases_arrays(demo_folder):
    with zipfile.ZipFile(Path(__file__).parents[1] / "releases" / "0.1.0" / "model.zip") as archive:
        old = json.loads(archive.read("model/manifest.json"))
    new = json.loads((demo_folder / "manifest.json").read_bytes())
    assert old["arrays"].keys() - new["arrays"].keys() == {"suggestions.replaced"}  # now `list_of`
    assert old["values"] and old["values"].keys() <= new["values"].keys()
