"""The clicks decide whether accents matter in a word."""

import pytest

import querykin
from tests.lexicon import shop
from tests.lexicon.shop import relations

CLICKS = {
    # Apart in the very same contexts.
    **{
        f"{word} {noun}".strip(): f"{word}/{noun}"
        for word in ("côte", "côté", "cote")
        for noun in ("", "sud")
    },
    # Apart, with no context in common.
    "maße tisch": "tables",
    "maße bett": "beds",
    "masse berechnen": "physics",
    # Mostly the same, as many leave the tilde out.
    **{f"{word} {rest}": rest for word in ("año", "ano") for rest in ("nuevo", "escolar", "chino", "fiscal")},
    "año": "year",
    "años": "year",
    "ano": "anatomy",
    **{f"{word} {rest}": rest for word in ("inglés", "ingles") for rest in ("curso", "libro", "clases")},
    "inglés": "language",
    "ingles": "groin",
    # The same, although the accent is typed for one product only.
    **{f"pokemon {colour}": colour for colour in ("red", "blue", "gold", "pearl", "ruby")},
    "pokémon red": "red",
    "café": "coffee",
    "cafe": "coffee",
}
APART = [("côte", "cote"), ("côte", "côté"), ("maße", "masse"), ("año", "ano"), ("inglés", "ingles")]


@pytest.fixture(scope="module", params=[8, 200])
def model(request):
    rows = [
        (f"{query}{user}", query, resource)
        for query, resource in CLICKS.items()
        for user in range(request.param * (1 if query.isascii() else 2))
    ]
    return querykin.mine(shop.log(shop.rows_of(0, 2000) + rows), top=30, quiet=True)


@pytest.mark.parametrize(("one", "other"), [*APART, *(pair[::-1] for pair in APART), ("años", "ano")])
def test_words_that_the_clicks_tell_apart_stay_apart(model, one, other):
    rewritten = model.rewrite(one)
    assert rewritten.corrected == one
    assert other not in [each.text for each in rewritten.expansions]
    assert other not in [each.target for each in model.related(one) if each.relation == "same"]


@pytest.mark.parametrize(("one", "other"), [("pokémon", "pokemon"), ("cafe", "café"), ("perlona", "pérlona")])
def test_other_words_lose_their_accents(model, one, other):
    assert model.rewrite(one).corrected == other
    assert relations(model.related(one))[other] == "spelling"


def test_whole_queries_go_by_their_own_clicks(model):
    assert relations(model.similar("ano nuevo"))["año nuevo"] == "spelling"
    assert not [each for each in model.similar("cote sud") if each.relation == "same"]


def test_a_plural_keeps_the_accents_of_its_singular(model):
    assert relations(model.related("años"))["año"] == "inflection"
