"""Finds the searches and the clicks among page views: a web server's requests, or an analytics export.

A search is a page whose URL has the query parameter, and a click is a page whose referrer has it. Each row is
judged by itself here; `search_pages` then tells from the whole log which pages are the site's search.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from urllib.parse import quote

from querykin.core.settings import Settings
from querykin.logs.access_log import ASSET_ENDINGS, BROKEN_LINE
from querykin.logs.cells import without_parameters
from querykin.logs.column_names import USUAL_NAMES, find_column, find_nested
from querykin.logs.drops import Drop, first_true
from querykin.logs.engine import Engine, literal, literals
from querykin.logs.table import Table

Tiers = tuple[tuple[str, ...], ...]
QUERY_PARAMETERS: Tiers = (
    (
        *("q", "query", "search", "search_query", "searchquery", "search_term", "searchterm", "search_text"),
        *("searchtext", "keyword", "keywords", "ssearch", "ntt"),
    ),
    ("s", "k", "st", "kw", "term", "text"),
)
"""The usual names. The second ones have other uses too, and count only in a URL with none of the first."""

_NAMES = {
    "page": """page_location page_url request_uri request.uri client_request_uri request_url url.original
        url.full full_url current_url $current_url url request request_line uri location page_path
        path page""",
    "referrer": """page_referrer http_referer http_referrer referrer referer referrer_url referer_url
        client_request_referer request_referer previous_url""",
    "address": """remote_addr client_ip remote_ip ip ip_address user_ipaddress source.ip source.address
        client_addr remote_address remote_host remote""",
    "forwarded": "http_cf_connecting_ip http_x_forwarded_for x_forwarded_for forwarded_for",
    "parameters": "query_string args uri_query url.query query",
    "status": "status status_code response_status edge_response_status http_status response_code code",
    "method": "request_method method client_request_method http_method verb",
    "agent": "user_agent http_user_agent user_agent.original client_request_user_agent agent",
    "action": "event_name event event_type",
}
PAGE_ROLES = ("page", "referrer", "address")
"""The roles that --column can name in page views only."""

# The columns that `find_searches` adds.
QUERY, RESOURCE, AGENT = "search_text", "clicked_page", "visitor_agent"
SKIPPED, SEARCH_KIND = "skipped_for", "search_kind"
SOURCE = ("search_host", "search_path", "search_parameter", "is_search_path")
"""Where a row's query was found, and whether that page is called a search. The page's own host is NULL."""

_SEARCH_PATH = "(?i)(^|[^e])search|suche|recherche|busca|busqueda|ricerca|zoeken"
_PAGE_EVENTS = ("page_view", "pageview", "$pageview", "page", "page view", "page viewed")
_ASSET = (
    rf"(?i)\.({ASSET_ENDINGS})$|^/(_next|_nuxt|cdn|cdn-cgi|static|assets|\.well-known)/"
    r"|^/api/|/(ajax|graphql|wp-json|wp-admin|suggest|suggestions|recommendations|autocomplete|typeahead|beacon|collect)([/.]|$)"
)
_OWN_PAGES = "cart basket checkout login logout signin sign-in register account my-account customer wishlist"
_NAVIGATION = rf"(?i)^(/[a-z]{{2}}([-_][a-z]{{2}})?)?/({'|'.join(_OWN_PAGES.split())})([/.]|$)"
_WEB_SEARCH = r"(^|\.)(google|bing|yahoo|duckduckgo|baidu|yandex|ecosia|qwant|naver|seznam|brave|startpage)\."
# What search pages add to their links. With these, each click would seem to be on another result.
_LINK_PARAMETERS = """_pos _sid _ss _psq _fid queryid query_id qid searchid search_id indexname position pos
    rank ref sr sid from source src"""
_GA4_PARAMETERS = ("page_location", "page_referrer", "search_term", "ga_session_id")


def page_columns(names: list[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Returns the column for each of `_NAMES` that the table has. `chosen` holds the --column flags."""
    sought = {role: [chosen[role]] if role in chosen else usual.split() for role, usual in _NAMES.items()}
    return {role: name for role, usual in sought.items() if (name := find_nested(names, usual))}


