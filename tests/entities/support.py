import querykin
from querykin.entities.ontology import LinkedEntities
from querykin.lookup.entities import links_of
from tests.support import log_of


def mine_rows(rows, **options):
    """From (query, resource, clicks) rows. Clicks stand in for users."""
    options = {"methods": "e-simrank", "min_users": 1, "quiet": True} | options
    return querykin.mine(log_of("query resource clicks", rows), **options)


def links_in(model):
    """Each query's links."""
    entities, texts = model.store.part("entities", LinkedEntities), model.store.graph.queries.texts
    return {texts[query]: links_of(entities, query) for query in range(len(texts))}


def ids_in(model):
    return {query: {link.id for link in links} for query, links in links_in(model).items()}


def saved(folder, text, name="entities.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name
