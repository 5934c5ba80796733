import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from querykin import QuerykinError
from querykin.rules.decisions import (
    DEFAULT_NAME,
    DecisionsFile,
    UnseenDecisionError,
    blocking,
    editing,
    new_step,
)
from querykin.rules.location import find_decisions
from querykin.rules.rule import Decision, Link
from tests.rules.support import awkward_links


@pytest.fixture
def file(tmp_path):
    return DecisionsFile(tmp_path / "decisions.jsonl")


def accept(rule):
    return Decision("accept", Link.parse(rule))


def test_an_id_ignores_direction_case_and_spacing():
    assert (
        Link.parse("TV => Television").id
        == Link.parse("television  <=>tv").id
        != Link.parse("tv => telly").id
    )


@pytest.mark.parametrize("seed", range(5))
def test_notation_reads_back(seed):
    random, pieces = (
        np.random.default_rng(seed),
        ["a", "b ", "=", ">", "<", "\\", "=>", "(nothing)", ",", "[", "]"],
    )
    for _ in range(300):
        source, target = ("".join(random.choice(pieces, random.integers(1, 4))) for _ in range(2))
        if source.strip() != target.strip():
            direction = random.choice(["both", "one-way", "replace"])
            for link in (
                Link.between(source, target, direction),
                Link.group([source, "Z"], [target], direction),
            ):
                assert Link.parse(str(link)) == link


@pytest.mark.parametrize("text", ["sofa", "a => b => c", "=> b", "a =>", "a => A"])
def test_what_is_not_a_rule_is_refused(text):
    with pytest.raises(QuerykinError):
        Link.parse(text)


def test_decisions_read_back_signed_and_sorted(file):
    file.record(
        [Decision("add", link) for link in awkward_links()] + [blocking("Darn")], "ann", "why\u2028not"
    )
    read = file.read()
    assert {d.link for d in read.values()} == {*awkward_links(), Link("darn", "", "drop")}
    assert {(d.who, d.note, d.when[:2]) for d in read.values()} == {("ann", "why\u2028not", "20")}
    assert [d.link for d in read.values()] == sorted(d.link for d in read.values())


def test_undo_restores_the_decision_before(file):
    file.record([accept("a1 => b1")])
    before = file.read()
    undo = file.record(editing(Link.parse("a1 => b1"), Link.parse("a1 => c1")))
    assert sorted(d.verdict for d in file.read().values()) == ["add", "reject"]
    file.apply(undo)
    assert file.read() == before


def test_earlier_verdicts_are_kept_with_their_authors(file):
    link = Link.of("couch", "sofa")
    file.record([Decision("accept", link)], "ann")
    file.record([Decision("reject", link)], "bo")
    file.apply({link.id: None}, "cy")
    assert file.read() == {}
    assert [(d.verdict, d.who) for d in file.history()[link.id]] == [
        ("accept", "ann"),
        ("reject", "bo"),
        ("clear", "cy"),
    ]


@pytest.mark.parametrize("seed", range(5))
def test_steps_are_undone_in_turn_from_the_file_alone(file, seed):
    random, links = np.random.default_rng(seed), [Link.of("a", "b"), Link.group(["A"], ["b", "c"])]
    choices = [Decision(verdict, link) for verdict in ("add", "reject", "note") for link in links]
    choices.append(blocking("darn"))
    steps = []
    for _ in range(8):
        steps.append((new_step(), file.read()))
        chosen = [choices[n] for n in random.integers(0, len(choices), 2)]
        if random.random() < 0.3:
            file.apply(dict.fromkeys(decision.key for decision in chosen), step=steps[-1][0])
        else:
            file.record(chosen, step=steps[-1][0])
    for step, before in reversed(steps):
        DecisionsFile(file.path).undo(step)
        assert file.read() == before


def test_an_undo_leaves_what_a_colleague_has_decided_since(file):
    file.record([accept("a1 => b1"), accept("c1 => d1")], "ann", step="first")
    file.record([Decision("reject", Link.parse("a1 => b1"))], "bo")
    assert file.undo("first") == [Link.parse("c1 => d1").id]
    assert [(d.verdict, d.who) for d in file.read().values()] == [("reject", "bo")]


