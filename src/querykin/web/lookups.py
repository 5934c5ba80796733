"""The routes that only read the model. What is under the privacy floor is answered as if it were unseen."""

from contextlib import suppress
from typing import Annotated
from urllib.parse import parse_qsl, quote

from fastapi import FastAPI, Query, Response
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from querykin.api.model import Model
from querykin.api.serving import LiveModel, Neighborhood
from querykin.core.errors import QuerykinError, UnknownItemError
from querykin.core.results import Explanation, Further, Result, Rewrite
from querykin.core.settings import MAX_TOP, Level

_DRAWN_NEIGHBORS = 8
_EXAMPLES = 20
MAX_TEXT = 1000
MAX_BATCH = 1000

Text = Annotated[str, Field(max_length=MAX_TEXT)]
Top = Annotated[int | None, Query(ge=1, le=MAX_TOP)]
Showable = Annotated[bool, Field(description="Leave out restatements, misspellings and half-typed queries.")]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Trimming(BaseModel):
    method: Text | None = None
    top: int | None = Field(default=None, ge=1, le=MAX_TOP)
    min_score: float | None = Field(default=None, allow_inf_nan=False)


class Similar(Trimming):
    q: Text
    showable: Showable = False

    def subject(self) -> tuple[Level, str, bool]:
        """Return the level, the text, and whether only showable entries are wanted."""
        return "queries", self.q, self.showable


class Related(Trimming):
    term: Text

    def subject(self) -> tuple[Level, str, bool]:
        return "terms", self.term, False


class Batch(Trimming, Strict):
    queries: list[Text] = Field(default=[], max_length=MAX_BATCH)
    terms: list[Text] = Field(default=[], max_length=MAX_BATCH)
    showable: Showable = False


class Entry(BaseModel):
    target: str
    score: float
    rank: int
    relation: str | None


class BatchAnswer(BaseModel):
    """A list for each text, in the order asked; null for a text that nothing is known about."""

    queries: list[list[Entry] | None]
    terms: list[list[Entry] | None]


class About(BaseModel):
    methods: dict[Level, list[str]]
    level: Level = Field(description="The level to show first.")
    read_only: bool
    tagging: bool = Field(description="Whether the log is of tags on items, not of searches and clicks.")
    catalog: bool = Field(
        description="Whether it was mined with a catalogue, which gives results their names."
    )
    top: int = Field(description="The length at which the stored lists end.")


class Levelled(BaseModel):
    q: Text
    level: Level = "queries"


def add_lookup_routes(app: FastAPI, live: LiveModel, read_only: bool) -> None:
    @app.get("/api/similar", response_model=list[Entry])
    def similar(asked: Annotated[Similar, Query()]) -> Response:
        """The queries most like `q`. For unseen text, the header X-Answered-As names its stand-in."""
        return _listing(live.model, asked)

    @app.get("/api/related", response_model=list[Entry])
    def related(asked: Annotated[Related, Query()]) -> Response:
        """The words, phrases or tags most related to `term`."""
        return _listing(live.model, asked)

    @app.get("/api/rewrite")
    def rewrite(q: Text) -> Rewrite:
        """The corrected and expanded forms of any text."""
        return live.model.rewrite(q)

    @app.get("/api/results")
    def results(q: Text, top: Top = None) -> list[Result]:
        """The products that people want for any text, with weights to boost them by. It may be empty."""
        return live.model.results(q, top)

    @app.get("/api/explain")
    def explain(a: Text, b: Text) -> Explanation:
        """A verdict on any two texts, with the clicks, words and entities behind it."""
        return live.model.explain(a, b)

    @app.post("/api/batch", response_model=BatchAnswer)
    def batch(asked: Batch) -> Response:
        """`similar` for many queries and `related` for many terms at once."""
        model = live.model
        found = {
            "queries": [_or_none(model, "queries", text, asked, asked.showable) for text in asked.queries],
            "terms": [_or_none(model, "terms", text, asked) for text in asked.terms],
        }
        return Response(to_json(found), media_type="application/json")

    @app.get("/api/graph")
    def graph(q: Text) -> Neighborhood:
        """A query, its nearest neighbours and the results that they click."""
        return live.model.neighborhood(q, _DRAWN_NEIGHBORS)

    @app.get("/api/model", name="model")
    async def about() -> About:
        """The methods that can be asked for, the default first."""
        model = live.model
        return About(
            methods={level: model.methods(level) for level in ("queries", "terms")},
            level=model.level,
            read_only=read_only,
            tagging=model.store.facts["tagging"],
            catalog=bool(model.settings.catalog),
            top=model.settings.top,
        )

    @app.get("/api/examples")
    def examples() -> dict[Level, list[str]]:
        """A few busy queries and terms to try."""
        return {level: texts[:_EXAMPLES] for level, texts in live.model.overview()["busiest"].items()}

    @app.get("/api/further")
    def further(asked: Annotated[Levelled, Query()]) -> list[Further]:
        """What lies past the end of a query's or term's list: the neighbours of its neighbours."""
        return live.model.further(asked.level, asked.q)

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        """Answers with 503 if the model is damaged or its decisions cannot be read."""
        live.model.refusals()  # raises if the decisions cannot be read
        return {"status": "ok"}


class StoredLists:
    """Answers with a stored list in less time than FastAPI's routing takes. All else goes on to FastAPI."""

    def __init__(self, app: ASGIApp, live: LiveModel) -> None:
        self.app, self.live = app, live
        self.forms: dict[str, type[Similar | Related]] = {"/api/similar": Similar, "/api/related": Related}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._stored(scope) or self.app)(scope, receive, send)

    def _stored(self, scope: Scope) -> Response | None:
        if scope.get("method") != "GET" or not (form := self.forms.get(scope["path"])):
            return None
        pairs = parse_qsl(scope["query_string"].decode(errors="replace"), keep_blank_values=True)
        with suppress(ValidationError, QuerykinError):
            asked, model = form.model_validate(dict(pairs)), self.live.model
            level, text, _ = asked.subject()
            if model.has_list(level, text, asked.method):
                return _listing(model, asked)
        return None


def _listing(model: Model, asked: Similar | Related) -> Response:
    level, text, showable = asked.subject()
    neighbors, stand_in = model.answer(level, text, asked.method, asked.top, asked.min_score, showable)
    headers = {"X-Answered-As": quote(stand_in)} if stand_in else None
    entries = [neighbor.as_dict() for neighbor in neighbors]
    return Response(to_json(entries), headers=headers, media_type="application/json")


def _or_none(
    model: Model, level: Level, text: str, asked: Trimming, showable: bool = False
) -> list[dict[str, object]] | None:
    try:
        answer = model.answer(level, text, asked.method, asked.top, asked.min_score, showable, hints=False)
    except UnknownItemError:
        return None
    return [neighbor.as_dict() for neighbor in answer.neighbors]
