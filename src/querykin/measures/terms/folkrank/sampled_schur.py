"""FolkRank with every term in the head, for a large graph whose walks keep to their topics.

The long paths of W (see `schur`) are sampled, and added to the short ones. The inverse then supplies every
walk through further terms.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from querykin.core.arrays import Doubles, Floats, Ids, Lists, Longs
from querykin.core.workers import spans
from querykin.measures.terms.folkrank.bipartition import Bipartition
from querykin.measures.terms.folkrank.graph import Folksonomy
from querykin.measures.terms.folkrank.inverse import invert
from querykin.measures.terms.folkrank.long_paths import hit_weight, long_path_hits
from querykin.measures.terms.folkrank.schur import refined
from querykin.measures.terms.folkrank.scores import TermNodes
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.terms.simd_panels import PANEL_WIDTH
from querykin.measures.topk import lists_of

_FIRST_WALKS, _FIRST_ROUNDS = 512, 4
"""Each term starts with this many rounds of this many walks, whose spread gives the first variances."""
_MOST_WALKS = 2**19
"""The longest round, whose queues take 12 MiB."""
_STANDARD_ERROR = 0.005
"""The standard error aimed at in a listed score, as a share of the list's largest."""
_LARGEST_STANDARD_ERROR = 0.01
"""A list that ends above this, a third of the promised accuracy, is corrected by Gauss-Seidel."""
_WALKS_A_TRIPLE = 1 / 16
"""A term stops at this many walks for each triple of the graph, a few times the cost of correcting its list.

It is not less, since Gauss-Seidel takes as long for one list as for a whole panel.
"""


class _Samples(NamedTuple):
    """What the walks from each term tell of their own errors."""

    walks: Doubles
    hit_rates: NDArray[np.float16]
    """Sources by terms: the hits of one walk, on average."""
    dispersions: Doubles
    """The variance of the hits at a source's best terms, over their mean."""


def solve_all_terms(matrices: TermMatrices, terms: TermNodes, paths: Floats) -> Longs:
    """Every term's top-k keys. `paths` has the weights of the short paths, and is overwritten."""
    workers, blocks = matrices.workers, spans(len(paths), PANEL_WIDTH)
    samples = _add_long_paths(matrices, terms, paths)
    # Half of any node's edges lead to terms, which fixes each row sum of W. The diagonal is set from that.
    paths *= -1
    row_sums = terms.degrees * (1 - terms.damping**2 / (2 - terms.damping))
    paths[np.diag_indices(len(paths))] += row_sums - paths.sum(axis=1, dtype=np.float64)
    invert(paths, workers)

    def select(start: int, stop: int) -> Longs:
        return terms.best(terms.scores(paths[start:stop]), np.arange(start, stop))

    keys = np.vstack(workers.map(select, blocks))
    doubtful = _doubtful(lists_of(keys, terms.cut), terms, samples, paths)
    if len(doubtful):
        values = refined(Bipartition.of(matrices), terms, paths, doubtful, workers)
        keys[doubtful] = terms.best(terms.scores(values), doubtful)
    return keys


def _add_long_paths(matrices: TermMatrices, terms: TermNodes, paths: Floats) -> _Samples:
    """Complete W by sampling."""
    graph, blocks = Folksonomy.of(matrices, from_terms=False), spans(len(paths), PANEL_WIDTH)
    samples = _Samples(np.zeros(len(paths)), np.empty(paths.shape, np.float16), np.zeros(len(paths)))
    matrices.workers.map(partial(_sample_rows, matrices, graph, terms, paths, samples), blocks)
    densities = (samples.walks / terms.degrees).astype(np.float32)

    def symmetrise(start: int, stop: int) -> None:
        # Each pair was sampled from both its terms, and each estimate counts by its walks a unit of degree.
        rows, columns = paths[start:stop, start:], paths[start:, start:stop].T
        own = densities[start:stop, None]
        rows[:] = columns[:] = columns + own / (own + densities[start:]) * (rows - columns)

    matrices.workers.map(symmetrise, blocks)
    return samples


