"""What a search engine does to words after the standard tokenizer: stop words, accent folding and stems."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from querykin.core.errors import QuerykinError
from querykin.text.normalize import fold, strip_accents
from querykin.text.standard_analyzer import ENGLISH_STOP_WORDS, analysed

SearchedAs = Callable[[list[str]], list[str]]
"""Takes folded terms, and returns for each the tokens that an engine searches for, parted by spaces."""

_STEPS = "standard, english, stem=LANGUAGE, accents, stop, or stop=WORD WORD"
_SNOWBALL_NAMES = """ar=arabic ca=catalan da=danish de=german en=english es=spanish fi=finnish fr=french
    hu=hungarian it=italian nb=norwegian nl=dutch no=norwegian pt=portuguese ro=romanian ru=russian sv=swedish
    tr=turkish porter=porter"""
_STEMMERS = dict(entry.split("=") for entry in _SNOWBALL_NAMES.split())
"""The Snowball stemmers that Lucene has too, by their codes."""
_NOT_LATIN = re.compile("[\u0370-\u052f]")
"""Lucene's `asciifolding` leaves Greek and Cyrillic as they are."""
_SHORTEST_STEMMED_BY_PORTER = 3


@dataclass(frozen=True)
class Analysis:
    """A `SearchedAs` for the engine that --analysis describes. The defaults are the standard analyser."""

    stop_words: frozenset[str] = frozenset()
    folds_accents: bool = False
    stemmer: str | None = None
    """The name of a Snowball stemmer. `porter` also removes the possessive 's."""

    @classmethod
    def parse(cls, description: str | None) -> Self:
        """Read steps that are parted by commas, such as "stem=pt,accents,stop=de da do"."""
        analysis = cls()
        for step in filter(None, map(fold, (description or "").split(","))):
            match [part.strip() for part in step.split("=", 1)]:
                case ["standard"]:
                    pass
                case ["english"]:
                    analysis = replace(analysis, stop_words=ENGLISH_STOP_WORDS, stemmer="porter")
                case ["accents"]:
                    analysis = replace(analysis, folds_accents=True)
                case ["stop"]:
                    analysis = replace(analysis, stop_words=ENGLISH_STOP_WORDS)
                case ["stop", words]:
                    analysis = replace(analysis, stop_words=frozenset(words.split()))
                case ["stem", language]:
                    analysis = replace(analysis, stemmer=_stemmer_named(language))
                case _:
                    raise QuerykinError(f"--analysis has no step {step!r}. Choose from: {_STEPS}.")
        return analysis

    def __call__(self, terms: list[str]) -> list[str]:
        import Stemmer

        # A Snowball stemmer keeps state, so threads must not share one.
        stem = Stemmer.Stemmer(self.stemmer, 0).stemWord if self.stemmer else str
        forms = ((self._form(token, stem) for token in text.split()) for text in analysed(terms))
        return [" ".join(filter(None, tokens)) for tokens in forms]

    def lucene_filters(self) -> dict[str, dict[str, object]]:
        """Return the token filters that do the same in OpenSearch, by name and in order."""
        filters: dict[str, dict[str, object]] = {}
        if self.stemmer == "porter":
            filters["querykin_possessive"] = {"type": "stemmer", "language": "possessive_english"}
        if self.stop_words:
            filters["querykin_stop"] = {"type": "stop", "stopwords": sorted(self.stop_words)}
        if self.folds_accents:
            filters["querykin_accents"] = {"type": "asciifolding"}
        if self.stemmer == "porter":
            filters["querykin_stemmer"] = {"type": "porter_stem"}
        elif self.stemmer:
            filters["querykin_stemmer"] = {"type": "snowball", "language": self.stemmer.title()}
        return filters

    def _form(self, token: str, stem: Callable[[str], str]) -> str:
        """Return a token as it is indexed, or an empty text for a stop word."""
        is_porter = self.stemmer == "porter"
        token = token.removesuffix("'s") if is_porter else token
        if token in self.stop_words:
            return ""
        if self.folds_accents and not _NOT_LATIN.search(token):
            token = strip_accents(token)
        return token if is_porter and len(token) < _SHORTEST_STEMMED_BY_PORTER else stem(token)


def described(description: str | None) -> SearchedAs | None:
    """Return the analysis that --analysis describes, or None if it is no more than the standard analyser."""
    analysis = Analysis.parse(description)
    return None if analysis == Analysis() else analysis


def _stemmer_named(language: str) -> str:
    if (name := _STEMMERS.get(language, language)) not in _STEMMERS.values():
        raise QuerykinError(
            f"--analysis has no stemmer for {language!r}. Choose from: {', '.join(_STEMMERS)}."
        )
    return name
