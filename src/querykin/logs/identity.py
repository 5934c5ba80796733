"""Who made each row of a log: joins the ids of accounts, devices and sessions, and finds bots.

All SQL here is common to DuckDB and Spark.
"""

from collections.abc import Callable, Collection

from querykin.logs.engine import Engine

ID_COLUMNS = {"user": "account", "device": "device", "session": "session"}
"""Each role that names a person, with its column in `log_rows`."""

# A bot has more distinct (query, result) pairs than both a fixed number and a multiple of the rows of the
# user at the 90th percentile, so that the limit rises on a site whose ordinary users are busy.
_BOT_IN_ALL = (500, 100)
_BOT_IN_A_DAY = (200, 10)
# Shops write 0 for every guest, but numbered users often start at 0 too. It is taken for a placeholder if it
# has at least this many rows, and this many times the rows of any other id.
_PLACEHOLDER = (10, 3)


def with_users(engine: Engine, rows: str, present: Collection[str], note: Callable[[str], None]) -> str:
    """Returns the table `rows` with the columns `user_id` and `is_named`, as what follows FROM.

    `present` holds the roles of `ID_COLUMNS` that the log has. A row without an account gets the one account
    that was seen on its device, else the device's id, else the one user who was seen in its session. Those
    rows are named. For the others, `user_id` is the session, or else ''.
    """
    ids = {role: _without_placeholder(engine, rows, role, note) for role in ID_COLUMNS if role in present}
    person = ids.get("user", "CAST(NULL AS STRING)")
    for role in ("device", "session") if "user" in ids else ():
        if role not in ids or not engine.ask(f"SELECT 1 FROM {rows} WHERE {person} IS NULL LIMIT 1"):
            continue
        key, owner = f"{role}_key", f"{role}_owner"
        engine.store(
            f"{role}_owners",
            f"""SELECT {ids[role]} AS {key},
                CASE WHEN min({person}) = max({person}) THEN min({person}) END AS {owner}
            FROM {rows} WHERE {person} IS NOT NULL AND {ids[role]} IS NOT NULL GROUP BY 1""",
        )
        rows = f"(SELECT * FROM {rows} LEFT JOIN {role}_owners ON {ids[role]} = {key})"
        # A device that several accounts share says nothing about who used it.
        unclaimed = f", CASE WHEN {key} IS NULL THEN {ids[role]} END" if role == "device" else ""
        person = f"coalesce({person}, {owner}{unclaimed})"
    user = f"coalesce({person}, {ids.get('session', 'NULL')}, '')"
    return f"(SELECT *, {user} AS user_id, {person} IS NOT NULL AS is_named FROM {rows})"


def _without_placeholder(engine: Engine, rows: str, role: str, note: Callable[[str], None]) -> str:
    """Returns SQL for a column of ids, in which 0 is NULL if it stands for every guest."""
    column, (least, multiple) = ID_COLUMNS[role], _PLACEHOLDER
    ((zeros,),) = engine.ask(f"SELECT count(*) FROM {rows} WHERE {column} = '0'")
    if zeros < least or engine.ask(
        f"""SELECT 1 FROM {rows} WHERE {column} <> '0'
        GROUP BY {column} HAVING count(*) * {multiple} > {zeros} LIMIT 1"""
    ):
        return column
    note(f"The {role} 0 is on far more rows than any other, and is read as no {role}: {zeros:,}.")
    return f"nullif({column}, '0')"


def find_bots(engine: Engine, by_day: bool) -> int:
    """Stores the ids of the bots among `events` in the table `bots`, and returns their number.

    Repeated clicks need no rule, as a user counts once for a pair. Rows without an id are never a bot's.
    """
    engine.store(
        "activity", "SELECT user_id, count(*) AS row_count FROM events WHERE user_id <> '' GROUP BY 1"
    )
    ((busy,),) = engine.ask("SELECT percentile_disc(0.9) WITHIN GROUP (ORDER BY row_count) FROM activity")
    periods = {"user_id": _BOT_IN_ALL} | ({"user_id, CAST(time AS DATE)": _BOT_IN_A_DAY} if by_day else {})
    selects = []
    for group, (floor, multiple) in periods.items():
        limit = max(floor, multiple * int(busy or 0))
        selects.append(f"""
            SELECT user_id FROM events
            WHERE user_id IN (SELECT user_id FROM activity WHERE row_count > {limit})
                {"AND time IS NOT NULL" if "time" in group else ""}
            GROUP BY {group} HAVING count(DISTINCT concat_ws(chr(9), query, resource)) > {limit}""")
    engine.store("bots", f"SELECT DISTINCT user_id AS bot FROM ({' UNION ALL '.join(selects)})")
    engine.drop("activity")
    return int(engine.ask("SELECT count(*) FROM bots")[0][0])
