"""The hierarchy and the merges of a small site of tags."""

import csv
import io
from graphlib import TopologicalSorter

import numpy as np
import pytest

import querykin
from querykin import Link, Rule
from querykin.core.arrays import Texts
from querykin.graphs.structures import Vocabulary
from querykin.rules.blocklist import Refusals
from querykin.rules.export.merges import merges
from tests.support import log_of, run
from tests.web.conftest import serving

ITEMS = {
    "metal": range(40),
    "death metal": range(20),
    "death-metal": range(3),
    "swedish death metal": range(6),
    "queen of metal": range(30, 32),
    "house": range(100, 130),
    "house md": range(200, 204),
    "wine": range(300, 330),
    "bottles": range(300, 310),
    "80s": range(400, 420),
    "1980s": range(415, 425),
    "eighties": range(430, 433),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rows = [(f"u{item % 7}", tag, f"r{item}") for tag, items in ITEMS.items() for item in items]
    folder = tmp_path_factory.mktemp("tags") / "model"
    querykin.mine(log_of("user tag resource", rows), folder, quiet=True)
    return folder


@pytest.fixture
def model(folder, tmp_path):
    (tmp_path / "decisions.jsonl").touch()
    return querykin.load(folder, decisions=tmp_path / "decisions.jsonl")


def merged(model, **options):
    return dict(list(csv.reader(io.StringIO(model.export("merges", **options))))[1:])


def test_links_are_the_nearest_and_the_same_from_both_ends(model):
    tags = set(ITEMS) - {"death-metal"}
    upwards = {(tag, each.target) for tag in tags for each in model.broader(tag)}
    assert upwards == {("death metal", "metal"), ("swedish death metal", "death metal"), ("bottles", "wine")}
    assert upwards == {(each.target, tag) for tag in tags for each in model.narrower(tag)}
    assert model.broader("Death-Metal") == model.broader("death metal")
    assert {each.target for each in model.related("death metal") if each.relation == "broader"} == {"metal"}


def test_a_rejected_link_is_gone_everywhere(model):
    assert "broader <urn:querykin:concept:wine>" in model.export("skos")
    model.review().reject("bottles <=> wine")
    assert model.broader("bottles") == model.narrower("wine") == []
    assert "concept:wine" not in model.export("skos")


def test_the_command(folder, demo_folder):
    assert "narrower  death metal" in run("related", folder, "metal", "--narrower").stdout
    with pytest.raises(querykin.QuerykinError, match="of searches"):
        querykin.load(demo_folder).broader("sofa")


def test_merges_follow_the_decisions(model):
    assert merged(model) == {"death-metal": "death metal", "1980s": "80s", "eighties": "80s"}
    model.review().accept("80s => 1980s")
    model.review().reject("death metal <=> death-metal", "eighties <=> 1980s")
    assert merged(model) == merged(model, accepted_only=True) == {"80s": "1980s"}


@pytest.mark.parametrize(
    ("accepted", "canonical"),
    [
        (["80s => eighties"], "eighties"),
        (["80s => 1980s", "1980s => eighties"], "eighties"),
        (["eighties => 1980s"], "80s"),
        (["80s => 1980s", "1980s => eighties", "eighties => 80s"], "eighties"),
    ],
)
def test_accepted_rules_lead_from_the_most_used_tag_to_the_canonical_one(model, accepted, canonical):
    model.review().accept(*accepted)
    found = merged(model)
    assert {found.get(tag, tag) for tag in ("80s", "1980s", "eighties")} == {canonical}


@pytest.mark.parametrize("seed", range(20))
def test_merges_have_no_chains_and_no_rejected_pair(seed):
    random, terms = np.random.default_rng(seed), list("abcdefghijkl")
    counts, everyone = random.integers(1, 9, len(terms)), np.ones(len(terms), bool)
    links = [Link.of(*random.choice(terms, 2, False), random.choice(["both", "one-way"])) for _ in range(18)]
    rules = [Rule(link, random.choice(["spelling", "synonym"]), random.random(), 1) for link in links[3:]]
    refusals = Refusals(querykin.Decision("reject", link) for link in links[:3])
    found = merges(rules, refusals, Vocabulary(Texts.of(terms), counts, counts, ~everyone, everyone))
    home = {term: found[term].canonical if term in found else term for term in terms}
    assert found and found.keys().isdisjoint(home.values())
    assert all(home[link.source] != home[link.target] for link in links[:3])


def test_random_tags_make_no_cycle():
    random = np.random.default_rng(0)
    words = ["folk", "rock", "pop", "jazz"]
    tags = [*words, *(f"{a} {b}" for a in words for b in words if a != b)]
    rows = [(f"u{n % 9}", str(random.choice(tags)), f"r{random.integers(40)}") for n in range(300)]
    model = querykin.mine(log_of("user tag resource", rows), quiet=True)
    above = {tag: [each.target for each in model.broader(tag)] for tag in tags}
    assert any(above.values())
    TopologicalSorter(above).prepare()


def test_the_server_lists_both_sides(folder):
    with serving(folder, "--read-only") as server:
        found = server.get("/api/hierarchy", params={"tag": "death metal"}).json()
        assert server.get("/api/hierarchy?tag=polka").status_code == 404
    targets = {side: [each["target"] for each in tags] for side, tags in found.items()}
    assert targets == {"broader": ["metal"], "narrower": ["swedish death metal"]}