def holds_page_views(names: list[str], roles: Mapping[str, str], settings: Settings) -> bool:
    """Whether these are the columns of page views. `roles` are those that they would have in a click log."""
    found = page_columns(names, settings.columns)
    if not {"page", "referrer"} <= found.keys() or settings.columns.keys() & {"query", "tag"}:
        return False
    if settings.query_parameter or settings.columns.keys() & set(PAGE_ROLES):
        return True
    if "query" not in roles:
        return "tag" not in roles or "status" in found
    if "resource" not in roles:
        return True
    # A server calls the parameters of a URL its query.
    is_server = "status" in found or "address" in found
    is_page = not find_nested(names, USUAL_NAMES["resource"][: USUAL_NAMES["resource"].index("url")])
    is_raw = "status" in found or not find_column([roles["query"]], ["query"])
    return is_server and is_page and is_raw and roles["query"] == found.get("parameters")


def find_ga4_searches(engine: Engine, table: Table, settings: Settings) -> Table:
    """As `find_searches`, for Google Analytics' rows, whose values are in a list of keys and values."""
    name = find_column(table.names, ["event_params"]) or "event_params"
    as_json = table.as_json(name)
    shape = '[{"key": "VARCHAR", "value": {"string_value": "VARCHAR", "int_value": "VARCHAR"}}]'
    listed = replace(table, sql=f"(SELECT *, from_json({as_json}, '{shape}') AS pv_listed FROM {table.sql})")
    value = "coalesce(entry.value.string_value, entry.value.int_value)"
    added = {key: f"[{value} FOR entry IN pv_listed IF entry.key = '{key}'][1]" for key in _GA4_PARAMETERS}
    return find_searches(engine, listed.with_columns(added), settings)


def find_searches(_engine: Engine, table: Table, settings: Settings) -> Table:
    """Returns the table with each row's query, clicked page and visitor, or the reason to skip it."""
    found = page_columns(table.names, settings.columns)
    cells = {role: table.text(found[role]) if role in found else "NULL::VARCHAR" for role in _NAMES}
    if "status" in found:  # a server's `event` is no analytics event
        cells["action"] = "NULL::VARCHAR"
    tiers = (settings.query_parameter,) if settings.query_parameter else QUERY_PARAMETERS
    steps = [
        *_steps(cells, tiers, table.any_of("search_term")),
        {SKIPPED: _reason_to_skip(table, cells, settings)},
    ]
    sql = table.sql
    for step in steps:
        sql = f"(SELECT *, {', '.join(f'{value} AS {name}' for name, value in step.items())} FROM {sql})"
    path = "CASE WHEN pv_term IS NOT NULL THEN NULL WHEN pv_is_search THEN pv_path ELSE pv_from_path END"
    sources = (
        "CASE WHEN NOT pv_is_search THEN pv_from_host END",
        path,
        _name_of("CASE WHEN pv_is_search THEN pv_own ELSE pv_referred END"),
        f"CASE WHEN regexp_matches({path}, {literal(_SEARCH_PATH)}) THEN 'true' ELSE 'false' END",
    )
    added = {
        QUERY: "CASE WHEN pv_is_search THEN pv_own_text ELSE pv_referred_text END",
        RESOURCE: f"CASE WHEN NOT pv_is_search THEN {_without_search('pv_url', tiers)} END",
        AGENT: cells["agent"],
        SEARCH_KIND: "CASE WHEN pv_term IS NOT NULL THEN '2' WHEN pv_is_search THEN '1' END",
        **dict(zip(SOURCE, sources, strict=True)),
    }
    if "address" in found and not find_nested(table.names, USUAL_NAMES["device"]):
        added["visitor_id"] = _visitor(cells)
    kept = {name: f"CASE WHEN {SKIPPED} IS NULL THEN {value} END" for name, value in added.items()}
    return replace(table, sql=sql).with_columns(kept | {SKIPPED: SKIPPED})


