"""Starting the server."""

import os
import secrets
import socket
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import uvicorn

from querykin.api.serving import LiveModel
from querykin.core.errors import QuerykinError
from querykin.web.app import create_app
from querykin.web.guard import is_loopback

TOKEN_VARIABLE = "QUERYKIN_TOKEN"


def serve(
    model: Path,
    decisions: Path | None,
    host: str,
    port: int,
    token: str | None,
    read_only: bool,
    announce: Callable[[str], None],
) -> None:
    """Serve until interrupted. Off the loopback address, a token is made if none is given."""
    made_token = None if token or is_loopback(host) else secrets.token_urlsafe(24)
    if token and not (token.isascii() and token.isprintable() and token == token.strip()):
        raise QuerykinError("The token travels in a header, so it must be plain ASCII text.")
    live = LiveModel(model, decisions, read_only)
    app = create_app(live, token or made_token, read_only)
    with _listen(host, port) as listener:
        link = f"http://{_name_in_link(host)}:{listener.getsockname()[1]}/"
        if token and token == os.environ.get(TOKEN_VARIABLE):  # a service's log must not hold its secret
            announce(f"Serving {model} at {link}")
            announce(f"The page asks for the token in {TOKEN_VARIABLE}. A link can end in #token=TOKEN.")
        elif secret := token or made_token:
            announce(f"Serving {model} at {link}#token={quote(secret, safe='')}")
            announce(f"That link holds the token. Set {TOKEN_VARIABLE} to choose one that is not printed.")
        else:
            announce(f"Serving {model} at {link}")
        facts = live.model.info()
        if facts["privacy_floor"] == 1 and not facts["tagging"]:
            announce("This model has no privacy floor, so answers can show what a single person typed.")
        announce("Look-ups only." if read_only else f"Decisions go to {live.decisions_file().path}")
        # No access log: it would record what people searched for.
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=1
        )
        uvicorn.Server(config).run([listener])


def _name_in_link(host: str) -> str:
    if host in ("", "0.0.0.0", "::"):  # these mean every address, and no browser can open them
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise QuerykinError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener
