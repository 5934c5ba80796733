"""The logsonomy of Benz et al.: the set of (user, term, resource) triples, cut to the most frequent terms."""

import numpy as np

from querykin.core.arrays import Texts
from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.graphs.privacy import looks_personal, vocabulary_of
from querykin.graphs.structures import Logsonomy, Posts
from querykin.logs.engine import Engine
from querykin.logs.log import Log


def build_logsonomy(engine: Engine, log: Log, settings: Settings) -> Logsonomy:
    has_users = "user" in log.roles
    _collect_triples(engine, log, has_users)
    _number_nodes(engine, has_users, settings.max_terms)
    terms = engine.arrow(
        f"""SELECT term AS text, frequency, users, {looks_personal("term")} AS personal
        FROM term_ids ORDER BY id"""
    )
    resources = Texts.of(engine.arrow("SELECT resource FROM tagged_ids ORDER BY id")["resource"])
    triples = engine.arrays(
        """SELECT u.id AS user_id, r.id AS resource, t.id AS term
        FROM triples JOIN term_ids t USING (term) JOIN user_ids u USING (user_id)
            JOIN tagged_ids r USING (resource)
        ORDER BY 1, 2, 3"""
    )
    engine.run("DROP TABLE triples; DROP TABLE term_ids; DROP TABLE user_ids; DROP TABLE tagged_ids")
    user, resource = triples["user_id"], triples["resource"]
    if not len(user):
        raise QuerykinError(f"Nothing is left to mine in {', '.join(log.inputs)}: no search got a click.")
    starts = np.flatnonzero(np.r_[True, (user[1:] != user[:-1]) | (resource[1:] != resource[:-1])])
    posts = Posts(
        np.r_[starts, len(user)],
        triples["term"],
        user[starts],
        resource[starts],
        len(terms),
        int(user[-1]) + 1,
        len(resources),
    )
    return Logsonomy(vocabulary_of(terms, settings.privacy_floor(log.tagging)), resources, posts, has_users)


def _collect_triples(engine: Engine, log: Log, has_users: bool) -> None:
    """`public_clicks` leaves out personal queries, so that the pieces of a phone number are not offered."""
    term = "query" if log.tagging else "unnest(list_distinct(string_split(query, ' ')))"
    engine.run(
        f"""CREATE TABLE triples AS
        SELECT user_id, resource, term, CAST(sum(clicks) AS BIGINT) AS public_clicks
        FROM (
            SELECT {"user_id" if has_users else "query"} AS user_id, resource, {term} AS term,
                CASE WHEN {looks_personal("query")} THEN 0 ELSE clicks END AS clicks
            FROM events WHERE resource IS NOT NULL AND clicks > 0
        )
        GROUP BY user_id, resource, term"""
    )


def _number_nodes(engine: Engine, has_users: bool, max_terms: int) -> None:
    users = (
        "count(DISTINCT CASE WHEN public_clicks > 0 THEN user_id END)" if has_users else "sum(public_clicks)"
    )
    engine.run(
        f"""CREATE TABLE term_ids AS
        SELECT *, CAST(row_number() OVER (ORDER BY term) - 1 AS INTEGER) AS id
        FROM (
            SELECT term, count(*) AS frequency, CAST({users} AS BIGINT) AS users
            FROM triples GROUP BY term ORDER BY frequency DESC, term LIMIT {max_terms}
        )"""
    )
    for table, column in (("user_ids", "user_id"), ("tagged_ids", "resource")):
        engine.run(
            f"""CREATE TABLE {table} AS
            SELECT {column}, CAST(row_number() OVER (ORDER BY {column}) - 1 AS INTEGER) AS id
            FROM (SELECT DISTINCT {column} FROM triples JOIN term_ids USING (term))"""
        )
