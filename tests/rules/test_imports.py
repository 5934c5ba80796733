"""A team's own files: what is read from them, what comes back, and when an export may replace them."""

import io
import os
import re

import numpy as np
import pytest

from querykin import Decision, Link, QuerykinError
from querykin.api.decide import Decider
from querykin.rules.decisions import blocking
from querykin.rules.imports import read_decisions, read_lines
from querykin.rules.rule import Rule
from querykin.rules.sheet import read_sheet, sheet_of
from tests.rules.support import OWN_FILES, SEARCHES, import_file, mine_shop
from tests.support import write_csv


def meaning(text):
    """Each (typed, searched for) of a `synonyms.txt`, by a parser that shares nothing with the product's."""
    arrows = set()
    for line in text.splitlines():
        if line.strip() and not line.startswith("#"):
            hidden = re.sub(r"\\(.)", lambda escape: f"<{ord(escape[1])}>", line).replace("<61>>", "<61><62>")
            hidden = hidden.replace("=<62>", "<61><62>")
            sides = [{term.strip() for term in side.split(",")} for side in hidden.split("=>")]
            arrows |= {(typed, found) for typed in sides[0] for found in sides[-1]}
    return arrows


def own_rules(review):
    return review.export("solr", accepted_only=True).content.decode()


def saved(folder, text, name="synonyms.txt", encoding="utf-8"):
    (folder / name).write_text(text, encoding, newline="")
    return folder / name


@pytest.mark.parametrize("path", OWN_FILES, ids=lambda path: path.stem)
def test_own_rules_come_back_as_spelt_and_line_for_line(shop, path):
    review, text = import_file(shop.review(), path), path.read_text("utf-8")
    assert meaning(own_rules(review)) == meaning(text)
    assert own_rules(review).count("\n") == len(re.findall(r"(?m)^[^#\n]", text))
    assert read_decisions(path, review.file.read()) == ([], 0)


@pytest.mark.parametrize("seed", range(10))
def test_any_file_keeps_its_meaning_and_survives_a_sheet(shop, tmp_path, seed):
    random, terms = (
        np.random.default_rng(seed),
        ["a", "A", "b-c", "b c", "d++", "土豆", r"e\,f", "[g]", "h's"],
    )

    def side(least):
        return ", ".join(random.choice(terms, random.integers(least, 4), replace=False))

    text = "".join(
        f"{side(2)}\n" if random.random() < 0.4 else f"{side(1)} => {side(1)}\n" for _ in range(25)
    )
    review = import_file(shop.review(), saved(tmp_path, text))
    assert meaning(own_rules(review)) == meaning(text)
    sheet = review.export("csv", accepted_only=True).content.decode().replace("\n,", "\nyes,")
    import_file(review, saved(tmp_path, sheet, "rules.csv"))
    assert meaning(own_rules(review)) == meaning(text)


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r"), ("cp1251", "\n")])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, end):
    lines = ["# мебель", "", "диван, софа, кушетка, ", "холодилник => холодильник", "одно"]
    read = read_lines(saved(tmp_path, end.join(lines), encoding=encoding))
    expected = [("[диван, софа, кушетка]", "мебель"), ("холодилник =>> холодильник", "")]
    assert [(str(link), comment) for link, comment in read] == expected


@pytest.mark.parametrize("line", [b"a => b => c", b"a =>", b"a\tb", b"caf\xc3\xa9, b\xffr, th\xc3\xa9"])
def test_a_bad_line_is_named(tmp_path, line):
    (path := tmp_path / "synonyms.txt").write_bytes(b"x, y\n" + line + b"\n")
    with pytest.raises(QuerykinError, match=r"synonyms\.txt, line 2"):
        read_lines(path, "utf-8")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("s(100000001,1,'sofa',n,1,0).\ns(100000001,2,'couch',n,1,0).", "WordNet"),
        ("---\n- search: sofa, couch", "YAML"),
        ("synonyms:\n  sofa: [couch, settee]\n  tv: [telly, television]", "YAML"),
        ('{"sofa": {"also": "couch"}}', "JSON"),
        ('[\n  "sofa, couch",\n  "tv, telly"\n]', "JSON"),
        ("<synonyms>\n<set>sofa, couch</set>\n</synonyms>", "XML"),
        ("sofa =>\n  SYNONYM: couch", "Querqy"),
        ('sofa,"couch, settee"\ntv,"telly, television"', "quoted cells"),
        ("sofa\tcouch, settee\ntv\ttelly, television", "tabs"),
        ("sofa -> couch, settee", "arrows"),
        ("user_id,query,sku\nu1,sofa,p1", "header"),
        ("sofa\ncouch\nwell, then", "single terms"),
    ],
)
def test_another_kind_of_file_is_refused(tmp_path, text, kind):
    with pytest.raises(QuerykinError, match=f"looks like .*{kind}"):
        read_decisions(saved(tmp_path, text), {})


def test_a_group_obeys_rejections_and_blocks_and_keeps_the_rest(shop, tmp_path):
    review = shop.review()
    review.file.record([Decision("reject", Link.of("sofa", "day bed"))])
    import_file(review, saved(tmp_path, "Sofa, couch, day-bed, darn seat\n"))
    review.file.record([blocking("darn")])
    assert meaning(own_rules(review)) == meaning("Sofa, couch\ncouch, day-bed")
    assert b"darn" not in review.export("csv").content


