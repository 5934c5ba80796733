"""The routes for reviewing rules. They write the same decisions file as `querykin decide`."""

from typing import Annotated, Self

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import Field, model_validator

from querykin import Link
from querykin.api.review import FORMATS
from querykin.api.serving import Action, Direction, LiveModel, ReviewSession, Status, Step
from querykin.web.lookups import Strict, Text


class Words(Strict):
    source: Text
    target: Text = ""
    direction: Direction = "both"

    def link(self) -> Link:
        return Link.of(self.source, self.target, self.direction if self.target else "drop")


class Verdict(Words):
    verdict: Action
    instead_of: Words | None = Field(default=None, description="The rule that this one is an edit of.")

    @model_validator(mode="after")
    def _edits_accept(self) -> Self:
        if self.instead_of and self.verdict not in ("accept", "add"):
            raise ValueError("instead_of goes with accept or add, as an edit accepts the new rule")
        return self

    def step(self) -> Step:
        link = Link.of(self.source, "", "drop") if self.verdict == "block" else self.link()
        return Step(self.verdict, link, self.instead_of.link() if self.instead_of else None)


class Verdicts(Strict):
    decisions: list[Verdict] = Field(max_length=5000)
    who: Text = ""
    note: Text = ""
    only_undecided: bool = Field(
        default=False, description="Pass over rules that someone has decided meanwhile."
    )


def review_routes(live: LiveModel) -> APIRouter:
    router, session = APIRouter(prefix="/api"), ReviewSession(live)

    @router.get("/rules")
    def rules(
        status: Status | None = None,
        kind: Text | None = None,
        min_confidence: Annotated[float, Query(ge=0, le=1)] = 0,
        new: bool = False,
        contains: Text = "",
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
        limit: Annotated[int, Query(ge=1, le=1000)] = 200,
    ) -> dict[str, object]:
        """The proposed and the decided rules, those that touch the most searches first."""
        return session.page_of_rules(
            status, kind, min_confidence, new, contains, slice(offset, offset + limit)
        )

    @router.get("/decisions")
    def decisions() -> list[dict[str, str]]:
        """Every decision in the file."""
        return [
            {"verdict": d.verdict, **{name: getattr(d.link, name) for name in Words.model_fields}}
            | {"who": d.who, "when": d.when, "note": d.note}
            for d in live.decisions_file().read().values()
        ]

    @router.post("/decisions")
    def decide(verdicts: Verdicts) -> dict[str, object]:
        """Accept, reject, edit, add or block, or `clear` any of those. The answer has the id for an undo."""
        steps = [verdict.step() for verdict in verdicts.decisions]
        changed, write = session.decide(steps, verdicts.who or None, verdicts.note, verdicts.only_undecided)
        return {"changed": changed, "undo": write}

    @router.post("/decisions/undo/{step}")
    def undo(step: str) -> dict[str, list[str]]:
        """Take a step back, except where someone has decided otherwise since."""
        if (undone := session.undo(step)) is None:
            raise HTTPException(404, "This step can no longer be undone.")
        return dict(zip(("changed", "kept"), undone, strict=True))

    @router.get("/formats")
    def formats() -> dict[str, dict[str, str]]:
        """What the rules can be exported as."""
        return {name: {"description": f.description, "file_name": f.file_name} for name, f in FORMATS.items()}

    @router.get("/export/{to}", response_class=Response)
    def export(to: str, accepted_only: bool = False) -> Response:
        """The accepted and the confident undecided rules, as a file for one engine."""
        if to not in FORMATS:
            raise HTTPException(404, f"Choose one of: {', '.join(FORMATS)}.")
        written = live.review().export(to, accepted_only=accepted_only)
        headers = {
            "Content-Disposition": f'attachment; filename="{written.file_name}"',
            "X-Rules-Written": str(written.written),
            "X-Rules-Left-Out": str(len(written.left_out)),
        }
        return Response(written.content, media_type=written.media_type, headers=headers)

    @router.get("/export/{to}/left-out")
    def left_out(to: str, accepted_only: bool = False) -> list[dict[str, str]]:
        """The rules that this engine cannot take safely, each with the reason."""
        written = live.review().export(to, accepted_only=accepted_only)
        return [{"rule": str(link), "reason": reason} for link, reason in written.left_out]

    return router
