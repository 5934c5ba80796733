"""The named features from which the classifier tells whether two entries mean the same.

To add one, write a function here and run scripts/fitting/lexicon.py. A feature is NaN where its source is
absent, as the encoder, the catalogue or the users may be. The first entry of a pair is the less used.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from querykin.core.arrays import Csr, Floats
from querykin.core.grouping import ranks_in_groups
from querykin.core.sparse import unit_rows
from querykin.lexicon.click_similarity import overlaps
from querykin.lexicon.corpus import cells, scrambled
from querykin.lexicon.pairs import Pairs
from querykin.lexicon.proposals import pair_keys
from querykin.measures.registry import METHODS
from querykin.text.variants import Spellings, Variant, consonant_skeleton
from querykin.text.wordnet.similarity import Grounding

_TITLES_SAMPLED = 20_000


@dataclass(frozen=True)
class Feature:
    compute: Callable[[Pairs], ArrayLike]
    source: str
    direction: int
    """1 if more of it can only speak for the pair, -1 if only against, else 0. The fit is held to that."""


FEATURES: dict[str, Feature] = {}


def feature(source: str, direction: int = 0) -> Callable[[Callable[[Pairs], ArrayLike]], None]:
    """Register a function as a feature under its own name. See `Feature` for the arguments."""

    def register(compute: Callable[[Pairs], ArrayLike]) -> None:
        FEATURES[compute.__name__] = Feature(compute, source, direction)

    return register


def feature_table(pairs: Pairs, names: list[str]) -> Floats:
    """Return a table of the named features by pairs."""
    table = np.empty((len(names), len(pairs)), np.float32)

    def fill(source: str) -> None:
        for row, name in zip(table, names, strict=True):
            if FEATURES[name].source == source:
                is_absent = source == "catalog" and not pairs.evidence.titles
                row[:] = np.nan if is_absent else FEATURES[name].compute(pairs)
                pairs.evidence.workers.check()

    # The features of one source share their evidence, so each source is one job. The log's is the longest.
    sources = sorted({FEATURES[name].source for name in names}, key=lambda source: source != "log")
    pairs.evidence.workers.side_by_side(*(partial(fill, source) for source in sources))
    return table


@feature("writing", 1)
def spacing_or_accents(pairs: Pairs) -> ArrayLike:
    return np.isin(pairs.writing.variant, (Variant.SPACING, Variant.ACCENTS))


@feature("writing", 1)
def same_number(pairs: Pairs) -> ArrayLike:
    return pairs.writing.variant == Variant.NUMBER


@feature("writing", 1)
def inflection(pairs: Pairs) -> ArrayLike:
    return (pairs.writing.variant == Variant.INFLECTION) | (pairs.share_base > 0)


@feature("writing", 1)
def plural(pairs: Pairs) -> ArrayLike:
    """An inflection by a final s. Other endings more often change the meaning, as in "mask" and "masked"."""
    ends_in_s = np.array([letters.endswith("s") for letters in pairs.spellings.letters], np.bool_)
    lengths = pairs.spellings.lengths
    longer = np.where(lengths[pairs.one] > lengths[pairs.other], pairs.one, pairs.other)
    return (pairs.writing.variant == Variant.INFLECTION) & ends_in_s[longer] & (pairs.longer > pairs.shorter)


@feature("writing", 1)
def same_stems(pairs: Pairs) -> ArrayLike:
    return pairs.writing.same_stems


@feature("writing", 1)
def typo(pairs: Pairs) -> ArrayLike:
    return pairs.writing.variant == Variant.TYPO


@feature("writing", 1)
def initials(pairs: Pairs) -> ArrayLike:
    return pairs.writing.variant == Variant.INITIALS


@feature("writing")
def clipping(pairs: Pairs) -> ArrayLike:
    return pairs.writing.variant == Variant.CLIPPING


@feature("writing")
def contraction(pairs: Pairs) -> ArrayLike:
    return pairs.writing.variant == Variant.CONTRACTION


@feature("writing", -1)
def numbers_differ(pairs: Pairs) -> ArrayLike:
    return pairs.writing.numbers_differ


@feature("writing", -1)
def edits(pairs: Pairs) -> ArrayLike:
    """Past four, the count says only how long the words are."""
    return np.minimum(pairs.writing.edits, 5)


@feature("writing", -1)
def edits_per_letter(pairs: Pairs) -> ArrayLike:
    return pairs.writing.edits / pairs.longer


@feature("writing")
def common_prefix(pairs: Pairs) -> ArrayLike:
    return pairs.writing.common_prefix / pairs.shorter


@feature("writing")
def common_suffix(pairs: Pairs) -> ArrayLike:
    return pairs.writing.common_suffix / pairs.shorter


@feature("writing", 1)
def common_letters(pairs: Pairs) -> ArrayLike:
    return pairs.writing.common_letters / pairs.shorter


@feature("writing")
def shorter_length(pairs: Pairs) -> ArrayLike:
    return np.minimum(pairs.shorter, 12)


@feature("writing")
def length_difference(pairs: Pairs) -> ArrayLike:
    return np.clip(pairs.spellings.lengths[pairs.one] - pairs.spellings.lengths[pairs.other], -6, 6)


@feature("writing")
def word_count_difference(pairs: Pairs) -> ArrayLike:
    return np.abs(pairs.spellings.word_counts[pairs.one] - pairs.spellings.word_counts[pairs.other])


@feature("writing")
def shared_words(pairs: Pairs) -> ArrayLike:
    return pairs.unshared.shared


@feature("writing")
def fewer_unshared_words(pairs: Pairs) -> ArrayLike:
    """Zero where one side has all the other's words."""
    return np.minimum(pairs.unshared.own, pairs.unshared.far)


