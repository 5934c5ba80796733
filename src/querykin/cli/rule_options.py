"""Options and messages of the commands that work on rules."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from querykin.cli.output import table, warn

if TYPE_CHECKING:
    from querykin.rules.decisions import DecisionsFile
    from querykin.rules.rule import Rule

DecisionsPath = Annotated[
    Path | None,
    Option(
        "--decisions", metavar="FILE", help="[default: querykin-decisions.jsonl, here or beside the model]"
    ),
]
AcceptedOnly = Annotated[bool, Option("--accepted-only", help="Leave out every undecided rule.")]
Narrower = Annotated[bool, Option("--narrower", help="Let a broader term also find its narrower ones.")]
NoStopFilter = Annotated[
    bool,
    Option(
        "--no-stop-filter", help="Your analyser keeps words such as 'of' and 'the', so rules may hold them."
    ),
]


def name_decisions(file: "DecisionsFile") -> None:
    """Said on every run, so that a file in another folder is never missed in silence."""
    warn(f"Decisions: {file.path}" if file.path.exists() else f"Decisions: none, as there is no {file.path}")


def rule_table(rules: "list[Rule]", remarks: list[str] | None = None) -> str:
    rows = [
        (rule.searches, f"{rule.confidence:.2f}", rule.id, rule.link, remark)
        for rule, remark in zip(rules, remarks or [rule.kind for rule in rules], strict=True)
    ]
    return table([("searches", "confidence", "id", "rule", ""), *rows], ">><<<")
