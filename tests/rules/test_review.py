"""Decisions on mined rules, through the library and the command line."""

import csv
import io
import json

import pyarrow as pa
import pytest

from querykin import QuerykinError
from querykin.api.decide import Decider
from querykin.api.review import FORMATS, Choice
from querykin.rules.blocklist import Refusals
from querykin.rules.decisions import blocking
from querykin.rules.export.pairs import without_refused
from querykin.rules.imports import read_decisions
from querykin.rules.rule import Decision, Link, Rule
from querykin.rules.sheet import read_sheet
from tests.rules.support import SEARCHES, awkward_links, log_from, mine_shop
from tests.support import run, write_csv

LATER = [search for search in SEARCHES if search[0] not in ("harbor tycon", "tsr")] + [
    ("castle bulder", "p10", 9)
]


def solr(model, **options):
    return model.review().export("solr", **options).content.decode().splitlines()


def decide(model, verdict, *rules):
    model.review().file.record(Decision(verdict, Link.parse(rule)) for rule in rules)


def test_decisions_survive_re_mining(tmp_path):
    model = mine_shop(tmp_path)
    decide(model, "accept", "tycon => tycoon")
    decide(model, "reject", "wizard => wizards")
    later = mine_shop(tmp_path, LATER)
    rules = {rule.link.source: rule for rule in later.review().rules()}
    assert rules["tycon"].flags == ("faded",)
    assert (rules["bulder"].new, rules["2"].new) == (True, False)
    assert solr(later, accepted_only=True) == ["tycon => tycon, tycoon"]
    assert {"tycon => tycon, tycoon", "moon light => moon light, moonlight"} < set(solr(later))
    assert not [line for line in solr(later) if "wizards" in line]


@pytest.mark.parametrize(
    "pair", ["Spider-Queen <=> spiderqueen", "the spiderqueen game => the spider queen game"]
)
def test_a_rejection_holds_in_other_punctuation_and_context(shop, pair):
    assert "spiderqueen" in str(solr(shop))
    decide(shop, "reject", pair)
    assert "spiderqueen" not in str(solr(shop))


@pytest.mark.parametrize("to", [*sorted(FORMATS.keys() - {"stopwords"}), "pairs"])
def test_a_blocked_word_is_in_no_export(shop, to):
    decide(shop, "accept", "tycon => tycoon")
    shop.export(to, before := io.BytesIO())
    shop.review().file.record([blocking("Tycon")])
    shop.export(to, after := io.BytesIO())
    assert b"tycon" in before.getvalue()
    assert b"tycon" not in after.getvalue()


def test_a_named_decisions_file_must_exist_and_is_never_overwritten(shop):
    with pytest.raises(QuerykinError, match=r"no decisions file .*decisons"):
        shop.export("solr", decisions="decisons.jsonl")
    with pytest.raises(QuerykinError, match=r"no decisions file .*decisons"):
        shop.review("decisons.jsonl").export("solr")
    with pytest.raises(QuerykinError, match="is the decisions file"):
        shop.export("solr", "querykin-decisions.jsonl")


def test_an_export_replaces_nothing_that_cannot_be_made_again(shop, tmp_path):
    shop.review("other.jsonl").file.record([blocking("darn")])
    folder = shop.store.folder
    for path in (
        "other.jsonl",
        folder / "manifest.json",
        next(folder.rglob("*.npy")),
        shop.store.settings.catalog,
    ):
        before = (tmp_path / path).read_bytes()
        with pytest.raises(QuerykinError, match="somewhere else"):
            shop.export("solr", path)
        assert (tmp_path / path).read_bytes() == before


def test_a_reviewed_sheet_is_replaced_only_once_imported(shop, tmp_path):
    sheet = tmp_path / "rules.csv"
    for _ in range(2):
        shop.export("csv", sheet)
    write_csv(sheet, "decision rule proposed", [("no", "tycon => tycoon", "tycon => tycoon")])
    with pytest.raises(QuerykinError, match="decide import"):
        shop.export("csv", sheet)
    shop.review().file.record(read_sheet(sheet))
    shop.export("csv", sheet)
    assert b"tycon =>" not in sheet.read_bytes()


@pytest.mark.parametrize("pair", [("spider queen", "spiderqueen"), ("x men", "mutants")])
def test_a_rejection_ends_an_earlier_acceptance_in_other_punctuation(shop, pair):
    accepted = Decision("add", Link.of(*pair), when="2020")
    shop.review().file.apply({accepted.key: accepted})
    assert pair[1] in str(solr(shop))
    decide(shop, "reject", f"{pair[0].replace(' ', '-')} <=> {pair[1]}")
    assert pair[1] not in str(solr(shop))


