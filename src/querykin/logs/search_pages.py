"""Tells the site's own search from other URLs that have a query parameter, by how the whole log uses them.

Those others are another site's search, a result whose link repeats the query, a call for suggestions, or a
parameter such as s=price. All SQL here is common to DuckDB and Spark.
"""

from collections.abc import Callable

from querykin.core.settings import Settings
from querykin.logs.drops import Drop
from querykin.logs.engine import Engine


def keep_site_searches(
    engine: Engine, columns: list[str], ids: list[str], settings: Settings, note: Callable[[str], None]
) -> str:
    """Stores the rows of `log_rows` that are not dropped yet, and marks those from other URLs.

    Returns the name of that table. `columns` are the ones to keep, and `ids` those that tell people apart.
    """
    person = "coalesce({})".format(", ".join([*sorted(ids, key=lambda name: name == "account"), "''"]))
    engine.define(
        "page_rows",
        f"""SELECT {", ".join(columns)}, clicks, part, {person} AS person,
            coalesce(search_host, '') AS search_host, search_path, search_parameter, is_search_path
        FROM log_rows WHERE dropped IS NULL""",
    )
    _store_search_pages(engine, is_parameter_known=bool(settings.query_parameter))
    names = engine.ask("SELECT DISTINCT page_parameter FROM search_pages ORDER BY 1")
    if names and not settings.query_parameter:
        listed = ", ".join(name for (name,) in names)
        note(f"Searches were read from the URL parameter {listed}. --query-parameter names another.")
    # A page that is called a search is one, even if nothing was ever clicked on it.
    is_own = "search_path IS NULL OR page_path IS NOT NULL OR (clicks = 0 AND is_search_path = 'true')"
    engine.store(
        "site_rows",
        f"""SELECT {", ".join(columns)}, clicks, part,
            CASE WHEN NOT ({is_own}) THEN {Drop.OTHER_SEARCH:d} END AS dropped
        FROM page_rows LEFT JOIN (
            SELECT page_host, page_path, page_parameter, 1 AS page_clicks FROM search_pages
            UNION SELECT '', page_path, page_parameter, 0 FROM search_pages
        ) AS pages ON search_host = page_host AND search_path = page_path
            AND search_parameter = page_parameter AND clicks = page_clicks""",
    )
    engine.drop("log_rows")
    return "site_rows"


def _store_search_pages(engine: Engine, is_parameter_known: bool) -> None:
    """Stores the table `search_pages`, of the host, path and parameter of the referrers that are searches.

    A referrer is confirmed if most of its clicks are by someone who requested that very search. The main one
    has the most distinct queries, among the confirmed if there are any. Another counts if it is confirmed and
    has the same parameter, or if it is called a search and is confirmed or on the same host.
    """
    request = "person, query, search_path, search_parameter"
    engine.store(
        "referrers",
        f"""SELECT search_host, search_path, search_parameter, min(is_search_path) AS is_search_path,
            count(DISTINCT query) AS queries, count(*) AS followed, count(requested) AS confirmed
        FROM page_rows LEFT JOIN (
            SELECT DISTINCT {request}, 1 AS requested FROM page_rows WHERE clicks = 0
        ) AS searches USING ({request})
        WHERE clicks > 0 AND search_path IS NOT NULL GROUP BY search_host, search_path, search_parameter""",
    )
    is_confirmed = "2 * confirmed > followed"
    has_parameter = "true" if is_parameter_known else "search_parameter = main_parameter"
    engine.store(
        "search_pages",
        f"""SELECT search_host AS page_host, search_path AS page_path, search_parameter AS page_parameter
        FROM referrers CROSS JOIN (
            SELECT search_host AS main_host, search_path AS main_path, search_parameter AS main_parameter
            FROM referrers ORDER BY {is_confirmed} DESC, queries DESC, followed DESC, 1, 2, 3 LIMIT 1
        ) AS main
        WHERE (search_host = main_host AND search_path = main_path AND search_parameter = main_parameter)
            OR (is_search_path = 'true' AND (search_host = main_host OR {is_confirmed}))
            OR ({is_confirmed} AND {has_parameter})""",
    )


def advice_on_pages(has_searches: bool) -> str:
    """What to do about a log of page views in which no click was found."""
    if has_searches:
        return (
            "A click is a page view whose referrer is a search's URL, so export the page views too, with "
            "their whole referrers. If that URL has the query in a rare parameter, give --query-parameter."
        )
    return "Name the parameter of the URL that holds the search with --query-parameter, or loosen a filter."
