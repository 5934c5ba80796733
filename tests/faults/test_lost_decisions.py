"""A reviewed model finds its decisions from any folder, or says that they are missing."""

import shutil
from pathlib import Path

import pytest

import querykin
from querykin.rules import location
from querykin.rules.decisions import DEFAULT_NAME, blocking
from querykin.rules.location import find_decisions
from tests.faults.support import mine

MODEL = Path("models/shop")


@pytest.fixture
def project(tmp_path, monkeypatch):
    (project := tmp_path / "project").mkdir()
    monkeypatch.chdir(project)
    monkeypatch.delenv("QUERYKIN_DECISIONS", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    mine(MODEL, "couch")
    return project


def is_bound(model):
    return querykin.load(model).similar("sofa") == []


@pytest.mark.parametrize("name", [None, "team.jsonl"])
@pytest.mark.parametrize("model", [None, MODEL])
def test_they_are_found_after_re_mining_and_in_a_clone(project, tmp_path, monkeypatch, name, model):
    assert not is_bound(MODEL)
    find_decisions(name, model).record([blocking("couch")])
    mine(MODEL, "couch")
    monkeypatch.chdir(tmp_path)
    clone = shutil.copytree(project, tmp_path / "clone")
    assert is_bound(project / MODEL) and is_bound(clone / MODEL)
    running = querykin.load(clone / MODEL)
    running.similar("sofa")
    (clone / (name or DEFAULT_NAME)).unlink()
    for use in (
        lambda: running.similar("sofa"),
        running.pairs,
        running.review,
        lambda: running.export("pairs"),
    ):
        with pytest.raises(querykin.QuerykinError, match=r"clone.*is missing"):
            use()
    monkeypatch.chdir(clone)
    with pytest.raises(querykin.QuerykinError, match="is missing"):
        find_decisions()  # `decide` does not start a new file in its place


def test_a_file_outside_the_project_is_found_after_the_project_moves(project, tmp_path, monkeypatch):
    (tmp_path / "team" / "deep").mkdir(parents=True)
    find_decisions(tmp_path / "team" / "all.jsonl", MODEL).record([blocking("couch")])
    monkeypatch.chdir(tmp_path)
    assert is_bound(project.rename(tmp_path / "team" / "deep" / "moved") / MODEL)


def test_decide_goes_on_in_the_remembered_file_and_a_trial_file_does_not_oust_it(project):
    find_decisions("team.jsonl", MODEL).record([blocking("couch")])
    find_decisions("trial.jsonl", MODEL).record([blocking("lamp")])
    assert find_decisions().path == project / "team.jsonl"
    assert is_bound(MODEL) and querykin.load(MODEL, decisions="trial.jsonl").similar("sofa")


def test_another_folder_s_file_does_not_replace_it(project, tmp_path, monkeypatch):
    find_decisions().record([blocking("couch")])
    monkeypatch.chdir(tmp_path)
    Path(DEFAULT_NAME).touch()
    with pytest.raises(querykin.QuerykinError, match="Both"):
        is_bound(project / MODEL)


def test_a_read_only_model_is_remembered_in_the_user_s_own_folder(project, monkeypatch):
    writing = location.writing

    def refusing(path):  # modes would not stop a test that runs as root
        if path.is_relative_to(project):
            raise querykin.QuerykinError("Read-only file system")
        return writing(path)

    monkeypatch.setattr(location, "writing", refusing)
    find_decisions("team.jsonl", MODEL).record([blocking("couch")])
    assert is_bound(MODEL) and not (MODEL / location.NOTE).exists()
