"""A model that is cut off, altered or too new is named as such, and can be mined again."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import querykin
from querykin.model import format as model_format
from tests.faults.support import mine, neighbor_in
from tests.support import run, wait_for
from tests.web.conftest import serving


def alter(path, place=-1, keep_time=False):
    content, before = bytearray(path.read_bytes()), path.stat()
    content[place] ^= 0x40
    path.write_bytes(content)
    if keep_time:  # as a failing disk would
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(model_format, "_CHECKED_ON_OPENING_BYTES", 0)
    monkeypatch.setattr(model_format, "_MAP_FROM_BYTES", 0)


@pytest.mark.parametrize("damage", ["cut off", "altered", "deleted"])
def test_damage_to_any_array_is_named(folder, damage):
    mine(folder, "couch")
    for path in sorted(folder.glob("*/*.npy")):
        whole = path.read_bytes()
        if damage == "altered":
            alter(path, np.random.default_rng(len(whole)).integers(len(whole)), keep_time=True)
        else:
            path.write_bytes(whole[:-1]) if damage == "cut off" else path.unlink()
        with pytest.raises(querykin.QuerykinError, match=f"shop is damaged.*{path.name}"):
            querykin.load(folder)
        path.write_bytes(whole)
    assert neighbor_in(folder) == "couch"


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (lambda text: text[:-9], "manifest.json is not JSON"),
        (lambda text: "", "manifest.json is not JSON"),
        (
            lambda text: text.replace('"privacy_floor": 3', '"privacy_floor": 1'),
            "manifest.json has been altered",
        ),
        (lambda text: json.dumps(json.loads(text) | {"format_version": 99}), "version 99.*Upgrade querykin"),
    ],
)
def test_a_bad_manifest_is_named_and_mining_again_mends_it(folder, edit, named):
    mine(folder, "couch")
    (folder / "manifest.json").write_text(edit((folder / "manifest.json").read_text()))
    with pytest.raises(querykin.QuerykinError, match=named):
        querykin.load(folder)
    mine(folder, "settee")
    assert (neighbor_in(folder), len(list(folder.iterdir()))) == ("settee", 2)


def test_other_line_ends_are_no_damage(folder):
    mine(folder, "couch")
    (folder / "manifest.json").write_bytes((folder / "manifest.json").read_bytes().replace(b"\n", b"\r\n"))
    assert neighbor_in(folder) == "couch"


def test_a_large_file_is_checked_on_opening_only_if_it_was_written_to(folder, as_if_large):
    mine(folder, "couch")
    files = len(list(folder.glob("*/*.npy")))
    copy = shutil.copytree(folder, folder.with_name("copy"), copy_function=shutil.copyfile)
    assert [len(querykin.load(each).store.unchecked) for each in (folder, copy)] == [files, files]
    alter(*folder.glob("*/lists.cosine.scores.npy"))
    with pytest.raises(querykin.QuerykinError, match=r"scores\.npy has been altered"):
        querykin.load(folder)


def test_whatever_reads_a_large_model_whole_checks_it_whole(demo_folder, folder, as_if_large):
    shutil.copytree(demo_folder, folder)
    alter(*folder.glob("*/lists.fused.targets.npy"), keep_time=True)
    model = querykin.load(folder)
    texts = model.store.graph.queries.texts
    for use in (
        model.verify,
        model.pairs,
        model.review,
        model.study,
        lambda: model.sample(queries=5),
        lambda: model.export("entities"),
        lambda: model.save(folder.with_name("copy")),
        lambda: model.similar(texts[model.store.lists("fused").sources()[-1]]),
    ):
        with pytest.raises(querykin.QuerykinError, match=r"targets\.npy has been altered"):
            use()


def test_the_server_stops_answering_from_an_altered_model_until_it_is_mined_again(folder):
    model = mine(None, "couch")
    model.store.leaves["ballast"] = np.zeros(2**25, np.uint8)
    model.save(folder)
    alter(*folder.glob("*/ballast.npy"), keep_time=True)
    assert "couch" in run("similar", folder, "sofa").stdout
    assert "ballast.npy has been altered" in run("info", folder, "--verify", status=2).stderr
    with serving(folder, "--read-only") as client:
        wait_for(lambda: client.get("/healthz").status_code == 503)
        assert "damaged" in client.get("/api/similar?q=sofa").json()["detail"]
        mine(folder, "settee")
        wait_for(lambda: "settee" in client.get("/api/similar?q=sofa").text)


@pytest.mark.long
def test_readers_see_one_whole_model_while_it_is_mined_again_and_again(folder):
    models = {name: mine(None, name) for name in ("couch", "settee", "divan")}
    models["couch"].save(folder)

    def read_until_the_last(read):
        while (seen := read()) != "divan":
            assert seen in models

    def ask():
        return client.get("/api/similar?q=sofa").raise_for_status().json()[0]["target"]

    with serving(folder, "--read-only") as client, ThreadPoolExecutor() as pool:
        readers = [pool.submit(read_until_the_last, read) for read in (ask, lambda: neighbor_in(folder))]
        try:
            for name in ["settee", "couch"] * 4:
                models[name].save(folder)
        finally:
            models["divan"].save(folder)
        for reader in readers:
            reader.result()
