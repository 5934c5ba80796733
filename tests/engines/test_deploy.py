"""Deploying onto indexes that have analysis of their own, and undoing it."""

import json
import random
import shutil

import pytest
from typer.testing import CliRunner

import querykin
from querykin import Decision, Link, QuerykinError
from querykin.cli.app import app
from querykin.core.remote import Remote, RemoteError
from querykin.deploy import builtin_analyzers, procedure
from tests.engines.shops import SHOPS, OpenSearchShop

RULES = ["couch <=> sofa", "sneakers => running shoes", "icebox => fridge", "screen => monitor"]
SOFAS = {"red sofa", "oak divan"}


@pytest.fixture(params=SHOPS)
def shop(request):
    return SHOPS[request.param](request.getfixturevalue(request.param))


@pytest.fixture
def review(demo_folder, tmp_path):
    review = querykin.load(demo_folder).review(tmp_path / "decisions.jsonl")
    review.file.record(Decision("add", Link.parse(rule)) for rule in [*RULES, "cheap => (nothing)"])
    return review


def deploy(review, shop, **options):
    return review.deploy(shop.url, **{"yes": True, "accepted_only": True} | options)


def test_the_shop_s_own_analysis_keeps_working_and_rollbacks_are_exact(shop, review):
    searches = ["sofa", "divan", "shoe", "television", "flat screen", "red sofa"]
    original, found = shop.settings(), {text: shop.search(text) for text in searches}
    assert (found["sofa"], found["shoe"], shop.search("icebox")) == (SOFAS, {"running shoes"}, set())
    assert any("icebox" in line for line in deploy(review, shop, dry_run=True).added)
    assert shop.settings() == original

    assert "finds" in deploy(review, shop).proof
    first = shop.settings()
    assert {text: shop.search(text) for text in searches} == found
    assert (shop.search("Icebox"), shop.search("sneakers")) == ({"steel fridge"}, {"running shoes"})
    assert "red sofa" in shop.search("couch")
    shop.add(["blue lamp"])
    assert shop.search("lamp", "all") == {"blue lamp"}
    assert deploy(review, shop, yes=False).steps == []
    assert shop.settings() == first

    review.reject("icebox => fridge")
    assert all("icebox" in line for line in deploy(review, shop).removed)
    assert (shop.search("icebox"), shop.search("sofa")) == (set(), SOFAS)
    for earlier in (first, original):
        deploy(review, shop, rollback=True)
        assert shop.settings() == earlier
    with pytest.raises(QuerykinError, match=r"no deploy to .* to roll back"):
        deploy(review, shop, rollback=True)


@pytest.mark.parametrize("engine", ["opensearch", "solr"])
def test_no_search_loses_a_result_whatever_the_two_sets_of_synonyms(request, review, engine):
    chance, words = random.Random(0), [f"w{n}" for n in range(12)]

    def text(longest):
        return " ".join(chance.sample(words, chance.randint(1, longest)))

    own = [f"{text(2)}, {text(2)}" for _ in range(3)]
    shop = SHOPS[engine](request.getfixturevalue(engine), synonyms=own)
    shop.add({text(4) for _ in range(40)})
    pairs = {(text(1), text(2)) for _ in range(10)}
    review.accept(*(Link.of(*pair, "one-way") for pair in sorted(pairs) if pair[0] != pair[1]))
    before = {search: shop.search(search) for search in {*words, *(text(2) for _ in range(80))}}
    deploy(review, shop)
    after = {search: shop.search(search) for search in before}
    assert [search for search in before if not before[search] <= after[search]] == []
    assert after != before


def fail_at(patch, number, error, delivered, lasting=False):
    """Fail a request from the first change on: each change, and the first search after the last one."""
    send, seen = Remote.send, []

    def failing(remote, method, action, body=None):
        is_search = action in ("_count", "select", "search")
        is_change = method != "GET" and action != "_analyze" and not is_search
        counts = is_change or (is_search and seen and not seen[-1])
        seen.extend([is_search] * bool(counts))
        if (counts and len(seen) == number) or (lasting and len(seen) >= number):
            if delivered and counts and len(seen) == number:
                send(remote, method, action, body)
            raise error
        return send(remote, method, action, body)

    patch.setattr(Remote, "send", failing)


@pytest.mark.parametrize(
    ("is_first", "error", "delivered"),
    [(True, RemoteError("Refused."), False), (False, KeyboardInterrupt(), True)],
    ids=["a first deploy is refused", "a later one is interrupted"],
)
def test_a_failure_at_any_step_restores_the_settings(shop, review, is_first, error, delivered):
    if not is_first:
        deploy(review, shop)
        review.accept("cooler => fridge")
    before = shop.settings()
    for number in range(1, 20):
        with pytest.MonkeyPatch.context() as patch:
            fail_at(patch, number, error, delivered)
            try:
                deploy(review, shop)
                break
            except (QuerykinError, KeyboardInterrupt):
                pass
        assert shop.settings() == before, number
        assert shop.search("sofa") == SOFAS
    assert 2 < number < 19
    assert shop.settings() != before


def test_rules_that_no_search_shows_are_taken_out_again(shop, review, monkeypatch):
    before = shop.settings()
    kind = getattr(procedure, type(shop).__name__.removesuffix("Shop"))
    count = kind.count
    monkeypatch.setattr(kind, "count", lambda self, text, phrase=False: phrase and count(self, text, phrase))
    with pytest.raises(QuerykinError, match=r"does not find .* as it was before"):
        deploy(review, shop)
    assert shop.settings() == before


