"""The route that a shop asks for each search's boosts."""

from typing import Annotated

from fastapi import FastAPI, Query

from querykin.api.serving import LiveModel
from querykin.core.results import Result
from querykin.core.settings import MAX_TOP
from querykin.web.lookups import Text


def add_results_route(app: FastAPI, live: LiveModel) -> None:
    @app.get("/api/results")
    def results(q: Text, top: Annotated[int | None, Query(ge=1, le=MAX_TOP)] = None) -> list[Result]:
        """The products that people want for any text, with weights to boost them by. It may be empty."""
        return live.model.results(q, top)
