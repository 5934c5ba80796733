"""Lists as HTTP answers, and a way round the framework for those that are stored."""

from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote

from fastapi import Response
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from querykin.api.model import trimmed
from querykin.core.errors import QuerykinError
from querykin.lookup.neighbors import Answer, own_list
from querykin.web.forms import Related, Similar, Trimming
from querykin.web.live import LiveModel

_FORMS: dict[str, type[Similar | Related]] = {"/api/similar": Similar, "/api/related": Related}


def entries(answer: Answer, asked: Trimming) -> list[dict[str, Any]]:
    return [neighbor.as_dict() for neighbor in trimmed(answer.neighbors, asked.top, asked.min_score)]


def listing(answer: Answer, asked: Trimming) -> Response:
    headers = {"X-Answered-As": quote(answer.answered_as)} if answer.answered_as else None
    return Response(to_json(entries(answer, asked)), headers=headers, media_type="application/json")


class StoredLists:
    """Reading a stored list takes less time than FastAPI's routing. Errors and unseen text go on to it."""

    def __init__(self, app: ASGIApp, live: LiveModel) -> None:
        self.app, self.live = app, live

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._stored(scope) or self.app)(scope, receive, send)

    def _stored(self, scope: Scope) -> Response | None:
        if scope.get("method") != "GET" or not (form := _FORMS.get(scope["path"])):
            return None
        pairs = parse_qsl(scope["query_string"].decode(errors="replace"), keep_blank_values=True)
        with suppress(ValidationError, QuerykinError):
            asked = form.model_validate(dict(pairs))
            if (stored := own_list(self.live.current.model.store, *asked.wish())) is not None:
                return listing(Answer(stored), asked)
        return None
