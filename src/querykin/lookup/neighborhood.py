"""What lies around a query: its part of the click graph, small enough to draw, and its further neighbours."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from querykin.core.results import Further, Neighbor
from querykin.graphs.privacy import may_show_resource
from querykin.model.store import Store
from querykin.text.normalize import fold

_RESULTS = 9
_FURTHER = 40


@dataclass(frozen=True)
class Resource:
    id: str
    title: str | None


@dataclass(frozen=True)
class Edge:
    query: int
    result: int
    clicks: int
    share: float
    """Of the query's clicks."""


@dataclass(frozen=True)
class Neighborhood:
    queries: list[str]
    results: list[Resource]
    edges: list[Edge]
    """By position in the two lists."""


def neighborhood(store: Store, queries: list[str], blocks: Callable[[str], bool]) -> Neighborhood:
    """Return the results above the privacy floor that were clicked most for these queries.

    The first query counts as much as the rest together. No id or title is shown that `blocks` marks.
    """
    items = [item for query in queries if (item := store.find("queries", query)) is not None]
    graph, titles = store.graph, store.titles("queries")
    assert graph

    def may_show(resource: int) -> bool:
        return may_show_resource(graph, resource) and not blocks(graph.resources[resource])

    def title_of(resource: int) -> str | None:
        return title if titles and (title := titles[resource]) and not blocks(title) else None

    interest: defaultdict[int, float] = defaultdict(float)
    links = []
    for place, item in enumerate(items):
        resources, clicks = graph.clicks.row(item)
        heaviest = np.argsort(-clicks, kind="stable")
        for edge in islice((e for e in heaviest if may_show(resources[e])), _RESULTS):
            share = float(clicks[edge] / clicks.sum())
            links.append((place, int(resources[edge]), int(clicks[edge]), round(share, 4)))
            interest[int(resources[edge])] += share * (1 if place else len(items))
    shown = sorted(interest, key=lambda resource: -interest[resource])[:_RESULTS]
    return Neighborhood(
        [graph.queries.texts[item] for item in items],
        [Resource(graph.resources[r], title_of(r)) for r in shown],
        [Edge(place, shown.index(r), clicks, share) for place, r, clicks, share in links if r in shown],
    )


def further(text: str, neighbors_of: Callable[[str], list[Neighbor]]) -> list[Further]:
    """Return the neighbours of a text's neighbours that its own list lacks.

    They are ranked by the sum, over the ways to them, of the product of the two scores.
    """
    own = neighbors_of(text)
    listed = {fold(text), *(neighbor.target for neighbor in own)}
    ways = defaultdict(list)
    for near in own[:_FURTHER]:
        for far in neighbors_of(near.target):
            if far.target not in listed:
                ways[far.target].append((near.score * far.score, near.target))
    nearest = sorted(ways, key=lambda target: (-sum(score for score, _ in ways[target]), target))
    return [Further(target, max(ways[target])[1]) for target in nearest[:_FURTHER]]
