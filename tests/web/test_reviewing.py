import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.support import run


def decide(server, verdict, source, target, **options):
    entry = {"verdict": verdict, "source": source, "target": target}
    return server.post("/api/decisions", json={"decisions": [entry], **options}).raise_for_status().json()


def verdicts(server):
    return {(d["source"], d["target"]): d["verdict"] for d in server.get("/api/decisions").json()}


def test_rules_come_busiest_first_and_can_be_filtered(server):
    every = server.get("/api/rules").json()["rules"]
    assert [rule["searches"] for rule in every] == sorted((rule["searches"] for rule in every), reverse=True)
    chosen = server.get("/api/rules?kind=spelling&min_confidence=0.9&contains=SO").json()["rules"]
    assert "soffa" in [rule["source"] for rule in chosen]
    assert {rule["kind"] for rule in chosen} == {"spelling"}
    assert server.get("/api/rules?offset=2&limit=3").json()["rules"] == every[2:5]


def test_the_command_line_and_the_server_share_one_file(server, shop, decisions):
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


def test_many_writers_lose_nothing(server):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: decide(server, "add", f"a{n}", f"b{n}"), range(40)))
    assert len(verdicts(server)) == 40


def test_a_conflict_in_the_file_is_reported_and_left_alone(server, decisions):
    decisions.write_text("<<<<<<< HEAD\n")
    answer = server.post("/api/decisions", json={"decisions": [{"verdict": "block", "source": "sale"}]})
    assert (answer.status_code, decisions.read_text()) == (400, "<<<<<<< HEAD\n")
    assert "merge conflict" in answer.json()["detail"]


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
