"""The model being served, which is exchanged when its folder is mined again."""

import asyncio
import logging
from functools import cached_property
from pathlib import Path
from typing import Any

from querykin.api.model import load
from querykin.api.review import Review
from querykin.core.errors import QuerykinError
from querykin.core.files import with_home
from querykin.lookup.overview import overview
from querykin.model.format import MANIFEST
from querykin.rules.decisions import DecisionsFile

_POLL_SECONDS = 0.25
_log = logging.getLogger("uvicorn.error")


class NoModelError(QuerykinError):
    """The model has turned out to be damaged, and no whole one has replaced it yet."""


class Edition:
    """One version of the model, with what is worked out from it once."""

    def __init__(self, folder: Path, decisions: Path | None) -> None:
        self.model, self._decisions = load(folder, hide_rare=True), decisions

    @cached_property
    def review(self) -> Review:
        return Review(self.model.store, self._decisions and DecisionsFile(self._decisions))

    @cached_property
    def overview(self) -> dict[str, Any]:
        return overview(self.model.store)


class LiveModel:
    """A request reads `current` once, and so sees one whole model from start to end."""

    def __init__(self, folder: Path, decisions: Path | None) -> None:
        self.folder, self._decisions = with_home(folder), decisions
        self._stamp, self._complaint = self._read_stamp(), ""
        self._edition: Edition | str = Edition(folder, decisions)

    @property
    def current(self) -> Edition:
        if isinstance(edition := self._edition, str):
            raise NoModelError(edition)
        return edition

    async def follow(self) -> None:
        try:  # only now, so that a large model is served as soon as a small one
            await asyncio.to_thread(self.current.model.verify)
        except QuerykinError as error:
            self._edition = "The model is damaged. The server's log has the details."
            _log.error("%s", error)
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if (stamp := self._read_stamp()) not in (None, self._stamp):
                self._stamp = stamp
                await asyncio.to_thread(self._reload)

    def _reload(self) -> None:
        try:
            edition = Edition(self.folder, self._decisions)
            edition.model.verify()
            self._edition = edition
        except (QuerykinError, OSError) as error:
            self._stamp = None  # it may be in the middle of being copied, so look again
            if str(error) != self._complaint:
                _log.warning("The new model was not taken up. %s", error)
            self._complaint = str(error)

    def _read_stamp(self) -> tuple[int, int, int] | None:
        try:
            found = (self.folder / MANIFEST).stat()
        except OSError:
            return None
        return found.st_ino, found.st_mtime_ns, found.st_size
