"""`querykin decide`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from querykin.cli.options import AsJson, DecisionsPath, Encoding
from querykin.cli.output import rule_table, say, say_json, table, warn

if TYPE_CHECKING:
    from querykin import Decision
    from querykin.api.decide import Decider

decide = Typer(name="decide", help="Record decisions on rules.", no_args_is_help=True, rich_markup_mode=None)

Named = Annotated[
    list[str],
    Argument(
        metavar="RULE", help="Two terms, one filler word, a rule such as 'a => b' or '[a, b, c]', or ids."
    ),
]
ModelOption = Annotated[Path | None, Option("--model", metavar="MODEL", help="The model under review.")]
OneWay = Annotated[
    bool, Option("--one-way", help="The first term also finds the others, but not the reverse.")
]
Who = Annotated[str | None, Option("--who", metavar="NAME", help="[default: your login]")]
Note = Annotated[str, Option("--note", metavar="TEXT", help="Why.", show_default=False)]


@decide.command()
def accept(
    rule: Named,
    model: ModelOption = None,
    one_way: OneWay = False,
    decisions: DecisionsPath = None,
    who: Who = None,
    note: Note = "",
) -> None:
    """Export a rule from now on, even if its evidence fades."""
    decider = _decider(decisions, model)
    _record(decider, decider.accepting(rule, one_way), who, note)


@decide.command()
def reject(
    rule: Named, model: ModelOption = None, decisions: DecisionsPath = None, who: Who = None, note: Note = ""
) -> None:
    """Never export a pair, in either direction."""
    decider = _decider(decisions, model)
    _record(decider, decider.rejecting(rule), who, note)


@decide.command()
def add(
    terms: Annotated[list[str], Argument(metavar="TERM...", help="Terms that mean the same, or one rule.")],
    one_way: OneWay = False,
    filler: Annotated[bool, Option("--filler", help="Each term is a word for searches to ignore.")] = False,
    model: ModelOption = None,
    decisions: DecisionsPath = None,
    who: Who = None,
    note: Note = "",
) -> None:
    """Add a rule of your own. It is exported as you spell it."""
    decider = _decider(decisions, model)
    _record(decider, decider.adding(terms, one_way, filler), who, note)


@decide.command()
def edit(
    rule: Named,
    into: Annotated[str, Option("--into", metavar="RULE", help="Such as 'a => b' or 'a <=> b'.")],
    model: ModelOption = None,
    decisions: DecisionsPath = None,
    who: Who = None,
    note: Note = "",
) -> None:
    """Accept a rule with other words or in another direction."""
    decider = _decider(decisions, model)
    _record(decider, decider.editing(rule, into), who, note)


@decide.command()
def block(
    words: Annotated[list[str], Argument(metavar="WORD...")],
    model: ModelOption = None,
    decisions: DecisionsPath = None,
    who: Who = None,
    note: Note = "",
) -> None:
    """Keep a word or phrase out of every rule, example and exported pair."""
    decider = _decider(decisions, model)
    _record(decider, decider.blocking(words), who, note)


@decide.command()
def undo(rule: Named, model: ModelOption = None, decisions: DecisionsPath = None, who: Who = None) -> None:
    """Take back the decision on a rule, or unblock a word."""
    decider = _decider(decisions, model)
    say(f"Took back {decider.withdraw(rule, who):,} in {decider.file.path}.")


@decide.command("import")
def import_file(
    path: Annotated[
        Path, Argument(metavar="FILE", help="A reviewed sheet (.csv, .xlsx), or a synonyms.txt.")
    ],
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="List the rules that its clicks contradict.")
    ] = None,
    encoding: Encoding = None,
    filler: Annotated[bool, Option("--filler", help="The file has a stop word on each line.")] = False,
    decisions: DecisionsPath = None,
    who: Who = None,
    note: Note = "",
) -> None:
    """Read decisions from a reviewed sheet, or accept the rules of a synonyms file."""
    decider = _decider(decisions, model)
    found, passed_over = decider.importing(path, encoding, filler)
    _record(decider, found, who, note)
    if passed_over:
        warn(f"You have rejected {passed_over:,} of its rules, and that stands.")
    if model:
        doubted = [rule for rule in decider.rules() if "contradicted" in rule.flags]
        say(f"The clicks contradict {len(doubted):,} of your rules.")
        if doubted:
            say(rule_table(doubted, [rule.evidence.reason for rule in doubted]))


@decide.command("list")
def list_decisions(
    model: ModelOption = None, decisions: DecisionsPath = None, as_json: AsJson = False
) -> None:
    """Show the decisions; with a model, also which have faded or are contradicted."""
    decider = _decider(decisions, model)
    file, rules = decider.file.required(), decider.rules()
    flags = {rule.decision.key: rule.flags for rule in rules if rule.decision and rule.flags}
    rows = [
        {"verdict": d.verdict, "rule": _text(d), "who": d.who, "when": d.when, "note": d.note}
        | {"flags": ", ".join(flags.get(key, ()))}
        for key, d in file.read().items()
    ]
    if as_json:
        say_json(rows)
    else:
        say(
            table([list(row.values()) for row in rows], "<<<<<<", 0)
            or f"There is no decision in {file.path}."
        )


def _decider(decisions: Path | None, model: Path | None) -> "Decider":
    from querykin.api.decide import Decider

    return Decider(decisions, model)


def _text(decision: "Decision") -> str:
    if decision.verdict == "block":
        return decision.link.source
    return " / ".join(decision.link.pair) if decision.as_proposed else str(decision.link)


def _record(decider: "Decider", decisions: "list[Decision]", who: str | None, note: str) -> None:
    file = decider.file
    is_new = not file.path.exists()
    file.record(decisions, who, note)
    if 0 < len(decisions) <= 10:
        say(table(((decision.verdict, _text(decision)) for decision in decisions), "<<"))
    say(f"Recorded {len(decisions):,} in {file.path}.")
    if is_new:
        warn("That file is new. If you keep decisions elsewhere, name that file with --decisions.")
