"""`querykin decide`."""

import re
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import querykin
from querykin.cli.options import AsJson, DecisionsPath, rule_table
from querykin.cli.output import say, say_json, table, warn
from querykin.core.errors import QuerykinError

if TYPE_CHECKING:
    from querykin.rules.decisions import DecisionsFile
    from querykin.rules.rule import Link

RULE_ID = re.compile(r"r[0-9a-f]{12}")
_PART_OF_AN_ID = re.compile(r"r(?=.*\d)[0-9a-f]{8,}")
_TWO_TERMS = re.compile(r"\D,|,\D|[=<>|→↔⇒⇔]| / ")


def known_links(model: Path | None, file: "DecisionsFile") -> "dict[str, Link]":
    if model is None:
        return {decision.link.id: decision.link for decision in file.read().values()}
    return {rule.id: rule.link for rule in querykin.load(model).review(file.path).rules(narrower=True)}


def named_links(
    words: list[str], model: Path | None, file: "DecisionsFile", one_way: bool = False
) -> "list[Link]":
    from querykin.rules.rule import Link

    if all(map(RULE_ID.fullmatch, words)):
        known = known_links(model, file)
        if unknown := [word for word in words if word not in known]:
            raise QuerykinError(
                f"No rule has the id {unknown[0]}. Name the model that proposes it with --model."
            )
        return [known[word] for word in words]
    if ids := [word for word in words if _PART_OF_AN_ID.fullmatch(word)]:
        raise QuerykinError(
            f"Cannot use {ids[-1]}: an id is r and 12 more characters, and goes with other ids only."
        )
    if len(words) == 1 and "=>" not in words[0] and _TWO_TERMS.search(words[0]):
        raise QuerykinError(f"{words[0]!r} is not a rule. Give its terms as two arguments, or as 'a => b'.")
    if len(words) > 2:
        raise QuerykinError("Name a rule by its two terms, and put quotes round a term of several words.")
    if len(words) == 2:
        return [Link.of(words[0], words[1], "one-way" if one_way else "both")]
    return [Link.parse(words[0]) if "=>" in words[0] else Link.of(words[0], "", "drop")]


if TYPE_CHECKING:
    from querykin.rules.decisions import DecisionsFile
    from querykin.rules.rule import Decision

decide = Typer(name="decide", help="Record decisions on rules.", no_args_is_help=True, rich_markup_mode=None)

Named = Annotated[
    list[str],
    Argument(
        metavar="RULE", help="Two terms, one filler word, a rule such as 'a => b', or ids with --model."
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
    from querykin.rules.rule import Decision

    file = _file(decisions, model)
    links = named_links(rule, model, file, one_way)
    undirected = len(rule) == 2 and not (one_way or RULE_ID.fullmatch(rule[0]))
    known = known_links(model, file) if undirected and model else {}
    accepted = [
        Decision("accept", known.get(link.id, link), as_proposed=undirected and link.id not in known)
        for link in links
    ]
    _record(file, accepted, who, note)


@decide.command()
def reject(
    rule: Named, model: ModelOption = None, decisions: DecisionsPath = None, who: Who = None, note: Note = ""
) -> None:
    """Never export a pair, in either direction."""
    from querykin.rules.rule import Decision

    file = _file(decisions, model)
    _record(file, [Decision("reject", link) for link in named_links(rule, model, file)], who, note)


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
    """Add a rule of your own."""
    from querykin.rules.rule import Decision, Link

    if filler:
        links = [Link.of(term, "", "drop") for term in terms]
    elif len(terms) == 1:
        links = [Link.parse(terms[0])]
    elif one_way:
        links = [Link.of(terms[0], term, "one-way") for term in terms[1:]]
    else:
        links = [Link.of(*pair) for pair in combinations(terms, 2)]
    _record(_file(decisions, model), [Decision("add", link) for link in links], who, note)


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
    from querykin.rules.decisions import editing
    from querykin.rules.rule import Link

    file, new = _file(decisions, model), Link.parse(into)
    _record(file, [entry for old in named_links(rule, model, file) for entry in editing(old, new)], who, note)


@decide.command()
def block(
    words: Annotated[list[str], Argument(metavar="WORD...")],
    model: ModelOption = None,
    decisions: DecisionsPath = None,
    who: Who = None,
    note: Note = "",
) -> None:
    """Keep a word or phrase out of every rule, example and exported pair."""
    from querykin.rules.decisions import blocking

    _record(_file(decisions, model), [blocking(word) for word in words], who, note)


@decide.command()
def undo(rule: Named, model: ModelOption = None, decisions: DecisionsPath = None) -> None:
    """Take back the decision on a rule, or unblock a word."""
    from querykin.rules.decisions import keys_about

    file = _file(decisions, model)
    links, made = named_links(rule, None, file), file.read()
    if not (found := [key for link in links for key in keys_about(link) if key in made]):
        raise QuerykinError(f"{file.path} has no decision on that. `querykin decide list` shows what it has.")
    file.apply(dict.fromkeys(found))
    say(f"Took back {len(found):,} in {file.path}.")


@decide.command("import")
def import_file(
    path: Annotated[
        Path, Argument(metavar="FILE", help="A reviewed sheet (.csv, .xlsx), or a synonyms.txt.")
    ],
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="List the rules that its clicks contradict.")
    ] = None,
    encoding: Annotated[str | None, Option(metavar="E", help="The file's encoding.")] = None,
    decisions: DecisionsPath = None,
    who: Who = None,
    note: Note = "",
) -> None:
    """Read decisions from a reviewed sheet, or accept the rules of a synonyms file."""
    from querykin.rules.imports import read_decisions

    file = _file(decisions, model)
    review = querykin.load(model).review(file.path) if model else None
    found, passed_over = read_decisions(path, file.read(), encoding)
    _record(file, found, who, note)
    if passed_over:
        warn(f"{passed_over:,} of its pairs had a decision already, which stands.")
    if review:
        doubted = [rule for rule in review.rules() if "contradicted" in rule.flags]
        say(f"The clicks contradict {len(doubted):,} of your rules.")
        if doubted:
            say(rule_table(doubted, [rule.evidence.reason for rule in doubted]))


@decide.command("list")
def list_decisions(
    model: ModelOption = None, decisions: DecisionsPath = None, as_json: AsJson = False
) -> None:
    """Show the decisions; with a model, also which have faded or are contradicted."""
    file = _file(decisions, model).required()
    rules = querykin.load(model).review(file.path).rules() if model else []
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


def _file(decisions: Path | None, model: Path | None = None) -> "DecisionsFile":
    from querykin.rules.location import find_decisions

    return find_decisions(decisions, model)


def _text(decision: "Decision") -> str:
    if decision.verdict == "block":
        return decision.link.source
    return " / ".join(decision.link.pair) if decision.as_proposed else str(decision.link)


def _record(file: "DecisionsFile", decisions: "list[Decision]", who: str | None, note: str) -> None:
    is_new = not file.path.exists()
    file.record(decisions, who, note)
    if 0 < len(decisions) <= 10:
        say(table(((decision.verdict, _text(decision)) for decision in decisions), "<<"))
    say(f"Recorded {len(decisions):,} in {file.path}.")
    if is_new:
        warn("That file is new. If you keep decisions elsewhere, name that file with --decisions.")
