"""WordNet as arrays, and the look-up of a word's base forms."""

from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np

from querykin.core.arrays import Bytes, Doubles, Ids

SHIPPED = Path(__file__).with_name("wordnet-3.0.npz")

PARTS = ("noun", "verb", "adj", "adv")
NOUN, VERB, ADJECTIVE, ADVERB = range(len(PARTS))
ROOTS = 2
"""Synsets 0 and 1 are virtual: one above all nouns and one above all verbs."""

# The suffix rules of WordNet's morphy, as ending:replacement.
_RULES = {
    NOUN: "s: ses:s xes:x zes:z ches:ch shes:sh men:man ies:y",
    VERB: "s: ies:y es:e es: ed:e ed: ing:e ing:",
    ADJECTIVE: "er: est: er:e est:e",
}
_RULES_BY_LAST_LETTER: dict[str, list[tuple[int, str, str]]] = {}
for _part, _rules in _RULES.items():
    for _ending, _, _base_ending in (rule.partition(":") for rule in _rules.split()):
        _RULES_BY_LAST_LETTER.setdefault(_ending[-1], []).append((_part, _ending, _base_ending))


@dataclass(frozen=True)
class WordNet:
    """The database. A *sense* is one meaning of a lemma, and senses that mean the same form a *synset*.

    The field names are the names of the arrays in the shipped file.
    """

    lemma_text: Bytes
    """One lemma a line, in lower case, with spaces between its words."""
    exception_text: Bytes
    """One irregular form a line: its part of speech, the form and a base form, parted by tabs."""
    sense_totals: Bytes
    """The number of senses, as lemmas × parts of speech. Senses are stored in that order, commonest first."""
    sense_synset: Ids
    sense_count: Ids
    """How often the sense was seen in tagged text."""
    synset_part: Bytes
    parent_totals: Bytes
    """For each synset, how many of `parents` are its own. `antonym_totals` does the same for `antonyms`."""
    parents: Ids
    """Each synset's hypernyms and instance hypernyms, free of cycles."""
    antonym_totals: Bytes
    antonyms: Ids

    @classmethod
    def read(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(**arrays)

    def arrays(self) -> dict[str, Bytes | Ids]:
        """Return the arrays by name, as `read` expects to find them in a file."""
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}

    @cached_property
    def lemmas(self) -> list[str]:
        return self.lemma_text.tobytes().decode().split("\n")

    @cached_property
    def _lemma_ids(self) -> dict[str, int]:
        return dict(zip(self.lemmas, range(len(self.lemmas)), strict=True))

    @cached_property
    def _exceptions(self) -> dict[str, list[tuple[int, str]]]:
        bases: dict[str, list[tuple[int, str]]] = {}
        for line in self.exception_text.tobytes().decode().splitlines():
            part, form, base = line.split("\t")
            bases.setdefault(form, []).append((int(part), base))
        return bases

    def entries(self, word: str) -> list[int]:
        """Return the positions in the flattened `sense_totals` of a folded word and its base forms.

        Base forms come from the exception list, or else from one suffix rule. An entry may have no senses.
        """
        word = word.replace("_", " ")
        ids, forms = self._lemma_ids, self._exceptions.get(word, [])
        irregular = [part for part, _ in forms]
        forms = forms + [
            (part, word[: -len(ending)] + base_ending)
            for part, ending, base_ending in _RULES_BY_LAST_LETTER.get(word[-1:], ())
            if word.endswith(ending) and part not in irregular
        ]
        found = [*range(ids[word] * len(PARTS), (ids[word] + 1) * len(PARTS))] if word in ids else []
        found += [ids[base] * len(PARTS) + part for part, base in forms if base in ids]
        return list(dict.fromkeys(found))

    def base_forms(self, word: str) -> list[str]:
        """Return the word if WordNet lists it, and the listed words that it may be an inflection of."""
        listed = (entry for entry in self.entries(word) if self.sense_totals.flat[entry])
        return list(dict.fromkeys(self.lemmas[entry // len(PARTS)] for entry in listed))

    def frequencies(self, smoothing: float = 1) -> Doubles:
        """Return each synset's smoothed count plus those of its descendants, counted once for each path."""
        synsets = len(self.synset_part)
        rising = np.bincount(self.sense_synset, self.sense_count, synsets).astype(np.float64)
        rising[ROOTS:] += smoothing
        children, total = np.repeat(np.arange(synsets), self.parent_totals), np.zeros(synsets)
        while rising.any():
            total += rising
            rising = np.bincount(self.parents, rising[children], synsets).astype(np.float64)
        return total

    @cached_property
    def information(self) -> Doubles:
        """The information content of each noun and verb synset: -ln of its share of its root's frequency."""
        frequency = self.frequencies()
        content: Doubles = np.log(frequency[np.minimum(self.synset_part, VERB)] / frequency)
        return content


@cache
def shipped_wordnet() -> WordNet:
    """Return the WordNet 3.0 that comes with the package, loading it once."""
    return WordNet.read(SHIPPED)
