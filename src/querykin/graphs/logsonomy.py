"""The logsonomy of Benz et al.: the set of (user, term, resource) triples, cut to the most frequent terms.

Rows become integers a batch at a time, and the set is made by sorting those, which takes a fraction of the
time and memory of grouping the triples as text. On a cluster, each shard does so for a range of the users.
No user is in two shards, so their counts add up, and only what the cut leaves has to reach the driver.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from querykin.core.arrays import Bools, Ids, Longs, Texts, offsets_of
from querykin.core.settings import Settings
from querykin.graphs.extent import Extent
from querykin.graphs.numbering import (
    Numbered,
    distinct,
    low_ids,
    paired,
    places_among,
    run_starts,
    side_by_side,
)
from querykin.graphs.privacy import (
    count_people,
    looks_personal,
    people_from_visits,
    personal_among,
    vocabulary_from,
)
from querykin.graphs.structures import Logsonomy, Posts, Vocabulary
from querykin.logs.engine import Engine, Shards
from querykin.logs.reader import Log

BATCH_ROWS = 2**20
KEY_BITS = 63
"""Where a triple's three ids need more, the posts are numbered first."""
_TEXTS = ("terms", "resource", "user_id")
_TERM_COUNTS = "term STRING, frequency BIGINT, named BIGINT, visitors BIGINT, people BIGINT"
_LARGEST_LIMIT = 2**31 - 1
"""Spark takes no larger LIMIT."""


def clicks_of(log: Log, merged: bool = False) -> str:
    """Returns common SQL for who clicked what after which query. Merging repeats saves memory.

    Unless every row names its user, a row also has `is_named`, and the `people` who typed its query.
    """
    ids = ("user_id", "is_named") if "user" in log.roles else ("'' AS user_id", "false AS is_named")
    clicked = "FROM events WHERE resource IS NOT NULL AND clicks > 0"
    modifier = "DISTINCT" if merged else ""
    if log.all_named:
        return f"SELECT {modifier} user_id, query, resource {clicked}"
    return f"""SELECT * FROM (SELECT {modifier} {", ".join(ids)}, query, resource {clicked})
        JOIN (SELECT query, {count_people(log)} AS people FROM events GROUP BY query) USING (query)"""


class _Triples(NamedTuple):
    """The distinct triples of one shard, with ids of its own."""

    keys: Longs
    """In order. Each is a post's key followed by a term's id, and a post's key is its user and resource."""
    post_keys: Longs | None
    """If a key had no room for a post's key, it holds the place of that among these."""
    terms: Texts
    resources: Texts
    counts: dict[str, Longs]
    """Each term's triples and people, by the names in `_TERM_COUNTS`."""


class _Cut(NamedTuple):
    """The posts of one shard with only the kept terms. The ids of users and resources are its own."""

    posts: Posts
    resources: Texts


@dataclass(frozen=True)
class ShardedLogsonomy:
    """A logsonomy whose posts are still where they were made."""

    terms: Vocabulary
    shards: Shards[_Cut]
    has_users: bool

    def add_to(self, engine: Engine, extent: Extent) -> Extent:
        """Returns `extent` with the size of what `gather` will fetch."""
        sizes = self.shards.table(_sizes, "posts BIGINT, bytes BIGINT")
        ((posts, text),) = engine.ask(f"SELECT sum(posts), sum(bytes) FROM {sizes}")
        return replace(extent, clicks=posts, click_text=text, words=int(self.terms.frequency.sum()))

    def gather(self, engine: Engine) -> Logsonomy:
        """Returns the whole logsonomy. This process gets each resource once, and the posts as numbers."""
        if engine.is_local:
            ((posts, resources),) = self.shards.collect()
        else:
            named = self.shards.table(_resources, "resource STRING")
            found = engine.gathered(f"SELECT DISTINCT resource FROM {named}")
            resources = Numbered.of(engine.arrow(f"FROM {found}")["resource"]).texts
            posts = _concatenated(self.shards.map(partial(_renumbered, resources)).collect())
        return Logsonomy(self.terms, resources, posts, self.has_users)


