"""Importing the synonyms that an engine gives out as JSON."""

import json

import pytest

from querykin import QuerykinError
from querykin.rules.imports import read_lines
from tests.rules.support import awkward_links, written

BOTH = {"synonyms": ["sofa", "couch"]}
ALGOLIA = [
    {"objectID": "1", "type": "synonym"} | BOTH,
    {"objectID": "2", "type": "oneWaySynonym", "input": "tv", "synonyms": ["telly"]},
]
TYPESENSE = [{"id": "1", "root": ""} | BOTH, {"id": "2", "root": "tv", "synonyms": ["telly"]}]
ELASTICSEARCH = [{"id": "1", "synonyms": "sofa, couch"}, {"id": "2", "synonyms": "tv => tv, telly"}]


def arrows_in(tmp_path, text, encoding="utf-8"):
    (tmp_path / "synonyms.json").write_text(text, encoding=encoding)
    return {arrow for line in read_lines(tmp_path / "synonyms.json") for arrow in line.link.arrows}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "records",
    [
        [{"sofa": ["couch"], "couch": ["sofa"], "tv": ["telly"], "none": []}],
        [ALGOLIA],
        ALGOLIA,
        [{"hits": ALGOLIA, "nbHits": 2}],
        [[ALGOLIA[0], {"objectID": "3", "type": "altCorrection1", "word": "tv", "corrections": ["telly"]}]],
        [{"synonyms": TYPESENSE}],
        [[{"name": "shop", "items": TYPESENSE}, {"name": "new", "items": []}]],
        [{"count": 2, "synonyms_set": ELASTICSEARCH}],
    ],
)
def test_each_engine_s_list_gives_the_same_rules(tmp_path, records, encoding):
    text = "\r\n".join(json.dumps(each, indent=2 if len(records) == 1 else None) for each in records)
    assert arrows_in(tmp_path, text, encoding) == {("sofa", "couch"), ("couch", "sofa"), ("tv", "telly")}


def test_symbols_stay_part_of_their_terms(tmp_path):
    links = awkward_links()
    text = json.dumps({link.source: [link.target] for link in links})
    assert arrows_in(tmp_path, text) == {link.pair for link in links}


@pytest.mark.parametrize("to", ["algolia", "typesense", "elasticsearch"])
def test_exported_rules_do_not_come_back_as_the_team_s_own(tmp_path, to):
    assert arrows_in(tmp_path, written(to, ["couch <=> sofa"])[0]) == set()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"count": 11, "synonyms_set": ELASTICSEARCH}, "one page"),
        ([{"objectID": "9", "type": "placeholder", "replacements": ["a"]}], "placeholder 9"),
        ({"message": "Not found"}, "looks like JSON"),
    ],
)
def test_what_would_be_imported_in_part_is_refused(tmp_path, content, message):
    with pytest.raises(QuerykinError, match=message):
        arrows_in(tmp_path, json.dumps(content))
