"""Keeping text from running as a formula when a CSV file is opened in a spreadsheet."""

from typing import Any

import pyarrow.compute as pc

# A text that already starts with apostrophes gets one more, so that reading back is unambiguous.
_FORMULA_START = "'*[=+\\-@＝＋－＠\t\r\n]"


def with_formula_guard(texts: Any) -> Any:
    """Put an apostrophe before each would-be formula in an Arrow array of strings."""
    if not pc.any(pc.match_substring_regex(texts, f"^{_FORMULA_START}")).as_py():
        return texts
    return pc.replace_substring_regex(texts, f"^({_FORMULA_START})", "'\\1")


def without_formula_guard(texts: Any) -> Any:
    return pc.replace_substring_regex(texts, f"^'({_FORMULA_START})", "\\1")