@feature("writing", -1)
def more_unshared_words(pairs: Pairs) -> ArrayLike:
    return np.maximum(pairs.unshared.own, pairs.unshared.far)


@feature("writing")
def same_last_word(pairs: Pairs) -> ArrayLike:
    return pairs.unshared.same_last


@feature("writing", 1)
def commonness_of_added_words(pairs: Pairs) -> ArrayLike:
    """A word that is added to anything, as "music" is to tags, adds little."""
    return np.where(pairs.unshared.shared > 0, pairs.unshared.commonness, np.nan)


@feature("language")
def general_frequency(pairs: Pairs) -> ArrayLike:
    return pairs.zipf[pairs.one]


@feature("language")
def general_frequency_of_other(pairs: Pairs) -> ArrayLike:
    return pairs.zipf[pairs.other]


@feature("language")
def least_general_frequency(pairs: Pairs) -> ArrayLike:
    return np.minimum(pairs.zipf[pairs.one], pairs.zipf[pairs.other])


@feature("language")
def dictionary_words(pairs: Pairs) -> ArrayLike:
    return pairs.in_dictionary[pairs.one].astype(np.int8) + pairs.in_dictionary[pairs.other]


@feature("wordnet", 1)
def wordnet_synonymy(pairs: Pairs) -> ArrayLike:
    return pairs.in_wordnet(Grounding.synonymy) * (1 - pairs.share_base)


@feature("wordnet", -1)
def wordnet_opposition(pairs: Pairs) -> ArrayLike:
    return pairs.in_wordnet(Grounding.opposition)


@feature("log")
def tags(pairs: Pairs) -> ArrayLike:
    return pairs.evidence.tagging


@feature("log")
def share_of_use(pairs: Pairs) -> ArrayLike:
    """A typo is much rarer than its word."""
    return pairs.users[pairs.one] / (pairs.users[pairs.one] + pairs.users[pairs.other])


@feature("log", 1)
def click_agreement(pairs: Pairs) -> ArrayLike:
    return pairs.if_clicked(pairs.pooled.agreement)


@feature("log")
def click_weight(pairs: Pairs) -> ArrayLike:
    """How much so many clicks can prove."""
    return pairs.pooled.weight


@feature("log", 1)
def clicks_proven_alike(pairs: Pairs) -> ArrayLike:
    return pairs.pooled.weight * pairs.pooled.keeps


@feature("log", -1)
def clicks_proven_apart(pairs: Pairs) -> ArrayLike:
    return pairs.pooled.weight * (1 - pairs.pooled.agreement)


@feature("log", 1)
def clicks_covered(pairs: Pairs) -> ArrayLike:
    """The share of the rarer side's clicks on results of the other."""
    return pairs.if_clicked(pairs.pooled.landing)


@feature("log", 1)
def clicks_covered_back(pairs: Pairs) -> ArrayLike:
    return pairs.if_clicked(pairs.pooled.landing_back)


@feature("log", -1)
def click_agreement_gap(pairs: Pairs) -> ArrayLike:
    """How much better another candidate agrees with the rarer side."""
    return pairs.gaps(pairs.if_clicked(pairs.pooled.agreement))[0]


@feature("log")
def usual_collision(pairs: Pairs) -> ArrayLike:
    """Where one intent's clicks seldom meet, a lack of shared clicks proves little."""
    return np.float32(pairs.noise.collision < 0.1)


