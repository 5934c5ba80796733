"""Errors that a user can put right."""

from collections.abc import Sequence


class QuerykinError(Exception):
    """Bad input. The message names the file, the cause and the way out."""


class UnknownItemError(QuerykinError, LookupError):
    """A query or term that the model does not hold, with the nearest spellings that it does."""

    def __init__(self, message: str, nearest: Sequence[str] = (), text: str = "") -> None:
        super().__init__(message)
        self.nearest, self.text, self._cause = list(nearest), text, message

    def with_hints(self, nearest: Sequence[str]) -> "UnknownItemError":
        """Return the same error with these nearest spellings, which its message then names."""
        names = ", ".join(map(repr, nearest))
        hint = f"Nearest spellings: {names}." if nearest else "Nothing is spelt like it."
        error = UnknownItemError(f"{self._cause} {hint}", nearest, self.text)
        error._cause = self._cause
        return error


class OverLimitError(QuerykinError):
    """A job that was stopped for its memory. One of its threads may be at work a little longer."""
