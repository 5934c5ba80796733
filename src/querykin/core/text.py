"""The one way in which text is folded, for logs and look-ups alike."""

import unicodedata


def fold(text: str) -> str:
    """Fold compatibility forms, case and white space, and keep punctuation."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())
