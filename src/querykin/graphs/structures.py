"""The click graph and the logsonomy. Ids follow the code-point order of the text, so row order is lost."""

from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from querykin.core.arrays import Bools, Csr, Floats, Ids, Longs, Texts


@dataclass(frozen=True)
class Vocabulary:
    """The queries or the terms of a log."""

    texts: Texts
    frequency: Longs
    """A query's counted clicks; a term's triples."""
    users: Longs
    """How many people typed it at least, by `privacy.count_people`. The privacy floor is compared with it."""
    personal: Bools
    """Whether it looks like an e-mail address, or a phone or card number."""
    offered: Bools
    """Whether it passes the privacy floor, and so may be shown to someone who did not ask for it."""

    def take(self, items: Longs) -> "Vocabulary":
        counts, flags = (
            (self.frequency[items], self.users[items]),
            (self.personal[items], self.offered[items]),
        )
        return Vocabulary(Texts.of(self.texts.arrow().take(items)), *counts, *flags)


@dataclass(frozen=True)
class ClickGraph:
    """The bipartite graph of queries and the resources that were clicked for them."""

    queries: Vocabulary
    """Outside the presets this includes queries that got no click, whose rows are empty."""
    resources: Texts
    clicks: Csr
    """Queries by resources."""
    unclicked: Longs
    """Each query's searches that got no click."""
    rates: Floats | None = None
    """Each edge's clicks per impression, where the log has impressions for every edge."""
    reformulations: Csr | None = None
    """Queries by queries: how many users typed the first and then the second within a visit."""
    offered_resources: Bools | None = None
    """Whether the people who clicked each resource pass the privacy floor; None if the floor is 1."""
    recent_clicks: Floats | None = None
    """Each edge's clicks, halved for every `recency.HALF_LIFE_DAYS` before the log's last day, with carts and
    purchases counting for more. None if the log has no times and no such actions, and under a preset."""


@dataclass(frozen=True)
class Trends:
    """The queries of the click graph that rose most in the log's last week, the largest rise first."""

    last_day: str
    earlier_days: int
    """How many days before that week it is compared with."""
    queries: Longs
    recent: Longs
    """Each one's clicks and searches without a click in that week."""
    usual: Longs
    """What it would have had at its share of the earlier days' traffic."""


class Posts(NamedTuple):
    """Each (user, resource) pair with its terms, in order of user and then resource."""

    offsets: Longs
    terms: Ids
    """Ascending within a post."""
    user: Ids
    resource: Ids
    term_count: int
    user_count: int
    resource_count: int


@dataclass(frozen=True)
class Logsonomy:
    """The (user, term, resource) triples of Benz et al., grouped into posts."""

    terms: Vocabulary
    resources: Texts
    posts: Posts
    has_users: bool
    """On a row without a user, the query stands in for one; in tagging data, the resource does."""
    offered_resources: Bools | None = None
    """As in `ClickGraph`."""


Graph = TypeVar("Graph", ClickGraph, Logsonomy)
