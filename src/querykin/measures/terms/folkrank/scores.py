"""From a solver's y to FolkRank's top k: score(t, s) = scale · (degree(s) · y_t(s) - baseline(s))."""

from typing import NamedTuple

import numpy as np

from querykin.core.arrays import Doubles, Floats, Ids, Longs
from querykin.core.jit import kernel
from querykin.core.sparse import roots
from querykin.core.workers import spans
from querykin.graphs.structures import Posts
from querykin.measures.job import Job, TopKSpec
from querykin.measures.terms.matrices import TermMatrices
from querykin.measures.topk import keep_best, key_of, keys_for

_BLOCK_POSTS = 1_000_000


class TermNodes(NamedTuple):
    """What turns y into lists. Arrays are indexed by term node, that is, by falling frequency."""

    degrees: Doubles
    baseline: Doubles
    """The visits from a uniformly random start."""
    components: Ids
    twins: Longs
    """A row for each term, with the first and the last of the terms that have the very same posts."""
    cut: TopKSpec
    scale: float
    """(1 - damping) · terms / (nodes + terms), which turns a difference of visits into a score."""
    damping: float

    @classmethod
    def of(cls, matrices: TermMatrices, job: Job, baseline: Doubles) -> "TermNodes":
        posts, order, cut = matrices.posts, matrices.by_frequency, job.cut
        nodes, tie_rank = posts.term_count + posts.user_count + posts.resource_count, cut.tie_rank[order]
        return cls(
            term_degrees(matrices),
            baseline,
            components_of(posts)[order],
            _twins(posts, order),
            TopKSpec(cut.top, cut.offered[order], tie_rank, np.argsort(tie_rank).astype(np.int32)),
            # PageRank is linear, so a preference of `term_count` at one term only scales that term's scores.
            (1 - job.damping) * posts.term_count / (nodes + posts.term_count),
            job.damping,
        )

    def scores(self, values: Floats | Doubles) -> Floats:
        """The scores for y given as sources by terms."""
        visits = values * self.degrees
        visits -= self.baseline
        visits *= self.scale
        return visits.astype(np.float32, order="C")

    def best(self, scores: Floats, sources: Longs) -> Longs:
        """The top-k keys of `sources`, from the offered terms in each one's component."""
        keys = keys_for(self.cut, len(sources))
        _select(scores, sources, self, keys)
        return keys


def term_degrees(matrices: TermMatrices) -> Doubles:
    """Each term node's degree, which is twice its triples. A term without any counts as having degree 1."""
    degrees: Doubles = np.maximum(2.0 * matrices.frequency[matrices.by_frequency], 1)
    return degrees


@kernel
def _select(scores: Floats, sources: Longs, terms: TermNodes, keys: Longs) -> None:
    twins, components, cut = terms.twins, terms.components, terms.cut
    for row in range(len(sources)):
        source = sources[row]
        for term in range(len(twins)):
            # Twins share one score, so that rounding does not break their tie.
            twin = twins[term, 1] if twins[term, 0] == source else twins[term, 0]
            key = key_of(np.float64(scores[row, twin]), cut.tie_rank[term])
            if key < keys[row, -1] or term == source:
                continue
            if cut.offered[term] and components[term] == components[source]:
                keep_best(keys, row, key)


def _twins(posts: Posts, order: Ids) -> Longs:
    """`TermNodes.twins`, found by summing a random number for each of a term's posts."""
    sums, rng = np.zeros(posts.term_count), np.random.default_rng(0)
    for start, stop in spans(len(posts.user), _BLOCK_POSTS):
        offsets = posts.offsets[start : stop + 1]
        numbers = np.repeat(rng.random(stop - start), np.diff(offsets))
        sums += np.bincount(posts.terms[offsets[0] : offsets[-1]], numbers, len(sums))
    _, first, group = np.unique(sums[order], return_index=True, return_inverse=True)
    last = np.zeros_like(first)
    np.maximum.at(last, group, np.arange(len(group)))
    return np.column_stack([first, last])[group]


def components_of(posts: Posts) -> Ids:
    """Label each term with the lowest term of its connected component."""
    parents = np.arange(posts.term_count, dtype=np.int32)
    for owners, count in ((posts.user, posts.user_count), (posts.resource, posts.resource_count)):
        _join_terms(posts.offsets, posts.terms, owners, np.full(count, -1, np.int32), parents)
    return roots(parents.astype(np.int64)).astype(np.int32)


@kernel
def _join_terms(offsets: Longs, terms: Ids, owners: Ids, first_terms: Ids, parents: Ids) -> None:
    """Join each term to the first one that its post's owner was seen with, by Rem's union-find."""
    for post in range(len(owners)):
        if first_terms[owners[post]] < 0:
            first_terms[owners[post]] = terms[offsets[post]]
        for at in range(offsets[post], offsets[post + 1]):
            one, other = first_terms[owners[post]], terms[at]
            while parents[one] != parents[other]:
                if parents[one] < parents[other]:
                    one, other = other, one
                above = parents[one]
                parents[one] = parents[other]
                one = above
