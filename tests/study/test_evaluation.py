import csv
import json

import numpy as np
import pytest

import querykin
from querykin.study.evaluation.results import FIGURES
from querykin.study.evaluation.scoring import in_head
from tests.support import crowd, log_of, run, write_csv

TOY_JUDGMENTS = [("a", "b", 1), ("a", "c", 1), ("a", "d", 0), ("e", "f", 1), ("g", "h", 1), ("i", "j", 0)]
TOY_LISTS = [("a", "b", 1), ("a", "x", 2), ("a", "d", 3), ("e", "f", 1), ("i", "y", 1)]
PAIRS = "query similar_query label"


def mine(rows, **options):
    log = log_of("user query resource", rows)
    return querykin.mine(log, **{"methods": "cosine", "quiet": True} | options)


@pytest.fixture(scope="module")
def model():
    """Twelve queries with one result in common, so that each has eleven neighbours."""
    return mine([row for query in "abcdefghijxy" for row in crowd(query, "page", 9 if query == "a" else 3)])


def toy(model, judgments=None, lists=None):
    judgments = log_of(PAIRS, TOY_JUDGMENTS) if judgments is None else judgments
    lists = log_of("source target rank", TOY_LISTS) if lists is None else lists
    return model.evaluate(judgments, baselines={"toy": lists}, quiet=True)


def figures(found, k, system="toy", group="all"):
    return [found.score(system, figure, k, group).value for figure in FIGURES]


def test_the_toy(model):
    found = toy(model)
    assert figures(found, 5) == pytest.approx([0.75, 1 / 3, 0.5, 0.75, 0.6])
    assert figures(found, 1) == pytest.approx([1, 0.5, 0.5, 0.75, 2 / 3])
    assert [found.score("toy", figure, 5).count for figure in FIGURES] == [2, 4, 3, 4, 3]


def test_systems_that_score_alike_are_said_to_tie(model):
    lists = log_of("source target rank", TOY_LISTS)
    found = model.evaluate(log_of(PAIRS, TOY_JUDGMENTS), baselines={"one": lists, "two": lists}, quiet=True)
    strict = found.page().sections[0].findings[1]
    assert strict == "Strict precision at 1: one and two tie at 50.0%, not clearly ahead of cosine."


def test_queries_with_a_partner_to_find_are_also_scored_apart():
    """`lone` has an intent to itself, and the partners of `c` are under the floor or not in the log."""
    rows = (
        crowd("a", "p1") + crowd("b", "p1") + crowd("c", "p2") + crowd("lone", "p2") + crowd("rare", "p2", 1)
    )
    intents = {"a": "one", "b": "one", "c": "two", "rare": "two", "unseen": "two", "lone": "three"}
    found = mine(rows).evaluate(log_of("query intent", intents.items()), quiet=True)
    everyone, partnered = (found.score("cosine", "strict_precision", 1, g) for g in ("all", "with a partner"))
    assert (everyone.value, everyone.count) == (pytest.approx(3 / 6), 6)
    assert (partnered.value, partnered.count) == (pytest.approx(3 / 4), 4)
    summary = found.page().sections[0]
    assert [table.caption for table in summary.tables] == [
        "All test queries: 6",
        "Test queries with a partner to find: 4 of 6",
    ]
    assert "Strict precision at 1 (queries with a partner to find): cosine reaches 75.0%." in summary.findings


def test_groups_and_means_over_no_queries(model):
    rows = [(*row, "Easy" if row[0] == "i" else "hard") for row in TOY_JUDGMENTS]
    found = toy(model, log_of(f"{PAIRS} difficulty", rows))
    assert found.groups == {
        "all": 4,
        "with a partner": 3,
        "head": 1,
        "tail": 3,
        "difficulty: easy": 1,
        "difficulty: hard": 3,
    }
    assert figures(found, 5, group="head") == pytest.approx([0.5, 1 / 3, 0.5, 1, 2 / 3])
    assert figures(found, 5, group="difficulty: easy") == [None, 0, None, 1, 0]
    assert "n/a" in str(found.page())


