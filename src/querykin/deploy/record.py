"""The deploy record: for each index, what querykin has put there and what it had before."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from querykin.core.errors import QuerykinError
from querykin.core.files import writing
from querykin.deploy.adapter import State

DEFAULT_NAME = "querykin-deployed.json"
_FORMAT = 1


@dataclass
class History:
    """One index's states."""

    current: State = field(default_factory=dict)
    earlier: list[State] = field(default_factory=list)
    """The states before the latest deploys, oldest first."""
    unfinished: State | None = None
    """The state that a run was heading for, while it is not known where that run ended."""

    @property
    def claimed(self) -> list[State]:
        return [self.current, self.unfinished or {}]


class Record:
    """The file at `path`. Indexes go by their URLs, without credentials."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def history(self, index: str) -> History:
        """Return an index's states, which are empty if it was never deployed to."""
        return self._read().get(index, History())

    def save(self, index: str, history: History) -> None:
        """Write an index's states, and keep those of the other indexes."""
        indexes = {name: asdict(each) for name, each in (self._read() | {index: history}).items()}
        with writing(self.path) as file:
            content = {"querykin-deployed": _FORMAT, "indexes": indexes}
            file.write(json.dumps(content, ensure_ascii=False, indent=1).encode() + b"\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out, as each would take the other's half-made change for the state before."""
        try:
            held = FileLock(f"{self.path}.lock", timeout=0).acquire()
        except Timeout:
            raise QuerykinError(f"Another deploy is using {self.path}. Wait until it ends.") from None
        with held:
            yield

    def _read(self) -> dict[str, History]:
        if not self.path.exists():
            return {}
        try:
            content = json.loads(self.path.read_bytes())
            if content["querykin-deployed"] == _FORMAT:
                return {name: History(**each) for name, each in content["indexes"].items()}
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise QuerykinError(
            f"{self.path} is not a deploy record that this version can read. "
            "Restore it, or name another file with --record."
        )
