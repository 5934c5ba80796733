"""A generated shop with planted facts. Its own words are in no dictionary, so only the log can teach them."""

import numpy as np

from tests.support import log_of

COLOURS = ["ruvo", "zelta", "nimbo"]
GOODS = {
    "tolvek": ["tolvek", "brasmun", "tolveks", "tolvik"],
    "kema druna polt": ["kema druna polt", "kdp"],
    "vindra hesk": ["vindra hesk", "vindrahesk", "mool stavi"],
    "pérlona": ["pérlona", "perlona"],
    "quarzo 2": ["quarzo 2", "quarzo ii", "quarzo two", "quarzo2"],
    "quarzo 3": ["quarzo 3", "quarzo iii"],
    "mens folka": ["mens folka"],
    "womens folka": ["womens folka"],
    "wired sunto": ["wired sunto"],
    "wireless sunto": ["wireless sunto"],
    "gast": ["gast"],
    "gasts": ["gasts"],
}
"""The names of each product, the usual one first. A "gast" and "gasts" are different things."""
RIVALS = {"quarzo 2": "quarzo 3", "mens folka": "womens folka", "wired sunto": "wireless sunto"}
FILLER = "pliz"


def rows_of(seed, visits=9000):
    rng, goods, rows = np.random.default_rng(seed), list(GOODS), []
    rivals = RIVALS | {b: a for a, b in RIVALS.items()}
    for user in range(visits):
        good = goods[rng.integers(len(goods))]
        odds = 1 / np.arange(1, len(GOODS[good]) + 1) ** 1.5
        query, colour = rng.choice(GOODS[good], p=odds / odds.sum()), rng.choice(COLOURS)
        if rng.random() < 0.5:
            query = f"{colour} {query}"
        if rng.random() < 0.15:
            query = f"{query} {FILLER}"
        if good in rivals and rng.random() < 0.25:
            good = rivals[good]
        rows.append((f"u{user}", str(query), f"{good}/{colour}"))
    return rows


def log(rows):
    return log_of("user query resource", rows)


def relations(neighbors):
    return {neighbor.target: neighbor.kind or neighbor.relation for neighbor in neighbors}
