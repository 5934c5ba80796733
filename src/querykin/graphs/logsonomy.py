"""The logsonomy of Benz et al.: the set of (user, term, resource) triples, cut to the most frequent terms.

Rows become integers a batch at a time, and the set is made by sorting those, which takes a fraction of the
time and memory of grouping the triples as text.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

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
from querykin.graphs.privacy import looks_personal, personal_among, vocabulary_from
from querykin.graphs.structures import Logsonomy, Posts
from querykin.logs.engine import Engine
from querykin.logs.reader import Log

BATCH_ROWS = 2**20
KEY_BITS = 63
"""Where a triple's three ids need more, the posts are numbered first."""
_TEXTS = ("terms", "resource", "user_id")


def clicks_of(log: Log, merged: bool = False) -> str:
    """Common SQL for who clicked what after which query. Merging repeats takes time, and saves memory."""
    keys = "user_id, query, resource" if "user" in log.roles else "query, resource"
    clicked = "FROM events WHERE resource IS NOT NULL AND clicks > 0"
    if merged:
        return f"SELECT {keys}, CAST(sum(clicks) AS BIGINT) AS clicks {clicked} GROUP BY {keys}"
    return f"SELECT {keys}, clicks {clicked}"


def build_logsonomy(engine: Engine, log: Log, settings: Settings, clicks: str | None = None) -> Logsonomy:
    """`clicks` names a table of the rows of `clicks_of`."""
    has_users = "user" in log.roles
    source = engine.gathered(f"SELECT * FROM {clicks}" if clicks else clicks_of(log))
    batches = engine.batches(_split(source, log, has_users), BATCH_ROWS)
    parts = side_by_side((partial(_number_batch, batch) for batch in batches), engine.threads)

    def column(name: str, join: Callable[[Any], Any] = np.concatenate) -> Any:
        return join([part.pop(name) for part in parts])

    jobs = (partial(column, name, Numbered.joined) for name in _TEXTS)
    terms, resources, users = side_by_side(jobs, engine.threads)
    lengths, public_clicks = column("length"), column("public_clicks")
    count = len(terms.texts)
    (posts, tagged, chosen, frequency), typists = side_by_side(
        [
            partial(_posts, users, resources, terms, lengths, settings.max_terms),
            partial(_typists, users.ids if has_users else None, terms.ids, lengths, public_clicks, count),
        ],
        engine.threads,
    )
    texts = chosen_texts(terms.texts, chosen)
    floor = settings.privacy_floor(log.tagging)
    vocabulary = vocabulary_from(texts, frequency, typists[chosen], personal_among(texts), floor)
    return Logsonomy(vocabulary, tagged, posts, has_users)


def _split(source: str, log: Log, has_users: bool) -> str:
    """`public_clicks` leaves out personal queries, so that the pieces of a phone number are not offered."""
    words, personal = "string_split(query, ' ')", looks_personal("query")
    public_clicks = f"NOT {personal}"  # Users are counted once each, so a flag will do.
    if not has_users:
        words, public_clicks = f"list_distinct({words})", f"CASE WHEN {personal} THEN 0 ELSE clicks END"
    return f"""SELECT {"user_id" if has_users else "query"} AS user_id, resource,
            {"[query]" if log.tagging else words} AS terms, {public_clicks} AS public_clicks
        FROM {source}"""


def _number_batch(batch: Any) -> dict[str, Any]:
    return {
        "terms": Numbered.of(batch["terms"].values),
        "resource": Numbered.of(batch["resource"]),
        "user_id": Numbered.of(batch["user_id"]),
        "length": np.diff(batch["terms"].offsets.to_numpy()).astype(np.int16),
        "public_clicks": np.array(batch["public_clicks"]),
    }


def _posts(
    users: Numbered, resources: Numbered, terms: Numbered, lengths: Any, max_terms: int
) -> tuple[Posts, Texts, Bools, Longs]:
    """Also the posts' resources, the chosen terms and their numbers of triples."""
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


def _typists(users: Ids | None, terms: Ids, lengths: Any, public_clicks: Any, count: int) -> Any:
    """How many used each term. Where the log has no users, its clicks."""
    public = np.repeat(public_clicks, lengths)
    if users is None:
        return np.bincount(terms, public, count).astype(np.int64)
    uses = distinct(paired(np.repeat(users, lengths)[public], terms[public]))
    return np.bincount(low_ids(uses), minlength=count)
