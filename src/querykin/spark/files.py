"""Lists the files of a log, on a file system that the executors share or at a URL."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from pyspark.sql import SparkSession

from querykin.core.errors import QuerykinError
from querykin.core.files import with_home
from querykin.logs.formats import blaming
from querykin.logs.sources import find_sources, is_shown, is_url
from querykin.spark.engine import SparkEngine, escaped


@dataclass(frozen=True)
class File:
    """One file of a log."""

    name: str
    named: bool
    """Whether the user asked for this very file, rather than for its folder."""
    size: int
    place: str
    """A path that the executors share, or a URL."""
    is_parquet: bool

    @property
    def pattern(self) -> str:
        """What Spark's readers are given for this file."""
        return escaped(unquote(self.place) if self.is_remote else f"file://{self.place}")

    @property
    def is_remote(self) -> bool:
        return not Path(self.place).is_absolute()


def list_files(engine: SparkEngine, path: str | os.PathLike[str]) -> list[File]:
    """Returns the files at a path, glob or URL."""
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


def _remote_files(session: SparkSession, url: str) -> list[File]:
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
