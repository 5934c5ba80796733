"""Known layouts, as declarations. Roles that a layout does not name go by their usual names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from querykin.logs import reshaping
from querykin.logs.column_names import find_column
from querykin.logs.engine import Engine
from querykin.logs.table import Table


@dataclass(frozen=True, eq=False)
class Layout:
    name: str
    signs: tuple[str, ...] = ()
    """Sets of column names, parted by spaces. A table that has all of one set has this layout."""
    roles: Mapping[str, str] = field(default_factory=dict)
    header: str = ""
    """The columns of a file without a header."""
    ragged: bool = False
    """Whether rows may leave off their last fields."""
    blank_query: str = ""
    """What stands for a query that was withheld."""
    reshape: Callable[[Engine, Table, tuple[str, ...]], Table] | None = None
    """It also gets the actions that count as a click."""
    joined: bool = False
    """Whether its files refer to each other, so that `reshape` must get them all as one table."""

    def fits(self, names: list[str]) -> bool:
        return any(all(find_column(names, [name]) for name in sign.split()) for sign in self.signs)


PLAIN = Layout("plain")
_AOL = "AnonID Query QueryTime ItemRank ClickURL"
_LIU = "Query Url ClickCount MinPositionRank QueryImpressionCount UrlImpressionCount QueryUrlImpressionCount"
_KNOWN = (
    Layout("aol", (_AOL,), header=_AOL, ragged=True, blank_query="-"),
    Layout("liu", (_LIU,), header=_LIU),
    Layout("orcas", ("qid query did url",), {"resource": "url"}, header="qid query did url"),
    Layout("search-console", ("keys clicks impressions",), reshape=reshaping.name_keys),
    Layout("search-console-bigquery", ("url query sum_position",), reshape=reshaping.mean_position),
    Layout(
        "ubi",
        ("action_name query_id", "action_name user_query", "query_id user_query"),
        {"query": "user_query", "user": "user", "position": "position", "time": "timestamp"},
        reshape=reshaping.join_ubi,
        joined=True,
    ),
    Layout(
        "hetrec",
        ("userID tagID", "tagID tagValue", "id value"),
        {"tag": "tag"},
        reshape=reshaping.join_hetrec,
        joined=True,
    ),
    Layout("movielens", ("userId movieId tag",), header="userId movieId tag timestamp"),
    Layout("fusion", ("type params.query", "type query doc_id count_i"), {"action": "type"}),
)
LAYOUTS = {layout.name: layout for layout in _KNOWN}

# Exports that look like logs but hold no pairs, with what to get instead.
DEAD_ENDS = {
    Layout("Search Console's export", ("top_queries", "top_pages", "ctr", "sum_top_position")): (
        "which lists queries and pages apart and so has no query and page pairs. Get them from the Search "
        'Analytics API with "dimensions": ["query", "page"], or from the table searchdata_url_impression '
        "of the bulk export to BigQuery."
    ),
    Layout("a raw Google Analytics export", ("event_name event_params",)): (
        "which does not record the clicked result. In BigQuery, pair each view_search_results with the "
        "visit's next page_view, and export the query and the page."
    ),
}
