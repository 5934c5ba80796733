"""Each parser takes a damaged file or refuses it with a message. QUERYKIN_FUZZ=20 tries 20 times as many."""

import gzip
import json
import os
import random
from contextlib import suppress

import pytest

import querykin
from querykin import QuerykinError, Settings
from querykin.entities.readers import read_ontology
from querykin.logs.catalog import read_catalog
from querykin.rules.decisions import DecisionsFile
from querykin.rules.imports import read_decisions
from querykin.rules.rule import Link
from querykin.text.wordnet.parser import parse_folder
from tests.faults.support import mine
from tests.logs.support import read
from tests.text.wordnet.conftest import TINY

EFFORT = int(os.environ.get("QUERYKIN_FUZZ", "1"))
PIECES = [
    *(bytes([sign]) for sign in b"\"'\\,;\t|\r\n\0 {}[]:#-.%(\xff\xc3"),
    *b"=> <=> =>> :: null NaN 1e999 -1 99999999999999999999 \\ud800 [[[[ \xef\xbb\xbf \xe2\x80\xa8".split(),
    "沙发İ½".encode(),
    b"x" * 1100,
]

CSV = b'time,user,query,sku,clicks,position\n2026-03-01 10:00,u1,"sofa, bed",p1,2,1\n3/14/2026,u2,couch,,0,\n'
AOL = b"AnonID\tQuery\tQueryTime\tItemRank\tClickURL\n1\tsofa\t2006-03-01 07:17:12\t1\thttp://a.example\n"
LINES = b'{"q": "sofa", "doc": {"id": 7}, "sku": "p1", "time": 1772359200}\n{"q": "couch", "sku": "p2"}\n'
CONSOLE = b'{"rows": [{"keys": ["sofa", "https://a.example/p"], "clicks": 2, "impressions": 9}]}'
UBI = b"""{"query_id": "1", "user_query": "sofa", "client_id": "c", "timestamp": "2026-03-01T10:00:00Z"}
{"action_name": "click", "query_id": "1", "event_attributes": {"object": {"object_id": "p1"}}}
"""
DECISIONS = b"""{"format": "querykin-decisions", "version": 1}
{"verdict": "accept", "source": "tv", "target": "telly", "direction": "one-way", "when": "2026-03-02"}
{"verdict": "block", "source": "damn", "who": "ops", "note": "rude"}
"""
SHEET = (
    b"decision,rule,note,proposed\nyes,a => b,fine,a <=> b\nno,c => (nothing),,c => (nothing)\n,d <=> e,,\n"
)
SYNONYMS = b"# shop\ncouch, sofa, settee\nteh, hte => the\na\\,b, c\\=>d\n"
CATALOG = b'id,title\np1,"Sofa, grey"\nhttps://a.example/p2?utm_source=x,Couch\n'
ENTITIES = b"id,name,aliases,types,parents,prior\ncat,Jaguar,onca|panther,animal,felids,1\nfelids,Cats,,,,\n"
TURTLE = b"""@prefix s: <http://www.w3.org/2004/02/skos/core#> .
<urn:a> a s:Concept; s:prefLabel "sofa"@en; s:altLabel "couch"; s:broader <urn:b> .
<urn:b> s:prefLabel "seat" ."""
JUDGMENTS = b"query,similar_query,label,difficulty\nsofa,couch,1,easy\ncouch,sofa,no,hard\n"
BASELINE = b"source,target,rank,score\nsofa,couch,1,0.5\ncouch,sofa,2,0.25\n"


def damaged(whole, draw):
    content = bytearray(whole)
    for _ in range(draw.randint(1, 3)):
        start, other = (draw.randint(0, len(content)) for _ in range(2))
        written = draw.choice([draw.choice(PIECES), draw.choice(PIECES), content[other : other + 12], b""])
        content[start : start + draw.choice([0, 0, 1, 1, 3, 10, len(content)])] = written
    return bytes(content)


def fuzz(parse, whole, rounds):
    parse(whole)
    draw = random.Random(whole)
    for _ in range(rounds * EFFORT):
        content = damaged(whole, draw)
        try:
            parse(content)
        except QuerykinError:
            continue
        except Exception as error:
            error.add_note(f"The input was {content!r}")
            raise