def test_a_group_settles_its_pairs_and_is_checked_against_the_clicks(shop, tmp_path):
    review = import_file(shop.review(), saved(tmp_path, "Tycon, tycoon, magnate\nharbor, orchard, quay\n"))
    flags = {
        str(rule.link): rule.flags for rule in review.rules() if re.search("(?i)tycon|quay", str(rule.link))
    }
    assert flags == {"[Tycon, tycoon, magnate]": (), "[harbor, orchard, quay]": ("contradicted",)}
    assert b'"magnate"' in review.export("skos").content


def sheet_with(rules, verdict="reject"):
    return (
        sheet_of([Rule(Link.parse(rule), "spelling", 1, 1) for rule in rules])
        .decode("utf-8-sig")
        .replace("\n,", f"\n{verdict},")
    )


def test_a_sheet_is_read_in_its_encoding_or_refused(tmp_path):
    rules = ["холодилник => холодильник", "диваны => диван"]
    sheet = saved(tmp_path, sheet_with(rules), "rules.csv", "cp1251")
    assert [str(decision.link) for decision in read_sheet(sheet)] == rules
    with pytest.raises(QuerykinError, match="not the rule that was proposed"):
        read_sheet(sheet, "cp1252")
    sheet.write_bytes(sheet_with(rules).encode("cp1252", "replace"))  # as a Western Excel saves it
    with pytest.raises(QuerykinError, match="not the rule that was proposed"):
        read_sheet(sheet)


def test_a_sheet_with_one_column_sorted_is_refused(tmp_path):
    rows = [("", "a => b", "c => d"), ("", "c => d", "a => b")]
    with pytest.raises(QuerykinError, match="out of line"):
        read_sheet(write_csv(tmp_path / "rules.csv", "decision rule proposed", rows))


@pytest.mark.parametrize("to", ["solr", "pairs", "csv", "algolia"])
def test_an_export_replaces_its_own_output_until_that_is_edited(shop, tmp_path, to):
    path = tmp_path / "out"
    shop.export("querqy", path)
    shop.export(to, path)
    edited = path.read_bytes() + b"telly, television\n"
    path.write_bytes(edited)
    with pytest.raises(QuerykinError, match="--force"):
        shop.export(to, path)
    assert path.read_bytes() == edited
    shop.export(to, path, force=True)
    assert b"telly" not in path.read_bytes()


@pytest.mark.parametrize(
    ("to", "text"), [("solr", "# ticket 41\nC++, cpp\n"), ("stopwords", "# polite\nplease\n")]
)
def test_a_hand_kept_file_is_replaced_once_all_of_it_is_imported(shop, tmp_path, to, text):
    path = saved(tmp_path, text)
    for addition in ("", "# one more remark\n"):
        path.write_text(text + addition)
        with pytest.raises(QuerykinError, match="decide import"):
            shop.export(to, path)
        import_file(shop.review(), path, filler=to == "stopwords")
    shop.export(to, path)
    assert text.splitlines()[1] in path.read_text().splitlines()


def test_a_sheet_that_reverses_a_decision_or_has_a_new_column_is_kept(shop, tmp_path):
    rule, review = "couch <=> sofa", shop.review()
    for verdict in ("reject", "add"):
        review.file.record([Decision(verdict, Link.parse(rule))])
    sheet = write_csv(tmp_path / "rules.csv", "decision rule proposed", [("reject", rule, rule)])
    with pytest.raises(QuerykinError, match="holds a review"):
        shop.export("csv", sheet)
    write_csv(sheet, "decision rule proposed owner", [("", rule, rule, "legal")])
    with pytest.raises(QuerykinError, match="holds a review"):
        shop.export("csv", sheet)


def test_the_mined_entities_are_replaced_only_by_entities_and_by_force(tmp_path):
    path = write_csv(tmp_path / "entities.csv", "entity alias", [("Harbor Tycoon", "ht")])
    model, before = mine_shop(tmp_path, entities=path), path.read_bytes()
    for to, force in (("entities", False), ("solr", True)):
        with pytest.raises(QuerykinError, match="somewhere else"):
            model.export(to, path, force=force)
    assert path.read_bytes() == before


def test_a_write_that_is_cut_short_is_an_error(shop):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with io.FileIO(reading), io.FileIO(writing, "w") as full:
        while full.write(bytes(4096)):
            pass
        with pytest.raises(QuerykinError, match="Cannot write the output"):
            shop.export("solr", full)


def test_an_accepted_rule_keeps_its_direction_when_it_fades(tmp_path):
    model = mine_shop(tmp_path)
    decider = Decider(None, None)
    decider.file.record(decider.accepting(["tycoon", "tycon"]))
    undirected = Decision("accept", Link.of("turbo street racing", "tsr"), as_proposed=True)
    decider.file.record([undirected])
    assert not decider.file.read()[Link.of("tycon", "tycoon").id].as_proposed
    expected = "tsr => tsr, turbo street racing\ntycon => tycon, tycoon\n"
    assert own_rules(model.review()) == expected
    later = mine_shop(tmp_path, [search for search in SEARCHES if search[0] not in ("harbor tycon", "tsr")])
    assert own_rules(later.review()) == expected
