"""Candidates from the model's lists: pairs of terms as they are, pairs of queries cut down."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from querykin.core.arrays import Lists, Longs
from querykin.core.results import RELATIONS
from querykin.graphs.structures import Vocabulary
from querykin.lexicon.structures import ABBREVIATION, NARROWER, SPELLING, Lexicon
from querykin.rules.log_stats import ENOUGH_CHANCES, Searches, busiest
from querykin.rules.mining.candidate import MOST_CANDIDATES, Candidate
from querykin.rules.mining.kinship import Spelled
from querykin.text.standard_analyzer import analysed, differing, plain, runs_in

_CONTEXTS = ((0, 0), (1, 0), (0, 1), (1, 1), (99, 99))
_LONGEST_CUT = 5
_SAFE_SHARE = 0.8
_SLIP_SHARE = 0.25


def term_pairs(lexicon: Lexicon) -> list[Candidate]:
    swaps, terms = lexicon.swaps, lexicon.terms
    candidates = []
    for n in busiest(terms.frequency[swaps.variant], MOST_CANDIDATES).tolist():
        kind, kept, changed = _kind(swaps.relation[n]), swaps.kept[n], swaps.changed[n]
        reason = "Their letters and what is clicked after them agree."
        if kept:
            reason = f"Swapping them leaves the clicks the same in {kept:,} of {kept + changed:,} queries."
        ids = int(swaps.variant[n]), int(swaps.standard[n])
        pair, mutual = (terms.texts[ids[0]], terms.texts[ids[1]]), _is_mutual(terms, *ids, kind)
        candidates.append(Candidate(*pair, kind, float(swaps.confidence[n]), reason, mutual))
    return candidates


def narrower_terms(terms: Vocabulary, lists: Lists) -> list[Candidate]:
    reason = "The second is one sort of the first."
    return [
        Candidate(
            terms.texts[source], terms.texts[lists.targets[n]], "narrower", float(lists.scores[n]), reason
        )
        for source, n in _busiest_pairs(terms, lists, np.flatnonzero(lists.relations == NARROWER))
    ]


def query_pairs(queries: Vocabulary, lists: Lists) -> list[Candidate]:
    """Each query's `same` queries that are busier than itself."""
    candidates = []
    for source, n in _busiest_pairs(queries, lists, np.flatnonzero(lists.relations >= SPELLING)):
        target, kind = int(lists.targets[n]), _kind(lists.relations[n])
        if (queries.frequency[target], source) > (queries.frequency[source], target):
            pair = [queries.texts[source], queries.texts[target]]
            if lists.relations[n] == ABBREVIATION:
                pair.sort(key=len)
            reason = f"The searches “{pair[0]}” and “{pair[1]}” lead to the same results."
            score, mutual = float(lists.scores[n]), _is_mutual(queries, source, target, kind)
            candidates.append(Candidate(pair[0], pair[1], kind, score, reason, mutual, "queries"))
    return candidates


def without_punctuation(candidates: list[Candidate]) -> list[Candidate]:
    """Pairs that differ in nothing else are dropped, as an analyser treats them alike."""
    sources, targets = plain([c.source for c in candidates]), plain([c.target for c in candidates])
    distinct = map(str.__ne__, analysed(sources), analysed(targets))
    return [
        replace(candidate, source=source, target=target)
        for candidate, source, target, differs in zip(candidates, sources, targets, distinct, strict=True)
        if differs
    ]


def cut_down(
    searches: Searches, pairs: list[Candidate], known: list[Candidate], filler: set[str]
) -> list[Candidate]:
    """Each pair of queries as the fewest words that are safe to swap in every query that has them."""
    equals = defaultdict(list)
    for c in known:
        equals[c.source].append(set(c.target.split()))
        equals[c.target].append(set(c.source.split()))
    pairs = [pair for pair in pairs if _needs_a_rule(pair, equals, filler)]
    ladders = [list(dict.fromkeys(differing(*(c.source, c.target), *n) for n in _CONTEXTS)) for c in pairs]
    witnesses = Counter(cut for ladder in ladders for cut in ladder)
    cuts = [
        cut for cut in witnesses if max(map(_length, cut)) <= _LONGEST_CUT and not _in_accents_alone(*cut)
    ]
    agreement = searches.agreement(cuts)
    alike = (agreement.likeness >= _SAFE_SHARE) & (agreement.forward >= _SAFE_SHARE)
    alike &= (agreement.chances >= ENOUGH_CHANCES) | (agreement.backward >= _SAFE_SHARE)
    safe = {cut for cut, sure in zip(cuts, alike, strict=True) if sure}
    found = []
    for pair, ladder in zip(pairs, ladders, strict=True):
        # Words are cut off only if another pair of queries shows the same swap.
        cut = next((cut for cut in ladder if cut in safe and (witnesses[cut] > 1 or cut == ladder[-1])), None)
        if cut:
            found.append(replace(pair, source=cut[0], target=cut[1]))
    return found


def _in_accents_alone(word: str, other: str) -> bool:
    """Had the clicks shown two such words to be one, the lexicon would have the swap already."""
    both = word + other
    return " " not in both and not both.isascii() and Spelled.of(word).key == Spelled.of(other).key


def _needs_a_rule(pair: Candidate, equals: dict[str, list[set[str]]], filler: set[str]) -> bool:
    """Not if the two differ in order, in added words, in several places, or by a known pair of terms."""
    one, other = (set(text.split()) for text in differing(pair.source, pair.target))
    if one & other or (one | other) & filler or not (one and other):
        return False
    return not any(
        not words.isdisjoint(there.split()) and not changed.isdisjoint(run.split())
        for here, there, changed in ((pair.source, pair.target, one), (pair.target, pair.source, other))
        for run in runs_in(here.split(), _LONGEST_CUT)
        for words in equals.get(run, ())
    )


def _busiest_pairs(items: Vocabulary, lists: Lists, places: Longs) -> list[tuple[int, int]]:
    """Of some places in the lists, those of offered items, with the item."""
    sources = np.searchsorted(lists.offsets, places, side="right") - 1
    volumes = np.minimum(items.frequency[sources], items.frequency[lists.targets[places]])
    chosen = busiest(volumes * items.offered[sources], 2 * MOST_CANDIDATES)
    return list(zip(sources[chosen].tolist(), places[chosen].tolist(), strict=True))


def _is_mutual(items: Vocabulary, variant: int, standard: int, kind: str) -> bool:
    """A search for the right word should not find the misspelling, nor every use of its abbreviation.

    A rare run-together form is a slip too. The way back would also do harm: an engine searches for the
    words of a rule as a phrase, and so misses a title with another word between them.
    """
    rare = items.frequency[variant] < _SLIP_SHARE * items.frequency[standard]
    slip = rare and kind != "synonym" and " " in items.texts[standard]
    return not slip and kind not in ("spelling", "abbreviation")


def _kind(relation: int) -> str:
    return str(RELATIONS[relation][1])


def _length(text: str) -> int:
    return text.count(" ") + 1
