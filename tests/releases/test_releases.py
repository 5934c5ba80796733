"""What each release wrote must open, whole, in every later one. docs/development.md says how to add one."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

import querykin
from querykin.core.arrays import Lists, Texts
from querykin.entities.ontology import LinkedEntities
from querykin.graphs.structures import ClickGraph, Logsonomy, Trends
from querykin.lexicon.structures import Lexicon, Suggestions
from querykin.lookup.results import TitleWords
from querykin.model.parts import leaves_of
from querykin.rules.decisions import DecisionsFile
from querykin.rules.stored import Proposals

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/model.zip"))
PARTS = {"graph": ClickGraph, "logsonomy": Logsonomy, "lexicon": Lexicon, "suggestions": Suggestions}
PARTS |= {"entities": LinkedEntities, "rules": Proposals, "titles.queries": Texts, "titles.terms": Texts}
PARTS |= {"trends": Trends, "title_words": TitleWords}


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def model(release, tmp_path):
    with zipfile.ZipFile(release / "model.zip") as archive:
        archive.extractall(tmp_path)
    (tmp_path / "none.jsonl").touch()
    return querykin.load(tmp_path / "model", decisions=tmp_path / "none.jsonl")


def test_this_release_is_kept():
    assert ".dev" in querykin.__version__ or querykin.__version__ in [folder.name for folder in RELEASES]


def test_every_array_is_understood(model, release):
    store = model.store
    model.verify()
    parts = PARTS | {f"lists.{method}": Lists for method in store.facts["methods"]}
    read = {key for name, kind in parts.items() for key, _ in leaves_of(name, store.part(name, kind))}
    assert read >= set(store.leaves)
    assert store.facts["querykin_version"] == release.name
    assert store.settings.top == 3


@pytest.mark.parametrize(("to", "name", "top"), [("pairs", "pairs.csv", 1), ("solr", "synonyms.txt", None)])
def test_it_exports_what_it_did(model, release, tmp_path, to, name, top):
    model.export(to, tmp_path / name, top=top, decisions=release / "decisions.jsonl")
    then = (release / name).read_text("utf-8").splitlines()
    # 0.1.0 dropped only the rejected pair itself, and kept such rows as "mini fridge", "mini refrigerator".
    kept = [line for line in then if not {"fridge", "refrigerator"} <= set(re.findall(r"\w+", line))]
    assert (tmp_path / name).read_text("utf-8").splitlines() == kept


def test_every_verb_works_on_it(model, release, tmp_path):
    assert {neighbor.relation for neighbor in model.similar("couch")} == {"same"}
    assert model.similar("monitor", showable=True) and model.similar("lether sofa")
    if not model.store.suggestions.completions:
        with pytest.raises(querykin.QuerykinError, match="no completions"):
            model.complete("sof")
    assert "refrigerator" in [neighbor.target for neighbor in model.related("fridge")]
    assert model.rewrite("soffa").corrected == "sofa"
    assert model.explain("couch", "sofa").queries.entities is not None
    assert model.study(quiet=True).data_sets and len(model.sample(queries=5, quiet=True))
    assert not model.review(release / "decisions.jsonl").since(model).changed
    model.export("entities", tmp_path / "entities.csv")
    assert "sofa" in (tmp_path / "entities.csv").read_text("utf-8")


def test_no_decision_is_lost_or_changed_by_a_rewrite(release, tmp_path):
    copy = DecisionsFile(tmp_path / "decisions.jsonl")
    shutil.copy(release / "decisions.jsonl", copy.path)
    copy.record([querykin.Decision("reject", querykin.Link.of("one", "more"))])
    before, after = (
        [json.loads(line) for line in path.read_text("utf-8").splitlines()[1:]]
        for path in (release / "decisions.jsonl", copy.path)
    )
    assert [line for line in after if line.get("source") != "more"] == before
    assert len(after) == len(before) + 1
    assert {line["verdict"] for line in before} >= {"accept", "reject", "add", "block", "note"}
