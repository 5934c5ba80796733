import numpy as np
import pytest

import querykin
from querykin.cli.explain import entity_section
from tests.entities.support import ids_in, links_in, mine_rows, saved
from tests.support import TOY_QUERIES, scores, toy_click_log

DRUGS = "id,name,aliases\nasp,aspirin,\nibu,ibuprofen,advil\nbleed,stomach bleeding,\n"
JAGUARS = """id,name,aliases,types,parents,context,prior
cat,Jaguar,panthera onca,animal,felids,habitat|prey,1
car,Jaguar,jaguar cars,marque,,dealer,2
felids,Felidae,big cats,,,,
"""


@pytest.fixture
def link(tmp_path):
    def link(ontology, *rows):
        rows = [(row, "page of " + row, 1) if isinstance(row, str) else row for row in rows]
        return links_in(mine_rows(rows, entities=saved(tmp_path, ontology), methods="cosine"))

    return link


def test_the_aspirin_example(tmp_path):
    options = {"entities": saved(tmp_path, DRUGS), "methods": "e-simrank", "min_users": 1}
    model = querykin.mine(toy_click_log(), **options)
    aspirin, bleeding, ibuprofen, advil = TOY_QUERIES
    assert scores(model.similar(aspirin)) == pytest.approx({bleeding: 0.391658}, abs=5e-4)
    assert scores(model.similar(ibuprofen)) == pytest.approx({advil: 0.548666}, abs=5e-4)

    evidence = model.explain(aspirin, bleeding).queries.entities
    assert (evidence.shared, evidence.evidence) == (["asp"], pytest.approx(2 / 3))
    assert "in common: 1. e-simrank keeps 67% of" in entity_section("a", "b", evidence)
    apart = model.explain(aspirin, ibuprofen).queries.entities
    assert apart.evidence == 0
    assert "in common: none. e-simrank keeps 0% of" in entity_section("a", "b", apart)
    assert 'as "advil"' in entity_section("a", "b", model.explain(advil, ibuprofen).queries.entities)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("new york times crossword", {"New York Times": "exact"}),
        ("times square new york", {"New York": "exact"}),
        ("newyork hotels", {"New York": "spacing"}),
        ("pokemon cards", {"Pokémon": "exact"}),
        ("x men comics", {"X-Men": "exact"}),
        ("final fantasy 7 remake", {"Final Fantasy VII": "exact"}),
        ("wh1000xm4 case", {"WH-1000XM4": "exact"}),
        ("wh1000xm5 case", {}),
        ("pokmeon cards", {"Pokémon": "typo"}),
        ("new yrok hotels", {"New York": "typo"}),
        ("fable legs", {}),
        ("tables", {"table": "typo"}),
        ("timetable", {}),
        ("gyokeres", {"Viktor Gyökeres": "part"}),
        ("new shoes", {}),
        ("size 1 2", {}),
        ("宜家沙发床", {"沙发": "exact"}),
    ],
)
def test_matching(link, query, expected):
    names = "New York,New York Times,Pokémon,X-Men,Final Fantasy VII,WH-1000XM4,table,"
    names += "Viktor Gyökeres,size 12,沙发"
    found = link("name\n" + names.replace(",", "\n"), query)[query]
    assert {link.name: link.match for link in found} == expected


def test_an_alias_spaced_as_typed_wins(link):
    links = link("id,name\na,therapist\nb,the rapist\n", "therapist", "the rapist")
    assert [links[query][0].id for query in ("therapist", "the rapist")] == ["a", "b"]


def test_clicks_overrule_a_supposed_typo(link):
    rows = [
        ("print shop", "printer", 5),
        ("brush set", "brush", 5),
        ("paint", "brush", 5),
        ("prnit", "printer", 1),
    ]
    links = link("name\nprint\nbrush\n", *rows)
    assert (links["paint"], links["prnit"][0].name) == ([], "print")


def test_a_word_used_more_than_the_alias_is_no_typo(link):
    assert not any(link("name\nprint\n", *(f"paint {n}" for n in range(5))).values())


@pytest.mark.parametrize(
    ("query", "resource", "expected"),
    [
        ("jaguar habitat", "showroom", ("cat", "context")),
        ("jaguar dealer", "zoo", ("car", "context")),
        ("jaguar animal", "other", ("cat", "context")),
        ("biggest cats jaguar", "other", ("cat", "context")),
        ("jaguar pictures", "zoo", ("cat", "clicks")),
        ("jaguar pictures", "other", ("car", "prior")),
    ],
)
def test_disambiguation(link, query, resource, expected):
    links = link(JAGUARS, ("panthera onca", "zoo", 3), ("jaguar cars", "showroom", 3), (query, resource, 1))
    assert [(link.id, link.chosen_by) for link in links[query]] == [expected]
    assert links["panthera onca"][0].chosen_by is None


def test_popularity_and_then_the_id_settle_the_rest(link):
    ontology = "id,name,resources\na,mercury,\nb,mercury,planet\nc,java,\nd,java,\n"
    links = link(ontology, ("first from the sun", "planet", 9), "mercury", "java")
    assert [(links[q][0].id, links[q][0].chosen_by) for q in ("mercury", "java")] == [
        ("b", "popularity"),
        ("c", "id"),
    ]


def plain_links(entities, clicks):
    """Longest alias from the left; then context, the clicks of unambiguous neighbours, and the prior."""
    senses = {}
    for entity, (aliases, _, _) in entities.items():
        for alias in aliases:
            senses.setdefault(tuple(alias.split()), set()).add(entity)

    def mentions(words, start=0):
        for first in range(start, len(words)):
            for end in range(len(words), first, -1):
                if found := senses.get(tuple(words[first:end])):
                    return [(found, words[:first] + words[end:]), *mentions(words, end)]
        return []

    def merit(query, entity, others):
        sure = [other for other in clicks if any(found == {entity} for found, _ in mentions(other.split()))]
        affinity = sum(clicks[query] @ clicks[other] / clicks[other].sum() for other in sure)
        return sum(word in entities[entity][1] for word in others), round(affinity, 5), entities[entity][2]

    return {
        query: {
            max(found, key=lambda e: merit(query, e, others)) for found, others in mentions(query.split())
        }
        for query in clicks
    }


@pytest.mark.parametrize("seed", range(5))
def test_links_equal_the_plain_twin(tmp_path, seed):
    rng = np.random.default_rng(seed)

    def phrase(least, most):
        return " ".join(rng.choice(list("abcdefgh"), rng.integers(least, most + 1)))

    entities = {f"e{n}": ([phrase(1, 3), phrase(2, 3)], phrase(1, 3).split(), n * 7 % 31) for n in range(30)}
    # Four clicks each keep the shares exact in any precision.
    clicks = {phrase(4, 7): rng.multinomial(4, rng.dirichlet([0.1] * 40)) for _ in range(60)}
    lines = [f"{e},{a[0]},{a[1]},{' '.join(context)},{prior}" for e, (a, context, prior) in entities.items()]
    path = saved(tmp_path, "\n".join(["id,name,aliases,context,prior", *rng.permutation(lines)]))
    rows = [(query, f"r{n}", int(row[n])) for query, row in clicks.items() for n in np.flatnonzero(row)]
    model = mine_rows(rows, entities=path, methods="cosine", threads=1 + seed % 2)
    assert ids_in(model) == plain_links(entities, clicks)
    assert {"context", "clicks"} <= {link.chosen_by for links in links_in(model).values() for link in links}