def _steps(cells: dict[str, str], tiers: Tiers, term: str) -> list[dict[str, str]]:
    """Returns SQL for what is known of a row, as columns that may use those of earlier steps.

    The prefix pv_ keeps them apart from the log's own columns. `pv_own` and `pv_referred` are the query
    parameters of the URL and of the referrer, such as ?q=sofa. Most requests are for assets or have no
    parameter, and cost no more than it takes to see that.
    """
    page, parameters, referrer = cells["page"], cells["parameters"], cells["referrer"]
    # A request line is a method, a URL and a protocol.
    url = f"""CASE WHEN contains({page}, ' HTTP/') OR prefix({page}, 'GET ') THEN split_part({page}, ' ', 2)
        WHEN contains({parameters}, '=') AND NOT contains({page}, '?')
        THEN {page} || '?' || ltrim({parameters}, '?') ELSE {page} END"""
    # Caddy writes each header as a list.
    referrer = (
        f"""CASE WHEN prefix({referrer}, '["') THEN split_part({referrer}, '"', 2) ELSE {referrer} END"""
    )
    has_parameters = "contains(pv_url, '=') OR contains(pv_referrer, '=')"
    of_page = "CASE WHEN pv_is_shown THEN {} END".format
    if_referred = "CASE WHEN pv_referred IS NOT NULL THEN {} END".format
    # A result's link may repeat the query, or have a parameter such as s=large.
    is_result = f"""pv_path <> pv_from_path AND NOT regexp_matches(pv_path, {literal(_SEARCH_PATH)})
        AND (pv_own_text = pv_referred_text OR {_name_of("pv_own")} <> {_name_of("pv_referred")})"""
    return [
        {"pv_url": url, "pv_referrer": referrer, "pv_action": f"lower({cells['action']})"},
        {"pv_path": f"CASE WHEN {has_parameters} THEN {_path_of('pv_url')} END"},
        {"pv_is_page": f"NOT regexp_matches(pv_path, {literal(_ASSET)})"},
        {"pv_is_shown": f"CASE WHEN pv_is_page THEN {_is_shown(cells)} END"},
        {
            "pv_own": of_page(_query_parameter("pv_url", tiers)),
            "pv_referred": of_page(_query_parameter("pv_referrer", tiers)),
            "pv_term": f"CASE WHEN pv_action = 'view_search_results' THEN {term} END",
        },
        {
            "pv_own_text": f"coalesce(pv_term, {_text_of('pv_own')})",
            "pv_referred_text": _text_of("pv_referred"),
            "pv_from_path": if_referred(_path_of("pv_referrer")),
            "pv_from_host": if_referred(f"nullif({_host_of('pv_referrer')}, {_host_of('pv_url')})"),
        },
        {
            "pv_is_search": f"""CASE WHEN pv_term IS NOT NULL THEN true WHEN pv_own IS NULL THEN false
                WHEN {is_result} THEN false ELSE true END""",
            "pv_is_from_web": f"regexp_matches(pv_from_host, {literal(_WEB_SEARCH)})",
        },
    ]


def _is_shown(cells: dict[str, str]) -> str:
    """SQL for whether a request put a page on the screen. 304 shows the browser's own copy."""
    page, status = cells["page"], cells["status"]
    return f"""CASE WHEN upper({cells["method"]}) <> 'GET' THEN false
        WHEN NOT prefix({page}, 'GET ') AND contains({page}, ' HTTP/') THEN false
        WHEN {status} >= '3' AND {status} < '6' THEN prefix({status}, '304') OR prefix({status}, '404')
        ELSE true END"""


def _reason_to_skip(table: Table, cells: dict[str, str], settings: Settings) -> str:
    """SQL for the first reason why a row is neither a search nor a click."""
    clicks = literals([action.lower() for action in settings.actions] or _PAGE_EVENTS)
    is_other_event = f"""pv_term IS NULL AND pv_action <> '' AND pv_action NOT IN ({clicks})
        AND NOT (pv_is_search AND pv_action IN ({literals(_PAGE_EVENTS)}))"""
    is_missing = f"pv_referred IS NOT NULL AND NOT pv_is_search AND prefix({cells['status']}, '404')"
    is_same = "pv_own_text = pv_referred_text AND pv_is_from_web IS NOT TRUE"
    is_navigation = f"""regexp_matches(pv_path, {literal(_NAVIGATION)})
        OR (pv_path IN ('', '/') AND NOT contains(pv_url, '='))
        OR (pv_path = pv_from_path AND regexp_matches(pv_path, {literal(_SEARCH_PATH)}))"""
    return first_true(
        {
            Drop.MALFORMED: f"{BROKEN_LINE} IS NOT NULL" if BROKEN_LINE in table.types else "false",
            Drop.ACTION: is_other_event,
            # Some shops answer a search without results with 404.
            Drop.NOT_SHOWN: f"NOT pv_is_shown OR ({is_missing})",
            Drop.NO_SEARCH: "NOT pv_is_search AND pv_referred IS NULL",
            Drop.OTHER_SEARCH: "NOT pv_is_search AND pv_is_from_web",
            Drop.SAME_SEARCH: f"pv_is_search AND {is_same}",
            Drop.NAVIGATION: f"NOT pv_is_search AND ({is_navigation})",
            Drop.NOT_UTF8: "CASE WHEN pv_is_search THEN pv_own_text ELSE pv_referred_text END IS NULL",
        }
    )


