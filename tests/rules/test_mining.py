import subprocess
import sys

import pytest

import querykin
from querykin.rules.mining.from_lexicon import Candidate
from querykin.rules.mining.propose import _linked
from querykin.rules.rule import Decision, Link
from tests.rules.support import SEARCHES, log_from, mine_shop
from tests.support import crowd, log_of


def shipped(model):
    return {str(rule.link): rule for rule in model.review().rules() if rule.ships()}


def test_rules_point_to_the_words_of_titles(shop):
    assert shipped(shop).keys() >= {
        *(
            "raiders 2 => raiders ii",
            "collectors => collector's",
            "tycon => tycoon",
            "moon light => moonlight",
        ),
        *("spiderqueen => spider queen", "tsr => turbo street racing", "wizards => wizard"),
        "gamebox => (nothing)",
    }
    assert all(rule.evidence.products[1] for rule in shipped(shop).values() if rule.link.target)


def test_rules_come_busiest_first_with_their_evidence(shop):
    rules = list(shipped(shop).values())
    assert [rule.searches for rule in rules] == sorted((rule.searches for rule in rules), reverse=True)
    rule = shipped(shop)["tycon => tycoon"]
    assert (rule.searches, rule.kind, rule.evidence.gained, rule.evidence.broke) == (8, "spelling", 8, 0)
    assert (rule.evidence.examples, rule.evidence.results) == ([("harbor tycon", 8)], ["Harbor Tycoon"])


def test_a_popular_name_is_foreseen_without_its_space(shop):
    assert shipped(shop)["rally4 => rally 4"].searches == 0


def test_nothing_under_the_privacy_floor_shows(tmp_path):
    rare = [("rally4", "p4", 2), ("harbor tycon for secretname", "p3", 1)]
    review = mine_shop(tmp_path, SEARCHES + rare).review()
    review.file.record([Decision("add", Link.of("secretname", "probe"))])
    rules = {rule.link.source: rule for rule in review.rules()}
    assert (rules["rally4"].searches, rules["rally4"].evidence.gained, rules["probe"].searches) == (
        0,
        None,
        0,
    )
    assert "keepr" not in repr(rules)
    assert "for secretname" not in repr(rules)


def test_without_a_catalogue_same_is_mutual_and_a_misspelling_one_way(demo_folder):
    rules = shipped(querykin.demo(catalog=None, quiet=True))
    assert "fridge <=> refrigerator" in rules
    spellings = [rule.link for rule in rules.values() if rule.kind == "spelling"]
    assert spellings
    assert {link.direction for link in spellings} == {"one-way"}
    assert "fridge => refrigerator" in shipped(querykin.load(demo_folder))


def test_siblings_and_narrower_terms_make_no_rule_unasked(demo_folder):
    model = querykin.load(demo_folder)
    pairs = model.pairs("vote").to_pylist() + model.pairs("fused").to_pylist()
    apart = {Link.of(p["source"], p["target"]).id for p in pairs if p["relation"] == "sibling"}
    assert apart
    assert apart.isdisjoint(rule.id for rule in model.review().rules())
    assert "narrower" not in {rule.kind for rule in model.review().rules()}


def test_tags_stay_whole():
    spellings = ["hip-hop", "hip hop", "hip-hop", "hiphop"]
    rows = [(f"u{user}", f"rapper{n}", spellings[user % 4]) for user in range(24) for n in range(6)]
    rows += [(f"u{user}", f"band{n}", "jazz") for user in range(24) for n in range(6)]
    model = querykin.mine(log_of("user resource tag", rows), quiet=True)
    assert Link.of("hip hop", "hip-hop").id in {rule.id for rule in shipped(model).values()}
    assert b'skos:altLabel "hip hop"' in model.review().export("skos").content


def test_words_that_differ_in_an_accent_and_in_meaning_get_no_rule():
    clicks = {
        f"{word} {rest}": rest for word in ("año", "ano") for rest in ("nuevo", "escolar", "chino", "fiscal")
    }
    clicks |= {"año": "year", "ano": "anatomy"}
    rows = [row for query, result in clicks.items() for row in crowd(query, result, 16 - 8 * query.isascii())]
    rules = querykin.mine(log_of("user query resource", rows), quiet=True).review().rules()
    assert {rule.link.source for rule in rules} == {"ano nuevo", "ano escolar", "ano chino", "ano fiscal"}


def test_row_order_changes_nothing(shop, tmp_path):
    assert mine_shop(tmp_path, SEARCHES[::-1]).review().rules() == shop.review().rules()


def test_a_model_without_the_default_methods_says_how_to_get_rules():
    with pytest.raises(querykin.QuerykinError, match="--methods cosine,fused"):
        querykin.mine(log_from(SEARCHES), methods="cosine", quiet=True).export("solr")


def test_exporting_loads_neither_numba_nor_duckdb(shop):
    script = (
        f"import sys, querykin; querykin.load({str(shop.store.folder)!r}).export('solr')\n"
        "assert not {'numba', 'duckdb'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_tags_in_brackets_make_a_pair_and_no_group():
    candidate = Candidate("[spoiler]", "[spoilers]", "inflection", 0.9, "", safe=True, mutual=True)
    assert list(_linked([candidate])) == [Link("[spoiler]", "[spoilers]", "both")]
