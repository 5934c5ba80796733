"""The rule by which a user is taken for a bot or a scraper.

It counts distinct (query, result) pairs. Repeats need no rule, as a user counts once for a pair anyway.
"""

from querykin.logs.engine import Engine

# Each limit is a floor, and a multiple of the rows of the user at the 90th percentile, so that it rises
# on a site whose ordinary users are busy.
IN_ALL = (500, 100)
IN_A_DAY = (200, 10)


def find_bots(engine: Engine, by_day: bool) -> int:
    """Leave the ids of those among `events` in the table `bots`, and count them. No user is no bot."""
    engine.store(
        "activity", "SELECT user_id, count(*) AS row_count FROM events WHERE user_id <> '' GROUP BY 1"
    )
    ((busy,),) = engine.ask("SELECT percentile_disc(0.9) WITHIN GROUP (ORDER BY row_count) FROM activity")
    periods = {"user_id": IN_ALL} | ({"user_id, CAST(time AS DATE)": IN_A_DAY} if by_day else {})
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
