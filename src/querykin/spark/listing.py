"""From the paths that the user named to files. Spark lists those with a scheme, such as s3a://."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from querykin.core.errors import QuerykinError
from querykin.core.files import with_home
from querykin.logs.containers import blaming
from querykin.logs.sources import find_sources, is_shown, is_url
from querykin.spark.engine import SparkEngine


@dataclass(frozen=True)
class File:
    name: str
    named: bool
    size: int
    place: str
    """A path that the executors share, or a URL."""
    is_parquet: bool

    @property
    def pattern(self) -> str:
        """For Spark's readers, which take any path for a glob."""
        url = unquote(self.place) if self.is_remote else f"file://{self.place}"
        return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", url)

    @property
    def is_remote(self) -> bool:
        return not Path(self.place).is_absolute()


def list_files(engine: SparkEngine, path: str | os.PathLike[str]) -> list[File]:
    name = os.fspath(path)
    if is_url(name):
        return _remote_files(engine.session, name)
    local = with_home(name)
    if name == "-" or (local.exists() and not local.is_file() and not local.is_dir()):
        raise QuerykinError(
            "Spark's executors cannot read a pipe. Save it as a file, or drop --engine spark."
        )
    with blaming(name):
        return [
            File(
                found.name, found.named, found.size, str(found.content.resolve()), found.starts_with(b"PAR1")
            )
            for found in find_sources(engine, [path])
        ]


def _remote_files(session: Any, url: str) -> list[File]:
    found = session.read.format("binaryFile").option("recursiveFileLookup", "true").load(url)
    rows = sorted(found.select("path", "length").collect())
    files = [
        File(unquote(path), len(rows) == 1, size, path, path.lower().endswith((".parquet", ".parq", ".pq")))
        for path, size in rows
        if len(rows) == 1 or is_shown(Path(PurePosixPath(path).name))
    ]
    if not files:
        raise QuerykinError(f"Spark finds no files at {url}. Name a log or a folder of logs.")
    return files
