"""Reading a WordNet database folder (data.noun, index.noun and so on) into arrays."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from querykin.core.arrays import Bytes, Ids
from querykin.core.errors import QuerykinError
from querykin.text.wordnet.database import ADJECTIVE, NOUN, PARTS, ROOTS, VERB, WordNet

T = TypeVar("T")
Address = tuple[int, int]
"""A synset's part of speech and its offset in that part's data file."""

_PART_OF_LETTER = {"n": 0, "v": 1, "a": 2, "s": 2, "r": 3}
_SATELLITE_TYPE = 5
_COUNT_FILES = ("cntlist.rev", "index.sense")
_ADVICE = "Give the folder that holds WordNet's database files, or leave --wordnet out for the built-in 3.0."


@dataclass(frozen=True)
class _Synset:
    """One line of a data file."""

    address: Address
    satellite: bool
    source_file: int
    words: list[tuple[str, int]]
    """Each word with its lex_id, which tells it from the same word elsewhere in the lexicographer file."""
    pointers: list[tuple[str, Address]]

    def linked(self, *symbols: str) -> list[Address]:
        """Return the synsets that pointers with these symbols lead to, such as "@" for hypernyms."""
        return list(dict.fromkeys(address for symbol, address in self.pointers if symbol in symbols))


def parse_folder(folder: Path) -> WordNet:
    """Read the database in a folder, or in its `dict` subfolder."""
    if (folder / "dict").is_dir():
        folder /= "dict"
    synsets = [synset for part in PARTS for synset in _parse(folder / f"data.{part}", _synset_of)]
    index = [dict(_parse(folder / f"index.{part}", _index_entry_of)) for part in PARTS]
    exceptions = [
        f"{part}\t{form}\t{base}"
        for part, name in enumerate(PARTS)
        if (path := folder / f"{name}.exc").exists()
        for form, *bases in _parse(path, list)
        for base in bases
    ]
    count_file = next((name for name in _COUNT_FILES if (folder / name).exists()), _COUNT_FILES[0])
    counts = dict(_parse(folder / count_file, lambda words: (_without_marker(words[0]), int(words[-1]))))
    try:
        return _assemble(synsets, index, exceptions, counts)
    except KeyError:
        message = f"{folder}: a link leads to a synset that is not there, so a file is cut off or mismatched."
        raise QuerykinError(f"{message} {_ADVICE}") from None
    except OverflowError:
        raise QuerykinError(f"{folder}: a file holds an impossibly large number. {_ADVICE}") from None


def _parse(path: Path, read: Callable[[list[str]], T]) -> list[T]:
    """Apply `read` to the fields of each line, without its gloss. A bad line is reported by its number."""
    try:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise QuerykinError(f"Cannot read {path}: {error.strerror}. {_ADVICE}") from None
    parsed = []
    for number, line in enumerate(lines, 1):
        if line[:1].strip():  # The licence at the top is indented.
            try:
                parsed.append(read(line.partition(" | ")[0].split()))
            except (ValueError, LookupError):
                raise QuerykinError(f"{path}, line {number}, is not in WordNet's format. {_ADVICE}") from None
    return parsed


def _synset_of(words: list[str]) -> _Synset:
    end = 4 + 2 * int(words[3], 16)
    members = [(_without_marker(words[at].lower()), int(words[at + 1], 16)) for at in range(4, end, 2)]
    pointers = [
        (words[at], (_PART_OF_LETTER[words[at + 2]], int(words[at + 1])))
        for at in range(end + 1, end + 1 + 4 * int(words[end]), 4)
    ]
    address = (_PART_OF_LETTER[words[2]], int(words[0]))
    return _Synset(address, words[2] == "s", int(words[1]), members, pointers)


def _without_marker(text: str) -> str:
    """Remove an adjective's syntactic marker: (a), (p) or (ip)."""
    return re.sub(r"\((a|i?p)\)", "", text) if "(" in text else text


def _index_entry_of(words: list[str]) -> tuple[str, list[int]]:
    """Return a lemma and the offsets of its synsets, commonest first."""
    return words[0], [int(offset) for offset in words[-int(words[2]) :]]


def _assemble(
    synsets: list[_Synset], index: list[dict[str, list[int]]], exceptions: list[str], counts: dict[str, int]
) -> WordNet:
    """Number the synsets and lemmas, and put each noun or verb without a hypernym under a virtual root."""
    ids = {synset.address: number for number, synset in enumerate(synsets, ROOTS)}
    by_address = {synset.address: synset for synset in synsets}
    parts = [NOUN, VERB, *(synset.address[0] for synset in synsets)]

    def links(*symbols: str) -> list[list[int]]:
        return [[], [], *([ids[address] for address in synset.linked(*symbols)] for synset in synsets)]

    parents = _without_cycles(links("@", "@i"))
    for number in range(ROOTS, len(parts)):
        if not parents[number] and parts[number] < ADJECTIVE:
            parents[number] = [parts[number]]
    lemmas = sorted(set(chain(*index)))
    senses = [
        [(lemma, (part, offset)) for offset in index[part].get(lemma, ())]
        for lemma in lemmas
        for part in range(len(PARTS))
    ]
    tagged_counts = [
        sum(counts.get(key, 0) for key in _sense_keys(lemma, by_address[address], by_address))
        for lemma, address in chain(*senses)
    ]
    antonyms = links("!")
    return WordNet(
        lemma_text=_text(lemmas),
        exception_text=_text(exceptions),
        sense_totals=_totals(senses).reshape(-1, len(PARTS)),
        sense_synset=_ids(ids[address] for _, address in chain(*senses)),
        sense_count=_ids(tagged_counts),
        synset_part=np.array(parts, np.uint8),
        parent_totals=_totals(parents),
        parents=_ids(chain(*parents)),
        antonym_totals=_totals(antonyms),
        antonyms=_ids(chain(*antonyms)),
    )


def _sense_keys(lemma: str, synset: _Synset, by_address: dict[Address, _Synset]) -> set[str]:
    """Return the sense keys that the count files list a sense under. Their sense numbers are outdated."""
    kind, head = synset.address[0] + 1, ":"
    if synset.satellite and (heads := synset.linked("&")):
        word, number = by_address[heads[0]].words[0]
        kind, head = _SATELLITE_TYPE, f"{word}:{number:02}"
    numbers = (number for word, number in synset.words if word == lemma)
    return {f"{lemma}%{kind}:{synset.source_file:02}:{number:02}:{head}" for number in numbers}


def _without_cycles(parents: list[list[int]]) -> list[list[int]]:
    """Remove one link from each cycle. WordNet 3.0 has two verbs that are each other's hypernym."""
    while True:
        try:
            TopologicalSorter(dict(enumerate(parents))).prepare()
        except CycleError as error:
            parent, child = error.args[1][:2]
            parents[child].remove(parent)
        else:
            return parents


def _text(lines: list[str]) -> Bytes:
    return np.frombuffer("\n".join(lines).replace("_", " ").encode(), np.uint8)


def _totals(groups: list[list[T]]) -> Bytes:
    return np.array([len(group) for group in groups], np.uint8)


def _ids(numbers: Iterable[int]) -> Ids:
    return np.fromiter(numbers, np.int32)
