"""Column names: how they are compared, and which ones usually play which role."""

import re
from collections.abc import Iterable
from functools import lru_cache

# Within a role the first name found wins, so a product id beats a `url` that may be the search page's.
_DEVICES = (
    "anon_id anonymous_id user_pseudo_id client_id visitor_id device_id cookie_id user_token domain_userid"
)
_USUAL_NAMES = {
    "query": """query user_query search_query search_term search_terms search_text search_string
        search_phrase search_keyword query_text query_string query_s keyword keywords search term q""",
    "tag": "tag tag_name tag_value hashtag",
    "resource": """resource resource_id click_url clicked_url clicked_id clicked_item clicked_product
        clicked_sku clicked_doc_id clicked_result sku product_id product_uid item_id doc_id doc_id_s
        document_id event_attributes.object.object_id object_id result_id asin movie_id artist_id
        bookmark_id result_url product_url url landing_page page_url page link uri product item
        document doc result""",
    "user": f"user user_id customer_id user_name uid {_DEVICES}",
    "device": _DEVICES,
    "session": "session session_id visit_id ga_session_id domain_sessionid",
    "time": """query_time search_time timestamp timestamp_tdt event_timestamp event_time date_time
        click_time created_at time ts date data_date event_date day time_iso8601 time_local msec
        derived_tstamp collector_tstamp edge_start_timestamp""",
    "clicks": """clicks click_count num_clicks n_clicks url_clicks clicked is_click is_clicked
        was_clicked has_click has_clicked did_click user_clicked click_flag clicked_flag click_bool click_yn
        click count_i aggr_count_i count""",
    "position": "position item_rank min_position_rank click_position rank average_position ordinal",
    "impressions": "impressions query_url_impression_count impression_count",
    "query_impressions": "query_impressions query_impression_count",
    "resource_impressions": "resource_impressions url_impression_count",
    "action": "action_name action event_type event_name event",
    "agent": "user_agent http_user_agent",
}
USUAL_NAMES = {role: names.split() for role, names in _USUAL_NAMES.items()}


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """A column's name without case, spacing or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def find_column(names: Iterable[str], candidates: Iterable[str]) -> str | None:
    """The name that matches the earliest candidate, whatever its case, spacing and punctuation."""
    names = list(names)
    known = {name_key(name): name for name in reversed(names)}
    for candidate in candidates:
        if found := candidate if candidate in names else known.get(name_key(candidate) or "_"):
            return found
    return None


def find_nested(names: Iterable[str], candidates: list[str]) -> str | None:
    """As `find_column`, but a nested field such as `params.query` also answers to its last part."""
    names = sorted(names, key=lambda name: name.count("."))
    whole_name = {name.rpartition(".")[2] or name: name for name in reversed(names)}
    return find_column(names, candidates) or whole_name.get(find_column(whole_name, candidates) or "")


def numbered_names(width: int) -> list[str]:
    return [f"column{index}" for index in range(width)]


def distinct_names(cells: list[str]) -> list[str]:
    """Header cells as names that SQL can tell apart: a second `url` becomes `url (2)`."""
    seen: dict[str, int] = {}
    names = []
    for cell, number in zip(cells, numbered_names(len(cells)), strict=True):
        name = " ".join(cell.replace("\0", "").split()) or number
        seen[name.lower()] = count = seen.get(name.lower(), 0) + 1
        names.append(name if count == 1 else f"{name} ({count})")
    return names
