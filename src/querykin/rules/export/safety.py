"""Leaving out the rules that an analyser would reject or change in meaning."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from querykin.rules.rule import Link
from querykin.text.standard_analyzer import ENGLISH_STOP_WORDS, analysed, loses_meaning, plain

STOP_FILTER = "a stop filter would drop a word of it (--no-stop-filter if you have none)"
SYMBOL = "the analyser would drop a symbol or all of a term"
NO_EFFECT = "the analyser already treats both terms alike"


class Reading(NamedTuple):
    """What an analyser makes of a term."""

    written: str
    """How to write the term so that it matches."""
    tokens: tuple[str, ...]
    fault: str = ""


Analyser = Callable[[list[str]], list[Reading]]


@dataclass
class Batch:
    """Rules on their way to a file, most searches first."""

    entries: dict[Link, Link]
    """Each rule that is still in, and the form in which it is written."""
    left_out: list[tuple[Link, str]] = field(default_factory=list)

    def leave_out(self, fault_of: Callable[[Link], str | None]) -> None:
        """`fault_of` sees each written form in turn, and gives the reason to leave it out, if any."""
        for link, written in list(self.entries.items()):
            if fault := fault_of(written):
                self.left_out.append((link, fault))
                del self.entries[link]

    def limit(self, most: int, engine: str) -> None:
        excess = set(list(self.entries.values())[most:])
        self.leave_out(
            lambda link: f"{engine} takes {most:,} rules, and others are busier" * (link in excess)
        )

    def in_order(self) -> list[tuple[str, Link]]:
        """Ids with written forms, by their terms: a month's changes then make a small diff."""
        return [(link.id, written) for link, written in sorted(self.entries.items())]

    def stop_words(self) -> list[str]:
        return sorted(link.source for link in self.entries.values() if link.direction == "drop")


def usual_analyser(stop_filter: bool, split: bool = False) -> Analyser:
    """The standard analyser. With `split`, for an engine that parts a rule's terms at spaces alone."""

    def read(terms: list[str]) -> list[Reading]:
        spaced, readings = analysed(terms), []
        for written, text, lossy in zip(
            spaced if split else plain(terms), spaced, loses_meaning(terms), strict=True
        ):
            tokens = tuple(text.split())
            stopped = stop_filter and not ENGLISH_STOP_WORDS.isdisjoint(tokens)
            readings.append(Reading(written, tokens, SYMBOL if lossy else STOP_FILTER if stopped else ""))
        return readings

    return read


def screen(links: list[Link], analyser: Analyser) -> Batch:
    """Stop words face the standard analyser alone, as no filter can be harmed by them."""
    terms = sorted({term for link in links if link.target for term in link.pair})
    words = [link.source for link in links if not link.target]
    readings = dict(zip(terms, analyser(terms), strict=True))
    stop_readings = dict(zip(words, usual_analyser(False, split=True)(words), strict=True))
    batch, written = Batch({}), set()
    for link in links:
        source = (readings if link.target else stop_readings)[link.source]
        target = readings[link.target] if link.target else Reading("", ())
        form = Link(source.written, target.written, link.direction)
        fault = source.fault or target.fault or NO_EFFECT * (source.tokens == target.tokens)
        if fault := fault or "another rule says the same" * (form in written):
            batch.left_out.append((link, fault))
        else:
            batch.entries[link] = form
            written.add(form)
    return batch


def leave_out_stopped(batch: Batch, stop_words: Collection[str], unless_alone: bool = False) -> None:
    """A rule that holds one of the exported stop words would break the file, or never apply."""
    terms = sorted({term for link in batch.entries.values() if link.target for term in link.pair})
    stopped = {
        term
        for term, text in zip(terms, analysed(terms), strict=True)
        if any(f" {word} " in f" {text} " for word in stop_words)
        and not (unless_alone and text in stop_words)
    }
    reason = "it holds a word of the stop list"
    batch.leave_out(lambda link: reason if link.target and not stopped.isdisjoint(link.pair) else None)
