import json
import re
from pathlib import Path

import pytest

from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.entities.readers import read_ontology
from tests.entities.support import saved

WIKIDATA = "http://www.wikidata.org/entity/"
WIKIDATA_ROW = {
    "item": WIKIDATA + "Q18216",
    "itemLabel": "aspirin",
    "itemAltLabel": "ASA, 2,4-x",
    "sitelinks": "120",
}
TURTLE = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<urn:all> a skos:ConceptScheme ; skos:prefLabel "Everything" .
<urn:seat> skos:prefLabel "seating" ; skos:narrower <urn:sofa> .
<urn:sofa> skos:prefLabel "Canapé"@fr, "sofa"@en ; skos:altLabel "couch"@en ; skos:hiddenLabel "soffa" ;
    skos:related <urn:seat> .
"""


@pytest.fixture
def read(tmp_path):
    return lambda text, name="entities.csv": read_ontology(str(saved(tmp_path, text, name)), Settings())


def field_of(ontology, field):
    lists = getattr(ontology, field)
    texts = lists.texts.arrow().to_pylist()
    return {ontology.ids[n]: texts[lists.offsets[n] : lists.offsets[n + 1]] for n in range(len(ontology.ids))}


@pytest.mark.parametrize(
    "text",
    [
        "id,name,aliases\nQ1,ibuprofen,advil|motrin\n",
        "ID;Label;Synonyms\r\nQ1;ibuprofen; advil | motrin |\r\n",
        "id,name,aliases\nQ1,ibuprofen,advil; motrin\n",
        "id,alias\nQ1,ibuprofen\nQ1,advil\nQ1,motrin\nQ1,advil\n",
    ],
)
def test_ways_to_list_aliases(read, text):
    assert field_of(read(text), "aliases") == {"Q1": ["ibuprofen", "advil", "motrin"]}


def test_an_id_that_is_a_word_is_a_name(read):
    assert field_of(read("id,aliases\naspirin,\nibuprofen,advil\n"), "aliases") == {
        "aspirin": ["aspirin"],
        "ibuprofen": ["ibuprofen", "advil"],
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "query.csv",
            ",".join(WIKIDATA_ROW) + "\n" + ",".join(f'"{cell}"' for cell in WIKIDATA_ROW.values()),
        ),
        ("query.json", json.dumps([WIKIDATA_ROW])),
        (
            "sparql.json",
            json.dumps(
                {
                    "head": {"vars": list(WIKIDATA_ROW)},
                    "results": {
                        "bindings": [{k: {"type": "literal", "value": v} for k, v in WIKIDATA_ROW.items()}]
                    },
                }
            ),
        ),
    ],
)
def test_wikidata_results(read, name, text):
    ontology = read(text, name)
    assert field_of(ontology, "aliases") == {"Q18216": ["aspirin", "ASA", "2,4-x"]}
    assert ontology.priors.tolist() == [120]


@pytest.mark.parametrize("name", ["terms.ttl", "terms.rdf"])
def test_skos(read, name):
    import rdflib

    text = TURTLE if name.endswith("ttl") else rdflib.Graph().parse(data=TURTLE).serialize(format="xml")
    ontology = read(text, name)
    assert field_of(ontology, "aliases") == {
        "urn:seat": ["seating"],
        "urn:sofa": ["sofa", "Canapé", "couch", "soffa"],
    }
    assert field_of(ontology, "parents") == {"urn:seat": [], "urn:sofa": ["urn:seat"]}
    assert field_of(ontology, "context")["urn:sofa"] == ["seating"]


def test_skos_with_relative_iris(read):
    ontology = read('<a> <http://www.w3.org/2004/02/skos/core#prefLabel> "sofa" .', "e.ttl")
    assert list(field_of(ontology, "aliases").values()) == [["sofa"]]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("e.csv", "thing,words\na,b\n", "thing, words"),
        ("e.csv", "id,name\n", "no entity"),
        ("e.csv", "id,name,prior\na,b,high\n", "'high'"),
        ("e.csv", "id,aliases\na,b\n,c\n", "has no id"),
        ("e.ttl", "<a> <b", "not valid RDF"),
        ("e.ttl", "<urn:a> <urn:b> <urn:c> .", "no entity"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(read, name, text, cause):
    with pytest.raises(QuerykinError, match=f"{name}.*{cause}"):
        read(text, name)


@pytest.mark.parametrize("name", ["gone.ttl", "gone.csv"])
def test_a_missing_file(tmp_path, name):
    with pytest.raises(QuerykinError, match=name):
        read_ontology(str(tmp_path / name), Settings())


def test_the_documented_examples_are_valid(read):
    from rdflib.plugins.sparql.parser import parseQuery

    page = (Path(__file__).parents[2] / "docs" / "entities.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    assert field_of(read(blocks["csv"]), "context")["car"] == ["dealer", "lease"]
    header = ",".join(entry["var"] for entry in parseQuery(blocks["sparql"])[1]["projection"])
    ontology = read(f"{header}\n{WIKIDATA}Q1,Halo 3,2007 shooter,H3,video game,Halo,40\n")
    assert [field_of(ontology, field)["Q1"] for field in ("aliases", "types", "parents", "context")] == [
        ["Halo 3", "H3"],
        ["video game"],
        ["Halo"],
        ["2007 shooter"],
    ]


def test_a_named_encoding_and_a_broken_row(tmp_path):
    rows = "".join(f"e{n},name {n}\n" for n in range(20))
    (path := tmp_path / "entities.csv").write_bytes(f"id,name\n{rows}x,σ\ny,too,many\n".encode("cp737"))
    notes = []
    ontology = read_ontology(str(path), Settings(entities_encoding="cp737"), notes.append)
    assert (len(ontology.ids), field_of(ontology, "aliases")["x"]) == (21, ["σ"])
    assert len(notes) == 1 and "line 23" in notes[0]
