"""What WordNet says of each term and its first neighbour."""

import numpy as np

from querykin.core.arrays import Bools, Longs
from querykin.study.benz.results import RANDOM, Coverage, Grounded, Leader, Shape
from querykin.study.intervals import Ratio, clearly_behind, gaps_to_best
from querykin.study.rankings import ABSENT
from querykin.text.wordnet.similarity import Grounding, Paths

_TOPS = (100, 500, 1000, 5000, 10_000)
_COVERAGE_JUDGED_ON = 1000
# Short words and numbers give any language some hits, but those do not mean what WordNet takes them to.
_LEAST_COVERAGE = 0.3
_FEWEST_PAIRS = 20
_SEED = 0


def coverage(covered: Bools, ranks: Longs) -> list[Coverage]:
    tops = sorted({min(top, len(ranks)) for top in _TOPS})
    return [Coverage(top, float(covered[ranks <= top].mean())) for top in tops]


def too_thin(shares: list[Coverage], grounded: dict[str, Grounded]) -> str | None:
    """Why the figures that rest on WordNet would mislead; None if they would not."""
    judged = [share for share in shares if share.top <= _COVERAGE_JUDGED_ON][-1]
    known = f"WordNet knows {judged.share:.0%} of the {judged.top:,} most frequent terms"
    if judged.share < _LEAST_COVERAGE:
        return f"{known}, and the study needs {_LEAST_COVERAGE:.0%}"
    most = max(found.pairs for name, found in grounded.items() if name != RANDOM)
    if most < _FEWEST_PAIRS:
        return f"{known}, but can place at most {most} pairs per measure, and the study needs {_FEWEST_PAIRS}"
    return None


def random_partners(terms: Longs) -> Longs:
    """One uniform draw for each term from the others."""
    steps = np.random.default_rng(_SEED).integers(1, len(terms), len(terms))
    return terms[(np.arange(len(terms)) + steps) % len(terms)]


def ground(
    grounding: Grounding, terms: Longs, partners: dict[str, Longs]
) -> tuple[dict[str, Grounded], dict[str, Leader]]:
    """A term whose first neighbour cannot be measured is skipped: the second does not stand in."""
    grounded: dict[str, Grounded] = {}
    rates: dict[str, dict[str, Ratio]] = {}
    for name, partner in partners.items():
        listed = np.flatnonzero(partner != ABSENT)
        paths = grounding.paths(terms[listed], partner[listed])
        grounded[name] = _summary(paths, grounding.share_base(terms[listed], partner[listed]))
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
    up, down = paths.up, paths.down
    return {
        "synonyms": (up == 0) & (down == 0),
        "siblings": (up == 1) & (down == 1),
        "broader": (up > 0) & (down == 0),
        "narrower": (up == 0) & (down > 0),
    }


def _summary(paths: Paths, same_base: Bools) -> Grounded:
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
    distinct, counts = np.unique(values, return_counts=True)
    return dict(zip(distinct.tolist(), (counts / len(values)).tolist(), strict=True))