@feature("log")
def shared_contexts(pairs: Pairs) -> ArrayLike:
    return np.minimum(pairs.swapped.contexts, 8)


@feature("log", 1)
def swaps_that_keep_clicks(pairs: Pairs) -> ArrayLike:
    return pairs.swapped.kept


@feature("log", -1)
def share_of_swaps_that_change_clicks(pairs: Pairs) -> ArrayLike:
    return pairs.swapped.changed / (pairs.swapped.kept + pairs.swapped.changed + 1)


@feature("log", 1)
def agreement_under_swaps(pairs: Pairs) -> ArrayLike:
    return pairs.swapped.agreeing / np.where(
        pairs.swapped.agreeing + pairs.swapped.changed > 0, pairs.swapped.kept + pairs.swapped.changed, np.nan
    )


@feature("log", 1)
def variety_of_swaps(pairs: Pairs) -> ArrayLike:
    """For how many different results the swap keeps the clicks."""
    return pairs.swapped.variety


@feature("log", 1)
def swaps_beside_one_word(pairs: Pairs) -> ArrayLike:
    return np.minimum(pairs.candidates.beside, 8)


@feature("log", 1)
def reformulations(pairs: Pairs) -> ArrayLike:
    return pairs.swapped.reformulated / (pairs.users[pairs.one] + 3)


@feature("log", -1)
def typed_together(pairs: Pairs) -> ArrayLike:
    return np.where(
        pairs.unshared.shared > 0, np.nan, pairs.together(pairs.holders, pairs.evidence.phrases.corpus.users)
    )


@feature("log")
def attachment(pairs: Pairs) -> ArrayLike:
    """High for a word that is mostly part of one phrase, as "stand" may be of "tv stand"."""
    return np.minimum(pairs.attachment[pairs.one], pairs.attachment[pairs.other])


@feature("log", 1)
def finished(pairs: Pairs) -> ArrayLike:
    return (
        pairs.evidence.is_finished[pairs.candidates.one] & pairs.evidence.is_finished[pairs.candidates.other]
    )


@feature("catalog")
def fewer_titles(pairs: Pairs) -> ArrayLike:
    return np.minimum(np.minimum(pairs.in_titles[pairs.one], pairs.in_titles[pairs.other]), 5)


@feature("catalog")
def more_titles(pairs: Pairs) -> ArrayLike:
    return np.minimum(np.maximum(pairs.in_titles[pairs.one], pairs.in_titles[pairs.other]), 1)


@feature("catalog")
def clicks_on_own_titles(pairs: Pairs) -> ArrayLike:
    return pairs.title_evidence.own[pairs.one]


@feature("catalog")
def clicks_on_own_titles_of_other(pairs: Pairs) -> ArrayLike:
    return pairs.title_evidence.own[pairs.other]


@feature("catalog", 1)
def clicks_on_titles_of_other(pairs: Pairs) -> ArrayLike:
    return pairs.title_evidence.forward


@feature("catalog", 1)
def clicks_of_other_on_titles(pairs: Pairs) -> ArrayLike:
    return pairs.title_evidence.backward


@feature("encoder", 1)
def encoder_cosine(pairs: Pairs) -> ArrayLike:
    return pairs.cosine


@feature("encoder", -1)
def encoder_best_rank(pairs: Pairs) -> ArrayLike:
    return np.minimum(pairs.cosine_ranks.min(axis=0), 10)


@feature("encoder", -1)
def encoder_worst_rank(pairs: Pairs) -> ArrayLike:
    return np.minimum(pairs.cosine_ranks.max(axis=0), 10)


@feature("encoder", -1)
def encoder_gap(pairs: Pairs) -> ArrayLike:
    return pairs.gaps(pairs.cosine).min(axis=0)