@pytest.mark.parametrize("rollback", [False, True])
def test_the_next_run_opens_an_index_that_a_lost_connection_left_closed(opensearch, review, rollback):
    shop = OpenSearchShop(opensearch)
    before = shop.settings()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(procedure, "_RESTORE_PAUSES", (0,))
        fail_at(patch, 2, RemoteError("Lost."), delivered=True, lasting=True)
        with pytest.raises(QuerykinError, match=r"could not be restored.*--rollback"):
            deploy(review, shop)
    assert deploy(review, shop, rollback=rollback).applied
    assert shop.search("icebox") == (set() if rollback else {"steel fridge"})
    assert (shop.settings() == before) == rollback


def test_the_command_asks_before_it_closes_an_index_and_keeps_no_password(
    opensearch, review, demo_folder, tmp_path
):
    shop = OpenSearchShop(opensearch, {"title": {"type": "text"}}, {})
    before, model = shop.settings(), shutil.copytree(demo_folder, tmp_path / "model")
    url = shop.url.replace("//", "//ann:hunter2@")
    words = ["deploy", str(model), url, "--decisions", str(review.file.path)]
    refused = CliRunner().invoke(app, words)
    assert "--yes" in str(refused.exception)
    assert "+ icebox => icebox, fridge" in refused.stdout
    assert shop.settings() == before
    checked = review.export("solr", check=shop.url).content
    done = CliRunner().invoke(app, [*words, "--yes"], catch_exceptions=False)
    assert review.export("solr", check=shop.url).content == checked
    assert shop.search("cheap icebox") == {"steel fridge"}
    assert "hunter2" not in done.output + (tmp_path / "querykin-deployed.json").read_text()
    shutil.rmtree(model)
    CliRunner().invoke(app, [*words, "--yes", "--rollback"], catch_exceptions=False)
    assert shop.settings() == before


def test_built_in_analysers_are_extended_and_unfit_ones_left_alone(opensearch, review):
    names = [*builtin_analyzers._PLAIN, *builtin_analyzers._STEMMERS, "keyword", "cjk"]
    fields = {name: {"type": "text", "analyzer": name} for name in names}
    fields["title"] = {"type": "text", "copy_to": names}
    fields["parts"] = {"type": "nested", "properties": {"name": {"type": "text", "norms": False}}}
    shop = OpenSearchShop(opensearch, fields, {})
    text = "L'homme qu'il dell'arte The dog's running shoes für Häuser niños corações och også дома 3.5mm"

    def tokens():
        mapped = shop.settings()[shop.path[1:]]["mappings"]["properties"]
        bodies = ({"analyzer": mapped[name].get("search_analyzer", name), "text": text} for name in names)
        return [opensearch.call("POST", f"{shop.path}/_analyze", body) for body in bodies]

    before, analysed = shop.settings(), tokens()
    assert len(deploy(review, shop).notes) == 2
    assert tokens() == analysed
    assert [name for name in names if not shop.search("icebox", name)] == ["keyword", "cjk"]
    assert deploy(review, shop).steps == []
    deploy(review, shop, rollback=True)
    assert shop.settings() == before


def test_the_index_s_default_search_analyser_is_the_one_extended(opensearch, review):
    analysis = {"analyzer": {"default_search": {"type": "standard", "stopwords": ["please"]}}}
    shop = OpenSearchShop(opensearch, {"title": {"type": "text", "analyzer": "simple"}}, analysis)
    before = shop.settings()
    deploy(review, shop)
    assert shop.search("icebox please") == {"steel fridge"}
    deploy(review, shop, rollback=True)
    assert shop.settings() == before


def test_synonyms_in_a_file_on_the_server_keep_working(opensearch, review):
    (opensearch.folder / "config" / "shop.txt").write_text("sofa, divan\n")
    analysis = {
        "filter": {"ours": {"type": "synonym_graph", "synonyms_path": "shop.txt", "updateable": True}},
        "analyzer": {"searching": {"tokenizer": "standard", "filter": ["lowercase", "ours"]}},
    }
    title = {"type": "text", "analyzer": "standard", "search_analyzer": "searching"}
    shop = OpenSearchShop(opensearch, {"title": title}, analysis)
    assert "own synonyms" in dict(deploy(review, shop).left_out)[Link.parse("couch <=> sofa")]
    assert (shop.search("sofa"), shop.search("divan"), shop.search("icebox")) == (
        SOFAS,
        SOFAS,
        {"steel fridge"},
    )


def test_a_deploy_takes_over_from_an_export_that_was_loaded_by_hand(opensearch, review):
    review.accept("cooler => monitor", "monitor => fridge")  # "cooler" never finds all that "monitor" does
    analysis = json.loads(review.export("opensearch", accepted_only=True).content)["analysis"]
    title = {"type": "text", "analyzer": "standard", "search_analyzer": "querykin"}
    shop = OpenSearchShop(opensearch, {"title": title}, analysis)
    shop.add(["wide monitor"])
    review.reject("icebox => fridge")
    assert any("loaded by hand" in note for note in deploy(review, shop).notes)
    assert (shop.search("icebox"), shop.search("sneakers")) == (set(), {"running shoes"})


def test_a_rollback_keeps_what_the_shop_has_added_since(meilisearch, review):
    shop = SHOPS["meilisearch"](meilisearch)
    own = shop.settings()["synonyms"]
    deploy(review, shop)
    edited = shop.settings()["synonyms"] | {"icebox": ["fridge", "freezer"]}
    meilisearch.call("PUT", f"{shop.path}/settings/synonyms", edited)
    deploy(review, shop, rollback=True)
    assert shop.settings()["synonyms"] == own | {"icebox": ["freezer"]}
