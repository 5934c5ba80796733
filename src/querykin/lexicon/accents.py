"""Accents are dropped, except from the words that the clicks tell apart by them, such as año and ano."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow.compute as pc

from querykin.core.arrays import Bools, Ids, Longs, Texts, ranges
from querykin.lexicon.click_similarity import Noise, proven_apart
from querykin.lexicon.corpus import Corpus, chosen, leading, ranks_within, text_keys
from querykin.lexicon.ngrams import Phrases, keys_of
from querykin.lexicon.respelling import Respellings
from querykin.lexicon.substitutions import SubstitutionStats, against_busiest, measured_noise
from querykin.text.words import Words, bare_letters

_SPELLINGS_TRIED = 8
_APART_LOG_ODDS = -2.5
_APART_SHARE = 0.1
"""Many type "ano nuevo" for "año nuevo", so a few contexts that are proven apart outweigh the rest."""


@dataclass(frozen=True)
class Accents:
    telling: Texts
    """Written bare: the words in which accents matter."""
    noise: Noise

    @classmethod
    def learnt(cls, corpus: Corpus, words: Words) -> Self:
        """`words` are those of the corpus, with their accents."""
        bare, groups = bare_letters(words.vocabulary.arrow()), _bare_ids(words.vocabulary)
        if groups.max(initial=-1) + 1 == len(groups):
            return cls(Texts.of([]), Noise())
        phrases = Phrases.of(corpus.pooled(words)[0])
        singles = np.flatnonzero(phrases.lengths == 1)
        singles = singles[
            leading(groups[phrases.words[singles, 0]], phrases.users[singles], _SPELLINGS_TRIED)
        ]
        ranks = ranks_within(groups[phrases.words[singles, 0]])
        rarer, busier = np.repeat(singles, ranks), singles[ranges(np.arange(len(ranks)) - ranks, ranks)[1]]
        noise = measured_noise(phrases, rarer[:0], busier[:0])  # none of these pairs can be trusted yet
        apart = _told_apart(SubstitutionStats(phrases, noise), rarer, busier)
        return cls(Texts.of(pc.unique(bare.take(phrases.words[rarer[apart], 0]))), noise)

    def applied(self, words: Words) -> Words:
        spelled = words.vocabulary.arrow()
        if not pc.string_is_ascii(spelled).false_count:
            return words
        return words.respelled(pc.if_else(self._matter(spelled), spelled, bare_letters(spelled)))

    def settled(self, queries: Corpus, words: Words) -> Words:
        """A query takes the accents of the busiest that differs in nothing else, if their clicks agree."""
        if not len(self.telling):
            return words
        doubtful = np.array(self._matter(words.vocabulary.arrow()))
        keys = text_keys(words._replace(ids=_bare_ids(words.vocabulary)[words.ids]), apart=True)
        rows, heads, found = against_busiest(queries, keys, self.noise)
        agreeing = (found.weight > 0) & (found.keeps > 0.5)
        agreeing &= np.isin(rows, words.owners()[doubtful[words.ids]])
        sources = np.arange(len(keys))
        sources[rows[agreeing]] = heads[agreeing]
        return chosen(words, sources)

    def _matter(self, spelled: Any) -> Any:
        """A plural goes the way of its singular."""
        bare, telling = bare_letters(spelled), self.telling.arrow()
        return pc.or_(pc.is_in(bare, telling), pc.is_in(pc.replace_substring_regex(bare, "s$", ""), telling))


def beyond_accents(respellings: Respellings, vocabulary: Texts) -> Respellings:
    """Accents that were kept must not be undone as typos."""
    bare = np.r_[_bare_ids(vocabulary), -1]
    kept = keys_of(bare[respellings.variant]) != keys_of(bare[respellings.standard])
    return Respellings._make(column[kept] for column in respellings)


def _bare_ids(vocabulary: Texts) -> Ids:
    spelled = vocabulary.arrow()
    if not pc.string_is_ascii(spelled).false_count:
        return np.arange(len(spelled), dtype=np.int32)
    return np.array(bare_letters(spelled).dictionary_encode().indices)


def _told_apart(trials: SubstitutionStats, rarer: Longs, busier: Longs) -> Bools:
    """The swap changes the clicks, or those with the rarer spelling go where the other's do not."""
    pair, first, second, found = trials.compared(rarer, busier)
    by_context = trials.tallied(len(rarer), pair, first, second, found).log_odds()
    weights = found.weight * (proven_apart(found.agreement, found.weight) - _APART_SHARE)
    by_landing = trials.landings(rarer, busier)[0]
    return (np.minimum(by_context, by_landing) < _APART_LOG_ODDS) | (
        np.bincount(pair, weights, len(rarer)) > 0
    )
