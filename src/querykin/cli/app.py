"""The commands, and how each kind of failure ends. They import the library late, so `--help` is instant."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from querykin import __version__
from querykin.cli import (
    decide,
    demo,
    deploy,
    diff,
    explain,
    export,
    info,
    lookup,
    mine,
    replay,
    reports,
    serve,
)
from querykin.cli.output import warn
from querykin.cli.settings_file import ConfiguredCommand
from querykin.core.errors import OverLimitError, QuerykinError

BAD_INPUT = 2
INTERRUPTED = 130

app = typer.Typer(
    name="querykin",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    mine.mine,
    lookup.similar,
    lookup.related,
    lookup.complete,
    lookup.rewrite,
    lookup.results,
    explain.explain,
    info.info,
    export.export,
    diff.diff,
    replay.replay,
    deploy.deploy,
    reports.evaluate,
    reports.study,
    serve.serve,
):
    app.command(cls=ConfiguredCommand)(command)
for subcommand in decide.decide.registered_commands:
    subcommand.cls = ConfiguredCommand
app.add_typer(decide.decide)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"querykin {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
    config: Annotated[  # each command reads it from this context
        Path | None,
        typer.Option(metavar="FILE", envvar="QUERYKIN_CONFIG", help="Settings. [default: ./querykin.toml]"),
    ] = None,
) -> None:
    """Learn from click logs and tags which queries and words mean the same."""


def main() -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it
        signal.signal(signal.SIGHUP, signal.default_int_handler)  # a closed terminal leaves no partial files
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller, as with 2>&-
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    try:
        app(prog_name="querykin")
    except (QuerykinError, OSError) as error:
        warn(f"querykin: {error}")
        if isinstance(error, OverLimitError):
            os._exit(BAD_INPUT)  # a kernel may still be taking memory
        sys.exit(BAD_INPUT)
    except MemoryError:
        warn("querykin: out of memory. Close other programs, or use a shorter log or fewer --methods.")
        sys.exit(1)
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            warn("querykin: interrupted.")
            os._exit(INTERRUPTED)  # files are already cleaned up; do not wait for a running kernel
        raise
