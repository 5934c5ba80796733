"""A route for look-ups, which take less time than FastAPI needs to work out a handler's arguments."""

from collections.abc import Callable, Coroutine
from typing import Any, get_type_hints
from urllib.parse import parse_qsl

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError


class QuickRoute(APIRoute):
    """For a handler that returns a `Response` and takes `asked`, a model of the query string."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        validate, endpoint = get_type_hints(self.endpoint)["asked"].model_validate, self.endpoint

        async def handle(request: Request) -> Response:
            pairs = parse_qsl(request.scope["query_string"].decode(errors="replace"), keep_blank_values=True)
            try:
                asked = validate(dict(pairs))
            except ValidationError as error:
                raise RequestValidationError(error.errors()) from None
            response: Response = await endpoint(asked)
            return response

        return handle
