"""The joins and derived columns that turn a known layout into one row for each event."""

from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.logs.column_names import USUAL_NAMES, find_column
from querykin.logs.engine import Engine, literals
from querykin.logs.table import Table

# The API's reply does not repeat the dimensions asked for, but all except the query have a telling form.
_DIMENSIONS = {
    "page": r"[a-z-]+://\S+",
    "date": r"\d{4}-\d\d-\d\d(T.*)?",
    "device": "DESKTOP|MOBILE|TABLET",
    "country": "[a-z]{3}",
}
_MAX_KEYS = 6
ORPHAN = "is_orphan"
"""A reshaped table's column that is true where a row refers to a query or tag that is nowhere named."""
CLICK_ACTIONS = ("click", "click_through", "search_click", "add_to_cart", "purchase")


def click_actions(settings: Settings) -> tuple[str, ...]:
    return tuple(action.lower() for action in settings.actions) or CLICK_ACTIONS


def name_keys(engine: Engine, table: Table, _settings: Settings) -> Table:
    """Search Console's `keys` as the columns key0, key1 and so on, and by name where that is plain."""
    name = find_column(table.names, ["keys"]) or "keys"
    as_json = table.as_json(name)
    keys = [f"({as_json} ->> {index})" for index in range(_MAX_KEYS)]
    forms = [".*", *_DIMENSIONS.values()]
    tests = [f"regexp_full_match({key}, '{form}')" for form in forms for key in keys]
    tested = engine.per_row(
        f"SELECT {', '.join(f'{test} AS t{n}' for n, test in enumerate(tests))} FROM {table.sql}"
    )
    (held,) = engine.ask(f"SELECT {', '.join(f'bool_and(t{n})' for n in range(len(tests)))} FROM {tested}")
    present, *fits = (held[start : start + _MAX_KEYS] for start in range(0, len(tests), _MAX_KEYS))
    left = [index for index in range(_MAX_KEYS) if present[index] is not None]
    added = {f"key{index}": keys[index] for index in left}
    for dimension, fit in zip(_DIMENSIONS, fits, strict=True):
        matching = [index for index in left if fit[index]]
        if len(matching) == 1 and (len(left) > 1 or dimension != "country"):
            added[dimension] = keys[matching[0]]
            left.remove(matching[0])
    return table.with_columns(added | ({"query": keys[left[0]]} if len(left) == 1 else {}))


def mean_position(_engine: Engine, table: Table, _settings: Settings) -> Table:
    total, shown = (f"try_cast({table.any_of(name)} AS DOUBLE)" for name in ("sum_position", "impressions"))
    return table.with_columns({"position": f"{total} / nullif({shown}, 0) + 1"})


def join_ubi(engine: Engine, table: Table, settings: Settings) -> Table:
    """Each event with what its query's record adds, and each query that got no click. Any version."""
    if not find_column(table.names, ["action_name"]):
        raise QuerykinError(f"{table.name} holds UBI queries but no events. Add the export of ubi_events.")
    ordinal, devices = "event_attributes.position.ordinal", USUAL_NAMES["device"]
    table = table.with_columns(
        {name: table.any_of(name) for name in ("query_id", "action_name")}
        | {"user_query": table.any_of(find_column(table.names, ["user_query", "query"]) or "user_query")}
        | {
            "user": table.any_of(*(name for name in USUAL_NAMES["user"] if name not in devices)),
            "device": table.any_of(*devices),
            "position": table.any_of(f"{ordinal}.index", ordinal, *USUAL_NAMES["position"]),
            "timestamp": table.any_of("timestamp", *USUAL_NAMES["time"]),
        }
    )
    own = {name: f"c{n}" for n, name in enumerate(table.names)}
    key, action, text = (own[name] for name in ("query_id", "action_name", "user_query"))
    records = engine.per_row(
        table.numbered(
            table.names, f"lower(action_name) IN ({literals(click_actions(settings))}) AS is_click"
        )
    )
    # The time is the query's, so that all clicks on one search stay together.
    sides = dict.fromkeys(own.values(), ("event", "query")) | {own["timestamp"]: ("query", "event")}
    merged = ", ".join(
        f"coalesce({one}.{cell}, {other}.{cell}) AS {cell}" for cell, (one, other) in sides.items()
    )
    sql = f"""WITH records AS (SELECT * FROM {records}),
        clicked AS (SELECT DISTINCT {key} FROM records WHERE is_click),
        queries AS (
            SELECT {key}, {", ".join(f"min({cell}) AS {cell}" for cell in sides if cell != key)}
            FROM records WHERE {action} IS NULL AND {key} IS NOT NULL GROUP BY {key})
        SELECT {merged},
            event.{action} IS NOT NULL AND query.{key} IS NULL AND event.{text} IS NULL AS c{len(own)}
        FROM records AS event LEFT JOIN queries AS query ON event.{key} = query.{key}
        LEFT JOIN clicked ON event.{key} = clicked.{key}
        WHERE event.{action} IS NOT NULL OR clicked.{key} IS NULL"""
    return Table.of_numbered(table.name, engine.as_table(sql), table.types | {ORPHAN: "BOOLEAN"})


def join_hetrec(engine: Engine, table: Table, _settings: Settings) -> Table:
    """Each tag assignment with the text of its tag, which is in a file of its own."""
    if not find_column(table.names, ["userID"]) or not find_column(table.names, ["tagValue", "value"]):
        raise QuerykinError(
            f"{table.name}: HetRec keeps the tags in tags.dat and their use in user_tagged*.dat. Give both."
        )
    added = {"tag": table.any_of("tagValue", "value"), "tag_key": table.any_of("tagID", "id")}
    if not find_column(table.names, ["timestamp"]):
        year, month, day = (table.any_of(name, f"date_{name}") for name in ("year", "month", "day"))
        added["timestamp"] = f"{year} || '-' || {month} || '-' || {day}"
    table = table.with_columns(added)
    is_use = f"{table.any_of('userID', *USUAL_NAMES['resource'])} IS NOT NULL"
    own = {name: f"c{n}" for n, name in enumerate(table.names)}
    tag, key = own["tag"], own["tag_key"]
    cells = ", ".join(f"{'named' if cell == tag else 'used'}.{cell}" for cell in own.values())
    records = engine.per_row(table.numbered(table.names, f"{is_use} AS is_use"))
    sql = f"""WITH records AS (SELECT * FROM {records}),
        named AS (SELECT {key}, min({tag}) AS {tag} FROM records WHERE NOT is_use GROUP BY {key})
        SELECT {cells}, named.{key} IS NULL AS c{len(own)}
        FROM (SELECT * FROM records WHERE {tag} IS NULL AND is_use) AS used
        LEFT JOIN named ON used.{key} = named.{key}"""
    return Table.of_numbered(table.name, engine.as_table(sql), table.types | {ORPHAN: "BOOLEAN"})
