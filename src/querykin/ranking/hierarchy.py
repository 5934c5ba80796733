"""Which tags are sorts of which, and what two terms that are not the same are to each other.

A tag is under another only if that one is on more items, and on many of its own. So there are no cycles, and
neither the words of a tag nor WordNet make a link that the data does not bear out.
"""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Bools, Bytes, Csr, Doubles, Lists, Longs, offsets_of
from querykin.core.grouping import (
    find_sorted,
    order_by_group,
    ranks_in_groups,
    sorted_unique,
    top_k,
    top_k_per_group,
)
from querykin.core.sparse import incidence
from querykin.graphs.structures import ClickGraph
from querykin.lexicon.assembly import Assembled
from querykin.lexicon.click_similarity import overlaps
from querykin.lexicon.corpus import cells, links
from querykin.lexicon.learn import Learning
from querykin.lexicon.structures import (
    BROADER,
    NARROWER,
    RELATED,
    RELATED_KEPT,
    SAME_FROM,
    SIBLING,
    SPELLING,
    Hierarchy,
)
from querykin.text.language import Language
from querykin.text.wordnet.similarity import Grounding
from querykin.text.words import positions_in

_MOST_TAGS = 20_000
_ITEMS_TRIED, _TAGS_TRIED, _PAIRS_TRIED = 100, 30, 20
"""Companions are sought on a tag's main items, among each item's main tags, and the commonest are kept."""
_USUAL_SENSE = 0.15
"""The least share of two words' uses for which WordNet's relation between them counts."""
_WORDNET_STEPS = 3
_WIDER_BY = 2
_AT_TIMES, _OFTEN, _MOSTLY = 0.15, 0.3, 0.6
"""The share of a tag's items that a broader one must have: if it is the tag's head word, if the tag's first
words or WordNet point to it, and if nothing else does. Chosen by reading samples of three sites' tags."""
_CLEAR_LEAD, _OUTWEIGHS = 1.5, 5
_LEAST_ITEMS = 5
_LEAST_COSINE = 0.1
_LONGEST_TAG = 5
_NEGATIONS = {"anti", "non"}


class _Tags(NamedTuple):
    """The most used tags, each with all its spellings."""

    terms: Longs
    """The stored term that names each."""
    entries: Longs
    words: list[tuple[str, ...]]
    uses: Csr
    """Tags by items: how many people put the one on the other."""


