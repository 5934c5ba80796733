import pytest

import querykin
from querykin.measures.measurer import Measurer
from querykin.model.remeasuring import measurer_of
from tests.faults.support import contents
from tests.support import TOY_QUERIES, toy_click_log


def mine(folder, methods="cosine"):
    return querykin.mine(toy_click_log(), folder, methods=methods, min_users=1, quiet=True)


def test_a_saved_model_answers_as_the_one_in_memory(tmp_path):
    in_memory = mine(None, "all")
    in_memory.save(tmp_path / "new" / "m")
    stored = querykin.load(tmp_path / "new" / "m")
    assert stored.info() == in_memory.info()
    assert all(stored.pairs(name).equals(in_memory.pairs(name)) for name in stored.info()["methods"])
    assert {path.suffix for path in tmp_path.rglob("*") if path.is_file()} == {".json", ".npy"}


def test_mining_again_replaces_the_model_and_nothing_else(tmp_path):
    old = mine(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    mine(tmp_path, "simrank")
    assert querykin.load(tmp_path).info()["methods"] == ["simrank"]
    assert sorted(path.name[:5] for path in tmp_path.iterdir()) == ["manif", "notes", "query"]
    assert len(old.similar(TOY_QUERIES[0])) == 2


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json"])
def test_a_folder_or_file_that_is_no_model_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    before = contents(tmp_path)
    for target in (tmp_path, tmp_path / name):
        with pytest.raises(querykin.QuerykinError, match="not a model"):
            mine(target)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("target", ["m", "fresh"])
def test_a_failed_run_changes_nothing(tmp_path, monkeypatch, failure, target):
    mine(tmp_path / "m")
    before, compute = contents(tmp_path), Measurer.lists

    def fail_on_the_second(measurer, method, *more):
        if method == "cosine":
            raise failure
        return compute(measurer, method, *more)

    monkeypatch.setattr(Measurer, "lists", fail_on_the_second)
    with pytest.raises(failure):
        mine(tmp_path / target, "simrank,cosine")
    assert contents(tmp_path) == before


def test_a_link_to_a_folder_that_is_not_there_yet_is_followed(tmp_path):
    (tmp_path / "current").symlink_to(tmp_path / "march")
    mine(tmp_path / "current")
    assert querykin.load(tmp_path / "march").info()["methods"] == ["cosine"]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    for name in "~/m", "~$m":
        assert mine(name).info() == querykin.load(name).info()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "~$m"]


def test_lists_can_be_computed_from_the_stored_matrices_but_not_from_altered_ones(tmp_path):
    lists = measurer_of(mine(tmp_path).store).lists("simrank")
    assert lists.targets.tolist() == mine(None, "simrank").store.lists("simrank").targets.tolist()
    forged = mine(None)
    forged.store.leaves["graph.clicks.indices"] = forged.store.graph.clicks.indices + 7
    forged.save(tmp_path)
    with pytest.raises(querykin.QuerykinError, match="points outside"):
        measurer_of(querykin.load(tmp_path).store)
