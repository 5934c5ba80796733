"""`querykin serve`."""

from typing import Annotated

from typer import Option

from querykin.cli.options import DecisionsPath, ModelPath
from querykin.cli.output import warn


def serve(
    model: ModelPath,
    decisions: DecisionsPath = None,
    host: Annotated[str, Option(metavar="H", help="Any but a loopback address needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="P", min=0, max=65535, help="0 takes a free one.")] = 8000,
    token: Annotated[
        str | None, Option(metavar="T", envvar="QUERYKIN_TOKEN", help="What clients must send.")
    ] = None,
    read_only: Annotated[bool, Option("--read-only", help="Serve look-ups alone.")] = False,
) -> None:
    """Serve the HTTP API and a page to explore and review."""
    from querykin.web.server import serve as run

    run(model, decisions, host, port, token, read_only, warn)
