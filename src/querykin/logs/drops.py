"""The reasons for which a row of a log is left out."""

from enum import IntEnum, auto


class Drop(IntEnum):
    """Why a row is left out."""

    OTHER_HEADER = auto()
    HEADER = auto()
    WHERE = auto()
    ACTION = auto()
    NO_SEARCH = auto()
    NOT_SHOWN = auto()
    OTHER_SEARCH = auto()
    SAME_SEARCH = auto()
    NAVIGATION = auto()
    NOT_UTF8 = auto()
    ORPHAN = auto()
    NO_QUERY = auto()
    NO_RESULT = auto()
    NO_COUNT = auto()
    NO_TIME = auto()
    SINCE = auto()
    UNTIL = auto()
    EXCLUDE = auto()
    AGENT = auto()
    BOT = auto()
    CLICKED_SEARCH = auto()
    POSITION = auto()
    MALFORMED = auto()


REASONS = {
    Drop.HEADER: "repeated header",
    Drop.WHERE: "does not meet --where",
    Drop.ACTION: "action is not among --actions",
    Drop.NO_SEARCH: "asset, or page that follows no search",
    Drop.NOT_SHOWN: "redirect, error or request other than GET",
    Drop.OTHER_SEARCH: "not from the site's own search (see --query-parameter)",
    Drop.SAME_SEARCH: "another page or order of the same search",
    Drop.NAVIGATION: "home, cart or account page",
    Drop.NOT_UTF8: "query in the URL is not UTF-8",
    Drop.ORPHAN: "orphan: its query or tag id is not in the log",
    Drop.NO_QUERY: "no query",
    Drop.NO_RESULT: "click names no result",
    Drop.NO_COUNT: "no click count",
    Drop.NO_TIME: "no time for --since or --until",
    Drop.SINCE: "before --since",
    Drop.UNTIL: "not before --until",
    Drop.EXCLUDE: "matches --exclude",
    Drop.AGENT: "bot by its user agent (see --keep-bots)",
    Drop.BOT: "bot by its activity (see --keep-bots)",
    Drop.CLICKED_SEARCH: "search event that is counted by its click",
    Drop.POSITION: "result owes its clicks to its position",
    Drop.MALFORMED: "malformed",
}


def first_true(conditions: dict[int, str]) -> str:
    """SQL for the number of the first condition that holds; NULL if none does."""
    cases = " ".join(f"WHEN {condition} THEN {int(number)}" for number, condition in conditions.items())
    return f"CAST(CASE {cases} END AS TINYINT)"