@pytest.mark.parametrize(
    ("frequency", "head"), [([*range(20)], [18, 19]), ([1] * 19 + [5], [19]), ([2] * 20, []), ([3], [0])]
)
def test_the_head_is_the_most_frequent_tenth(frequency, head):
    assert np.flatnonzero(in_head(np.array(frequency))).tolist() == head


def test_lists_are_extended_to_ten_and_other_methods_computed():
    rows = [row for query in "abcdefghijkl" for row in crowd(query, "page")]
    judgments = log_of(PAIRS, [("a", "k", 1)])
    found = mine(rows, top=5).evaluate(judgments, methods="cosine,jaccard", quiet=True)
    assert [found.score(system, "recall", k).value for system in found.systems for k in (5, 10)] == [0, 1] * 2


@pytest.mark.parametrize("seed", range(3))
def test_intents_score_as_the_pairs_that_they_imply(model, seed):
    random = np.random.default_rng(seed)
    intents = dict(zip("abcdefghijz", map(str, random.choice(["p", "q", "r", "other"], 11)), strict=True))
    pairs = [
        (query, other, int(intents[query] == intents[other]))
        for query in intents
        for other in intents
        if query != other and intents[query] != "other"
    ]
    by_intent, by_pairs = (
        toy(model, log_of("query intent", intents.items())),
        toy(model, log_of(PAIRS, pairs)),
    )
    for one, other in zip(by_intent.scores, by_pairs.scores, strict=True):
        assert (one.value, one.count) == (pytest.approx(other.value), other.count)
    assert by_intent.judged.listable == by_pairs.judged.listable


def lines(rows, form):
    return "".join(form.format(*row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        lines(TOY_JUDGMENTS, "{}\t{}\t{}"),
        "Anfrage;Vorschlag;Urteil\n" + lines(TOY_JUDGMENTS, "{};{};{},0"),
        "id,Label,Similar Query,Query\n" + lines(TOY_JUDGMENTS, "7,{2}, {1} ,{0}").upper(),
        "query,paraphrase,label\n"
        + lines([(a, b, ["No", "yes"][c]) for a, b, c in TOY_JUDGMENTS], "{},{},{}"),
        "query,candidate,label\na,A,1\na,x,\n,,\n" + lines(TOY_JUDGMENTS * 2, "{},{},{}"),
    ],
)
def test_judgments_as_people_save_them(model, tmp_path, text):
    (tmp_path / "judged.csv").write_text(text)
    assert toy(model, tmp_path / "judged.csv").scores == toy(model).scores


@pytest.mark.parametrize(
    ("first", "queries"),
    [
        ("search_term,topic", 2),
        ("Anfrage,Intent", 2),
        ("c,lone", 3),
        ("source,seats", 3),
        ("unseen,seats", 3),
    ],
)
def test_the_first_row_of_intents_is_a_header_or_a_test_query(model, tmp_path, first, queries):
    (tmp_path / "intents.csv").write_text(f"{first}\na,seats\nb,seats\n")
    assert model.evaluate(tmp_path / "intents.csv").judged.queries == queries


