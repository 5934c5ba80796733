"""From sources to the table `events`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from querykin.core.errors import QuerykinError
from querykin.core.progress import Progress
from querykin.core.settings import Settings
from querykin.logs.engine import Engine
from querykin.logs.log import Log
from querykin.logs.tables import find_column

NAMES = {
    "tag": ("tag",),
    "query": ("query", "search_term"),
    "resource": ("resource", "url", "click_url", "sku", "product_uid", "product_id"),
    "user": ("user", "user_id", "anon_id"),
    "session": ("session", "session_id"),
    "time": ("query_time", "time", "timestamp"),
    "clicks": ("clicks", "click_count"),
    "position": ("position", "item_rank", "min_position_rank"),
    "impressions": ("impressions", "query_url_impression_count"),
    "query_impressions": ("query_impression_count",),
    "resource_impressions": ("url_impression_count",),
}


def read_log(engine: Engine, sources: Sequence[Any], settings: Settings, progress: Progress) -> Log:
    paths = [str(source) for source in sources]
    quote = "''" if ".tsv" in paths[0] else "'\"'"
    scan = f"read_csv({paths}, all_varchar=true, header=true, quote={quote})"
    if paths[0].endswith(".parquet"):
        scan = f"read_parquet({paths})"
    names = engine.connection.sql(f"FROM {scan}").columns
    found = {role: settings.columns.get(role, find_column(names, known)) for role, known in NAMES.items()}
    at = {role: f'"{name}"' for role, name in found.items() if name}
    tagging = "query" not in at
    query, resource = at.pop("query", None) or at.pop("tag", None), at.pop("resource", None)
    if not query or not resource:
        raise QuerykinError(f"{paths[0]} needs a query and a resource; it has {', '.join(names)}.")
    count = at.get("clicks", "1")
    columns = [
        rf"trim(regexp_replace(lower({query}), '\s+', ' ', 'g')) AS query",
        f"{resource}::VARCHAR AS resource",
        f"CASE WHEN {resource} IS NULL THEN 0 ELSE {count}::BIGINT END AS clicks",
    ]
    if "session" in at:
        at.setdefault("user", at["session"])
    for role in at.keys() - {"clicks", "tag"}:
        kind = {"user": "VARCHAR", "session": "VARCHAR", "time": "TIMESTAMP"}.get(role, "BIGINT")
        columns.append(f"try_cast({at[role]} AS {kind}) AS {'user_id' if role == 'user' else role}")
    engine.run(f"CREATE TABLE events AS SELECT {', '.join(columns)} FROM {scan} WHERE trim({query}) <> ''")
    rows = engine.row("SELECT count(*) FROM events")[0]
    return Log(frozenset(at), tagging, rows, {}, {Path(p).name: Path(p).stat().st_size for p in paths})
