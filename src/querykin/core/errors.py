"""Errors that a user can put right."""

from collections.abc import Sequence


class QuerykinError(Exception):
    """Bad input. The message names the file, the cause and the way out."""


class UnknownItemError(QuerykinError, LookupError):
    """A query or term that the model does not hold, with the nearest spellings that it does."""

    def __init__(self, message: str, nearest: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.nearest = list(nearest)


class OverLimitError(QuerykinError):
    """A job that was stopped for its memory. One of its threads may be at work a little longer."""
