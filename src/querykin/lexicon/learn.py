"""Everything that a click graph teaches about its own words, in the order in which it is learnt."""

from dataclasses import dataclass

import numpy as np

from querykin.core.arrays import Bools, Csr, Ids, Longs
from querykin.core.workers import Workers
from querykin.graphs.structures import ClickGraph
from querykin.lexicon.accents import Accents, beyond_accents
from querykin.lexicon.canonical import Changes, respelled
from querykin.lexicon.click_similarity import Noise, proven_apart
from querykin.lexicon.corpus import Corpus, chosen, links, scrambled, text_keys, without
from querykin.lexicon.dictionary import listed_words
from querykin.lexicon.forms import NOT_A_NUMBER, Alphabet
from querykin.lexicon.ngrams import Phrases
from querykin.lexicon.plain import has_accents, plain_of
from querykin.lexicon.respelling import Respellings, learn_respellings
from querykin.lexicon.stopwords import Droppings, learn_filler
from querykin.lexicon.substitutions import SubstitutionStats, against_busiest
from querykin.lexicon.synonyms import Synonyms, learn_synonyms
from querykin.text.hashing import Keys
from querykin.text.words import split_words

TEACHING_QUERIES = 300_000
"""Words are learnt from the most typed queries, which hold nearly all that can be proved."""


@dataclass(frozen=True)
class Learning:
    typed: Corpus
    """The teaching queries, in words as they were typed."""
    typed_rows: Longs
    accents: Accents
    alphabet: Alphabet
    """Of the plain words, in which all that follows is written."""
    noise: Noise
    respellings: Respellings
    readings: Corpus
    reading_of: Ids
    changes: Changes
    """By query, as `reading_of` is."""
    busiest: Longs
    phrases: Phrases
    """Those of the busiest readings."""
    in_dictionary: Bools
    droppings: Droppings
    synonyms: Synonyms
    rewordings: Csr
    """Readings by those that differ in one phrase: a synonym, or one that is left out."""


def learn(graph: ClickGraph, workers: Workers) -> Learning:
    size = graph.clicks.height
    reformulations = graph.reformulations or links(np.zeros(0, np.int32), np.zeros(0, np.int32), (size, size))
    queries = Corpus(
        split_words(graph.queries.texts), graph.clicks, graph.queries.users.astype(np.float64), reformulations
    )
    plain, accented = plain_of(queries.words), has_accents(queries.words)
    typed, typed_rows = queries.busiest(TEACHING_QUERIES)
    accents = Accents.learnt(typed, chosen(plain, typed_rows))
    plain = accents.settled(queries, accents.applied(plain))
    alphabet = Alphabet.of(plain.vocabulary)
    teaching, _ = typed.pooled(chosen(plain, typed_rows))
    respellings, noise = learn_respellings(Phrases.of(teaching), alphabet, workers)
    respellings = beyond_accents(respellings, plain.vocabulary)

    words, changes = respelled(plain, accented, respellings, alphabet.digits)
    keys = text_keys(words, apart=True)
    dissenters, heads = _contradicted(queries, keys, noise)
    if len(dissenters):
        exempt = np.zeros(size, np.bool_)
        exempt[np.where(changes.trust[dissenters] < 1, dissenters, heads)] = True
        words, changes = respelled(plain, accented, respellings, alphabet.digits, exempt)
        keys = text_keys(words, apart=True)
        alike_still = dissenters[keys[dissenters] == keys[heads]]  # they differ in accents or signs alone
        keys[alike_still] = ~scrambled(alike_still)
    readings, reading_of = queries.pooled(words, keys)

    busiest, rows = readings.busiest(TEACHING_QUERIES)
    phrases, numbers = Phrases.of(busiest), alphabet.values != NOT_A_NUMBER
    droppings, (longer, shorter) = learn_filler(SubstitutionStats(phrases, noise), numbers)
    bare, in_dictionary = phrases, listed_words(phrases)
    if droppings.filler.any():
        bare = Phrases.of(busiest.pooled(without(busiest.words, droppings.filler))[0])
    synonyms = learn_synonyms(SubstitutionStats(bare, noise), alphabet, in_dictionary, workers)

    one, other = phrases.find(synonyms.one), phrases.find(synonyms.other)
    _, first, second = phrases.shared_contexts(*(side[(one >= 0) & (other >= 0)] for side in (one, other)))
    ends = rows[np.r_[longer, first]], rows[np.r_[shorter, second]]
    rewordings = links(np.r_[ends], np.r_[ends[::-1]], (len(readings),) * 2)
    return Learning(
        typed, typed_rows, accents, alphabet, noise, respellings, readings, reading_of, changes,
        rows, phrases, in_dictionary, droppings, synonyms, rewordings,
    )  # fmt: skip


def _contradicted(queries: Corpus, keys: Keys, noise: Noise) -> tuple[Longs, Longs]:
    """Queries whose clicks differ from the busiest that reads alike ("glasses", "glass"), and that one."""
    pooled, head, found = against_busiest(queries, keys, noise)
    apart = proven_apart(found.agreement, found.weight)
    return pooled[apart], head[apart]