def hierarchy(learning: Learning, assembled: Assembled, graph: ClickGraph) -> Hierarchy:
    """Return each tag's nearest broader and narrower tags, and the few that it is most related to."""
    canonical, tags = _tags(learning, assembled, graph)
    items = tags.uses._replace(values=np.sign(tags.uses.values))
    worded = _worded_pairs(tags.words, items.degrees(), learning.evidence.language)
    keys = sorted_unique(np.r_[_companions(tags.uses), worded.heads, worded.modifiers])
    low, high, synonyms = keys >> 32, keys & 0xFFFFFFFF, learning.synonyms
    differ = (
        np.r_[synonyms.pairs.probability, 0][synonyms.find(tags.entries[low], tags.entries[high])] < SAME_FROM
    )
    keys, low, high = keys[differ], low[differ], high[differ]
    reach, shared = items.degrees(), overlaps(items, low, high)[0]
    # The share of a tag's items that the other has too, as if it had one more that the other lacks.
    covered = shared / (reach[low] + 1)

    # Where items have many tags, several cover a rare one by chance. So only a clear first counts.
    rank, runner_up = ranks_in_groups(low, covered), np.zeros(len(reach))
    runner_up[low[rank == 1]] = covered[rank == 1]
    is_first = (rank == 0) & (shared >= _LEAST_ITEMS) & (covered >= _OFTEN)
    alone = is_first & (covered >= _MOSTLY) & (covered >= _WIDER_BY * runner_up[low])
    alone[is_first] |= _wordnet_relations(learning, tags.entries, low[is_first], high[is_first]) == BROADER
    is_modifier = np.isin(keys, worded.modifiers) & is_first & (covered >= _CLEAR_LEAD * runner_up[low])
    is_modifier |= np.isin(keys, worded.halves) & (covered >= _MOSTLY)
    under = (alone | is_modifier) & (reach[high] >= _WIDER_BY * reach[low])
    under |= np.isin(keys, worded.heads) & (covered >= _AT_TIMES) & (reach[high] > reach[low])

    size = len(reach)
    steps = links(low[under], high[under], (size, size)).scipy()
    in_two_steps = Csr.of(steps @ steps)
    direct = np.flatnonzero(under & (cells(in_two_steps, low, high) == 0))
    cosines = shared / np.sqrt(np.maximum(reach[low] * reach[high], 1))
    lineage = Csr.of(steps + steps.T + in_two_steps.scipy() + in_two_steps.scipy().T)
    near = np.flatnonzero(
        (shared >= _LEAST_ITEMS) & (cosines >= _LEAST_COSINE) & (cells(lineage, low, high) == 0)
    )
    near = near[top_k_per_group(low[near], cosines[near], RELATED_KEPT)]

    def lists(sources: Longs, targets: Longs, scores: Doubles, relation: int) -> Lists:
        sources, targets = tags.terms[sources], tags.terms[targets]
        by_use = np.argsort(-assembled.lexicon.terms.frequency[targets], kind="stable")
        order = by_use[order_by_group(sources[by_use], scores[by_use])]
        offsets = offsets_of(np.bincount(sources, minlength=len(canonical)))
        return Lists(
            offsets,
            targets[order].astype(np.int32),
            scores[order].astype(np.float32),
            np.full(len(order), relation, np.uint8),
        )

    return Hierarchy(
        canonical.astype(np.int32),
        lists(low[direct], high[direct], covered[direct], BROADER),
        lists(high[direct], low[direct], covered[direct], NARROWER),
        lists(low[near], high[near], cosines[near], RELATED),
    )


def other_relations(learning: Learning, source: Longs, target: Longs, changes_clicks: Bools) -> Bytes:
    """Return what the target of each pair of entries is to its source, if they are not the same.

    Tags are never called broader or narrower here, as `with_hierarchy` does that.
    """
    entries, is_tagging = learning.evidence.entries, learning.evidence.tagging
    involved, places = np.unique(np.r_[source, target], return_inverse=True)
    one, other = places[: len(source)], places[len(source) :]
    words = entries.words.take(learning.forms.root[involved])
    lengths = np.diff(words.offsets)
    last = np.r_[-1, words.ids][words.offsets[1:]]
    is_number = np.r_[learning.is_number, False][last] & (lengths == 1)
    alternatives = changes_clicks | (is_number[one] & is_number[other])
    relations = _wordnet_relations(learning, involved, one, other)
    if is_tagging:
        relations[relations != SIBLING] = RELATED
        alternatives |= (last[one] == last[other]) & (lengths[one] > 1) & (lengths[other] > 1)
    relations[alternatives & (relations == RELATED)] = SIBLING
    return relations


def with_hierarchy(lists: Lists, tags: Hierarchy) -> Lists:
    """Return lists of tags in which those that the hierarchy links are called broader or narrower."""
    sources, targets = (tags.canonical[side].astype(np.int64) for side in (lists.sources(), lists.targets))
    relations = lists.relations.copy()
    for relation, linked in ((BROADER, tags.broader), (NARROWER, tags.narrower)):
        is_linked = np.isin(sources << 32 | targets, linked.sources().astype(np.int64) << 32 | linked.targets)
        relations[is_linked & (relations < SPELLING)] = relation
    return lists._replace(relations=relations)


