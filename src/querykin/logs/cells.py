"""SQL that cleans one cell. Each expression tries a cheap test first, as nearly all cells are clean."""

from querykin.logs.engine import literal, literals

# How databases, R, pandas and analytics tools write a value that is not there. A query is never read so.
NO_ID = ("-", "\\N", "NULL", "null", "NA", "N/A", "NaN", "nan", "None", "undefined", "(not set)")
_GUESTS = ("anonymous", "anon", "guest", "unknown", "none")
NO_USER = (
    *NO_ID,
    *(spell(word) for word in _GUESTS for spell in (str.lower, str.title, str.upper)),
    *("-1", "-1.0", "00000000-0000-0000-0000-000000000000"),
)
TRACKING_PARAMETERS = """utm_[a-z_]+ mtm_[a-z_]+ pk_[a-z_]+ gclid gclsrc gad_source gad_campaignid gbraid
    wbraid dclid srsltid fbclid msclkid yclid ttclid twclid igshid mc_cid mc_eid mkt_tok _ga _gl _hsenc _hsmi
    jsessionid phpsessid"""
MAX_COUNT = 10**12

_URL = r"(?i)^([a-z][a-z0-9+.-]*://|/|[a-z0-9.-]+\.[a-z]{2,}[/?#])"
_HOST = r"^(?:(?:[A-Za-z][\w+.-]*:)?//(?:[^/?#@]*@)?([^/?#:]+)|([\w.-]+\.[A-Za-z]{2,})[/?#])"
# Letters on which `fold` does no more than SQL's `lower`: ASCII, most of Latin and Cyrillic, small Greek,
# Hebrew, Arabic and Thai without their marks, kana, Han and Hangul.
_LATIN = "!-~À-ÖØ-öø-įıĴ-ľŁ-ňŊ-žƠơƯưȘ-țẠ-ỹ"
_PLAIN = f"[{_LATIN}ά-ώЀ-џҐґ\u05d0-\u05ea\u0621-\u063a\u0641-\u064aก-ะぁ-ゖァ-ヺー一-鿿가-힣]"


def trimmed(text: str) -> str:
    """Without the spaces around it, and NULL if that leaves nothing."""
    # Whatever starts with a space, or is empty, sorts before `!`.
    return (
        f"CASE WHEN {text} < '!' OR suffix({text}, ' ') OR suffix({text}, chr(160)) "
        f"THEN nullif(trim({text}, ' ' || chr(9) || chr(160)), '') ELSE {text} END"
    )


def is_unread(value: str, text: str, blank: bool) -> str:
    """Whether `value` is NULL because its text is blank or, if `blank` is false, because it is unreadable."""
    # A long IN would become a join, which every row would pay for.
    is_blank = f"coalesce(list_contains([{literals(NO_ID)}], {text}), true)"
    return f"CASE WHEN {value} IS NULL THEN {is_blank} = {blank} ELSE false END"


def clean_user(text: str) -> str:
    """The id of an account, device or session; NULL for a placeholder."""
    return f"CASE WHEN {text} NOT IN ({literals(NO_USER)}) THEN {_without_zero_fraction(text)} END"


def _without_zero_fraction(text: str) -> str:
    """pandas and spreadsheets write the id 1001 as 1001.0 or 1001.00."""
    return (
        f"CASE WHEN NOT suffix({text}, '0') THEN {text} WHEN suffix({text}, '.0') OR suffix({text}, '.00') "
        rf"THEN regexp_replace({text}, '^(\d+)\.00?$', '\1') ELSE {text} END"
    )


def clean_resource(text: str, hosts: bool) -> str:
    """The id of a result. URLs lose tracking parameters and fragments, except routes such as `#/p/1`."""
    tracking = "|".join(TRACKING_PARAMETERS.split())
    url = f"regexp_replace({text}, '#([^/!].*)?$', '')"
    url = f"regexp_replace({url}, '(?i);jsessionid=[^?#]*', '')"
    url = without_parameters(url, tracking)
    marked = " OR ".join(f"contains({text}, '{mark}')" for mark in "?#;")
    host = f"lower(regexp_extract({text}, '{_HOST}', 1) || regexp_extract({text}, '{_HOST}', 2))"
    to_host = f"WHEN regexp_matches({text}, '{_HOST}') THEN {host}" if hosts else ""
    cleaned = f"""CASE WHEN {text} IN ({literals(NO_ID)}) THEN NULL {to_host}
        WHEN NOT ({marked}) THEN {_without_zero_fraction(text)}
        WHEN regexp_matches({text}, '{_URL}') THEN {url} ELSE {text} END"""
    usual_host = f"regexp_extract({text}, '^https?://([a-z0-9.-]+)(?:/|$)', 1)"
    return f"coalesce(nullif({usual_host}, ''), {cleaned})" if hosts else cleaned


def without_parameters(url: str, names: str) -> str:
    """A URL without the parameters whose names match a pattern."""
    pattern = literal(f"(?i)([?&])(({names})(=[^&#]*)?(&|$))+")
    return rf"regexp_replace(regexp_replace({url}, {pattern}, '\1', 'g'), '[?&]+$', '')"


def whole_number(text: str) -> str:
    """A count such as `1,234`, `1 234`, `12.0` or `true`; NULL for anything else, `1.234` included."""
    grouped = r"[1-9]\d{0,2}((([,'' \x{a0}\x{202f}’]\d{3})+(\.0+)?)|(\.\d{3}){2,}|(\.\d{3})+,0+)"
    ungrouped = f"regexp_replace(regexp_replace({text}, '\\.0{{1,2}}$|,0{{1,2}}$', ''), '\\D', '', 'g')"
    as_float = f"try_cast({text} AS DOUBLE)"
    return f"""CASE
        WHEN strlen({text}) < 3 AND {text} >= '0' AND {text} <= '99' THEN try_cast({text} AS BIGINT)
        WHEN regexp_full_match({text}, '[0-9]{{1,12}}') THEN {text}::BIGINT
        WHEN {is_ambiguous_number(text)} THEN NULL
        WHEN {as_float} = floor({as_float}) AND {as_float} BETWEEN 0 AND {MAX_COUNT} THEN {as_float}::BIGINT
        WHEN strlen({text}) < 17 AND regexp_full_match({text}, '{grouped}|\\d+,00?')
            THEN try_cast({ungrouped} AS BIGINT)
        ELSE try_cast({text} AS BOOLEAN)::BIGINT END"""


def is_ambiguous_number(text: str) -> str:
    return rf"regexp_full_match({text}, '[1-9]\d{{0,2}}\.\d{{3}}')"


def decimal_number(text: str) -> str:
    return f"nullif(try_cast(replace({text}, ',', '.') AS DOUBLE), 'NaN')"


def folded(text: str) -> str:
    """The normalised query. SQL's `lower` does the plain texts, and the Python function `fold` the rest."""
    spaced = rf"trim(regexp_replace({text}, '[\x00-\x20\x7f]+', ' ', 'g'), ' ')"
    return f"""CASE WHEN {_is_folded_by_lower(text)} THEN lower({text})
        WHEN {_is_folded_by_lower(spaced)} THEN lower({spaced})
        WHEN strlen({text}) > length({text}) THEN fold({text}) ELSE {spaced} END"""


def _is_folded_by_lower(text: str) -> str:
    return f"regexp_full_match({text}, '{_PLAIN}+( {_PLAIN}+)*')"
