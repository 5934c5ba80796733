import csv

import numpy as np
import pytest

import querykin
from querykin.api.mine import DEMO_CATALOG, DEMO_LOG
from tests.entities.support import ids_in, links_in, mine_rows, saved

DRUGS = ["aspirin", "ibuprofen", "codeine", "insulin", "heparin", "warfarin", "morphine", "lithium"]
PHARMACY = [
    row
    for drug in DRUGS
    for topic in ("", " side effects", " dosage", " price")
    for row in ((drug + topic, drug, 20), (drug + topic, f"guide to{topic}", 2))
]


def exported(model, path):
    model.export("entities", path, force=True)
    with path.open(encoding="utf-8-sig") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def test_specific_phrases_are_entities_and_generic_ones_are_not():
    model = mine_rows(PHARMACY)
    assert ids_in(model) == {query: {query.split()[0]} for query, _, _ in PHARMACY}
    assert all(neighbor.target.startswith("aspirin") for neighbor in model.similar("aspirin side effects"))


def test_synonyms_initials_and_typos_merge_but_versions_stay_apart():
    names = {
        "advil": "ibuprofen",
        "asprin": "aspirin",
        "vitamin b12": "b12",
        "vitamin b6": "b6",
        "cod liver oil": "oil",
        "clo": "oil",
    }
    extra = [(name + topic, page, 5) for name, page in names.items() for topic in ("", " dosage", " price")]
    ids = ids_in(mine_rows(PHARMACY + extra))
    assert ids["advil price"] == {"ibuprofen"}
    assert ids["asprin price"] == {"aspirin"}
    assert ids["clo price"] == ids["cod liver oil dosage"] != set()
    assert (ids["vitamin b12 price"], ids["vitamin b6 price"]) == ({"vitamin b12"}, {"vitamin b6"})


@pytest.mark.parametrize(
    ("name", "other", "merged"),
    [("battery", "batteries", True), ("madden nfl 12", "madden 12", True), ("rocksmith", "rock", False)],
)
def test_a_fair_cosine_merges_only_names_that_are_alike(name, other, merged):
    topics = ("", " dosage", " price")
    rows = [(name + topic, "first", 20) for topic in topics]
    rows += [(other + topic, page, 9) for topic in topics for page in ("first", "second")]
    ids = ids_in(mine_rows(PHARMACY + rows))
    assert ids[name] and ids[other]
    assert (ids[name] == ids[other]) == merged


def test_nothing_under_the_privacy_floor_becomes_an_entity(tmp_path):
    rare = [(f"jane roe {topic}", "clinic", 1) for topic in ("records", "address", "age")]
    personal = [(f"zed@mail.example {topic}", "inbox", 50) for topic in ("login", "reset")]
    model = mine_rows([*PHARMACY, *rare, *personal, ("asprin overdose", "aspirin", 1)], min_users=3)
    rows = exported(model, tmp_path / "entities.csv")
    assert {id: (row["aliases"], row["queries"]) for id, row in rows.items()} == dict.fromkeys(
        DRUGS, ("", "4")
    )
    assert ids_in(model)["asprin overdose"] == {"aspirin"}
    assert "jane roe" in exported(mine_rows(PHARMACY + rare), tmp_path / "entities.csv")


def test_a_catalogue_adds_brands_and_names_that_the_log_has_once_or_never(tmp_path):
    catalog = "sku,title,brand,category\nz,Zyrtec Tablets,Acme,Health > Allergy\n"
    catalog += "x,Xyzal,,\naspirin,Aspirin 100,Acme,\n"
    rows = [*PHARMACY, ("zyrtec dosage", "z", 9), ("acme allergy", "z", 9), ("xyzal price", "x", 1)]
    assert ids_in(mine_rows(rows, min_users=3))["zyrtec dosage"] == set()
    model = mine_rows(rows, min_users=3, catalog=saved(tmp_path, catalog, "catalog.csv"))
    ids = ids_in(model)
    assert ids["zyrtec dosage"] == {"zyrtec"}
    assert ids["acme allergy"] == {"brand:acme", "category:allergy"}
    assert ids["xyzal price"] == {"item:xyzal"}
    assert set(exported(model, tmp_path / "entities.csv")["brand:acme"]["resources"].split("|")) == {
        "z",
        "aspirin",
    }


@pytest.mark.parametrize(("catalog", "name"), [(None, "entities.csv"), (DEMO_CATALOG, "entities.parquet")])
def test_an_export_fed_back_gives_the_same_links(tmp_path, catalog, name):
    first = querykin.mine(DEMO_LOG, tmp_path / "model", methods="e-simrank", catalog=catalog, quiet=True)
    first.export("entities", tmp_path / name)
    second = querykin.mine(DEMO_LOG, methods="e-simrank", entities=tmp_path / name, quiet=True)
    assert links_in(second) == links_in(first)
    assert ids_in(first)["couch"] == ids_in(first)["sofa"] != ids_in(first)["sofa bed"]


def test_corrections_hold_and_awkward_text_survives(tmp_path):
    path = saved(tmp_path, "id,name,aliases,resources\n=a|b,=aspirin,heparin|a;b,-1\n")
    first = exported(mine_rows(PHARMACY, entities=path), path := tmp_path / "first.csv")
    assert first["'=a%7Cb"]["name"] == "'=aspirin"
    model = mine_rows(PHARMACY, entities=path)
    assert exported(model, tmp_path / "second.csv") == first
    assert (ids_in(model)["heparin"], ids_in(model)["codeine"]) == ({"=a%7Cb"}, set())


@pytest.mark.parametrize("seed", range(6))
def test_random_logs_derive_the_same_in_any_order_and_round_trip(tmp_path, seed):
    rng = np.random.default_rng(seed)
    fillers = ["a", "of", "2", "x200", "3.5", "ii", "-", "sale", "sales", "é", "沙发", "a;b", "=1"]
    rows = PHARMACY + [
        (
            " ".join(rng.permutation([drug, *rng.choice(fillers, rng.integers(4))])),
            page,
            int(rng.integers(1, 9)),
        )
        for drug, page in zip(rng.choice(DRUGS + fillers, 150), rng.choice(DRUGS, 150), strict=True)
    ]
    model = mine_rows(rows, min_users=3, threads=1)
    assert links_in(mine_rows(rows[::-1], min_users=3, threads=3)) == links_in(model)
    model.export("entities", tmp_path / "entities.csv")
    assert links_in(mine_rows(rows, min_users=3, entities=tmp_path / "entities.csv")) == links_in(model)


@pytest.mark.parametrize("rows", [[("-", "r", 1)], [("a b", "r", 1), ("c", "r", 1)]])
def test_a_log_without_entities_says_so(rows):
    with pytest.raises(querykin.QuerykinError, match="no query names an entity"):
        mine_rows(rows).similar(rows[0][0])