@pytest.mark.parametrize(
    "text",
    [
        lines(TOY_LISTS, "{}\t{}"),
        lines(TOY_LISTS, "{},{},{}"),
        lines(TOY_LISTS, "{},{},-{}"),
        "Anfrage,Vorschlag,Rang\n" + lines(TOY_LISTS, "{},{},{}"),
        "source,target,rank\n" + lines([*TOY_LISTS, ("a", "a", 0), ("a", "b", 2)][::-1], "{},{},{}"),
        "source,target,score\ng,,\n" + lines(TOY_LISTS[::-1], "{},{},1e-{}"),
    ],
)
def test_baselines_as_people_save_them(model, tmp_path, text):
    (tmp_path / "lists.csv").write_text(text)
    assert toy(model, lists=tmp_path / "lists.csv").scores == toy(model).scores


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,1\nA,b,0\n", "both good and bad"),
        ("a,b,1\na,c,3\n", "the label '3'"),
        ("a,b,maybe\na,c,1\n", "the label 'maybe'"),
        ("a,b,1\n,c,1\n", "has no query"),
        ("query,similar_query\na,b\n", "label"),
        ("Anfrage,Absicht\na,p\nb,p\n", "could be a header"),
        ("a,b\nc,d\n", "no two queries share an intent"),
        ("query,intent\na,p\nb,p\nA,q\n", "the intent 'p' and also 'q'"),
        ("query,similar_query,label\na,b,\n", "no judgments"),
        ("sofa,couch,1\nbed,cot,0\n", "none of its queries"),
        ("query,docid,rating\na,p1,1\n", "none of its candidates"),
    ],
)
def test_bad_judgments_are_refused_by_name(model, tmp_path, text, message):
    (tmp_path / "judged.csv").write_text(text)
    with pytest.raises(querykin.QuerykinError, match=f"judged.csv.*{message}"):
        model.evaluate(tmp_path / "judged.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,b,2\na,c,1\na,d,3\n", "a rank or a score"), ("source,target,rank\na,b,top\n", "a number belongs")],
)
def test_unclear_baselines_are_refused(model, tmp_path, text, message):
    (tmp_path / "lists.csv").write_text(text)
    with pytest.raises(querykin.QuerykinError, match=message):
        toy(model, lists=tmp_path / "lists.csv")


def test_a_method_that_needs_mining_names_the_command(model):
    with pytest.raises(querykin.QuerykinError, match="--methods cosine,e-simrank"):
        model.evaluate(log_of(PAIRS, TOY_JUDGMENTS), methods="e-simrank")


def test_a_level_without_lists_names_the_command():
    terms_only = mine([*crowd("a", "page"), *crowd("b", "page")], methods="vote")
    for attempt in terms_only.evaluate, terms_only.sample:
        with pytest.raises(querykin.QuerykinError, match="no fused lists"):
            attempt(log_of(PAIRS, TOY_JUDGMENTS), level="queries")


def test_tagging_data_is_judged_by_its_terms(planted):
    found = planted.evaluate(log_of(PAIRS, [("car", "automobile", 1), ("guitar", "banjo", 0)]))
    assert found.score("resource-context", "judged_precision", 1).value == 0.5
    assert found.as_dict()["mistakes"] == {"resource-context": [{"query": "guitar", "first": "banjo"}]}


@pytest.mark.parametrize("top", [3, 10])
def test_vote_and_the_other_term_methods_are_scored_on_their_own_lists(top):
    queries = ["red sofa", "red couch", "blue sofa", "blue couch", "zebra rug", "zebra rugs", "apple tv"]
    rows = [row for at, query in enumerate(queries) for row in crowd(query, f"page{at // 2}", 3 + at % 4)]
    model = mine(rows, methods="vote", max_terms=5, top=top)
    assert len(model.store.vocabulary("terms", "vote").texts) > 5
    for method in "vote", "resource-context":
        firsts = model.pairs(method, top=1).select(["source", "target"]).to_pylist()
        found = model.evaluate(log_of(PAIRS, [(*pair.values(), 1) for pair in firsts]), quiet=True)
        assert found.score(method, "strict_precision", 1).value == 1


@pytest.fixture(scope="module")
def wide_model():
    """Three hundred queries in threes, a tenth of them frequent, and one that a single person typed."""
    rows = [row for n in range(300) for row in crowd(f"q{n}", f"page{n // 3}", 6 if n < 30 else 3)]
    return mine([*rows, ("loner", "embarrassing", "page0")])


