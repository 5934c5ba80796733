"""The routes for a search box and for a vocabulary: completions, browsers' suggestions and the hierarchy."""

from contextlib import suppress
from xml.sax.saxutils import quoteattr

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel
from pydantic_core import to_json

from querykin.api.model import Model
from querykin.api.serving import LiveModel
from querykin.core.errors import UnknownItemError
from querykin.core.results import Completion
from querykin.core.settings import Level
from querykin.web.lookups import Entry, Text, Top

_SUGGESTIONS = "application/x-suggestions+json"
_MOST_SUGGESTED = 10


class LinkedTags(BaseModel):
    broader: list[Entry]
    narrower: list[Entry]


def add_suggestion_routes(app: FastAPI, live: LiveModel) -> None:
    @app.get("/api/complete", response_model=list[Completion])
    async def complete(q: Text, top: Top = None) -> Response:
        """The queries to offer to someone who has typed `q`, the best first."""
        return Response(to_json(live.model.complete(q, top)), media_type="application/json")

    @app.get("/api/hierarchy", response_model=LinkedTags)
    def hierarchy(tag: Text) -> Response:
        """All the tags right above and right under a tag."""
        model = live.model
        sides = {"broader": model.broader(tag), "narrower": model.narrower(tag)}
        found = {side: [each.as_dict() for each in tags] for side, tags in sides.items()}
        return Response(to_json(found), media_type="application/json")

    @app.get("/osjson", response_class=Response, responses={200: {"content": {_SUGGESTIONS: {}}}})
    def osjson(query: Text) -> Response:
        """Completions and then related searches, in the OpenSearch Suggestions format."""
        return Response(to_json([query, _suggested(live.model, query)]), media_type=_SUGGESTIONS)

    @app.get("/opensearch.xml", include_in_schema=False)
    async def description(request: Request) -> Response:
        templates = {"text/html": "#/explore?q={searchTerms}", _SUGGESTIONS: "osjson?query={searchTerms}"}
        urls = "".join(
            f'<Url type="{kind}" template={quoteattr(f"{request.base_url}{path}")}/>'
            for kind, path in templates.items()
        )
        return Response(
            '<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/"><ShortName>querykin</ShortName>'
            f"<Description>Search suggestions</Description>{urls}</OpenSearchDescription>",
            media_type="application/opensearchdescription+xml",
        )


def _suggested(model: Model, text: str) -> list[str]:
    """A model without completions gives its related searches alone."""
    stored = model.store.suggestions
    found = [each.text for each in model.complete(text)] if stored and stored.completions else []
    level: Level = "queries" if model.methods("queries") else "terms"
    # The start of a word is no search, so what is related to it would be a guess.
    if not found or model.knows(level, text):
        with suppress(UnknownItemError):
            answer = model.answer(level, text, showable=stored is not None, hints=False)
            found += [each.target for each in answer.neighbors]
    return list(dict.fromkeys(found))[:_MOST_SUGGESTED]
