"""The privacy floor: which queries, terms and results may be shown to someone who did not ask for them.

Where a log names its users, they are counted. Elsewhere nothing can tell people apart, so *visits* stand in,
and a person is taken to make two: five visits pass a floor of three. A visit is a session, else an hour of
the clock, else two clicks. On Best Buy's Xbox log with its users hidden, that offers no query that fewer than
three people typed, where a person for each click offers 44.
"""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Bools, Longs, Texts
from querykin.graphs.structures import ClickGraph, Logsonomy, Vocabulary

if TYPE_CHECKING:  # a look-up loads neither
    import pyarrow as pa

    from querykin.logs.engine import Engine
    from querykin.logs.reader import Log

_VISITS_A_PERSON = 2
_CLICKS_A_VISIT = 2
_MOST_CLICKS_A_VISIT = 10
"""Past this, the clicks of one hour are several visits, so that a short or day-stamped log stays useful."""

_EMAIL = r"[^ @]@[^ @]+\.\pL\pL|[^ @]@(gmail|hotmail|yahoo|outlook|icloud|aol)|\w ?@ ?\w+\.(com|net|org)"
_GAP = r"[ .()/-]{0,3}"
_PHONE_OR_CARD = "|".join(
    [
        r"\d{10}",
        rf"\+ ?(\d{_GAP}){{7}}\d",
        rf"\b0(\d{_GAP}){{7}}\d",  # a national number with its leading zero
        rf"\b\d{{3}}{_GAP}\d{{3}}{_GAP}\d{{3,4}}\b",
        r"\b\d{3}-(\d\d-)?\d{4}\b",
        r"\b\d{2,5}[ .-]\d{4,6}[ .-]\d{4,6}\b",  # also the start of any card number in groups
        r"\b\d{5}[ .-]\d{5}\b",
    ]
)
_PERSONAL = f"{_EMAIL}|{_PHONE_OR_CARD}"
# Ids are often long numbers, so only an address makes a result personal. In a URL its @ may be escaped.
_EMAIL_IN_URL = re.compile(r"\w(@|%(25)?40)(?!\dx\.)[\w-]+\.[^\W\d]{2}")


def count_people(log: "Log") -> str:
    """Returns an SQL aggregate over rows of `events`: how many people made them, for the privacy floor.

    Mining and replay both compare `count_people` with the floor. It is at least 1. Visits are not added to
    the users, as they may be those same users, logged out.
    """
    if log.all_named:
        return "count(DISTINCT user_id)"
    has_ids = "user" in log.roles
    without_id = "FILTER (WHERE user_id = '')" if has_ids else ""
    clicks = f"coalesce(sum(clicks) {without_id}, 0)"
    visits = f"ceil({clicks} / {_CLICKS_A_VISIT})"
    if counts_hours(log):
        hours = f"count(DISTINCT date_trunc('hour', time)) {without_id}"
        visits = f"greatest({hours}, ceil({clicks} / {_MOST_CLICKS_A_VISIT}))"
    users = "1"
    if has_ids:
        visits += " + count(DISTINCT nullif(user_id, ''))"
        users += ", count(DISTINCT user_id) FILTER (WHERE is_named)"
    return f"CAST(greatest({users}, ceil(({visits}) / {_VISITS_A_PERSON})) AS BIGINT)"


def counts_hours(log: "Log") -> bool:
    """Whether times tell visits apart. In a log of totals, a time is that of a whole period."""
    return "time" in log.roles and not log.has_totals


def people_from_visits(visits: NDArray[np.int64]) -> Longs:
    return -(-visits // _VISITS_A_PERSON)


def people_from_clicks(clicks: NDArray[np.int64]) -> Longs:
    """What `count_people` gives for a log with neither ids nor times."""
    return np.maximum(people_from_visits(-(-clicks // _CLICKS_A_VISIT)), 1)


def resources_above_floor(engine: "Engine", log: "Log", floor: int) -> "pa.ChunkedArray":
    """Returns the resources that at least `floor` people clicked, for whichever queries."""
    popular = f"""SELECT resource FROM events WHERE clicks > 0
        GROUP BY resource HAVING {count_people(log)} >= {floor}"""
    return engine.arrow(f"FROM {engine.gathered(popular)}")["resource"]


def may_show_resource(graph: ClickGraph | Logsonomy, resource: int) -> bool:
    """Whether enough people clicked a result for it to be named, and its id holds no e-mail address."""
    offered = graph.offered_resources
    return (offered is None or bool(offered[resource])) and not _EMAIL_IN_URL.search(
        graph.resources[resource]
    )


def estimate_offered_resources(graph: ClickGraph | Logsonomy, facts: dict[str, Any]) -> Bools:
    """Returns `offered_resources` for a model of format 1, which lacks them.

    A result has at least the people of its heaviest edge, or of its posts.
    """
    floor, counts_users = facts["privacy_floor"], "user" in facts["roles"]
    if isinstance(graph, Logsonomy):
        counts = np.bincount(graph.posts.resource, minlength=len(graph.resources))
    else:
        counts_users &= not facts["settings"].get("preset")  # a preset weighs edges by their clicks
        heavy = graph.clicks.values >= floor
        counts = np.zeros(len(graph.resources), np.int64)
        np.maximum.at(counts, graph.clicks.indices[heavy], graph.clicks.values[heavy].astype(np.int64))
    return np.asarray((counts if counts_users else people_from_clicks(counts)) >= floor)


def looks_personal(column: str) -> str:
    """SQL for whether a text holds an e-mail address, or a phone or card number."""
    return f"regexp_matches({column}, '{_PERSONAL}')"


def personal_among(texts: Texts) -> Bools:
    """As `looks_personal`, for each of these texts."""
    import pyarrow.compute as pc

    return np.array(pc.match_substring_regex(texts.arrow(), _PERSONAL))


def vocabulary_of(table: "pa.Table", floor: int) -> Vocabulary:
    """From an Arrow table of `text`, `frequency`, `users` and `personal`, in text order."""
    frequency, users = (np.array(table[name], np.int64) for name in ("frequency", "users"))
    personal = np.array(table["personal"], np.bool_)
    return vocabulary_from(Texts.of(table["text"]), frequency, users, personal, floor)


def vocabulary_from(texts: Texts, frequency: Longs, users: Longs, personal: Bools, floor: int) -> Vocabulary:
    return Vocabulary(texts, frequency, users, personal, (users >= floor) & ~personal)
