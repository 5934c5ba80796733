"""What a user can choose about mining, and the two papers' presets."""

import difflib
import os
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime, timedelta
from numbers import Integral, Real
from typing import Any, Literal, Self

from querykin.core.errors import QuerykinError
from querykin.core.memory import parse_size

Level = Literal["queries", "terms"]

MAX_TOP = 1000

CATALOG_ROLES = ("id", "title", "brand", "category", "text", "available")
FIELD_WEIGHTS = {"title": 3.0, "brand": 2.0, "category": 2.0, "text": 1.0}
"""How much a search counts a word in each field of the catalogue. Shops commonly rank the fields so."""
ASSIGNING_FLAGS = {"columns": "column", "catalog_columns": "catalog_column", "field_weights": "field_weight"}
"""The settings that are mappings, each with the flag that sets one entry."""

PRESETS: dict[str, dict[str, Any]] = {
    "liu": {
        "methods": ("w-simrank", "e-simrank"),
        "top": 5,
        "min_users": 1,
        "min_clicks": 2,
        "min_impressions": 2,
    },
    "benz": {
        "methods": ("cooccurrence", "tag-context", "resource-context", "user-context", "folkrank"),
        "min_users": 1,
        "hosts": True,
    },
}


@dataclass(frozen=True)
class Settings:
    """Every option of `mine`. Each field is a keyword in the library and a flag on the command line."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """Role to column name, where the name is not recognised. An empty name leaves the role out."""
    layout: str | None = None
    encoding: str | None = None
    query_parameter: tuple[str, ...] = ()
    """The parameters of a URL that hold the search, in a log of page views; empty for the usual ones."""
    actions: tuple[str, ...] = ()
    """The event names that count as a click; empty for the layout's usual ones."""
    date_format: str | None = None
    since: str | None = None
    until: str | None = None
    where: str | None = None
    exclude: tuple[str, ...] = ()
    keep_bots: bool = False
    hosts: bool = False
    """Reduce each URL to its host."""

    preset: str | None = None
    methods: tuple[str, ...] = ()
    """Empty for the default of each level."""
    top: int = 10
    min_users: int | None = None
    """The privacy floor; None is 3 for searches and 1 for tags."""
    min_clicks: int = 1
    min_impressions: int = 0
    max_position: int | None = None
    max_terms: int = 10_000
    decay: float = 0.8
    """SimRank's C."""
    damping: float = 0.85
    """The chance that FolkRank's or `walk`'s surfer goes on rather than restarts."""
    catalog: str | None = None
    catalog_encoding: str | None = None
    catalog_columns: Mapping[str, str] = field(default_factory=dict)
    """Role to column name, as in `columns`. Several names for one role are parted by commas."""
    field_weights: Mapping[str, float] = field(default_factory=dict)
    """Overrules `FIELD_WEIGHTS`. A field of weight 0 is not searched."""
    analysis: str | None = None
    """What the search engine does to words, such as "english" or "stem=pt,accents"."""
    entities: str | None = None
    entities_encoding: str | None = None
    encoder: str | None = None
    """A model on Hugging Face, a folder, or "none". None is the default encoder, if it can be had."""
    language: str | None = None
    """A code such as "de". None tells it from the queries."""

    engine: str = "duckdb"
    master: str | None = None
    """The Spark cluster to start a session on."""
    memory_limit: str | None = None
    """For the whole process, such as "4GB"; None follows the machine or container."""
    temp_dir: str | None = None
    threads: int | None = None

    @classmethod
    def from_options(cls, **options: Any) -> Self:
        """Lay the options that are not None over their preset, and that over the defaults."""
        known = [entry.name for entry in fields(cls)]
        for name in options.keys() - set(known):
            close = difflib.get_close_matches(name, known, n=3) or known
            raise QuerykinError(f"There is no option {name!r}. Try: {', '.join(close)}.")
        given = {name: _plain(name, value) for name, value in options.items() if value is not None}
        implied: dict[str, Any] = {"engine": "spark"} if "master" in given else {}
        return cls(**PRESETS.get(given.get("preset", ""), {}) | implied | given)

    def __post_init__(self) -> None:
        if self.preset is not None and self.preset not in PRESETS:
            raise QuerykinError(f"There is no preset {self.preset!r}. Choose {' or '.join(PRESETS)}.")
        if re.search(r"[\ud800-\udfff]", texts := " ".join(self._patterns())):
            raise QuerykinError(f"An option holds bytes that are not UTF-8: {texts!a}.")
        if self.engine not in ("duckdb", "spark"):
            raise QuerykinError(f"There is no engine {self.engine!r}. Choose duckdb or spark.")
        if self.master and self.engine != "spark":
            raise QuerykinError("--master names a Spark cluster. Drop it, or use --engine spark.")
        if self.memory_limit is not None:
            parse_size(self.memory_limit)
        for name in ("top", "min_users", "min_clicks", "max_position", "max_terms", "threads"):
            if (value := getattr(self, name)) is not None:
                require_count(name, value)
        require_count("min_impressions", self.min_impressions, least=0)
        if self.top > MAX_TOP:
            raise QuerykinError(f"--top can be at most {MAX_TOP}, not {self.top}.")
        for name in ("decay", "damping"):
            value = getattr(self, name)
            if not (isinstance(value, float) and 0 < value <= 0.95):
                raise QuerykinError(f"--{name} must be above 0 and at most 0.95, not {value!r}.")
        self._check_catalog_options()

    def _check_catalog_options(self) -> None:
        for name, known in (("catalog_columns", CATALOG_ROLES), ("field_weights", FIELD_WEIGHTS)):
            for role in getattr(self, name).keys() - set(known):
                flag = _flag(ASSIGNING_FLAGS[name])
                raise QuerykinError(f"{flag} has no role {role!r}. Choose from: {', '.join(known)}.")
        for weight in self.field_weights.values():
            if not (isinstance(weight, Real) and 0 <= weight <= 1e6):
                raise QuerykinError(f"--field-weight takes a number from 0 to 1000000, not {weight!r}.")

    def _patterns(self) -> list[str]:
        """The texts that go into SQL."""
        texts = [self.where, self.date_format, *self.exclude, *self.actions, *self.query_parameter]
        texts += self.columns.values()
        return [str(text) for text in texts if text]

    @property
    def counts_as_paper(self) -> bool:
        """Presets count every click and keep every user, as their papers do."""
        return self.preset is not None

    def privacy_floor(self, tagging: bool) -> int:
        """Tags need no floor, as their authors published them."""
        return self.min_users or (1 if tagging else 3)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def as_flags(self) -> list[str]:
        """The command-line flags that give these settings, apart from `--methods`."""
        usual = asdict(self.from_options(preset=self.preset)) | {"preset": None, "methods": self.methods}
        flags = [
            f"{_flag(flag)}={role}={value}"
            for name, flag in ASSIGNING_FLAGS.items()
            for role, value in getattr(self, name).items()
        ]
        for name, value in asdict(self).items():
            if value == usual[name] or name in ASSIGNING_FLAGS:
                continue
            if isinstance(value, bool):
                flags.append(_flag(name if value else f"no_{name}"))
            else:
                flags += [
                    f"{_flag(name)}={part}" for part in (value if isinstance(value, tuple) else [value])
                ]
        return flags


