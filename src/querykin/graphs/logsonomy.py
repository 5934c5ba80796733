"""The logsonomy of Benz et al.: the set of (user, term, resource) triples, cut to the most frequent terms.

Rows become integers a batch at a time, and the set is made by sorting those, which takes a fraction of the
time and memory of grouping the triples as text.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from querykin.core.arrays import Bools, Ids, Longs, Texts
from querykin.core.settings import Settings
from querykin.graphs.numbering import (
    Numbered,
    chosen_texts,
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
from querykin.graphs.structures import Logsonomy, Posts
from querykin.logs.engine import Engine
from querykin.logs.reader import Log

BATCH_ROWS = 2**20
KEY_BITS = 63
"""Where a triple's three ids need more, the posts are numbered first."""
_TEXTS = ("terms", "resource", "user_id")


def clicks_of(log: Log, merged: bool = False) -> str:
    """Common SQL for who clicked what after which query. Merging repeats takes time, and saves memory.

    Unless every row names its user, a row also has `is_named`, and the `people` who typed its query.
    """
    ids = ("user_id", "is_named") if "user" in log.roles else ("'' AS user_id", "false AS is_named")
    clicked = "FROM events WHERE resource IS NOT NULL AND clicks > 0"
    modifier = "DISTINCT" if merged else ""
    if log.all_named:
        return f"SELECT {modifier} user_id, query, resource {clicked}"
    return f"""SELECT * FROM (SELECT {modifier} {", ".join(ids)}, query, resource {clicked})
        JOIN (SELECT query, {count_people(log)} AS people FROM events GROUP BY query) USING (query)"""


def build_logsonomy(engine: Engine, log: Log, settings: Settings, clicks: str | None = None) -> Logsonomy:
    """Builds the logsonomy from `events`, or from `clicks`, a table of the rows of `clicks_of`."""
    source = engine.gathered(f"SELECT * FROM {clicks}" if clicks else clicks_of(log))
    batches = engine.batches(_split(source, log), BATCH_ROWS)
    parts = side_by_side((partial(_number_batch, batch) for batch in batches), engine.threads)

    def column(name: str, join: Callable[[Any], Any] = np.concatenate) -> Any:
        return join([part.pop(name) for part in parts])

    jobs = (partial(column, name, Numbered.joined) for name in _TEXTS)
    terms, resources, users = side_by_side(jobs, engine.threads)
    lengths = column("length")
    counted = {name: column(name) for name in list(parts[0])}
    (posts, tagged, chosen, frequency), people = side_by_side(
        [
            partial(_posts, users, resources, terms, lengths, settings.max_terms),
            partial(_people, users.ids, terms, lengths, counted),
        ],
        engine.threads,
    )
    texts = chosen_texts(terms.texts, chosen)
    floor = settings.privacy_floor(log.tagging)
    vocabulary = vocabulary_from(texts, frequency, people[chosen], personal_among(texts), floor)
    return Logsonomy(vocabulary, tagged, posts, "user" in log.roles)


def _split(source: str, log: Log) -> str:
    """SQL for each click's user, resource and terms, and for the columns that `_people` counts.

    Personal queries count for nobody, so that the pieces of a phone number are not offered.
    """
    public = f"NOT {looks_personal('query')}"
    user, counted = "user_id", f"{public} AS by_user"
    if not log.all_named:
        # No id starts with a space. Tags of one resource must share a post, as words of one query do.
        user = f"coalesce(nullif(user_id, ''), ' ' || {'resource' if log.tagging else 'query'})"
        counted = f"""is_named AND {public} AS by_user, user_id <> '' AND {public} AS by_visitor,
            CASE WHEN {public} THEN people ELSE 0 END AS people"""
    terms = "[query]" if log.tagging else "string_split(query, ' ')"
    return f"SELECT {user} AS user_id, resource, {terms} AS terms, {counted} FROM {source}"


def _number_batch(batch: pa.RecordBatch) -> dict[str, Any]:
    return {
        "terms": Numbered.of(batch["terms"].values),
        "resource": Numbered.of(batch["resource"]),
        "user_id": Numbered.of(batch["user_id"]),
        "length": np.diff(batch["terms"].offsets.to_numpy()).astype(np.int16),
        **{name: np.array(batch[name]) for name in batch.column_names if name not in _TEXTS},
    }


def _posts(
    users: Numbered, resources: Numbered, terms: Numbered, lengths: NDArray[np.int16], max_terms: int
) -> tuple[Posts, Texts, Bools, Longs]:
    """Returns the posts, their resources, which terms were kept, and those terms' numbers of triples."""
    user_bits, resource_bits, term_bits = (len(side.texts).bit_length() for side in (users, resources, terms))
    keys, known = paired(users.ids, resources.ids, resource_bits), None
    if user_bits + resource_bits + term_bits > KEY_BITS:
        known, keys = np.unique(keys, return_inverse=True)
    triples = distinct(paired(np.repeat(keys, lengths), terms.ids, term_bits))
    del keys
    term = low_ids(triples, term_bits)
    frequency = np.bincount(term, minlength=len(terms.texts))
    chosen = np.zeros(len(frequency), np.bool_)
    chosen[np.argsort(-frequency, kind="stable")[:max_terms]] = True
    stays = chosen[term]
    triples, term = triples[stays], places_among(chosen)[term[stays]]
    triples >>= term_bits
    starts = np.flatnonzero(run_starts(triples))
    keys = triples[starts] if known is None else known[triples[starts]]
    tagged, resource = Numbered(resources.texts, low_ids(keys, resource_bits)).without_unused()
    keys >>= resource_bits
    user = places_among(run_starts(keys))
    sizes = int(chosen.sum()), int(user[-1]) + 1, len(tagged)
    posts = Posts(np.append(starts, len(term)), term, user, resource, *sizes)
    return posts, tagged, chosen, frequency[chosen]


def _people(users: Ids, terms: Numbered, lengths: NDArray[np.int16], counted: dict[str, Any]) -> Longs:
    """How many people typed each term at least.

    Without ids, one person may have typed every query that holds it, so its most typed query counts.
    """

    def distinct_ids(rows: Bools) -> Longs:
        chosen = np.repeat(rows, lengths)
        uses = distinct(paired(np.repeat(users, lengths)[chosen], terms.ids[chosen]))
        return np.bincount(low_ids(uses), minlength=len(terms.texts))

    people = distinct_ids(counted["by_user"])
    if "people" in counted:
        people = np.maximum(people, people_from_visits(distinct_ids(counted["by_visitor"])))
        np.maximum.at(people, terms.ids, np.repeat(counted["people"], lengths))
    return people
