"""Computing the tables and figures of Benz et al. 2009.

`StudiedModel.analyse` computes everything about one model, and `compare` what concerns two. `rows` are
top-ten lists as a matrix, with one row for each term, padded with ABSENT.
"""

from collections.abc import Sequence
from itertools import pairwise
from statistics import correlation

import numpy as np

from querykin.core.arrays import Bools, Longs
from querykin.core.errors import QuerykinError
from querykin.study.benz.results import (
    MEASURES,
    RANDOM,
    Comparison,
    Coverage,
    DataSet,
    Example,
    Grounded,
    Leader,
    RankBand,
    RankProfile,
    Shape,
)
from querykin.study.intervals import Ratio, clearly_behind, gaps_to_best
from querykin.study.rankings import ABSENT, Rankings, leading
from querykin.text.wordnet.database import WordNet
from querykin.text.wordnet.similarity import Grounding, Paths

_BANDS_PER_DECADE = 5


def frequency_ranks(frequency: Longs) -> Longs:
    """Return each term's rank by frequency, from 1. Ties go by id, which is alphabetical order."""
    ranks = np.empty(len(frequency), np.int64)
    ranks[np.argsort(-frequency, kind="stable")] = np.arange(1, len(frequency) + 1)
    return ranks


def mean_overlap(first: Longs, second: Longs) -> float:
    """Return the mean number of entries that the same row of two matrices has in common (Table 3)."""
    common = (first[:, :, None] == second[:, None, :]).any(axis=2) & (first != ABSENT)
    return float(common.sum() / len(first))


def rank_profile(terms: Longs, rows: Longs, ranks: Longs) -> RankProfile:
    """Return the mean frequency rank of the terms' neighbours, in bands of their own rank (Figure 2)."""
    listed = rows != ABSENT
    lengths = listed.sum(axis=1)
    own = ranks[terms[lengths > 0]]
    means = (ranks[rows] * listed).sum(axis=1)[lengths > 0] / lengths[lengths > 0]

    def band(first: int, end: int) -> RankBand:
        inside = means[(own >= first) & (own < end)]
        return RankBand(first, end - 1, len(inside), float(inside.mean()) if len(inside) else None)

    end = int(ranks[terms].max()) + 1
    powers = 10 ** (np.arange(np.log10(end - 1) * _BANDS_PER_DECADE) / _BANDS_PER_DECADE)
    edges = np.unique([1, *powers.round().astype(int), end]).tolist()
    fifth = (end + 3) // 5 + 1
    bands = [band(*span) for span in pairwise(edges)]
    return RankProfile(int(lengths.sum()), [b for b in bands if b.terms], band(1, fifth), band(fifth, end))


_EXAMPLES = 5
_EXAMPLE_LENGTH = 5
_RAREST_EXAMPLE = 1000