@feature("log", 1)
def neighboring_words(pairs: Pairs) -> ArrayLike:
    """The tf-idf cosine of the words beside the two."""
    beside, corpus = pairs.neighbors, pairs.evidence.phrases.corpus.words
    rarity = np.log1p(len(corpus.ids) / np.bincount(corpus.ids)[beside.indices // 2])
    weighted = beside._replace(values=(np.sqrt(beside.values) * rarity).astype(np.float32))
    cosines = overlaps(Csr.of(unit_rows(weighted.scipy())), pairs.one, pairs.other)[0]
    return np.where((beside.degrees()[pairs.one] > 0) & (beside.degrees()[pairs.other] > 0), cosines, np.nan)


@feature("writing", -1)
def likelier_correction(pairs: Pairs) -> ArrayLike:
    """How many other look-alikes of the rarer side are nearer, or as near and more used."""
    alike = np.isin(pairs.writing.variant, (Variant.SPACING, Variant.INFLECTION, Variant.TYPO))
    merit = np.log1p(pairs.users + pairs.in_titles)[pairs.other] - 20.0 * pairs.writing.edits
    ranks = np.full(len(pairs), np.nan)
    ranks[alike] = np.minimum(ranks_in_groups(pairs.one[alike], merit[alike]), 3)
    return ranks


@feature("catalog", -1)
def in_one_title(pairs: Pairs) -> ArrayLike:
    """The share of the rarer side's titles that hold the other too."""
    holders = pairs.title_evidence.holders
    sample = np.arange(0, holders.width, holders.width // _TITLES_SAMPLED + 1)
    shares = pairs.together(Csr.of(holders.scipy()[:, sample]), np.ones(len(sample)))
    return np.where(pairs.unshared.shared > 0, np.nan, shares)


@feature("writing", 1)
def slip_of_hand_or_ear(pairs: Pairs) -> ArrayLike:
    """Whether a typo has the word's own letters in another order, or sounds like it."""
    slips, letters = np.zeros(len(pairs)), pairs.spellings.letters
    near = np.flatnonzero(pairs.writing.edits <= np.minimum(pairs.longer // 3 + 1, 3))
    skeleton = cache(consonant_skeleton)
    slips[near] = [
        sorted(one) == sorted(other) or skeleton(one) == skeleton(other)
        for one, other in zip(letters[pairs.one[near]], letters[pairs.other[near]], strict=True)
    ]
    return slips


@feature("writing", -1)
def piece_of_a_compound(pairs: Pairs) -> ArrayLike:
    """Where "book case" stands for "bookcase", "book" is neither its typo nor its abbreviation."""
    joined, lengths = pairs.writing.variant == Variant.SPACING, np.diff(pairs.words.offsets)
    one, other = pairs.one[joined], pairs.other[joined]
    whole, parted = np.where(lengths[one] < lengths[other], [one, other], [other, one])
    words = pairs.words.take(parted)
    piece = pairs.evidence.entries.find_keys(scrambled(words.ids))
    pieces = pair_keys(pairs.entries[whole][words.owners()], piece)
    return np.isin(pair_keys(pairs.candidates.one, pairs.candidates.other), pieces) & (
        pairs.longer - pairs.shorter > 1
    )


@feature("writing", 1)
def swapped_word_is_a_variant(pairs: Pairs) -> ArrayLike:
    return pairs.of_swapped_word(
        lambda words, one, other: Spellings(words, pairs.language).compare(one, other).variant > 0
    )


@feature("wordnet", 1)
def swapped_word_is_a_synonym(pairs: Pairs) -> ArrayLike:
    if not pairs.wordnet:
        return np.nan
    return pairs.of_swapped_word(lambda words, one, other: Grounding(words).synonymy(one, other))


@feature("language")
def general_frequency_ratio(pairs: Pairs) -> ArrayLike:
    return pairs.zipf[pairs.other] - pairs.zipf[pairs.one]


@feature("log")
def users(pairs: Pairs) -> ArrayLike:
    """Of the rarer side, in powers of two."""
    return np.minimum(np.log2(1 + pairs.users[pairs.one]).round(), 8)


@feature("log", 1)
def harmlessness_of_added_word(pairs: Pairs) -> ArrayLike:
    """How well the clicks agree in the other pairs that differ by adding the same word."""
    unshared = pairs.unshared
    added = (unshared.shared > 0) & (unshared.own + unshared.far == 1) & (unshared.rarest >= 0)
    word, weight, agreement = (
        unshared.rarest[added],
        pairs.pooled.weight[added],
        pairs.pooled.agreement[added],
    )
    values = np.full(len(pairs), np.nan)
    others = np.bincount(word, weight * agreement)[word] - weight * agreement
    values[added] = others / (np.bincount(word, weight)[word] - weight + 1)
    return values


def _term_measure(name: str) -> Feature:
    """One over the rank that a measure of Benz et al. gives the pair, added up both ways round."""

    def compute(pairs: Pairs) -> ArrayLike:
        ranks, one, other = (
            pairs.evidence.measure_ranks.get(name),
            pairs.candidates.one,
            pairs.candidates.other,
        )
        if ranks is None:
            return np.nan
        listed = (ranks.degrees()[one] > 0) | (ranks.degrees()[other] > 0)
        return np.where(listed, cells(ranks, one, other) + cells(ranks, other, one), np.nan)

    return Feature(compute, "measures", 0)


FEATURES |= {name: _term_measure(name) for name in METHODS["vote"].rests_on}