def shard_logsonomy(engine: Engine, log: Log, settings: Settings, clicks: str) -> ShardedLogsonomy:
    """Makes the triples of `clicks`, which is SQL for the rows of `clicks_of`, and cuts them."""
    triples = engine.shards(clicks, _user(log), partial(_read_triples, log))
    terms = _most_frequent(engine, triples.table(_term_counts, _TERM_COUNTS), log, settings)
    return ShardedLogsonomy(terms, triples.map(partial(_cut, terms.texts)), "user" in log.roles)


def _user(log: Log) -> str:
    """Returns common SQL for a click's user, or for what stands in for one."""
    # No id starts with a space. Tags of one resource must share a post, as words of one query do.
    stand_in = f"' ' || {'resource' if log.tagging else 'query'}"
    return "user_id" if log.all_named else f"coalesce(nullif(user_id, ''), {stand_in})"


def _read_triples(log: Log, engine: Engine, clicks: str) -> _Triples:
    """Builds one shard from its clicks, in a local engine."""
    batches = engine.batches(_split(clicks, log), BATCH_ROWS)
    parts = side_by_side((partial(_number_batch, batch) for batch in batches), engine.threads)

    def column(name: str, join: Callable[[Any], Any] = np.concatenate) -> Any:
        return join([part.pop(name) for part in parts])

    jobs = (partial(column, name, Numbered.joined) for name in _TEXTS)
    terms, resources, users = side_by_side(jobs, engine.threads)
    lengths = column("length")
    counted = {name: column(name) for name in list(parts[0])}
    (keys, post_keys, frequency), people = side_by_side(
        [
            partial(_distinct_triples, users, resources, terms, lengths),
            partial(_people, users.ids, terms, lengths, counted),
        ],
        engine.threads,
    )
    return _Triples(keys, post_keys, terms.texts, resources.texts, {"frequency": frequency, **people})


def _split(source: str, log: Log) -> str:
    """Returns SQL for each click's user, resource and terms, and for the columns that `_people` counts.

    Personal queries count for nobody, so that the pieces of a phone number are not offered.
    """
    public = f"NOT {looks_personal('query')}"
    counted = f"{public} AS by_user"
    if not log.all_named:
        counted = f"""is_named AND {public} AS by_user, user_id <> '' AND {public} AS by_visitor,
            CASE WHEN {public} THEN people ELSE 0 END AS people"""
    terms = "[query]" if log.tagging else "string_split(query, ' ')"
    return f"SELECT {_user(log)} AS user_id, resource, {terms} AS terms, {counted} FROM {source}"


def _number_batch(batch: pa.RecordBatch) -> dict[str, Any]:
    return {
        "terms": Numbered.of(batch["terms"].values),
        "resource": Numbered.of(batch["resource"]),
        "user_id": Numbered.of(batch["user_id"]),
        "length": np.diff(batch["terms"].offsets.to_numpy()).astype(np.int16),
        **{name: np.array(batch[name]) for name in batch.column_names if name not in _TEXTS},
    }


def _bits(texts: Texts) -> int:
    return len(texts).bit_length()


def _distinct_triples(
    users: Numbered, resources: Numbered, terms: Numbered, lengths: NDArray[np.int16]
) -> tuple[Longs, Longs | None, Longs]:
    """Returns the `keys` and `post_keys` of `_Triples`, and each term's number of triples."""
    user_bits, resource_bits, term_bits = (_bits(side.texts) for side in (users, resources, terms))
    posts, post_keys = paired(users.ids, resources.ids, resource_bits), None
    if user_bits + resource_bits + term_bits > KEY_BITS:
        post_keys, posts = np.unique(posts, return_inverse=True)
    keys = distinct(paired(np.repeat(posts, lengths), terms.ids, term_bits))
    return keys, post_keys, np.bincount(low_ids(keys, term_bits), minlength=len(terms.texts))


