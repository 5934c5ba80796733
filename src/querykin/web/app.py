"""The application: its routes, its page, and how errors are answered."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from querykin import __version__
from querykin.api.decisions_watch import DecisionsError
from querykin.api.outlook import Outlook, outlook_of
from querykin.api.queue import Queue, UnseenDecisionError, described
from querykin.api.serving import LiveModel, NoModelError
from querykin.core.errors import QuerykinError, UnknownItemError
from querykin.web.guard import Guard
from querykin.web.lookups import StoredLists, add_lookup_routes
from querykin.web.reviewing import review_routes
from querykin.web.suggesting import add_suggestion_routes

_STATIC = Path(__file__).parent / "static"
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class _Scripts(StaticFiles):
    """Browsers must check each file anew, or after an upgrade they would mix old scripts with new ones."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def create_app(live: LiveModel, token: str | None = None, read_only: bool = False) -> ASGIApp:
    """Return the application. With `read_only` it has no route that lists or changes rules."""

    @asynccontextmanager
    async def following_the_model(_: FastAPI) -> AsyncIterator[None]:
        follower = asyncio.create_task(live.follow())
        yield
        follower.cancel()

    # FastAPI's own documentation pages load their scripts from a CDN, so the page has a view for that.
    app = FastAPI(
        title="querykin", version=__version__, docs_url=None, redoc_url=None, lifespan=following_the_model
    )
    add_lookup_routes(app, live, read_only)
    add_suggestion_routes(app, live)
    if not read_only:
        queue = Queue(live)
        app.include_router(review_routes(queue))

        @app.get("/api/overview")
        def overview() -> dict[str, Any]:
            """Sizes, how traffic splits between head and tail, what is rising, and what gets no click."""
            return live.model.overview()

        @app.get("/api/outlook")
        def outlook() -> Outlook:
            """What fails, the rule that would mend each failure, and what the waiting rules would gain."""
            return outlook_of(queue.state())

    for path in ("/", "/docs"):
        app.add_api_route(path, _page, include_in_schema=False)
    app.mount("/static", _Scripts(directory=_STATIC))
    for kind in (QuerykinError, RequestValidationError):
        app.add_exception_handler(kind, _refuse)

    @app.exception_handler(DecisionsError)
    async def without_decisions(request: Request, error: DecisionsError) -> Response:
        live.complain(str(error))  # it names paths and may quote the file, so it is not for strangers
        message = "The decisions file cannot be used. The server's log has the details."
        return await _refuse(request, NoModelError(message))

    return Guard(StoredLists(app, live), token)


def _page() -> Response:
    return FileResponse(_STATIC / "index.html", headers=_PAGE_HEADERS)


async def _refuse(_: Request, error: Exception) -> Response:
    status, body = 400, dict[str, object](detail=str(error))
    if isinstance(error, UnknownItemError):
        status, body["nearest"] = 404, error.nearest
    elif isinstance(error, UnseenDecisionError):
        status, body["unseen"] = 409, [described(decision) for decision in error.unseen]
    elif isinstance(error, NoModelError):
        status = 503
    elif isinstance(error, RequestValidationError):
        # Without the input itself, which may be large or not even valid text.
        status = 422
        body["detail"] = [{key: fault[key] for key in ("loc", "msg", "type")} for fault in error.errors()]
    return Response(json.dumps(body), status, media_type="application/json")