class StudiedModel:
    """A model's terms, with their frequency ranks, their lists and their senses in WordNet."""

    def __init__(self, name: str, rankings: Rankings, wordnet: WordNet) -> None:
        self.name, self.rankings = name, rankings
        self.vocabulary = rankings.store.vocabulary("terms")
        self.terms = np.flatnonzero(self.vocabulary.offered)
        if len(self.terms) < 2:
            raise QuerykinError(
                f"The study needs two terms that pass the privacy floor, and {name} has {len(self.terms)}. "
                "Mine a longer log, or lower the floor with --min-users."
            )
        self.words: list[str] = self.vocabulary.texts.arrow().to_pylist()
        self.ranks = frequency_ranks(self.vocabulary.frequency)
        self.grounding = Grounding(self.words, wordnet)
        self.skipped = {measure: why for measure in MEASURES if (why := rankings.obstacle(measure))}
        self.measures = [measure for measure in MEASURES if measure not in self.skipped]

    def analyse(self, chosen: Sequence[str]) -> DataSet:
        """Compute the tables and figures. `chosen` are the folded terms for Table 2, if any."""
        lists = {measure: self.rankings.lists(measure) for measure in self.measures}
        rows = {measure: leading(lists[measure], self.terms) for measure in self.measures}
        found = [term for text in chosen if (term := self.vocabulary.texts.find(text)) is not None]
        shown = np.array(found, np.int64) if chosen else self._default_examples()
        examples = {measure: leading(lists[measure], shown, _EXAMPLE_LENGTH) for measure in self.measures}

        partners = {measure: row[:, 0] for measure, row in rows.items()}
        partners[RANDOM] = random_partners(self.terms)
        grounded, leaders = ground(self.grounding, self.terms, partners)
        coverage = wordnet_coverage(self.grounding.covered, self.ranks)
        ungrounded = _why_ungrounded(coverage, grounded)
        return DataSet(
            name=self.name,
            sizes=self._sizes(),
            skipped=self.skipped,
            examples=[
                Example(
                    self.words[term], int(self.ranks[term]), {m: self._texts(examples[m][at]) for m in rows}
                )
                for at, term in enumerate(shown)
            ],
            overlap={a: {b: mean_overlap(rows[a], rows[b]) for b in rows if b != a} for a in rows},
            ranks={measure: rank_profile(self.terms, row, self.ranks) for measure, row in rows.items()},
            coverage=coverage,
            grounded={} if ungrounded else grounded,
            leaders={} if ungrounded else leaders,
            ungrounded_because=ungrounded,
        )

    def _texts(self, row: Longs) -> list[str]:
        return [self.words[term] for term in row if term != ABSENT]

    def _default_examples(self) -> Longs:
        """Choose terms from frequent to rare, avoiding numbers and short words if there are others."""
        ranked = self.terms[np.argsort(self.ranks[self.terms])][:_RAREST_EXAMPLE]
        long_words = [term for term in ranked if len(self.words[term]) > 3 and self.words[term][0].isalpha()]
        ranked = np.array(long_words) if len(long_words) >= _EXAMPLES else ranked
        return ranked[np.unique((len(ranked) ** np.linspace(0.3, 0.95, _EXAMPLES)).astype(np.int64) - 1)]

    def _sizes(self) -> dict[str, int | None]:
        logsonomy = self.rankings.store.logsonomy
        assert logsonomy
        posts = logsonomy.posts
        return {
            "terms": posts.term_count,
            "users": posts.user_count if logsonomy.has_users else None,
            "resources": posts.resource_count,
            "triples": len(posts.terms),
            "offered": len(self.terms),
        }


_TOPS = (100, 500, 1000, 5000, 10_000)
_COVERAGE_JUDGED_ON = 1000
# Short words and numbers give any language some hits, but those do not mean what WordNet takes them to.
_LEAST_COVERAGE = 0.3
_FEWEST_PAIRS = 20
_SEED = 0


def wordnet_coverage(covered: Bools, ranks: Longs) -> list[Coverage]:
    """Return the share of the most frequent terms that WordNet knows, at several cut-offs (Table 4)."""
    tops = sorted({min(top, len(ranks)) for top in _TOPS})
    return [Coverage(top, float(covered[ranks <= top].mean())) for top in tops]


def _why_ungrounded(shares: list[Coverage], grounded: dict[str, Grounded]) -> str | None:
    """Return why WordNet covers too little for Figures 3 to 6, or None if it covers enough."""
    judged = [share for share in shares if share.top <= _COVERAGE_JUDGED_ON][-1]
    known = f"WordNet knows {judged.share:.0%} of the {judged.top:,} most frequent terms"
    if judged.share < _LEAST_COVERAGE:
        return f"{known}, and the study needs {_LEAST_COVERAGE:.0%}"
    most = max(found.pairs for name, found in grounded.items() if name != RANDOM)
    if most < _FEWEST_PAIRS:
        return f"{known}, but can place at most {most} pairs per measure, and the study needs {_FEWEST_PAIRS}"
    return None


def random_partners(terms: Longs) -> Longs:
    """Draw one other term for each term, uniformly and with a fixed seed, as a baseline."""
    steps = np.random.default_rng(_SEED).integers(1, len(terms), len(terms))
    return terms[(np.arange(len(terms)) + steps) % len(terms)]


