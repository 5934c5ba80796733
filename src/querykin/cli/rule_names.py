"""The ways to name a rule on the command line: by its terms, in its notation, or by its id."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import querykin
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
