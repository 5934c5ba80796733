"""Small side tables, such as a catalogue or judgements, read like logs."""

import re
from collections.abc import Iterable
from typing import Any

from querykin.logs.engine import open_engine


def find_column(names: Iterable[str], candidates: Iterable[str]) -> str | None:
    """The name that matches the earliest candidate, whatever its case, spacing and punctuation."""
    known = {re.sub(r"[\W_]", "", name.lower()): name for name in names}
    keys = (re.sub(r"[\W_]", "", candidate.lower()) for candidate in candidates)
    return next((known[key] for key in keys if key in known), None)


def read_table(source: Any, encoding: str | None = None, header: bool = True) -> Any:
    with open_engine() as engine:
        return engine.connection.read_csv(str(source), header=header, all_varchar=True).to_arrow_table()


def clean_resources(resources: Any, hosts: bool = False) -> Any:
    return resources
