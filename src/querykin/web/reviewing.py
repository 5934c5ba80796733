"""The routes for reviewing rules. They write the same decisions file as `querykin decide`."""

import secrets
import threading
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import Field, model_validator

from querykin.api.review import FORMATS
from querykin.rules.decisions import Change, blocking, editing, keys_about
from querykin.rules.rule import CONFIDENT, Decision, Direction, Link, Status
from querykin.text.normalize import fold
from querykin.web.forms import Strict, Text
from querykin.web.live import LiveModel

_UNDO_STEPS = 1000


class Words(Strict):
    source: Text
    target: Text = ""
    direction: Direction = "both"

    def link(self) -> Link:
        return Link.of(self.source, self.target, self.direction if self.target else "drop")


class Verdict(Words):
    verdict: Literal["accept", "reject", "add", "block", "clear"]
    instead_of: Words | None = Field(default=None, description="The rule that this one is an edit of.")

    @model_validator(mode="after")
    def _edits_accept(self) -> Self:
        if self.instead_of and self.verdict not in ("accept", "add"):
            raise ValueError("instead_of goes with accept or add, as an edit accepts the new rule")
        return self


class Verdicts(Strict):
    decisions: list[Verdict] = Field(max_length=5000)
    who: Text = ""
    note: Text = ""
    only_undecided: bool = Field(
        default=False, description="Pass over rules that someone has decided meanwhile."
    )

    def entries(self) -> Iterator[Decision]:
        for entry in self.decisions:
            if entry.instead_of:
                yield from editing(entry.instead_of.link(), entry.link())
            elif entry.verdict == "block":
                yield blocking(entry.source)
            elif entry.verdict != "clear":
                yield Decision(entry.verdict, entry.link())


def review_routes(live: LiveModel) -> APIRouter:
    router, writing = APIRouter(prefix="/api"), threading.Lock()
    history: dict[str, tuple[Change, Change]] = {}

    @router.get("/rules")
    def rules(
        status: Status | None = None,
        kind: Text | None = None,
        min_confidence: Annotated[float, Query(ge=0, le=1)] = 0,
        new: bool = False,
        contains: Text = "",
        offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
        limit: Annotated[int, Query(ge=1, le=1000)] = 200,
    ) -> dict[str, Any]:
        """The proposed and the decided rules, those that touch the most searches first."""
        every, part = live.current.review.rules(), fold(contains)
        chosen = [
            rule
            for rule in every
            if status in (None, rule.status)
            and kind in (None, rule.kind)
            and rule.confidence >= min_confidence
            and (rule.new or not new)
            and (part in rule.link.source or part in rule.link.target)
        ]
        return {
            "total": len(chosen),
            "statuses": Counter(rule.status for rule in every),
            "kinds": sorted({rule.kind for rule in every}),
            "exported_from": CONFIDENT,
            "rules": [rule.as_dict() for rule in chosen[offset : offset + limit]],
        }

    @router.get("/decisions")
    def decisions() -> list[dict[str, str]]:
        """Every decision in the file."""
        return [
            {"verdict": d.verdict, **{name: getattr(d.link, name) for name in Words.model_fields}}
            | {"who": d.who, "when": d.when, "note": d.note}
            for d in live.current.review.file.read().values()
        ]

    @router.post("/decisions")
    def decide(verdicts: Verdicts) -> dict[str, Any]:
        """Accept, reject, edit, add or block, or `clear` any of those. The answer has the id for an undo."""
        file, entries = live.current.review.file, list(verdicts.entries())
        clearing = [
            key for each in verdicts.decisions if each.verdict == "clear" for key in keys_about(each.link())
        ]
        with writing:
            decided = file.read()
            if verdicts.only_undecided:
                entries = [entry for entry in entries if entry.key not in decided]
            before = dict(file.record(entries, verdicts.who or None, verdicts.note))
            if cleared := dict.fromkeys(key for key in clearing if key in decided or key in before):
                before = dict(file.apply(cleared)) | before
            step, after = secrets.token_hex(8), file.read()
            history[step] = before, {key: after.get(key) for key in before}
            if len(history) > _UNDO_STEPS:
                del history[next(iter(history))]
        return {"changed": list(before), "undo": step}

    @router.post("/decisions/undo/{step}")
    def undo(step: str) -> dict[str, list[str]]:
        """Take a step back, except where someone has decided otherwise since."""
        file = live.current.review.file
        with writing:
            if step not in history:
                raise HTTPException(404, "This step can no longer be undone.")
            (before, after), now = history[step], file.read()
            restored = {key: old for key, old in before.items() if now.get(key) == after[key]}
            file.apply(restored)
            del history[step]
        return {"changed": list(restored), "kept": [key for key in before if key not in restored]}

    @router.get("/formats")
    def formats() -> dict[str, dict[str, str]]:
        """What the rules can be exported as."""
        return {name: {"description": f.description, "file_name": f.file_name} for name, f in FORMATS.items()}

    @router.get("/export/{to}", response_class=Response)
    def export(to: str, accepted_only: bool = False) -> Response:
        """The accepted and the confident undecided rules, as a file for one engine."""
        if to not in FORMATS:
            raise HTTPException(404, f"Choose one of: {', '.join(FORMATS)}.")
        written = live.current.review.export(to, accepted_only=accepted_only)
        headers = {
            "Content-Disposition": f'attachment; filename="{written.file_name}"',
            "X-Rules-Written": str(written.written),
            "X-Rules-Left-Out": str(len(written.left_out)),
        }
        return Response(written.content, media_type=written.media_type, headers=headers)

    @router.get("/export/{to}/left-out")
    def left_out(to: str, accepted_only: bool = False) -> list[dict[str, str]]:
        """The rules that this engine cannot take safely, each with the reason."""
        written = live.current.review.export(to, accepted_only=accepted_only)
        return [{"rule": str(link), "reason": reason} for link, reason in written.left_out]

    return router
