"""`decide`: from the words that name a rule on a command line to the decisions that are recorded."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from querykin.core.errors import QuerykinError
from querykin.rules.decisions import blocking, editing, keys_about
from querykin.rules.location import find_decisions
from querykin.rules.rule import RULE_ID, Decision, Link, Rule

if TYPE_CHECKING:
    from querykin.api.review import Review

_PART_OF_AN_ID = re.compile(r"r(?=.*\d)[0-9a-f]{8,}")
_NOTATION = re.compile(r"=>|^\[.*,.*\]$")
_TWO_TERMS = re.compile(r"\D,|,\D|[=<>|→↔⇒⇔]| / ")


class Decider:
    """A decisions file, and the model under review if one was named.

    The methods whose names end in -ing return decisions for `file.record`, and write nothing themselves.
    """

    def __init__(self, decisions: str | os.PathLike[str] | None, model: Path | None) -> None:
        self.file, self._model = find_decisions(decisions, model), model
        self._review: Review | None = None

    def rules(self, narrower: bool = False) -> list[Rule]:
        """Return the model's rules, or none if no model was named."""
        return review.rules(narrower) if (review := self._opened()) else []

    def accepting(self, words: list[str], one_way: bool = False) -> list[Decision]:
        """Return acceptances of the named rules. Two bare terms take the proposed direction."""
        links = self.named_links(words, one_way)
        if len(words) != 2 or one_way or RULE_ID.fullmatch(words[0]) or links[0].is_group:
            return [Decision("accept", link) for link in links]
        if known := self._as_proposed(links[0]):
            return [Decision("accept", known)]
        if self._model:  # it proposes nothing of the kind, so the rule is this person's own
            return [Decision("add", links[0])]
        return [Decision("accept", links[0], as_proposed=True)]

    def rejecting(self, words: list[str]) -> list[Decision]:
        return [Decision("reject", link) for link in self.named_links(words)]

    def adding(self, terms: list[str], one_way: bool = False, filler: bool = False) -> list[Decision]:
        """Return the decisions that add one rule over the terms, and overturn rejections of its pairs."""
        if filler:
            return [Decision("add", Link.of(term, "", "drop")) for term in terms]
        if len(terms) == 1:
            link = Link.parse(terms[0])
        elif len(terms) == 2:
            link = Link.of(terms[0], terms[1], "one-way" if one_way else "both")
        else:
            link = Link.among(terms[:1], terms[1:], "one-way" if one_way else "both")
        rejected = {key for key, decision in self.file.read().items() if decision.verdict == "reject"}
        pairs = (Link(*arrow, link.direction) for arrow in link.arrows) if link.is_group and rejected else ()
        overturned = {
            pair.id: Link.between(*pair.pair, pair.direction) for pair in pairs if pair.id in rejected
        }
        return [Decision("add", each) for each in (link, *overturned.values())]

    def editing(self, words: list[str], into: str) -> list[Decision]:
        new = Link.parse(into)
        return [decision for old in self.named_links(words) for decision in editing(old, new)]

    def blocking(self, words: list[str]) -> list[Decision]:
        return [blocking(word) for word in words]

    def importing(self, path: Path, encoding: str | None, filler: bool) -> tuple[list[Decision], int]:
        """Return a file's new decisions, and how many of its rules give way to a rejection."""
        from querykin.rules.imports import read_decisions

        self._opened()  # a mistyped model must stop the command before anything is recorded
        return read_decisions(path, self.file.read(), encoding, filler)

    def withdraw(self, words: list[str], who: str | None = None) -> int:
        """Take back the verdict, note or block on the named rules, and return how many there were."""
        links, made = self.named_links(words), self.file.read()
        if not (found := [key for link in links for key in keys_about(link) if key in made]):
            raise QuerykinError(
                f"{self.file.path} has no decision on that. `querykin decide list` shows what it has. "
                "To take a pair out of a group, reject the pair."
            )
        self.file.apply(dict.fromkeys(found), who)
        return len(found)

    def named_links(self, words: list[str], one_way: bool = False) -> list[Link]:
        """Return the rules that are named by ids, by two terms, by one filler word or in rule notation."""
        if all(map(RULE_ID.fullmatch, words)):
            known = {decision.link.id: decision.link for decision in self.file.read().values()}
            known |= {rule.id: rule.link for rule in self.rules(narrower=True)}
            if unknown := [word for word in words if word not in known]:
                raise QuerykinError(
                    f"No rule has the id {unknown[0]}. Name the model that proposes it with --model."
                )
            return [known[word] for word in words]
        if ids := [word for word in words if _PART_OF_AN_ID.fullmatch(word)]:
            raise QuerykinError(
                f"Cannot use {ids[-1]}: an id is r and 12 more characters, and goes with other ids only."
            )
        if len(words) > 2:
            raise QuerykinError(
                "Name a rule by its two terms, with quotes round a term of several words, "
                "and a group as '[a, b, c]'."
            )
        if len(words) == 2:
            return [Link.of(words[0], words[1], "one-way" if one_way else "both")]
        if _NOTATION.search(words[0]):
            return [Link.parse(words[0])]
        if _TWO_TERMS.search(words[0]):
            raise QuerykinError(
                f"{words[0]!r} is not a rule. Give its terms as two arguments, or as 'a => b'."
            )
        return [Link.of(words[0], "", "drop")]

    def _opened(self) -> "Review | None":
        if self._model and not self._review:
            from querykin.api.review import Review
            from querykin.model.store import Store

            self._review = Review(Store.open(self._model), self.file)
        return self._review

    def _as_proposed(self, link: Link) -> Link | None:
        """Return a pair in the direction that the named model gives it, or else the latest model nearby.

        The direction is recorded with the decision, so that it stays when a later model drops the rule.
        """
        from querykin.api.review import Review
        from querykin.model.format import MANIFEST
        from querykin.model.store import Store

        if review := self._opened():
            return review.direction_of(link)
        manifests = {
            path for folder in (Path.cwd(), self.file.path.parent) for path in folder.glob(f"*/{MANIFEST}")
        }
        for manifest in sorted(manifests, key=os.path.getmtime, reverse=True):
            with suppress(QuerykinError):  # another program's manifest
                if found := Review(Store.open(manifest.parent), self.file).direction_of(link):
                    return found
        return None