def test_the_sample_is_stratified_unjudged_and_above_the_floor(wide_model):
    rows = [(f"q{n}", f"q{n + 1}", 1, "easy" if n % 2 else "hard") for n in range(0, 300, 3)]
    pairs = wide_model.sample(log_of(f"{PAIRS} difficulty", rows), queries=50).to_pylist()
    assert [int(pair["similar_query"][1:]) - int(pair["query"][1:]) for pair in pairs] == [2] * 50
    assert sum(int(pair["query"][1:]) < 30 for pair in pairs) == 5
    assert sum(pair["difficulty"] == "easy" for pair in pairs) == 10
    everything = wide_model.sample(queries=1000)
    assert len(everything) == 600
    assert "embarrassing" not in str(everything.to_pylist())


def test_a_sample_can_be_labelled_and_read_back(tmp_path):
    folder, sample = tmp_path / "model", tmp_path / "sample.csv"
    mine([*crowd("=1+1", "page"), *crowd("two", "page")], output=folder)
    run("evaluate", folder, "--sample", sample)
    header, *rows = csv.reader(sample.read_text(encoding="utf-8-sig").splitlines())
    assert sorted(rows) == [["'=1+1", "two", "", ""], ["two", "'=1+1", "", ""]]
    write_csv(sample, " ".join(header), [[*row[:2], 1, ""] for row in rows])
    found = json.loads(run("evaluate", folder, sample, "--json").stdout)
    assert {score["value"] for score in found["scores"] if score["group"] == "all"} == {1}

    page = tmp_path / "both.html"
    assert "own name" in run("evaluate", folder, sample, "--sample", page, "-o", page, status=2).stderr
    labelled = sample.read_bytes()
    for option in "--sample", "-o":
        assert "exists" in run("evaluate", folder, sample, option, sample, status=2).stderr
    assert sample.read_bytes() == labelled


def test_the_command_prints_tables(model, tmp_path):
    model.save(tmp_path / "model")
    halves = [write_csv(tmp_path / f"{n}.csv", PAIRS, TOY_JUDGMENTS[n::2]) for n in range(2)]
    lists = write_csv(tmp_path / "lists.csv", "source target rank", TOY_LISTS)
    printed = run("evaluate", tmp_path / "model", *halves, "--baseline", f"toy={lists}").stdout
    assert "From 6 judged pairs" in printed
    assert "not clearly ahead of cosine" in printed
    assert "NAME=FILE" in run("evaluate", tmp_path / "model", *halves, "--baseline", lists, status=2).stderr


def test_real_intents_against_a_plain_count(shared):
    data = shared / "data/bestbuy-xbox"
    model = querykin.mine(data / "clicks.csv", methods="cosine", min_users=2, quiet=True)
    intent = dict(line.split("\t") for line in (data / "intents.tsv").read_text().splitlines()[1:])
    pairs = model.pairs(top=1, include_rare=True).to_pylist()
    first = {pair["source"]: pair["target"] for pair in pairs}
    right = [intent.get(first.get(query)) == label for query, label in intent.items() if label != "other"]
    evaluation = model.evaluate(data / "intents.tsv")
    found = evaluation.score("cosine", "strict_precision", 1)
    assert (found.value, found.count) == (pytest.approx(np.mean(right)), len(right))
    partnered = evaluation.score("cosine", "strict_precision", 1, "with a partner")
    assert (partnered.value, partnered.count) == (pytest.approx(sum(right) / 727), 727)


@pytest.mark.parametrize("header", ["query,similar_query,label\n", ""])
def test_a_named_encoding_and_a_broken_row(tmp_path, capsys, header):
    model = mine(crowd("σ", "page") + crowd("b", "page"))
    judgments, lists = tmp_path / "judgments.csv", tmp_path / "lists.csv"
    judgments.write_bytes((header + "σ,b,1\n" * 20 + 'σ,"b"x,0\n').encode("cp737"))
    lists.write_bytes("source,target\nσ,b\n".encode("cp737"))
    found = model.evaluate(judgments, baselines={"toy": lists}, encoding="cp737")
    assert figures(found, 1)[0] == figures(found, 1, "cosine")[0] == 1
    assert capsys.readouterr().err.count("is malformed and left out") == 1