def test_a_rejection_holds_in_the_table_of_pairs_whatever_the_punctuation():
    rows = [("xmen", "x-men"), ("x men", "xmen"), ("x men", "x-men"), ("c++", "cpp"), ("c", "cpp")]
    sources, targets = (pa.array(side, pa.large_string()) for side in zip(*rows, strict=True))
    rejected = [Decision("reject", Link.of(*pair)) for pair in (("x men", "xmen"), ("c++", "cpp"))]
    kept = without_refused(pa.table({"source": sources, "target": targets}).to_reader(), Refusals(rejected))
    assert kept.read_all()["source"].to_pylist() == ["x men", "c"]


@pytest.mark.parametrize("words", [["couch, sofa"], ["couch -> sofa"], ["couch / sofa"], ["r1f0c2a9b77d"]])
def test_a_mistyped_rule_is_not_taken_for_a_filler_word(shop, words):
    with pytest.raises(QuerykinError):
        Decider(None, None).named_links(words)


def test_the_sheet_is_safe_and_reads_back(shop, tmp_path):
    links = [*awkward_links(), Link.of("007", "1-2"), Link.of("-2+3", "@sum", "one-way")]
    shop.review().file.record(Decision("add", link) for link in links)
    rows = list(csv.DictReader(io.StringIO(shop.review().export("csv").content.decode("utf-8-sig"))))
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]
    sheet = write_csv(
        tmp_path / "rules.csv", " ".join(rows[0]), [(row | {"decision": "Yes"}).values() for row in rows]
    )
    assert [decision.link for decision in read_sheet(sheet)] == [rule.link for rule in shop.review().rules()]


def test_a_note_without_a_decision_is_kept_and_decides_nothing(shop, tmp_path):
    sheet, review, rule = tmp_path / "rules.csv", shop.review(), "tycon => tycoon"
    before = review.export("solr").content
    write_csv(sheet, "decision rule note proposed", [("", rule, "=ask the buyers", rule)])
    with pytest.raises(QuerykinError, match="decide import"):
        shop.export("csv", sheet)
    review.file.record(read_decisions(sheet, review.file.read())[0])
    assert review.export("solr").content == before
    shop.export("csv", sheet)
    assert b"'=ask the buyers" in sheet.read_bytes()
    assert read_decisions(sheet, review.file.read()) == ([], 0)


