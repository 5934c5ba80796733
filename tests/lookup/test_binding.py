"""No answer offers a blocked word or a rejected pair, from the moment that it is decided."""

import json
import random
import subprocess
import sys
from dataclasses import asdict

import pyarrow as pa
import pytest

import querykin
from querykin import Decision, Link
from querykin.rules.blocklist import Blocklist, Refusals
from querykin.rules.decisions import DEFAULT_NAME, DecisionsFile, blocking
from querykin.rules.export.pairs import without_refused
from tests.support import crowd, log_of


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("QUERYKIN_DECISIONS", raising=False)
    return DecisionsFile(tmp_path / DEFAULT_NAME)


@pytest.fixture
def model(demo_folder, file):
    return querykin.load(demo_folder)


def rejecting(*terms):
    return Decision("reject", Link.of(*terms))


def targets(neighbors):
    return [neighbor.target for neighbor in neighbors]


def hints(model, text):
    with pytest.raises(querykin.UnknownItemError) as raised:
        model.similar(text, "cosine")
    return str(raised.value), raised.value.nearest


ANSWERS = {
    "similar": lambda model: targets(model.similar("sofa")),
    "another method": lambda model: targets(model.similar("sofa", "cosine")),
    "unseen": lambda model: [each.target for each in model.similar("soffa please")],
    "related": lambda model: targets(model.related("sofa")),
    "rewrite": lambda model: asdict(model.rewrite("grey sofa")),
    "explain": lambda model: asdict(model.explain("sofa", "leather sofa")),
    "hints": lambda model: hints(model, "couchh"),
    "overview": lambda model: model.overview(),
    "graph": lambda model: asdict(model.neighborhood("sofa", 8)),
    "pairs": lambda model: model.pairs().to_pydict(),
    "sample": lambda model: model.sample(queries=300, methods="fused", quiet=True).to_pydict(),
    "entities": lambda model: model.export("entities"),
    "sheet": lambda model: model.export("csv"),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_a_block_holds_at_once_and_so_does_its_undoing(model, file, name):
    def words():
        return json.dumps(ANSWERS[name](model)).lower().replace("couchh", "").replace("couches", "")

    before = words()
    undo = file.record([blocking("Couch"), blocking("leather" if name == "explain" else "damn")])
    if name == "explain":  # the two texts that were asked about are repeated
        evidence = model.explain("sofa", "leather sofa").queries
        assert not any(placing.rank for placing in evidence.scores) and "blocked" in evidence.reasons[0]
    else:
        assert "couch" in before
    assert "couch" not in words()
    file.apply(undo)
    assert words() == before


def test_a_rejection_takes_out_that_pair_alone_before_the_list_is_cut(model, file):
    before = targets(model.similar("sofa"))
    file.record([rejecting(before[0], "sofa")])
    assert targets(model.similar("sofa")) == before[1:]
    assert [(each.rank, each.target) for each in model.similar("sofa", top=1)] == [(1, before[1])]
    assert "sofa" not in targets(model.similar(before[0]))
    assert not any(placing.rank for placing in model.explain("sofa", before[0]).queries.scores)


def same_as(model, text):
    return {each.target for each in model.similar(text) if each.relation == "same"}


def test_nothing_is_called_the_same_on_the_strength_of_a_rejected_pair(model, file):
    assert {"grey sofas", "grey couch", "grey couches", "grey coutch"} <= same_as(model, "grey sofa")
    others = [each.target for each in model.similar("grey sofa") if each.relation != "same"]
    file.record([rejecting("couch", "sofa")])
    assert targets(model.similar("grey sofa")) == ["grey sofas", *others]
    assert not any("cou" in text for asked in ("sofa", "gery sofa") for text in same_as(model, asked))
    assert model.explain("grey sofa", "grey couches").verdict.relation == "refused"
    assert not any("couch" in each.reason for each in model.results("grey sofa"))
    rows = [row for row in model.pairs().to_pylist() if row["source"] == "grey sofa"]
    assert [row["target"] for row in rows] == ["grey sofas", *others]

    file.record([Decision("accept", Link.of("grey couch", "grey sofa"))])
    assert same_as(model, "grey sofa") == {"grey sofas", "grey couch"}


def test_a_word_that_is_rejected_as_filler_makes_a_difference(model, file):
    assert "sofa" in same_as(model, "cheap sofa") and "grey sofa" in same_as(model, "grey sofa cheap")
    file.record([rejecting("cheap", "", "drop")])
    assert "sofa" not in same_as(model, "cheap sofa") and "cheap sofas" in same_as(model, "cheap sofa")
    assert {each.target: each.relation for each in model.similar("grey sofa cheap")}["grey sofa"] == "broader"


@pytest.mark.parametrize(
    ("rejected", "one", "other", "allowed"),
    [
        (("couch", "sofa"), "couch, grey", "gray sofa", False),
        (("couch", "sofa"), "sofa or couch", "couch or sofa", True),
        (("couch", "sofa"), "couch", "settee", True),
        (("tv", "tv stand"), "oak tv", "tv stand oak", False),
        (("tv", "tv stand"), "oak tv stand", "tv stand oak", True),
        (("dog house", "house dog"), "big dog house", "big house dog", False),
        (("cheap", "", "drop"), "sofa", "cheap sofa", False),
        (("cheap", "", "drop"), "cheap sofa", "budget sofa", True),
    ],
)
def test_a_rejection_reaches_the_texts_that_differ_in_its_words(rejected, one, other, allowed):
    refusals = Refusals([rejecting(*rejected)])
    assert refusals.allows(one, other) == refusals.allows(other, one) == allowed
    assert refusals.allows(one, other, "sibling")


def test_a_blocked_word_leaves_the_titles_in_a_rules_evidence(model, file):
    def titles():
        return " ".join(title for rule in model.review().rules() for title in rule.evidence.results).lower()

    assert "leather" in titles()
    file.record([blocking("leather")])
    assert "leather" not in titles() and "sofa" in titles()


def test_a_blocked_id_is_not_drawn(model, file):
    drawn = [each.id for each in model.neighborhood("sofa", 8).results]
    file.record([blocking(drawn[0])])
    found = model.neighborhood("sofa", 8)
    assert drawn[0] not in [each.id for each in found.results] and found.edges


def test_rewrite_makes_no_rejected_swap_and_no_blocked_phrase(model, file):
    assert model.rewrite("cheap portible ac").without_filler == "portable ac"
    assert "grey couch" in [each.text for each in model.rewrite("grey sofa").expansions]
    assert model.rewrite("leather soffa").corrected == "leather sofa"
    file.record([rejecting("portable", "portible"), rejecting("cheap", "", "drop")])
    file.record([rejecting("couch", "sofa"), blocking("leather sofa")])
    assert model.rewrite("cheap portible ac").without_filler == "cheap portible ac"
    assert "grey couch" not in [each.text for each in model.rewrite("grey sofa").expansions]
    assert model.rewrite("leather soffa").corrected == "leather soffa"


def test_a_model_in_memory_obeys_its_review_and_hands_it_on(file):
    log = log_of("user query resource", crowd("sofa", "p1") + crowd("couch", "p1"))
    model = querykin.mine(log, methods="cosine", quiet=True)
    assert model.similar("sofa")
    model.review("team.jsonl").file.record([blocking("couch")])
    model.save("saved")
    assert model.similar("sofa") == querykin.load("saved").similar("sofa") == []


def test_a_rejected_group_is_no_rejected_pair():
    assert not Refusals([Decision("reject", Link.group(["sofa"], ["leather", "couch"]))])


def test_a_named_file_must_exist(demo_folder, file):
    with pytest.raises(querykin.QuerykinError, match="no decisions file"):
        querykin.load(demo_folder, decisions="mistyped.jsonl").similar("sofa")


@pytest.mark.parametrize(
    ("word", "blocked", "free"),
    [
        ("damn", ["damn's", "Oh, DAMN!", "damn-it", "#damn"], ["damnation", "goddamn"]),
        ("t-shirt", ["red t shirt", "t.shirt", "t+shirt"], ["shirt", "t red shirt"]),
        ("c++", ["c++ book", "learn c++,"], ["c book", "c#"]),
        (".net", ["learn .net"], ["fishing net"]),
        ("土豆", ["炒土豆丝"], ["土", "豆土"]),
        ("कम", ["कम दाम"], ["कमी", "कमल"]),
        ("---", ["---"], ["a-b"]),
    ],
)
def test_a_block_is_of_whole_words(word, blocked, free):
    found = Blocklist([blocking(word)]).blocked(blocked + free)
    assert found == [True] * len(blocked) + [False] * len(free)


@pytest.mark.parametrize("seed", range(5))
def test_the_table_of_pairs_refuses_what_a_look_up_does(seed):
    pick = random.Random(seed)
    pieces = ["a", "b", "é", "土", "7", "ि", " ", " ", "-", "+", ".", "'", "("]
    texts = list(
        {querykin.Link.of("x" * 9, "a" + "".join(pick.choices(pieces, k=2))).source for _ in range(60)}
    )
    texts += ["土", "b a", "+", "b.a"]
    decisions = [rejecting(*pick.sample(texts, 2)) for _ in range(40)] + [
        *map(blocking, pick.sample(texts, 2))
    ]
    texts += [f"red {text}" for text in texts]
    relations = ["same", "sibling", None]
    rows = [{"source": a, "target": b, "relation": pick.choice(relations)} for a in texts for b in texts]
    refusals = Refusals(decisions)
    kept = without_refused(pa.Table.from_pylist(rows).to_reader(), refusals).read_all().to_pylist()
    assert kept == [row for row in rows if refusals.allows(*row.values())] != rows


def test_the_table_of_pairs_takes_a_very_long_blocklist():
    pick = random.Random(0)
    words = ["".join(pick.choices("abcdefghijklmnopqrstuvwxyzé", k=24)) for _ in range(30_000)]
    table = pa.table({"source": ["sofa", f"red {words[-1]}"], "target": ["couch", "couch"]})
    kept = without_refused(table.to_reader(), Refusals(map(blocking, words))).read_all()
    assert kept["source"].to_pylist() == ["sofa"]


def test_a_look_up_under_decisions_loads_nothing_heavy(demo_folder, file):
    file.record([blocking("t-shirt"), rejecting("couch", "sofa")])
    script = (
        "import sys, querykin.cli.app; model = querykin.load(sys.argv[1])\n"
        "model.similar('sofa'), model.similar('lether sofa'), model.related('sofa'), model.rewrite('soffa')\n"
        "print(*{'pyarrow', 'scipy', 'numba', 'duckdb', 'filelock'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script, demo_folder]).strip()
