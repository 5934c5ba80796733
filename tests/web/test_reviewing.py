import json
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import querykin
from tests.rules.support import SEARCHES, mine_shop
from tests.support import run


def decide(server, verdict, source, target, **options):
    entry = {"verdict": verdict, "source": source, "target": target}
    return server.post("/api/decisions", json={"decisions": [entry], **options}).raise_for_status().json()


def verdicts(server):
    return {(d["source"], d["target"]): d["verdict"] for d in server.get("/api/decisions").json()}


def test_rules_come_in_the_library_s_order_and_can_be_filtered(team, built, decisions):
    def sources(query):
        return [rule["source"] for rule in team.get(f"/api/rules?{query}").json()["rules"]]

    every = [rule.link.source for rule in querykin.load(built).review(decisions).rules()]
    assert sources("limit=1000") == every
    assert sources("offset=2&limit=3") == every[2:5]
    assert sources("kind=synonym&min_confidence=0.9&contains=RED") == ["red couch"]
    assert sources("waiting=true") == ["fridge"]


def test_the_command_line_and_the_server_share_one_file(team, built, decisions):
    server, shop = team, built
    assert "couch" in server.get("/api/export/solr").text
    decide(server, "reject", "couch", "sofa", who="first", note="not here")
    run("decide", "add", "divan", "sofa", "--decisions", decisions)
    assert verdicts(server) == {("couch", "sofa"): "reject", ("divan", "sofa"): "add"}
    exported = run("export", shop, "--to", "solr", "--decisions", decisions).stdout
    assert server.get("/api/export/solr").text == exported
    assert "divan, sofa" in exported


def test_neither_undo_nor_bulk_accept_overrules_another_reviewer(server):
    step = decide(server, "accept", "couch", "sofa", who="first")["undo"]
    decide(server, "reject", "couch", "sofa", who="second")
    assert server.post(f"/api/decisions/undo/{step}").json()["changed"] == []
    assert decide(server, "accept", "couch", "sofa", only_undecided=True)["changed"] == []
    assert verdicts(server) == {("couch", "sofa"): "reject"}
    decide(server, "clear", "sofa", "couch")
    assert verdicts(server) == {}


def test_a_block_can_be_cleared_and_that_undone(server):
    decide(server, "block", "couch", "")
    cleared = decide(server, "clear", "couch", "")
    assert (cleared["changed"], verdicts(server)) == (["block:couch"], {})
    server.post(f"/api/decisions/undo/{cleared['undo']}")
    assert verdicts(server) == {("couch", ""): "block"}


def test_an_edit_cannot_be_a_rejection(server):
    entry = {"verdict": "reject", "source": "a", "target": "b", "instead_of": {"source": "a", "target": "c"}}
    assert server.post("/api/decisions", json={"decisions": [entry]}).status_code == 422
    assert verdicts(server) == {}


def test_a_write_that_names_what_it_has_seen_replaces_nothing_else(team):
    decide(team, "reject", "couch", "sofa", who="Ana")
    for source, target in (("couch", "sofa"), ("red couch", "red sofa"), ("couch!", "sofa")):
        entry = {"verdict": "accept", "source": source, "target": target}
        refusal = team.post("/api/decisions", json={"decisions": [entry], "seen": []})
        (unseen,) = refusal.json()["unseen"]
        assert (refusal.status_code, unseen["who"], unseen["verdict"]) == (409, "Ana", "reject")
    assert verdicts(team) == {("couch", "sofa"): "reject"}
    decide(team, "accept", "couch", "sofa", seen=[unseen["version"]])
    assert verdicts(team) == {("couch", "sofa"): "accept"}


def test_a_step_that_is_sent_twice_is_recorded_once(team):
    first = decide(team, "accept", "couch", "sofa", step="0123456789ab", seen=[])
    decide(team, "reject", "couch", "sofa")
    assert decide(team, "accept", "couch", "sofa", step="0123456789ab", seen=[]) == first
    assert verdicts(team) == {("couch", "sofa"): "reject"}


