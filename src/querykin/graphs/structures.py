"""The click graph and the logsonomy. Ids follow the code-point order of the text, so row order is lost."""

from dataclasses import dataclass
from typing import NamedTuple

from querykin.core.arrays import Bools, Csr, Floats, Ids, Longs, Texts


@dataclass(frozen=True)
class Vocabulary:
    """The queries or the terms of a log."""

    texts: Texts
    frequency: Longs
    """A query's counted clicks; a term's triples."""
    users: Longs
    """How many typed it. Where the log has no users, its clicks."""
    personal: Bools
    """Whether it looks like an e-mail address, or a phone or card number."""
    offered: Bools
    """Whether it passes the privacy floor, and so may be shown to someone who did not ask for it."""


@dataclass(frozen=True)
class ClickGraph:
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
    terms: Vocabulary
    resources: Texts
    posts: Posts
    has_users: bool
    """If not, each distinct query stands in for a user."""