def test_a_reviewed_sheet_accepts_rejects_edits_and_adds(shop, tmp_path):
    run("export", shop.store.folder, "--to", "csv", "-o", "rules.csv")
    with (tmp_path / "rules.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["rule"]: row for row in csv.DictReader(file)}
    rows["2 => ii"] |= {"decision": "accept", "note": "fine"}
    rows["wizards => wizard"]["decision"] = "no"
    rows["tycon => tycoon"]["rule"] = "tycon <=> tycoon"
    rows["tsr => turbo street racing"]["rule"] = "tsr => street racing"
    header = list(rows["2 => ii"])
    rows["new"] = dict.fromkeys(header, "") | {"rule": "scuba => diver"}
    write_csv(tmp_path / "rules.csv", " ".join(header), [row.values() for row in rows.values()])
    run("decide", "import", "rules.csv", "--who", "ann")
    accepted = ["2 => 2, ii", "scuba => scuba, diver", "tsr => tsr, street racing", "tycon, tycoon"]
    assert solr(shop, accepted_only=True) == accepted
    assert not {"wizards => wizards, wizard", "tsr => tsr, turbo street racing"} & set(solr(shop))
    first = json.loads(run("decide", "list", "--json").stdout)[0]
    assert (first["who"], first["note"]) == ("ann", "fine")


@pytest.mark.parametrize(
    ("rows", "message"),
    [([("maybe", "a => b")], "'maybe' is not clear"), ([("yes", "a => b"), ("no", "b => a")], "opposite")],
)
def test_an_unclear_sheet_is_refused(tmp_path, rows, message):
    with pytest.raises(QuerykinError, match=message):
        read_sheet(write_csv(tmp_path / "rules.csv", "decision rule", rows))


def test_the_command_line_decides(shop):
    folder = shop.store.folder
    run("decide", "accept", "tycoon", "tycon")
    run("decide", "accept", Link.parse("2 => ii").id, "--model", folder)
    run("decide", "add", "scuba", "diver", "c++", "--one-way")
    run("decide", "edit", "wizards", "wizard", "--into", "mage => wizard")
    run("decide", "reject", "gamebox")
    assert run("export", folder, "--to", "stopwords").stdout == ""
    run("decide", "undo", "gamebox")
    assert run("export", folder, "--to", "stopwords").stdout == "gamebox\n"
    result = run("export", folder, "--to", "solr", "--accepted-only")
    assert (
        result.stdout
        == "2 => 2, ii\nmage => mage, wizard\nscuba => scuba, diver, c++\ntycon => tycon, tycoon\n"
    )
    assert "would drop a symbol" in result.stderr
    assert "querykin-decisions.jsonl" in result.stderr
    assert "no decision" in run("decide", "undo", "gamebox", status=2).stderr


def test_an_imported_file_shows_what_the_clicks_contradict(shop, tmp_path):
    decide(shop, "reject", "wizards => wizard")
    (tmp_path / "old.txt").write_text("tycon, tycoon\nharbor, orchard\nwizard, wizards\nblimp => airship\n")
    output = run("decide", "import", "old.txt", "--model", shop.store.folder).stdout
    assert "contradict 1 " in output
    flags = {str(rule.link): rule.flags for rule in shop.review().rules() if rule.status == "accepted"}
    assert flags == {
        "tycon <=> tycoon": (),
        "harbor <=> orchard": ("contradicted",),
        "blimp =>> airship": ("finds nothing",),
    }
    decide(shop, "add", "blimp => zephyrion")  # in a title that nobody clicked
    assert [rule.flags for rule in shop.review().rules() if rule.link.target == "zephyrion"] == [()]


def test_diff_lists_what_there_is_to_review(shop, tmp_path):
    later = mine_shop(tmp_path, LATER)
    decide(shop, "accept", "tycon => tycoon")
    found = json.loads(run("diff", shop.store.folder, later.store.folder, "--json").stdout)
    assert [rule["rule"] for rule in found["gained"]] == ["bulder => builder"]
    assert [rule["rule"] for rule in found["lost"]] == ["tsr => turbo street racing"]
    assert [(c["new"]["source"], c["what"]) for c in found["changed"]] == [
        ("tycon", "accepted, but now: faded")
    ]
    assert "1 gained, 1 lost, 1 changed" in run("diff", shop.store.folder, later.store.folder).stdout


def test_replay_counts_gains_breaks_and_failures(shop):
    decide(shop, "add", "diver =>> keeper")
    searches = [("harbor tycon", "p3", 4), ("deep diver", "p9", 3), ("castle bulder", "p10", 5)]
    searches += [("wizzard", None, 6), ("secret thing", None, 2), ("harbor", "gone", 7)]
    found = shop.review().replay(log_from(searches), quiet=True)
    assert (found.searches, found.clicks, found.clicks_outside_catalog) == (20, 12, 7)
    assert (found.without_rules.no_result, found.with_rules.no_result) == (17 / 20, 16 / 20)
    assert (found.without_rules.mean_reciprocal_rank, found.with_rules.worse) == (3 / 12, 3 / 12)
    effects = [(e.rule, e.gained, e.broke) for e in found.rules if e.touched]
    assert effects == [("tycon => tycoon", 4, 0), ("diver =>> keeper", 0, 3)]
    assert [(f.query, f.fix) for f in found.failing[:2]] == [
        ("wizzard", "wizzard => wizard"),
        ("castle bulder", "bulder => builder"),
    ]
    assert "secret" not in repr(found)


def test_replay_counts_a_group_as_one_rule(shop):
    decide(shop, "add", "[Diver, frogman, scuba man, &]")
    found = shop.review().replay(log_from([("deep frogman", "p9", 4), ("scuba man", "p9", 3)]), quiet=True)
    assert [(e.rule, e.gained) for e in found.rules if e.touched] == [("[Diver, frogman, scuba man, &]", 7)]


def test_replay_keeps_each_click_with_its_own_rank(shop):
    found = shop.review().replay(
        log_from([("galaxy raiders", p, n) for p, n in (("p1", 6), ("p2", 2), ("p3", 2))])
    )
    assert found.without_rules.mean_reciprocal_rank == (6 + 2 / 2) / 10


def test_replay_on_the_command_line(shop, tmp_path):
    rows = [("harbor tycon", "p3", "2026-02-01"), ("deep diver", "p9", "2026-01-01")]
    arguments = ["replay", shop.store.folder, write_csv(tmp_path / "log.csv", "query sku time", rows)]
    found = json.loads(run(*arguments, "--since", "2026-01-15", "--json").stdout)
    assert (found["searches"], found["with_rules"]["mean_reciprocal_rank"]) == (1, 1)
    assert "tycon => tycoon" in run(*arguments).stdout
    other = write_csv(tmp_path / "other.csv", "id title", [("z", "Zebra")])
    assert "is on a product of" in run(*arguments, "--catalog", other, status=2).stderr


def test_top_takes_the_busiest_rules_also_when_waiting_ones_are_admitted():
    waiting = Rule(Link.of("settee", "sofa"), "synonym", 0.6, 5, held=True)
    busy = Rule(Link.of("sofa", "sofas"), "inflection", 0.99, 500)
    assert Choice(min_score=0.5, top=1).shipped([waiting, busy]) == [busy]
    assert Choice(top=1).for_review([waiting, busy]) == [waiting]


@pytest.mark.parametrize("min_score", [None, 0.6, 0.7, 0.8, 0.9])
def test_min_score_trims_the_sheet_by_confidence_alone_and_ships_what_the_help_says(min_score):
    held = [Rule(Link.of("settee", "sofa"), "synonym", 0.85, 5, held=True)]
    choice = Choice(min_score=min_score)
    assert choice.for_review(held) == ([] if min_score == 0.9 else held)
    assert choice.shipped(held) == (held if min_score == 0.6 else [])
    assert choice.waiting(held) == (held if min_score in (None, 0.7, 0.8) else [])
