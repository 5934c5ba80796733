"""The model that a server answers from: always the newest whole one in its folder."""

import asyncio
import copy
import logging
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from querykin.api.decisions_watch import stamp_of
from querykin.api.model import Model
from querykin.api.review import Review
from querykin.core.errors import QuerykinError
from querykin.core.files import with_home
from querykin.lookup.neighborhood import Neighborhood
from querykin.model.format import MANIFEST
from querykin.model.store import Store
from querykin.rules.decisions import DecisionsFile
from querykin.rules.location import find_decisions

__all__ = ["LiveModel", "Neighborhood", "NoModelError"]

_POLL_SECONDS = 0.25
_log = logging.getLogger("uvicorn.error")


class NoModelError(QuerykinError):
    """The model has turned out to be damaged, and no whole one has replaced it yet."""


class _Version:
    """One version of the model, with its review, which is slow to set up."""

    def __init__(self, folder: Path, decisions: DecisionsFile | None) -> None:
        self.stamp = stamp_of(folder / MANIFEST)
        self.model = Model(Store.open(folder, hide_rare=True), decisions)

    @cached_property
    def review(self) -> Review:
        return self.model.review()


class LiveModel:
    """The model in a folder, exchanged when the folder is mined again.

    A request reads `model` once, and so sees one whole model from start to end.
    """

    def __init__(self, folder: Path, decisions: Path | None, read_only: bool) -> None:
        self.folder = with_home(folder)
        self._stamp, self._complaint = stamp_of(self.folder / MANIFEST), ""
        file = find_decisions(decisions, self.folder)
        # A review may start the file that it names. For look-ups alone, a missing one is a mistake.
        self._named = replace(file, named=read_only) if file.named else None
        self._version: _Version | str = _Version(self.folder, self._named)
        self.model.refusals()  # a broken file is reported now, and not at the first request

    @property
    def model(self) -> Model:
        return self._current().model

    @property
    def stamp(self) -> str:
        """A text that changes whenever another model is taken up."""
        return self._current().stamp

    def decisions_file(self) -> DecisionsFile:
        """Find the file anew, as a review may have begun elsewhere since the server started."""
        return self._named or find_decisions(None, self.folder)

    def review(self) -> Review:
        """Return the current model's review, under the decisions file as it is found now."""
        review = copy.copy(self._current().review)
        review.file = self.decisions_file()
        return review

    async def follow(self) -> None:
        """Verify the model, and then take up each new one that is written to its folder, for ever."""
        try:  # only now, so that a large model is served as soon as a small one
            await asyncio.to_thread(self.model.verify)
        except QuerykinError as error:
            self._version = "The model is damaged. The server's log has the details."
            _log.error("%s", error)
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if (stamp := stamp_of(self.folder / MANIFEST)) not in ("", self._stamp):
                self._stamp = stamp
                await asyncio.to_thread(self._reload)

    def complain(self, message: str) -> None:
        """Log a fault, but not again while it lasts."""
        if message != self._complaint:
            _log.warning("%s", message)
        self._complaint = message

    def _current(self) -> _Version:
        if isinstance(version := self._version, str):
            raise NoModelError(version)
        return version

    def _reload(self) -> None:
        try:
            version = _Version(self.folder, self._named)
            version.model.verify()
            self._version = version
        except (QuerykinError, OSError) as error:
            self._stamp = ""  # it may be in the middle of being copied, so look again
            self.complain(f"The new model was not taken up. {error}")