def _sample_rows(
    matrices: TermMatrices,
    graph: Folksonomy,
    terms: TermNodes,
    paths: Floats,
    samples: _Samples,
    start: int,
    stop: int,
) -> None:
    """Add the long paths to these rows of W, sampling each in rounds until its standard error is small."""
    damping, weight = terms.damping, hit_weight(terms.damping)
    degrees, rows, walks = terms.degrees[start:stop], paths[start:stop], samples.walks[start:stop]
    # A list is guessed from its row alone, as if walks spread by degree once they have met another term.
    onward = damping**2 / (2 - damping)
    later = onward**2 / (1 - onward) * terms.degrees / terms.degrees.sum()
    guessing = terms._replace(baseline=terms.baseline - later)
    hits, squares = np.zeros((2, *rows.shape), np.float32)
    more, active, rounds = np.full(len(rows), float(_FIRST_WALKS)), np.arange(len(rows)), 0
    while len(active):
        rounds, sources = rounds + 1, start + active
        for row, source in zip(active.tolist(), sources.tolist(), strict=True):
            found = long_path_hits(matrices, graph, source, more[row], damping, source << 48 | rounds << 40)
            hits[row] += found
            squares[row] += found * found / np.float32(more[row])
        walks[active] += more[active]
        if rounds < _FIRST_ROUNDS:
            continue
        samples.hit_rates[sources] = rates = hits[active] / walks[active, None]
        visits = rows[active] / degrees[active, None] + weight * rates
        lists = lists_of(terms.best(guessing.scores(visits / terms.degrees), sources), terms.cut)
        owners = lists.sources()
        # A few rounds say little about one term's variance, so it is pooled over the list.
        listed = hits[active[owners], lists.targets].astype(float)
        deviations = squares[active[owners], lists.targets] - listed**2 / walks[active[owners]]
        deviation, total = (np.bincount(owners, part, len(active)) for part in (deviations, listed))
        samples.dispersions[sources] = (
            np.maximum(deviation, 0) / (rounds - 1) * walks[active] / np.maximum(total, 1e-30)
        )
        # Other blocks may not have begun, but each term will get its first rounds.
        variances = _variances(sources[owners], lists.targets, terms, samples, _FIRST_ROUNDS * _FIRST_WALKS)
        need = (_relative_errors(lists, variances, terms) / _STANDARD_ERROR) ** 2
        more[active] = np.minimum(walks[active] * np.clip(1.1 * need - 1, 0.5, 7), _MOST_WALKS)
        active = active[(need > 1) & (walks[active] < _WALKS_A_TRIPLE * len(matrices.posts.terms))]
    rows += hits * (weight * degrees / walks).astype(np.float32)[:, None]


def _variances(
    sources: Ids | Longs, targets: Ids, terms: TermNodes, samples: _Samples, target_walks: Doubles | float
) -> Doubles:
    """The variance of the visits from each source to its target along long paths, sampled from both ends."""
    walks = samples.walks[sources] + target_walks * terms.degrees[sources] / terms.degrees[targets]
    of_one_walk = samples.dispersions[sources] * samples.hit_rates[sources, targets]
    variances: Doubles = hit_weight(terms.damping) ** 2 * of_one_walk / walks
    return variances


def _relative_errors(lists: Lists, variances: Doubles, terms: TermNodes) -> Doubles:
    """Each list's largest standard error over its largest score, from the variances of its visits."""
    worst, largest = np.full((2, len(lists.offsets) - 1), [[0], [1e-30]])
    np.maximum.at(worst, lists.sources(), variances)
    np.maximum.at(largest, lists.sources(), np.abs(lists.scores))
    errors: Doubles = terms.scale * np.sqrt(worst) / largest
    return errors


def _doubtful(lists: Lists, terms: TermNodes, samples: _Samples, inverse: Floats) -> Longs:
    """The terms whose final lists have too large a standard error."""
    sources, targets, degrees = lists.sources(), lists.targets, terms.degrees
    # An error in a pair's own paths counts once for each visit to either term from itself.
    returns = degrees * inverse.diagonal()
    variances = _variances(sources, targets, terms, samples, samples.walks[targets])
    variances *= (returns[sources] * returns[targets]) ** 2
    # The errors in the two terms' other paths move a small share of all the visits between them. That matters
    # where the baseline cancels nearly all of those.
    walks = samples.walks + _FIRST_ROUNDS * _FIRST_WALKS * degrees / degrees.mean()
    moved = hit_weight(terms.damping) * degrees[targets] * inverse[sources, targets]
    variances += moved**2 * (1 / walks[sources] + 1 / walks[targets])
    return np.flatnonzero(_relative_errors(lists, variances, terms) > _LARGEST_STANDARD_ERROR)