def _people(
    users: Ids, terms: Numbered, lengths: NDArray[np.int16], counted: dict[str, Any]
) -> dict[str, Longs]:
    """Returns each term's `named` users, its `visitors` with any id, and its most typed query's `people`.

    Without ids, one person may have typed every query that holds a term, so those people are not added up.
    """

    def distinct_ids(rows: Bools) -> Longs:
        chosen = np.repeat(rows, lengths)
        uses = distinct(paired(np.repeat(users, lengths)[chosen], terms.ids[chosen]))
        return np.bincount(low_ids(uses), minlength=len(terms.texts))

    visitors, people = np.zeros((2, len(terms.texts)), np.int64)
    if "people" in counted:
        visitors = distinct_ids(counted["by_visitor"])
        np.maximum.at(people, terms.ids, np.repeat(counted["people"], lengths))
    return {"named": distinct_ids(counted["by_user"]), "visitors": visitors, "people": people}


def _term_counts(triples: _Triples) -> pa.Table:
    return pa.table({"term": triples.terms.arrow(), **triples.counts})


def _most_frequent(engine: Engine, counts: str, log: Log, settings: Settings) -> Vocabulary:
    """Returns the terms with the most triples in the table `counts`. Ties go by the order of the text."""
    if not engine.is_local:  # Several shards may have counted one term.
        sums = (f"CAST(sum({name}) AS BIGINT) AS {name}" for name in ("frequency", "named", "visitors"))
        counts = f"(SELECT term, {', '.join(sums)}, max(people) AS people FROM {counts} GROUP BY term)"
    most = min(settings.max_terms, _LARGEST_LIMIT)
    kept = engine.gathered(f"SELECT * FROM {counts} ORDER BY frequency DESC, term LIMIT {most}")
    terms, *numbers = engine.arrow(f"FROM {kept} ORDER BY term").columns
    texts, (frequency, named, visitors, people) = Texts.of(terms), map(np.array, numbers)
    users = np.maximum.reduce([named, people_from_visits(visitors), people])
    return vocabulary_from(
        texts, frequency, users, personal_among(texts), settings.privacy_floor(log.tagging)
    )


def _cut(kept: Texts, triples: _Triples) -> _Cut:
    """Groups the triples of the `kept` terms into posts."""
    resource_bits, term_bits = _bits(triples.resources), _bits(triples.terms)
    places = np.array(pc.index_in(triples.terms.arrow(), kept.arrow()).fill_null(-1))
    term = places[low_ids(triples.keys, term_bits)]
    stays = term >= 0
    keys, term = triples.keys[stays], term[stays]
    keys >>= term_bits
    starts = np.flatnonzero(run_starts(keys))
    keys = keys[starts] if triples.post_keys is None else triples.post_keys[keys[starts]]
    resources, resource = Numbered(triples.resources, low_ids(keys, resource_bits)).without_unused()
    keys >>= resource_bits
    is_new_user = run_starts(keys)
    sizes = len(kept), int(is_new_user.sum()), len(resources)
    posts = Posts(np.append(starts, len(term)), term, places_among(is_new_user), resource, *sizes)
    return _Cut(posts, resources)


def _sizes(cut: _Cut) -> pa.Table:
    return pa.table({"posts": [len(cut.posts.user)], "bytes": [len(cut.resources.utf8)]})


def _resources(cut: _Cut) -> pa.Table:
    return pa.table({"resource": cut.resources.arrow()})


def _renumbered(resources: Texts, cut: _Cut) -> Posts:
    """Returns a shard's posts with the ids of the whole logsonomy's `resources`."""
    places = np.flatnonzero(pc.is_in(resources.arrow(), cut.resources.arrow())).astype(np.int32)
    return cut.posts._replace(resource=places[cut.posts.resource], resource_count=len(resources))


def _concatenated(parts: list[Posts]) -> Posts:
    """Joins the posts of all shards, numbering each one's users after those of the shards before it."""
    first_users = offsets_of(np.array([part.user_count for part in parts])).tolist()
    return parts[0]._replace(
        offsets=offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        terms=np.concatenate([part.terms for part in parts]),
        user=np.concatenate([part.user + first for part, first in zip(parts, first_users, strict=False)]),
        resource=np.concatenate([part.resource for part in parts]),
        user_count=first_users[-1],
    )