def ground(
    grounding: Grounding, terms: Longs, partners: dict[str, Longs]
) -> tuple[dict[str, Grounded], dict[str, Leader]]:
    """Measure the WordNet path from each term to its first neighbour (Figures 3 to 6).

    `partners` holds the first neighbours under each measure. Returns each measure's statistics, and the
    measure that leads in each relation. If the first neighbour has no path, the second does not stand in.
    """
    grounded: dict[str, Grounded] = {}
    rates: dict[str, dict[str, Ratio]] = {}
    for name, partner in partners.items():
        listed = np.flatnonzero(partner != ABSENT)
        paths = grounding.paths(terms[listed], partner[listed])
        grounded[name] = _summarise_paths(paths, grounding.share_base(terms[listed], partner[listed]))
        for relation, holds in _relations(paths).items():
            hits = np.bincount(listed[holds], minlength=len(terms))
            rates.setdefault(relation, {})[name] = Ratio(hits, np.ones(len(terms)))
    leaders = {}
    for relation, rate in rates.items():
        gaps = gaps_to_best(rate)
        best = next(name for name in gaps if name != RANDOM)
        rivals = [name for name, gap in gaps.items() if name != best and not clearly_behind(gap)]
        leaders[relation] = Leader(best, grounded[best].relations[relation], rivals)
    return grounded, leaders


def _relations(paths: Paths) -> dict[str, Bools]:
    """Classify each path by its numbers of edges up and down."""
    up, down = paths.up, paths.down
    return {
        "synonyms": (up == 0) & (down == 0),
        "siblings": (up == 1) & (down == 1),
        "broader": (up > 0) & (down == 0),
        "narrower": (up == 0) & (down > 0),
    }


def _summarise_paths(paths: Paths, same_base: Bools) -> Grounded:
    up, down, distance = paths.up[paths.found], paths.down[paths.found], paths.distance[paths.found]
    each, relations = np.ones(len(up)), _relations(paths)
    shapes, counts = np.unique(np.column_stack([up, down]), axis=0, return_counts=True)
    return Grounded(
        pairs=len(up),
        path_length=Ratio(up + down, each).mean(),
        jiang_conrath=Ratio(distance, each).mean(),
        displacement=Ratio(up - down, each).mean(),
        lengths=_shares(up + down),
        displacements=_shares(up - down),
        shapes=[Shape(*row) for row in np.column_stack([shapes, counts]).tolist()],
        relations={relation: int(holds.sum()) for relation, holds in relations.items()},
        same_base=int((same_base & relations["synonyms"]).sum()),
    )


def _shares(values: Longs) -> dict[int, float]:
    """Return the share of each distinct value."""
    distinct, counts = np.unique(values, return_counts=True)
    return dict(zip(distinct.tolist(), (counts / len(values)).tolist(), strict=True))


_FEWEST_SHARED = 3


def compare(first: StudiedModel, second: StudiedModel) -> Comparison:
    """Compare two models on the terms that they share: their ranks (Figure 1) and their lists."""
    in_second = {second.words[term]: term for term in second.terms.tolist()}
    shared = [
        (term, in_second[word]) for term in first.terms.tolist() if (word := first.words[term]) in in_second
    ]
    here, there = np.array(shared, np.int64).reshape(-1, 2).T
    ranks = np.column_stack([first.ranks[here], second.ranks[there]])
    enough = len(shared) >= _FEWEST_SHARED
    measures = [measure for measure in first.measures if enough and measure in second.measures]
    rows = {
        measure: (_lists_among(first, measure, here), _lists_among(second, measure, there))
        for measure in measures
    }
    return Comparison(
        shared_terms=len(shared),
        in_wordnet=float(first.grounding.covered[here].mean()) if shared else None,
        rank_pairs=sorted(ranks.tolist()),
        rank_correlation=correlation(*(frequency_ranks(-side).tolist() for side in ranks.T))
        if enough
        else None,
        overlap={measure: mean_overlap(*pair) for measure, pair in rows.items()},
        overlap_by_chance={measure: _chance_overlap(*pair) for measure, pair in rows.items()},
    )


def _chance_overlap(first: Longs, second: Longs) -> float:
    """Return the mean overlap that random lists of the same lengths would have."""
    return float(np.mean((first != ABSENT).sum(axis=1) * (second != ABSENT).sum(axis=1))) / (len(first) - 1)


def _lists_among(model: StudiedModel, measure: str, shared: Longs) -> Longs:
    """Return each shared term's top ten among the shared terms, as positions in `shared`."""
    place = np.full(len(model.words), ABSENT)
    place[shared] = np.arange(len(shared))
    rows = leading(model.rankings.lists(measure, place != ABSENT), shared)
    return np.where(rows == ABSENT, ABSENT, place[rows])
