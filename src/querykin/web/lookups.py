"""The routes that only read the model. What is under the privacy floor is answered as if it were unseen."""

from typing import Annotated, Any
from xml.sax.saxutils import quoteattr

from fastapi import FastAPI, Query, Request, Response
from pydantic_core import to_json

from querykin.core.errors import UnknownItemError
from querykin.core.results import Explanation, Rewrite
from querykin.core.settings import Level
from querykin.lookup.neighborhood import Neighborhood, neighborhood
from querykin.lookup.neighbors import look_up
from querykin.model.store import Store
from querykin.web.forms import About, Batch, BatchAnswer, Entry, Related, Similar, Text, Trimming
from querykin.web.listing import entries, listing
from querykin.web.live import LiveModel

_SUGGESTIONS = "application/x-suggestions+json"
_DRAWN_NEIGHBORS = 8


def add_lookup_routes(app: FastAPI, live: LiveModel, read_only: bool) -> None:
    @app.get("/api/similar", response_model=list[Entry])
    def similar(asked: Annotated[Similar, Query()]) -> Response:
        """The queries most like `q`. For unseen text, the header X-Answered-As names its stand-in."""
        return listing(look_up(live.current.model.store, *asked.wish()), asked)

    @app.get("/api/related", response_model=list[Entry])
    def related(asked: Annotated[Related, Query()]) -> Response:
        """The words, phrases or tags most related to `term`."""
        return listing(look_up(live.current.model.store, *asked.wish()), asked)

    @app.get("/api/rewrite")
    def rewrite(q: Text) -> Rewrite:
        """The corrected and expanded forms of any text."""
        return live.current.model.rewrite(q)

    @app.get("/api/explain")
    def explain(a: Text, b: Text) -> Explanation:
        """The clicks, words and entities behind a pair's score."""
        return live.current.model.explain(a, b)

    @app.post("/api/batch", response_model=BatchAnswer)
    def batch(asked: Batch) -> Response:
        """`similar` for many queries and `related` for many terms at once."""
        store = live.current.model.store
        found = {
            "queries": [_or_none(store, "queries", text, asked, asked.showable) for text in asked.queries],
            "terms": [_or_none(store, "terms", text, asked) for text in asked.terms],
        }
        return Response(to_json(found), media_type="application/json")

    @app.get("/api/graph")
    def graph(q: Text) -> Neighborhood:
        """A query, its nearest neighbours and the results that they click."""
        model = live.current.model
        neighbors = model.similar(q, top=_DRAWN_NEIGHBORS)
        return neighborhood(model.store, [q, *(neighbor.target for neighbor in neighbors)])

    @app.get("/api/model")
    async def model() -> About:
        """The methods that can be asked for, the default first."""
        store = live.current.model.store
        return About(
            methods={level: store.methods(level) for level in ("queries", "terms")},
            level=store.choose_level(),
            read_only=read_only,
        )

    @app.get("/osjson", response_class=Response, responses={200: {"content": {_SUGGESTIONS: {}}}})
    def osjson(query: Text) -> Response:
        """Related searches in the OpenSearch Suggestions format."""
        store = live.current.model.store
        level: Level = "queries" if store.methods("queries") else "terms"
        found = _or_none(store, level, query, Trimming(), "fused" in store.methods("queries")) or []
        return Response(to_json([query, [entry["target"] for entry in found]]), media_type=_SUGGESTIONS)

    @app.get("/opensearch.xml", include_in_schema=False)
    async def description(request: Request) -> Response:
        templates = {"text/html": "#/explore?q={searchTerms}", _SUGGESTIONS: "osjson?query={searchTerms}"}
        urls = "".join(
            f'<Url type="{kind}" template={quoteattr(f"{request.base_url}{path}")}/>'
            for kind, path in templates.items()
        )
        return Response(
            '<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/"><ShortName>querykin</ShortName>'
            f"<Description>Related searches</Description>{urls}</OpenSearchDescription>",
            media_type="application/opensearchdescription+xml",
        )

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        """Answers as long as a model is loaded, and with 503 if that turns out to be damaged."""
        live.current  # noqa: B018
        return {"status": "ok"}


def _or_none(
    store: Store, level: Level, text: str, asked: Trimming, showable: bool = False
) -> list[dict[str, Any]] | None:
    try:
        return entries(look_up(store, level, text, asked.method, showable, hints=False), asked)
    except UnknownItemError:
        return None