def _visitor(cells: dict[str, str]) -> str:
    """SQL for a hash of the address and the agent, so that no later table or message can hold an address."""
    # Behind a proxy, the visitor is the first of the forwarded addresses.
    first = f"split_part({cells['forwarded']}, ',', 1)"
    address = f"""CASE WHEN contains({first}, '.') OR contains({first}, ':') THEN {first}
        WHEN {cells["address"]} NOT IN ('', '-') THEN {cells["address"]} END"""
    return f"CASE WHEN {address} IS NOT NULL THEN hash({address}, {cells['agent']}) END"


def _query_parameter(url: str, tiers: Tiers) -> str:
    """SQL for the first query parameter that has a value in a URL, such as ?q=sofa; else NULL."""
    patterns = (literal(f"(?i)[?&#](?:{_any_name(names)})=[^&#]+") for names in tiers)
    # Without a group, and so with the sign before the name, the match is found several times faster.
    found = ", ".join(f"regexp_extract_all({url}, {pattern})[1]" for pattern in patterns)
    # OpenCart and osCommerce show products and searches with one script, and put the query in both links.
    is_product = f"contains({url}, 'product_id=') OR contains({url}, 'products_id=')"
    return f"CASE WHEN NOT contains({url}, '=') OR {is_product} THEN NULL ELSE coalesce({found}) END"


def _any_name(names: Iterable[str]) -> str:
    """A pattern for any of these parameters. Browsers may escape signs, as in search[text]."""
    return "|".join(dict.fromkeys(re.escape(spelt) for name in names for spelt in (name, quote(name))))


def _name_of(parameter: str) -> str:
    return f"lower(ltrim(split_part({parameter}, '=', 1), '?&#'))"


def _text_of(parameter: str) -> str:
    r"""SQL for a parameter's value, or NULL if it is not UTF-8. Servers log an unescaped byte as \xC3."""
    value = f"replace(substr({parameter}, strpos({parameter}, '=') + 1), '+', ' ')"
    return rf"""CASE WHEN {parameter} IS NULL THEN NULL
        WHEN contains({parameter}, '%') OR contains({parameter}, '\x')
        THEN try(url_decode(replace({value}, '\x', '%'))) ELSE {value} END"""


def _path_of(url: str) -> str:
    """SQL for a URL's path, with a route such as #/p/1."""
    whole = f"split_part({url}, '?', 1)"
    return f"""CASE WHEN contains({url}, '#')
            THEN regexp_replace({whole}, '^([A-Za-z]+://)?[^/#]*|#([^/!].*)?$', '', 'g')
        WHEN prefix({url}, '/') THEN {whole}
        ELSE regexp_replace({whole}, '^(?:[A-Za-z]+://)?[^/]*', '') END"""


def _host_of(url: str) -> str:
    """SQL for a URL's host, or NULL if it has none."""
    host = f"replace(lower(split_part({url}, '/', 3)), 'www.', '')"
    return f"CASE WHEN prefix({url}, 'http') THEN {host} END"


def _without_search(url: str, tiers: Tiers) -> str:
    names = _any_name([*(name for names in tiers for name in names), *_LINK_PARAMETERS.split()])
    return f"CASE WHEN contains({url}, '?') THEN {without_parameters(url, names)} ELSE {url} END"
