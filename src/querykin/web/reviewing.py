"""The routes for reviewing rules. They write the same decisions file as `querykin decide`."""

from typing import Annotated, Self

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field, model_validator
from pydantic_core import to_json

from querykin import Link
from querykin.api.queue import Action, Direction, Filters, Move, Queue, Signature, Status, split_terms
from querykin.api.review import FORMATS
from querykin.web.lookups import Strict, Text

_NAMELESS = "HTTP API"
"""Who is recorded for a request that names nobody. The server's own login would blame the wrong person."""
_MAX_SIDE = 250_000
"""A side of a rule may list a whole group. Each term's length is checked when the rule is made."""


class Words(Strict):
    source: str = Field(max_length=_MAX_SIDE)
    target: str = Field(default="", max_length=_MAX_SIDE)
    direction: Direction = "both"
    lists: bool = Field(default=False, description="Commas part terms, unless a backslash is before them.")

    def link(self) -> Link:
        if not self.lists:
            return Link.of(self.source, self.target, self.direction if self.target else "drop")
        return Link.among(split_terms(self.source), split_terms(self.target), self.direction)


class Verdict(Words):
    verdict: Action
    instead_of: Words | None = Field(default=None, description="The rule that this one is an edit of.")

    @model_validator(mode="after")
    def _edits_accept(self) -> Self:
        if self.instead_of and self.verdict not in ("accept", "add"):
            raise ValueError("instead_of goes with accept or add, as an edit accepts the new rule")
        return self

    def move(self) -> Move:
        link = Link.of(self.source, "", "drop") if self.verdict in ("block", "unblock") else self.link()
        return Move(self.verdict, link, self.instead_of.link() if self.instead_of else None)


class Signed(Strict):
    who: Text = ""
    note: Text = ""
    step: str | None = Field(
        default=None,
        pattern="^[0-9a-f]{12,32}$",
        description="An id of your choice. A step that is sent twice under one id is recorded once.",
    )
    seen: list[Text] | None = Field(
        default=None,
        max_length=10_000,
        description="The `version` or step of each decision that you know of. Replacing another is a 409.",
    )

    def signature(self) -> Signature:
        seen = None if self.seen is None else set(filter(None, self.seen))
        return Signature(self.who or _NAMELESS, self.note, self.step, seen)


class Verdicts(Signed):
    decisions: list[Verdict] = Field(max_length=5000)
    only_undecided: bool = Field(
        default=False, description="Pass over rules that someone has decided meanwhile."
    )


class Filtering(BaseModel):
    status: Status | None = None
    kind: Text | None = None
    min_confidence: float = Field(default=0, ge=0, le=1)
    new: bool = False
    contains: Text = ""
    waiting: bool = Field(default=False, description="Only rules that are not exported until accepted.")

    def filters(self) -> Filters:
        return Filters(**self.model_dump(include=set(Filtering.model_fields)))


class Paging(Filtering):
    offset: int = Field(default=0, ge=0, le=10**9)
    limit: int = Field(default=200, ge=1, le=1000)


class Place(Filtering):
    who: Text = ""
    at: Text = Field(default="", description="The id of the rule that the reviewer is looking at.")
    keep: Text = Field(default="", description="Ids, parted by commas, of rules to list in spite of filters.")
    known: Text = Field(default="", description="The last answer's `version`. While it holds, this is a 204.")


class WholeList(Filtering, Signed):
    model: Text = Field(description="From `/api/queue`, so that no rule of a newer model is accepted unseen.")


def review_routes(queue: Queue) -> APIRouter:
    """Return the routes that list, decide and export rules."""
    router = APIRouter(prefix="/api")

    @router.get("/rules")
    def rules(asked: Annotated[Paging, Query()]) -> dict[str, object]:
        """The proposed and the decided rules, each with its evidence and its history."""
        return queue.page(asked.filters(), slice(asked.offset, asked.offset + asked.limit))

    @router.get("/queue", name="queue")
    def view(asked: Annotated[Place, Query()]) -> Response:
        """All that the Review page shows: the rules around one, the counts, and what `who` can undo."""
        if asked.known == queue.state().version:
            return Response(status_code=204)
        found = queue.view(asked.filters(), asked.who, asked.at, asked.keep.split(","))
        return Response(to_json(found), headers={"Cache-Control": "no-store"}, media_type="application/json")

    @router.get("/decisions")
    def decisions() -> list[dict[str, object]]:
        """Every decision that holds."""
        return queue.decisions()

    @router.post("/decisions")
    def decide(verdicts: Verdicts) -> dict[str, object]:
        """Accept, reject, edit, add or block, or take any of those back. The answer has an id for undo."""
        moves = [verdict.move() for verdict in verdicts.decisions]
        changed, step = queue.decide(moves, verdicts.signature(), verdicts.only_undecided)
        return {"changed": changed, "undo": step}

    @router.post("/decisions/accept-all")
    def accept_all(asked: WholeList) -> dict[str, object]:
        """Accept every undecided rule that passes the filters, as one step."""
        changed, step = queue.accept_all(asked.filters(), asked.model, asked.signature())
        return {"changed": changed, "undo": step}

    @router.post("/decisions/undo/{step}")
    def undo(step: str, who: Text = "") -> dict[str, list[str]]:
        """Take a step back, except where someone has decided otherwise since."""
        if (undone := queue.undo(step, who or _NAMELESS)) is None:
            raise HTTPException(404, "The decisions file has no such step.")
        return dict(zip(("changed", "kept"), undone, strict=True))

    @router.get("/formats")
    def formats() -> dict[str, dict[str, str]]:
        """What the rules can be exported as."""
        return {name: {"description": f.description, "file_name": f.file_name} for name, f in FORMATS.items()}

    @router.get("/export/{to}", response_class=Response)
    def export(to: str, accepted_only: bool = False) -> Response:
        """The accepted and the safe undecided rules, as a file for one engine."""
        if to not in FORMATS:
            raise HTTPException(404, f"Choose one of: {', '.join(FORMATS)}.")
        written, missing = queue.export(to, accepted_only)
        headers = {
            "Content-Disposition": f'attachment; filename="{written.file_name}"',
            "X-Rules-Written": str(written.written),
            "X-Rules-Left-Out": str(len(missing)),
        }
        return Response(written.content, media_type=written.media_type, headers=headers)

    @router.get("/export/{to}/left-out")
    def left_out(to: str, accepted_only: bool = False) -> list[dict[str, str]]:
        """The rules that should go out but that this file cannot take, each with the reason."""
        _, missing = queue.export(to, accepted_only)
        return [{"id": link.id, "rule": str(link), "reason": reason} for link, reason in missing]

    return router
