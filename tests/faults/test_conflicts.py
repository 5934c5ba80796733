"""A decisions file after a real `git merge`."""

import shutil
import subprocess

import pytest

from querykin.rules.decisions import DEFAULT_NAME, DecisionsFile
from querykin.rules.rule import Decision, Link
from tests.support import missing, run


def merge_opposite_decisions(folder):
    if not shutil.which("git"):
        missing("needs git")
    file = DecisionsFile(folder / DEFAULT_NAME)
    for name, verdict, day in (("base", None, 1), ("theirs", "reject", 3), ("ours", "accept", 2)):
        link = Link.of("couch", "sofa")
        file.path.unlink(missing_ok=True)
        file.apply({link.id: verdict and Decision(verdict, link, name, f"2026-03-0{day}T09:00:00Z")})
        shutil.copy(file.path, folder / name)
    subprocess.run(["git", "merge-file", "--diff3", file.path, "base", "theirs"], cwd=folder, check=False)
    return file


@pytest.mark.parametrize(
    "arguments", [["decide", "block", "sale"], ["export", "{model}", "--to", "pairs"], ["serve", "{model}"]]
)
def test_a_conflict_is_named_and_the_file_is_left_as_it_is(tmp_path, demo_folder, arguments):
    file = merge_opposite_decisions(tmp_path)
    before = file.path.read_bytes()
    ended = run(*(each.format(model=demo_folder) for each in arguments), status=2, cwd=tmp_path)
    assert f"{file.path}, line 2: this is a merge conflict" in ended.stderr
    assert (ended.stdout, file.path.read_bytes()) == ("", before)


def test_the_advice_for_a_conflict_leaves_the_later_decision(tmp_path):
    file = merge_opposite_decisions(tmp_path)
    lines = file.path.read_text().splitlines(keepends=True)
    file.path.write_text("".join(line for line in lines if line.startswith("{")))
    assert [decision.verdict for decision in file.read().values()] == ["reject"]
