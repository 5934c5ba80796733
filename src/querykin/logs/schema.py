"""The known layouts of logs, and which column of a table plays which role."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.logs import page_views, reshaping
from querykin.logs.column_names import USUAL_NAMES, find_column, find_nested
from querykin.logs.engine import Engine
from querykin.logs.table import NoTableError, Table, Wanted


@dataclass(frozen=True, eq=False)
class Layout:
    """A known export. Roles that it does not name go by their usual names."""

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
    reshape: Callable[[Engine, Table, Settings], Table] | None = None
    joined: bool = False
    """Whether its files refer to each other, so that `reshape` must get them all as one table."""
    has_pages: bool = False
    """Whether its rows are page views, in which `reshape` finds the searches and the clicks."""

    def fits(self, names: list[str]) -> bool:
        return any(all(find_column(names, [name]) for name in sign.split()) for sign in self.signs)


PLAIN = Layout("plain")
_AOL = "AnonID Query QueryTime ItemRank ClickURL"
_LIU = "Query Url ClickCount MinPositionRank QueryImpressionCount UrlImpressionCount QueryUrlImpressionCount"
_PAGE_ROLES = {
    "query": page_views.QUERY,
    "resource": page_views.RESOURCE,
    "agent": page_views.AGENT,
    **dict.fromkeys(("clicks", "position", "impressions", "query_impressions", "resource_impressions"), ""),
}
_PAGE_VIEWS = Layout("page-views", roles=_PAGE_ROLES, reshape=page_views.find_searches, has_pages=True)
_KNOWN = (
    Layout("aol", (_AOL,), header=_AOL, ragged=True, blank_query="-"),
    Layout("liu", (_LIU,), header=_LIU),
    Layout("orcas", ("qid query did url",), {"resource": "url"}, header="qid query did url"),
    Layout("search-console", ("keys clicks impressions",), reshape=reshaping.name_keys),
    Layout("search-console-bigquery", ("url query sum_position",), reshape=reshaping.mean_position),
    Layout(
        "ubi",
        ("action_name query_id", "action_name user_query", "query_id user_query"),
        {
            "query": "user_query",
            "user": "user",
            "device": "device",
            "position": "position",
            "time": "timestamp",
        },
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
    replace(
        _PAGE_VIEWS, name="ga4", signs=("event_name event_params",), reshape=page_views.find_ga4_searches
    ),
    _PAGE_VIEWS,
)
LAYOUTS = {layout.name: layout for layout in _KNOWN}

# Exports that look like logs but hold no pairs, with what to get instead.
UNMINABLE_EXPORTS = {
    Layout("Search Console's export", ("top_queries", "top_pages", "ctr", "sum_top_position")): (
        "which lists queries and pages apart and so has no query and page pairs. Get them from the Search "
        'Analytics API with "dimensions": ["query", "page"], or from the table searchdata_url_impression '
        "of the bulk export to BigQuery."
    ),
}


_NAMES_SHOWN = 40
# The first line of a server's log in an unknown format is taken for its header.
_ADDRESS = re.compile(
    r"(?i)\b\d{1,3}(\.\d{1,3}){3}\b|[0-9a-f:]*::[0-9a-f:]+|([0-9a-f]{1,4}:){7}[0-9a-f]{1,4}"
)


class UnminableExportError(NoTableError):
    """A known export that can never be mined."""


@dataclass(frozen=True)
class Recognizer:
    """Tells from column names, --layout and --column whether a table is a log, and how to read it."""

    settings: Settings

    def __post_init__(self) -> None:
        known = [*USUAL_NAMES, *page_views.PAGE_ROLES]
        for role in self.settings.columns.keys() - set(known):
            raise QuerykinError(f"--column has no role {role!r}. The roles are {', '.join(known)}.")
        if self.settings.layout not in (None, *LAYOUTS):
            raise QuerykinError(f"There is no layout {self.settings.layout!r}. Choose {', '.join(LAYOUTS)}.")

    def wanted(self) -> Wanted:
        header = LAYOUTS.get(self.settings.layout or "", PLAIN).header
        return Wanted(
            self.accepts,
            names=tuple(header.split()),
            ragged=lambda names: self.layout(names).ragged,
            encoding=self.settings.encoding,
            is_log=True,
        )

    def layout(self, names: list[str]) -> Layout:
        if self.settings.layout:
            return LAYOUTS[self.settings.layout]
        layout = next((layout for layout in LAYOUTS.values() if layout.fits(names)), PLAIN)
        if layout is PLAIN and page_views.holds_page_views(names, self._match(names, PLAIN), self.settings):
            return _PAGE_VIEWS
        if layout.has_pages:  # someone may have added the query and the result to such rows
            return (
                PLAIN
                if _is_whole(self._match([name for name in names if "." not in name], PLAIN))
                else layout
            )
        # A flat log may well have the ids by which another's files are joined. But the `page` or `url`
        # among a UBI query's attributes is no clicked result.
        own = [name for name in names if not name.startswith("query_attributes.")]
        is_flat = _is_whole(self._match(own, PLAIN)) and not find_column(names, ["action_name"])
        return PLAIN if layout.joined and is_flat else layout

    def accepts(self, names: list[str]) -> bool:
        layout = self.layout(names)
        if layout is _PAGE_VIEWS:
            found = page_views.page_columns(names, self.settings.columns)
            return {"page", "referrer"} <= found.keys()
        return layout.fits(names) if layout.reshape else _is_whole(self._match(names, layout))

    def roles(self, table: Table, layout: Layout) -> dict[str, str]:
        """Role to column. It has `resource`, and either `query` or `tag`."""
        roles = self._match(table.names, layout)
        if not _is_whole(roles) or self._unmatched(table.names):
            raise self.refusal(table, layout)
        for role, name in roles.items():
            if role not in self.settings.columns and f"{name} (2)".lower() in map(str.lower, table.names):
                raise QuerykinError(
                    f"{table.name} has two columns called {name}. "
                    f"Choose with --column '{role}={name}' or --column '{role}={name} (2)'."
                )
        return roles

    def refusal(self, table: Table, layout: Layout) -> NoTableError:
        """Why this table is no log."""
        for export, advice in UNMINABLE_EXPORTS.items():
            if export.fits(table.names) and not _is_whole(self._match(table.names, PLAIN, chosen=False)):
                return UnminableExportError(f"{table.name} is {export.name}, {advice}")
        shown = [_ADDRESS.sub("(address)", name)[:60] for name in table.names[:_NAMES_SHOWN]] + ["..."] * (
            len(table.names) > _NAMES_SHOWN
        )
        columns = f"Its columns are: {', '.join(shown)}."
        roles = self._match(table.names, layout)
        for role, name in self._unmatched(table.names).items():
            return NoTableError(f"{table.name} has no column {name!r} for --column {role}. {columns}")
        pages = page_views.page_columns(table.names, self.settings.columns)
        if layout is _PAGE_VIEWS or self.settings.query_parameter or {"page", "status"} <= pages.keys():
            return NoTableError(
                f"{table.name}: page views need a URL and a referrer, which tells what search led there. "
                f"{columns} Name them with --column page=NAME --column referrer=NAME. If this is a click "
                "log, use --column query=NAME --column resource=NAME."
            )
        missing = ["query"] * roles.keys().isdisjoint(("query", "tag")) + ["resource"] * (
            "resource" not in roles
        )
        if not missing:
            return NoTableError(
                f"{table.name} does not have the layout {layout.name}. {columns} Drop --layout."
            )
        flags = " ".join(f"--column {role}=NAME" for role in missing)
        headless = ", ".join(name for name, known in LAYOUTS.items() if known.header)
        return NoTableError(
            f"{table.name} has no column that is known as the {' or the '.join(missing)}. {columns} "
            f"Name {'them' if len(missing) > 1 else 'it'} with {flags}. If the file has no header, "
            f"the names are column0, column1 and so on, or give its --layout ({headless})."
        )

    def _unmatched(self, names: list[str]) -> dict[str, str]:
        """The --column flags that name none of these columns."""
        return {
            role: name for role, name in self._chosen().items() if name and not find_nested(names, [name])
        }

    def _chosen(self) -> dict[str, str]:
        chosen = dict(self.settings.columns)
        if chosen.get("tag"):
            if chosen.get("query"):
                raise QuerykinError("A log holds queries or tags. Give --column query or tag, not both.")
            chosen["query"] = ""
        return chosen

    def _match(self, names: list[str], layout: Layout, chosen: bool = True) -> dict[str, str]:
        given = {**layout.roles, **(self._chosen() if chosen else {})}
        roles = {
            role: found
            for role, name in given.items()
            if name and role in USUAL_NAMES and (found := find_nested(names, [name]))
        }
        free = [name for name in names if name not in roles.values()]
        for role, usual in USUAL_NAMES.items():
            if role not in given and (found := find_nested(free, usual)):
                roles[role] = found
                free.remove(found)
        if "query" in roles or given.get("query"):
            roles.pop("tag", None)
        if "user" not in roles and (device := roles.pop("device", None)) and given.get("device"):
            roles["user"] = device
        return roles


def _is_whole(roles: dict[str, str]) -> bool:
    return "resource" in roles and ("query" in roles or "tag" in roles)
