"""Following a model's decisions file, so that each look-up obeys it as it is at that moment."""

import os
from pathlib import Path

from querykin.api.binding import refusals_of
from querykin.core.errors import QuerykinError
from querykin.core.files import with_home
from querykin.model.store import Store
from querykin.rules.blocklist import Refusals
from querykin.rules.decisions import DecisionsFile
from querykin.rules.location import VARIABLE, decisions_of, places_consulted

Decisions = str | os.PathLike[str] | DecisionsFile | None
"""A decisions file, or None for the one that the model knows or finds."""


class DecisionsError(QuerykinError):
    """The decisions cannot be found or read, so no answer is safe to give."""


class DecisionsWatch:
    """Keeps a model's `Refusals`, and reads them anew as soon as the decisions file changes."""

    def __init__(self, store: Store, given: Decisions) -> None:
        self._store, self._model = store, store.folder
        self.given: DecisionsFile | None = None
        if isinstance(given, DecisionsFile):
            self.given = given
        elif given:
            self.given = DecisionsFile(with_home(given).absolute(), named=True)
        # One tuple, so that threads never see a stamp with another stamp's refusals.
        self._latest: tuple[list[str], object, Refusals] = [], None, Refusals([])

    def file(self) -> DecisionsFile:
        """Return the decisions file that was given, or else the one that the model knows or finds."""
        return self.given or decisions_of([self._model] if self._model else [])

    def adopt(self, path: Path) -> None:
        """Follow this file from now on, unless another one was given before."""
        self.given = self.given or DecisionsFile(path, named=True)
        self._latest = [], None, Refusals([])

    def refusals(self) -> Refusals:
        """Return what the decisions refuse at this moment. Unless a file has changed, nothing is read."""
        watched, stamp, refusals = self._latest
        if _stamps_of(watched) == stamp:
            return refusals
        try:
            # Each stamp is taken before the reading, so a write in between shows at the next call.
            watched = [] if self.given else places_consulted(self._model)
            stamp = _stamps_of(watched)
            file = self.file()
            if file.named or self.given or file.path.exists():
                watched, stamp = [*watched, str(file.path)], [*stamp, stamp_of(file.path)]
            refusals = refusals_of(self._store, file.required().read().values())
        except QuerykinError as error:
            raise DecisionsError(str(error)) from None
        self._latest = watched, stamp, refusals
        return refusals


def _stamps_of(paths: list[str]) -> list[object]:
    return [os.environ.get(VARIABLE), *map(stamp_of, paths)]


def stamp_of(path: str | Path) -> str:
    """Return a text that changes whenever the file is written. It is empty if there is no such file."""
    if not os.access(path, os.F_OK):  # most of the watched files are absent, and an exception is slow
        return ""
    try:
        found = os.stat(path)  # noqa: PTH116  (every look-up does this, and a `Path` is slower)
    except OSError:
        return ""
    return f"{found.st_ino:x}-{found.st_mtime_ns:x}-{found.st_size:x}"
