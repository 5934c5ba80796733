"""FolkRank with every term in the head, for a large graph in which walks soon forget where they began.

The first panel of W (see `schur`) is converged. The other columns have their short paths, and a rank-one term
supplies the rest of their known row sums. Search logs mix that well. Where tags keep to topics, the check
here fails, and `sampled_schur` takes over.
"""

from functools import partial

import numpy as np

from querykin.core.arrays import Doubles, Floats, Ids, Longs
from querykin.core.workers import Workers, spans
from querykin.measures.terms.folkrank.bipartition import Bipartition
from querykin.measures.terms.folkrank.inverse import invert
from querykin.measures.terms.folkrank.schur import ShortPaths, place_columns, refined, subtract_from_degrees
from querykin.measures.terms.folkrank.scores import TermNodes
from querykin.measures.terms.simd_panels import PANEL_WIDTH
from querykin.measures.topk import lists_of

_FEW_TRIPLES = 20
"""The list of a term with fewer triples is always refined, as its paths are too few to spread evenly."""
_LEAST_ERROR_A_DOUBT = 0.15
"""A list's error is taken to be at least this share of its doubt. Well-mixed graphs measure 0.15 to 0.35."""
_LARGEST_ERROR = 0.025
"""A list is refined if a score's error could reach this share of the largest."""
_MOST_REFINED = 0.1
"""Past this share of the lists, refining them would cost more than sampling."""
_PILOT_ERROR = 0.015
"""The most by which a pilot list's error, as a share of its largest score, may exceed the expected."""
_PILOT_MISSES = 0.015
"""The share of the pilot's places that may hold the wrong term."""


def solve_by_rank_one(
    parts: Bipartition, terms: TermNodes, short: ShortPaths, workers: Workers
) -> Longs | None:
    """Every term's top-k keys, or None if the graph does not mix well enough for this.

    The rank-one term has no bound, so one panel of lists is checked by iterative refinement. Half of them are
    a pilot from the most frequent term to the rarest. The other half are the most doubtful, whose errors tell
    which further lists to refine.
    """
    count, half = len(terms.degrees), PANEL_WIDTH // 2
    inverse, uneven = _approximate_system(terms, short, workers)
    invert(inverse, workers)
    found = workers.map(partial(_lists_with_doubts, inverse, uneven, terms), spans(count, PANEL_WIDTH))
    keys, doubts = map(np.concatenate, zip(*found, strict=True))
    is_rare = terms.degrees < 2 * _FEW_TRIPLES
    trusted = np.flatnonzero(~is_rare & (_LEAST_ERROR_A_DOUBT * doubts <= _LARGEST_ERROR))
    if len(trusted) < (1 - _MOST_REFINED) * count:
        return None

    pilot = trusted[(np.linspace(0, 1, half) ** 2 * (len(trusted) - 1)).astype(np.int64)]
    checked = np.r_[pilot, np.argsort(-doubts * ~is_rare, kind="stable")[:half]]
    truth = terms.scores(refined(parts, terms, inverse, checked, workers))
    errors, misses = _errors(keys[checked], truth, checked, terms)
    ratio = np.max(errors[half:] / doubts[checked[half:]], initial=_LEAST_ERROR_A_DOUBT)
    unexplained = errors[:half] - ratio * doubts[pilot]
    if unexplained.max() > _PILOT_ERROR or misses[:half].mean() > _PILOT_MISSES:
        return None
    keys[checked] = terms.best(truth, checked)

    left = np.setdiff1d(np.flatnonzero(is_rare | (ratio * doubts > _LARGEST_ERROR)), checked)
    if len(left) > _MOST_REFINED * count:
        return None
    if len(left):
        keys[left] = terms.best(terms.scores(refined(parts, terms, inverse, left, workers)), left)
    return keys


def _approximate_system(terms: TermNodes, short: ShortPaths, workers: Workers) -> tuple[Floats, Doubles]:
    """D_H - W from one pass, and how far the rank-one term is from what each diagonal entry seems to lack."""
    count, damping = len(terms.degrees), terms.damping
    paths, missed = short.weights.copy(), short.missed.copy()
    place_columns(paths, 0, short.first_panel)
    missed[:PANEL_WIDTH] = 0

    # Half of any node's edges lead to terms, which fixes each row sum of W.
    lacking = np.maximum(terms.degrees * damping**2 / (2 - damping) - paths.sum(axis=1, dtype=np.float64), 0)
    lacking[:PANEL_WIDTH] = 0
    shares = lacking / np.maximum(np.bincount(terms.components, lacking)[terms.components], 1e-30)

    def add_rank_one(start: int, stop: int) -> None:
        even = np.outer(lacking[start:stop].astype(np.float32), shares[start:].astype(np.float32))
        paths[start:stop, start:] += even * (terms.components[start:stop, None] == terms.components[start:])

    workers.map(add_rank_one, spans(count, PANEL_WIDTH))
    # A pass leaves at most d²/4 of what was missing.
    return subtract_from_degrees(paths, terms), np.abs(missed / (1 - damping**2 / 4) - lacking * shares)


def _lists_with_doubts(
    inverse: Floats, uneven: Doubles, terms: TermNodes, start: int, stop: int
) -> tuple[Longs, Doubles]:
    """The keys of these terms, and each list's *doubt*: a rough guess at its error over its largest score."""
    keys = terms.best(terms.scores(inverse[start:stop]), np.arange(start, stop))
    lists = lists_of(keys, terms.cut)
    rows, targets = lists.sources(), lists.targets
    sources, returns = start + rows, np.maximum(inverse.diagonal() - 1 / terms.degrees, 1e-30)
    pairs = np.abs(inverse[sources, targets])
    # A pair's error is about that of its terms' diagonals if the two are alike, and smaller if not.
    likeness = pairs / np.sqrt(returns[sources] * returns[targets])
    direct = np.sqrt(uneven[sources] * uneven[targets] * likeness) / terms.degrees[sources]
    errors = terms.scale * (direct + pairs * uneven[targets]) / _largest(lists.scores, rows, len(keys))[rows]
    return keys, _largest(errors, rows, len(keys))


def _largest(values: Floats | Doubles, rows: Ids, count: int) -> Doubles:
    """The largest absolute value in each of `count` rows. It is never quite 0, so it can be divided by."""
    largest = np.full(count, 1e-30)
    np.maximum.at(largest, rows, np.abs(values))
    return largest


def _errors(keys: Longs, truth: Floats, sources: Longs, terms: TermNodes) -> tuple[Doubles, Doubles]:
    """Each list's worst error over its largest score, and the share of its places that hold the wrong term.

    `truth` has the right scores, as sources by terms.
    """
    lists, best = lists_of(keys, terms.cut), lists_of(terms.best(truth, sources), terms.cut)
    rows = lists.sources()
    true_scores, largest = truth[rows, lists.targets], _largest(best.scores, rows, len(keys))[rows]
    missed = true_scores < best.scores[best.offsets[rows + 1] - 1] - 1e-5 * largest
    errors = _largest((lists.scores - true_scores) / largest, rows, len(keys))
    return errors, np.bincount(rows, missed, len(keys)) / keys.shape[1]