def from_file(path, parse):
    def write_and_parse(content):
        path.write_bytes(content)
        parse(path)

    return write_and_parse


def decisions_survive_a_rewrite(path):
    before = DecisionsFile(path).read()
    DecisionsFile(path).apply({})
    after = DecisionsFile(path).read()
    assert {key: (d.verdict, d.link) for key, d in after.items()} == {
        key: (d.verdict, d.link) for key, d in before.items()
    }


def rules_survive_their_notation(path):
    for decision in read_decisions(path, {})[0]:
        try:
            assert Link.parse(str(decision.link)) == decision.link
        except QuerykinError as error:
            raise AssertionError(decision.link) from error


@pytest.mark.parametrize(
    ("name", "whole", "parse", "rounds"),
    [
        ("log.csv", CSV, lambda path: read(path, since="2006-01-01", max_position=5), 15),
        ("log.txt", AOL, read, 10),
        ("log.gz", gzip.compress(CSV, mtime=0), read, 10),
        ("log.jsonl", LINES, read, 10),
        ("console.json", CONSOLE, read, 10),
        ("ubi.json", UBI, read, 10),
        ("catalog.csv", CATALOG, lambda path: read_catalog(str(path), Settings()), 10),
        ("entities.csv", ENTITIES, lambda path: read_ontology(str(path), Settings()), 10),
        ("entities.ttl", TURTLE, lambda path: read_ontology(str(path), Settings()), 40),
        ("rules.csv", SHEET, rules_survive_their_notation, 15),
        ("synonyms.txt", SYNONYMS, rules_survive_their_notation, 400),
        ("decisions.jsonl", DECISIONS, decisions_survive_a_rewrite, 400),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files(tmp_path, name, whole, parse, rounds):
    fuzz(from_file(tmp_path / name, parse), whole, rounds)


def test_judgments_and_baselines(tmp_path):
    model, (judged, other) = mine(None, "couch"), (tmp_path / "judged.csv", tmp_path / "other.csv")
    fuzz(from_file(judged, lambda path: model.evaluate(path, quiet=True)), JUDGMENTS, 10)
    judged.write_bytes(JUDGMENTS)
    fuzz(
        from_file(other, lambda path: model.evaluate(judged, baselines={"b": path}, quiet=True)), BASELINE, 10
    )


@pytest.mark.parametrize("name", ["data.noun", "data.verb", "index.noun", "noun.exc", "cntlist.rev"])
def test_wordnet(tmp_path, name):
    for each, text in TINY.items():
        (tmp_path / each).write_text(text)
    fuzz(from_file(tmp_path / name, lambda _: parse_folder(tmp_path)), TINY[name].encode(), 100)


def test_manifest(folder):
    facts = json.dumps(mine(folder, "couch").info())

    def opens_unchanged(_):
        assert json.dumps(querykin.load(folder).info()) == facts

    fuzz(from_file(folder / "manifest.json", opens_unchanged), (folder / "manifest.json").read_bytes(), 200)


@pytest.mark.parametrize(
    ("option", "whole"),
    [
        ("where", b"clicks >= 2 AND sku LIKE 'p%'"),
        ("exclude", rb"^\d{7}( x)+$"),
        ("since", b"2026-03-01 09:00"),
    ],
)
def test_filters(tmp_path, option, whole):
    (tmp_path / "log.csv").write_bytes(CSV)
    fuzz(lambda text: read(tmp_path / "log.csv", **{option: os.fsdecode(text)}), whole, 10)


def test_typed_text(demo_folder):
    model = querykin.load(demo_folder)

    def ask(typed):
        text = os.fsdecode(typed)  # as a command line's argument arrives
        for use in (model.rewrite, model.similar, model.related, lambda _: model.explain(text, "sofa")):
            with suppress(QuerykinError):
                use(text)

    fuzz(ask, b'cheap 55" tv stand x200', 150)
    fuzz(lambda typed: Link.parse(os.fsdecode(typed)), rb"a\=\> b <=> \(nothing)", 400)
