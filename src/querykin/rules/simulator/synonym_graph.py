"""What rules make of searches: a stop filter, then `synonym_graph`, which takes the longest match first."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from querykin.core.arrays import Longs, Texts, offsets_of, ranges
from querykin.rules.rule import Link
from querykin.rules.simulator.bm25 import Clauses
from querykin.text.phrase_match import count_phrases, find_phrases, owners_of
from querykin.text.standard_analyzer import analysed, tokenize
from querykin.text.words import Words

_NO_RULE = -1


class Rewriter:
    """Turns searches into the clauses that an engine with these rules would look for."""

    def __init__(self, links: Sequence[Link], keep_one: bool = True) -> None:
        """With `keep_one`, a search that is all filler keeps its first word; a stop filter empties it."""
        self.links, self.keep_one = links, keep_one
        arrows = [(rule, *arrow) for rule, link in enumerate(links) for arrow in link.arrows]
        rules, sources, targets = zip(*arrows, strict=True) if arrows else ((), (), ())
        self.stops: dict[str, int] = {}
        self.targets: dict[str, list[tuple[int, str]]] = {}
        for rule, source, target in zip(rules, analysed(sources), analysed(targets), strict=True):
            if source and links[rule].direction == "drop":
                self.stops[source] = rule
            elif source and target:  # a lenient filter skips a term that has no tokens
                self.targets.setdefault(source, []).append((rule, target))
        self.sources = list(self.targets)

    def touched(self, searches: Words) -> tuple[Longs, Longs]:
        """Return the numbers of rules and of searches, for each search that holds a source of a rule."""
        arrows = [(rule, source) for source, targets in self.targets.items() for rule, _ in targets]
        arrows += [(rule, word) for word, rule in self.stops.items()]
        rules = np.array([rule for rule, _ in arrows], np.int64)
        sources = tokenize(Texts.of([source for _, source in arrows]))
        holding = count_phrases(sources, searches)
        if self.stops:  # dropping a word can bring a phrase's words together
            holding += count_phrases(sources, self._stopped(searches, _all_rules(searches)))
        holding = holding.tocoo()
        width = len(searches.offsets)
        return np.divmod(np.unique(rules[holding.row] * width + holding.col), width)

    def rewrite(self, searches: Words, without: Longs | None = None) -> Clauses:
        """Return the searches' clauses. `without` has, for each search, one rule that is not applied."""
        without = _all_rules(searches) if without is None else without
        searches = self._stopped(searches.compacted(), without)
        only_rules = np.array(
            [t[0][0] if t[0][0] == t[-1][0] else len(self.links) for t in self.targets.values()], int
        )
        phrases = tokenize(Texts.of(self.sources))
        places, sources, lengths = _longest_matches(phrases, only_rules, searches, without)
        steps = np.ones(len(searches.ids), np.int64)
        steps[places] = lengths
        starts_clause = np.zeros(len(steps), np.int8)
        cursors, ends = searches.offsets[:-1], searches.offsets[1:]
        while (unfinished := cursors < ends).any():
            cursors, ends = cursors[unfinished], ends[unfinished]
            starts_clause[cursors] = 1
            cursors = cursors + steps[cursors]

        width = len(self.links) + 1
        lacking = without[owners_of(searches, places)]
        own = [n * width + rule + 1 for n, targets in enumerate(self.targets.values()) for rule, _ in targets]
        keys = sources * width + lacking + 1
        variants, numbers = np.unique(
            np.where(np.isin(keys, own), keys, sources * width), return_inverse=True
        )
        written = [self._clauses(key // width, key % width - 1) for key in variants.tolist()]
        counts = np.array(list(map(len, written)), np.int64)
        firsts, repeats = searches.ids.astype(np.int64), starts_clause.astype(np.int64)
        firsts[places] = len(searches.vocabulary) + offsets_of(counts)[numbers]
        repeats[places] *= counts[numbers]
        offsets, clauses = ranges(firsts, repeats)
        added = [options for clauses in written for options in clauses]
        return Clauses(offsets[searches.offsets], clauses, *_alternatives(searches.vocabulary, added))

    def _stopped(self, searches: Words, without: Longs) -> Words:
        stops = tokenize(Texts.of(list(self.stops)))
        only_rules = np.array(list(self.stops.values()), np.int64)
        places, _, lengths = _longest_matches(stops, only_rules, searches, without)
        kept = np.ones(len(searches.ids), np.int8)
        kept[ranges(places, lengths)[1]] = 0
        if self.keep_one:
            emptied = np.diff(offsets_of(kept)[searches.offsets]) == 0
            first = np.isin(places, searches.offsets[:-1][emptied & (np.diff(searches.offsets) > 0)])
            kept[ranges(places[first], lengths[first])[1]] = 1
        return Words(searches.vocabulary, offsets_of(kept)[searches.offsets], searches.ids[kept > 0])

    def _clauses(self, source: int, without: int) -> list[list[str]]:
        """One clause of phrases; but where a single phrase replaces the source, its words in any order."""
        typed = self.sources[source]
        targets = [(rule, target) for rule, target in self.targets[typed] if rule != without]
        directions = {self.links[rule].direction for rule, _ in targets}
        options = list(dict.fromkeys([typed] * ("one-way" in directions) + [target for _, target in targets]))
        options += [typed] * ("both" in directions)  # Lucene then scores the typed word twice
        return [options] if len(options) > 1 else [[word] for word in options[0].split()]


def _all_rules(searches: Words) -> Longs:
    return np.full(len(searches.offsets) - 1, _NO_RULE)


def _alternatives(words: Texts, added: list[list[str]]) -> tuple[Texts, csr_array]:
    """Return phrases, and a matrix of clauses by phrases: a clause for each word, and then the added ones."""
    phrases = pa.array([phrase for options in added for phrase in options], pa.large_string())
    texts = Texts.of(pa.concat_arrays([words.arrow(), phrases]))
    sizes = np.concatenate([np.ones(len(words)), list(map(len, added))]).astype(np.int64)
    cells = (np.ones(len(texts), np.float32), np.arange(len(texts)), offsets_of(sizes))
    return texts, csr_array(cells, shape=(len(sizes), len(texts)))


def _longest_matches(
    phrases: Words, only_rules: Longs, searches: Words, without: Longs
) -> tuple[Longs, Longs, Longs]:
    """Return the place, phrase and length of the longest match at each place.

    A phrase does not match in a search that goes without the phrase's only rule.
    """
    hits = find_phrases(phrases, searches)
    active = only_rules[hits.phrases] != without[owners_of(searches, hits.places)]
    # Hits come shortest first, so the last at each place is the longest.
    places, last = np.unique(hits.places[active][::-1], return_index=True)
    matched = hits.phrases[active][::-1][last]
    return places, matched, np.diff(phrases.offsets)[matched]