def require_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise QuerykinError(f"{_flag(name)} must be a whole number, at least {least}, not {value!r}.")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _rolled(moment: str) -> str:
    """Return `90d` or `12w` as the date so long before today in UTC, which a model can record."""
    if not (ago := re.fullmatch(r"(\d{1,4})([dw])", moment)):
        return moment
    return str(datetime.now(UTC).date() - timedelta(days=int(ago[1]) * (7 if ago[2] == "w" else 1)))


def _plain(name: str, value: Any) -> Any:
    """Accept the forms that callers naturally pass, and keep ones that JSON can store."""
    if name in ("methods", "actions", "query_parameter"):
        parts = (value if isinstance(value, str) else ",".join(value)).split(",")
        return tuple(part.strip() for part in parts if part.strip())
    if name == "exclude":
        return (value,) if isinstance(value, str) else tuple(value)
    if name in ("since", "until"):
        return _rolled(str(value))
    if name == "columns":
        return dict(value)
    if name == "catalog_columns":
        return {role: names if isinstance(names, str) else ",".join(names) for role, names in value.items()}
    if name == "field_weights":
        return {role: _number(weight) for role, weight in value.items()}
    if isinstance(value, Real) and not isinstance(value, bool):  # numpy's numbers too
        return int(value) if isinstance(value, Integral) else float(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _number(value: Any) -> Any:
    """Return the value as a float, or else as it is, for the check that names it."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return value