def test_accepting_a_whole_list_needs_its_model_and_spares_what_is_decided(team):
    decide(team, "reject", "couch", "sofa")
    assert team.post("/api/decisions/accept-all", json={"model": "older"}).status_code == 400
    model = team.get("/api/queue").json()["model"]
    team.post("/api/decisions/accept-all", json={"model": model}).raise_for_status()
    assert team.get("/api/queue").json()["statuses"] == {"accepted": 254, "rejected": 2}


def test_undoing_every_step_in_turn_passes_back_through_every_state(team):
    rng, states = random.Random(1), []
    for _ in range(25):
        before, n = verdicts(team), rng.randrange(3)
        if decide(team, rng.choice(["accept", "reject", "reopen"]), f"typo00{n}", f"word00{n}", who="Ana")[
            "changed"
        ]:
            states.append(before)
    assert len(states) > 10
    for before in reversed(states):
        step = team.get("/api/queue?who=Ana").json()["undo"][0]["step"]
        team.post(f"/api/decisions/undo/{step}?who=Ana").raise_for_status()
        assert verdicts(team) == before
    assert team.get("/api/queue?who=Ana").json()["undo"] == []


@pytest.mark.parametrize(
    "old", sorted(Path(__file__).parents[1].glob("releases/*/decisions.jsonl")), ids=lambda p: p.parent.name
)
def test_a_released_decisions_file_opens_whole_and_outlasts_a_write(team, decisions, old):
    def held():
        return {(d["verdict"], d["source"], d["who"], d["when"]) for d in team.get("/api/decisions").json()}

    shutil.copy(old, decisions)
    before = held()
    assert (
        len(before) >= len({json.loads(line).get("source") for line in old.read_text().splitlines()[1:]}) > 0
    )
    assert team.get("/api/queue").is_success
    team.post(f"/api/decisions/undo/{decide(team, 'accept', 'typo000', 'word000')['undo']}")
    assert held() == before


def test_many_writers_lose_nothing(server):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: decide(server, "add", f"a{n}", f"b{n}"), range(40)))
    assert len(verdicts(server)) == 40


def test_a_conflict_in_the_file_is_reported_and_left_alone(server, decisions):
    decisions.write_text("<<<<<<< HEAD\n")
    answer = server.post("/api/decisions", json={"decisions": [{"verdict": "block", "source": "sale"}]})
    assert (answer.status_code, decisions.read_text()) == (400, "<<<<<<< HEAD\n")
    assert "merge conflict" in answer.json()["detail"]


@pytest.mark.long
def test_generated_requests_meet_no_server_error(server, tmp_path):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.base_url}/openapi.json"]
    options = ["--checks", "not_a_server_error", "--seed", "1", "--max-examples", "20"]
    options += ["--phases", "coverage,fuzzing"]
    result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout
    assert "passed" in result.stdout


def test_a_decision_binds_every_look_up_at_once_and_a_broken_file_stops_them(server, decisions):
    paths = ["/api/similar?q=sofa", "/api/related?term=sofa", "/api/rewrite?q=sofa", "/api/graph?q=sofa"]
    paths += ["/api/overview", "/api/similar?q=cuoch&method=cosine"]

    def answers():
        batch = server.post("/api/batch", json={"queries": ["sofa"]})
        return [answer.text for answer in (*map(server.get, paths), batch)]

    suggested = server.get("/osjson?query=monitor").json()[1]
    assert all('"couch"' in answer for answer in answers())
    blocks = [{"verdict": "block", "source": word} for word in ("couch", suggested[0])]
    server.post("/api/decisions", json={"decisions": blocks})
    assert not any('"couch"' in answer for answer in answers())
    assert suggested[0] not in server.get("/osjson?query=monitor").json()[1]
    decisions.write_text("<<<<<<< ours\n")
    for refusal in map(server.get, (paths[0], "/healthz")):
        assert refusal.status_code == 503 and decisions.name not in refusal.text


def test_mining_the_same_log_twice_keeps_the_new_marks(tmp_path):
    def new_rules(searches):
        return {rule.id for rule in mine_shop(tmp_path, searches).review().rules() if rule.new}

    assert new_rules(SEARCHES[:2]) == set()
    assert new_rules(SEARCHES) == new_rules(SEARCHES) != set()