def test_a_decision_that_its_author_has_not_seen_is_not_replaced(file):
    file.record([Decision("reject", Link.parse("a1 => b1"))], "bo", seen={})
    before = file.path.read_bytes()
    with pytest.raises(UnseenDecisionError, match="bo has decided on a1 => b1"):
        file.record([accept("c1 => d1"), accept("a1 => b1")], seen={})
    assert file.path.read_bytes() == before
    file.record([accept("a1 => b1")], seen={key: d.version for key, d in file.read().items()})
    assert [d.verdict for d in file.read().values()] == ["accept"]


def test_a_new_decision_holds_though_a_colleague_s_clock_runs_fast(file):
    future = Decision("reject", Link.parse("a1 => b1"), when="2999-01-01T00:00:00Z")
    file.apply({future.key: future})
    file.record([accept("a1 => b1")])
    assert [d.verdict for d in file.read().values()] == ["accept"]


def test_an_own_rule_keeps_its_spelling_through_a_review(file):
    file.record([Decision("add", Link.of("Pedelec", "E-Bike"))])
    file.record([Decision("reject", Link.of("e-bike", "pedelec"))])
    file.record([accept("e-bike => pedelec")])
    assert [(d.verdict, d.link.sides) for d in file.read().values()] == [("add", (("E-Bike",), ("Pedelec",)))]


def test_threads_and_processes_lose_no_decision(file):
    script = (
        "from pathlib import Path; import sys; from querykin.rules.decisions import *\n"
        "for n in range(25): DecisionsFile(Path(sys.argv[1])).record([blocking(f'{sys.argv[2]}{n}')])"
    )
    processes = [subprocess.Popen([sys.executable, "-c", script, file.path, name]) for name in "pq"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: file.record([blocking(f"t{n}")]), range(50)))
    assert [process.wait() for process in processes] == [0, 0]
    assert len(file.read()) == 100


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("<<<<<<< HEAD", "merge conflict"),
        ('{"format": "querykin-decisions", "version": 3}', "Upgrade"),
        ('{"verdict": "accept", "source": "a", "taget": "b"}', "taget"),
        ('{"verdict": "maybe", "source": "a", "target": "b"}', "maybe"),
        ('{"verdict": "accept", "source": "a", "tar', "not a JSON object"),
    ],
)
def test_a_file_that_cannot_be_read_is_not_written(file, line, cause):
    file.record([accept("a1 => b1")])
    file.path.write_text(text := file.path.read_text() + line + "\n")
    with pytest.raises(QuerykinError, match=f"decisions.jsonl, line 3: .*{cause}"):
        file.record([accept("c1 => d1")])
    assert file.path.read_text() == text


def test_after_a_merge_the_later_decision_holds(file):
    line = '{{"verdict": "{}", "source": "a", "target": "b", "when": "2026-0{}-01"}}\r\n'
    file.path.write_text("\ufeff" + line.format("reject", 2) + "\n" + line.format("accept", 1), "utf-8")
    assert [d.verdict for d in file.read().values()] == ["reject"]


def test_the_usual_file_is_found_beside_the_model_but_two_are_refused(tmp_path):
    model = tmp_path / "models" / "shop"
    model.mkdir(parents=True)
    assert find_decisions(None, model).path == tmp_path / DEFAULT_NAME
    (model.parent / DEFAULT_NAME).touch()
    assert find_decisions(None, model).path == model.parent / DEFAULT_NAME
    (tmp_path / DEFAULT_NAME).touch()
    with pytest.raises(QuerykinError, match="Name one with --decisions"):
        find_decisions(None, model)


def test_undo_without_a_step_takes_back_nothing(file):
    file.path.write_text('{"verdict": "reject", "source": "couch", "target": "sofa"}\n')
    assert file.undo("") == [] and len(file.read()) == 1


def test_a_named_file_may_start_with_a_tilde(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert find_decisions("~/team.jsonl").path == tmp_path / "team.jsonl"