def _tags(learning: Learning, assembled: Assembled, graph: ClickGraph) -> tuple[Longs, _Tags]:
    """Return each stored term's most used spelling, and the most used tags with their items."""
    entries, terms = learning.evidence.entries, assembled.lexicon.terms
    root = learning.forms.root[entries.of_term[assembled.learnt_terms]]
    standing = np.log1p(terms.frequency) + 100 * terms.offered
    standing += 50 * ~learning.forms.misspelt[entries.of_term[assembled.learnt_terms]]
    usual = top_k_per_group(root, standing)
    canonical = usual[find_sorted(root[usual], root)]
    frequency = np.bincount(canonical, terms.frequency, len(canonical))
    chosen = np.sort(top_k(frequency * terms.offered, _MOST_TAGS))
    term = positions_in(graph.queries.texts, terms.texts)
    tag = find_sorted(chosen, np.r_[canonical, -1][term])
    uses = incidence(tag, np.arange(len(tag)), len(chosen), len(tag)) @ graph.clicks.scipy()
    own = entries.of_term[assembled.learnt_terms[chosen]]
    words = [tuple(text.split()) for text in entries.words.take(own).joined(" ").to_pylist()]
    return canonical, _Tags(chosen, root[chosen], words, Csr.of(uses))


class _Worded(NamedTuple):
    """Keys of pairs in which one tag has all the words of the other: at its end, or before that."""

    heads: Longs
    modifiers: Longs
    halves: Longs
    """The modifiers after which the rest is a tag too, as "80s" in "80s garage"."""


def _worded_pairs(tags: list[tuple[str, ...]], reach: Longs, language: Language) -> _Worded:
    """Return the pairs of tags of which one starts or ends with the other.

    A phrase with a preposition or a pronoun, such as "queen of pop", is no sort of any word in it. Nor is a
    last word the head if the words before it are a far more used tag, as in "metal god".
    """
    number = {words: n for n, words in enumerate(tags)}
    found: tuple[list[int], ...] = [], [], []
    heads, modifiers, halves = found
    for n, words in enumerate(tags):
        is_phrase = any(
            word in _NEGATIONS or (word.isalpha() and language.is_stop_word(word)) for word in words
        )
        for cut in range(1, len(words)) if len(words) <= _LONGEST_TAG and not is_phrase else ():
            modifier, head = number.get(words[:cut]), number.get(words[cut:])
            if head is not None and (modifier is None or reach[modifier] < _OUTWEIGHS * reach[head]):
                heads.append(n << 32 | head)
            if modifier is not None:
                modifiers.append(n << 32 | modifier)
                halves += [n << 32 | modifier] * (head is not None)
    return _Worded(*(np.array(keys, np.int64) for keys in found))


def _companions(uses: Csr) -> Longs:
    """Return the keys that pair each tag with those that are most often on its items."""
    tag, shape = np.repeat(np.arange(uses.height), uses.degrees()), (uses.height, uses.width)
    main_items = top_k_per_group(tag, uses.values, _ITEMS_TRIED)
    main_tags = top_k_per_group(uses.indices, uses.values, _TAGS_TRIED)
    one, other = (links(tag[kept], uses.indices[kept], shape).scipy() for kept in (main_items, main_tags))
    together = Csr.of(one @ other.T)
    tag = np.repeat(np.arange(uses.height), together.degrees())
    best = top_k_per_group(tag, together.values, _PAIRS_TRIED)
    best = best[tag[best] != together.indices[best]]
    return np.asarray(tag[best] << 32 | together.indices[best])


def _wordnet_relations(learning: Learning, entries: Longs, one: Longs, other: Longs) -> Bytes:
    """Return what WordNet calls the second of each pair of places in `entries`, in its usual senses."""
    relations = np.full(len(one), RELATED, np.uint8)
    if learning.evidence.language.code == "en":
        wordnet = Grounding(learning.evidence.entries.texts(entries))
        paths = wordnet.paths(one, other)
        usual = paths.likelihood >= _USUAL_SENSE
        relations[usual & (paths.up > 0) & (paths.up <= _WORDNET_STEPS) & (paths.down == 0)] = BROADER
        relations[usual & (paths.down > 0) & (paths.down <= _WORDNET_STEPS) & (paths.up == 0)] = NARROWER
        relations[usual & (paths.up == 1) & (paths.down == 1)] = SIBLING
        relations[wordnet.opposition(one, other) >= _USUAL_SENSE] = SIBLING
    return relations
