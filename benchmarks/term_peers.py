"""Term measures by other libraries and 0.1.0. Each starts from the count matrices and uses every core."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

from benchmarks.baseline import baseline_python
from benchmarks.harness import Timed, timed
from benchmarks.term_inputs import bookmarks
from querykin.core.workers import spans, spans_by_cost, usable_cores

DENSE_WIDTH = 20_000
"""Dense numpy is left out for wider matrices, on which it would take minutes to hours."""


def unit_rows(counts):
    lengths = np.sqrt(counts.power(2).sum(axis=1))
    values = counts.data / np.repeat(lengths, np.diff(counts.indptr))
    return sparse.csr_matrix((values, counts.indices, counts.indptr), shape=counts.shape)


def cosine_seconds(counts, top):
    """Each peer's time, by name. It finds `top + 1`, as a row's best match is itself."""
    import similaripy
    from implicit.nearest_neighbours import all_pairs_knn
    from sparse_dot_topn import sp_matmul_topn

    cores, top = usable_cores(), top + 1

    def similari():
        return similaripy.cosine(counts, k=top, verbose=False, num_threads=cores)

    def dot_topn():
        unit = unit_rows(counts)
        return sp_matmul_topn(unit, unit.T.tocsr(), top, n_threads=cores)

    def knn():
        columns = unit_rows(counts).T.tocsr().astype(np.float64)
        return all_pairs_knn(columns, top, num_threads=cores, show_progress=False)

    def dense():
        unit = unit_rows(counts).toarray()
        cosines = unit @ unit.T
        with ThreadPoolExecutor(cores) as pool:
            blocks = [cosines[start:stop] for start, stop in spans(len(cosines), 64)]
            return list(pool.map(lambda rows: np.argpartition(rows, -top)[:, -top:].copy(), blocks))

    peers = {"similaripy": similari, "sparse_dot_topn": dot_topn, "implicit": knn}
    if counts.shape[1] <= DENSE_WIDTH:
        peers["dense numpy"] = dense
    return {name: timed(peer).seconds for name, peer in peers.items()}


_EARLIER_FOLKRANK = """
import sys, time
import numpy as np
from querykin.graphs.structures import Posts
from querykin.measures.job import Cut, Job
from querykin.measures.selection import empty_keys
from querykin.measures.terms import folkrank, walks
from querykin.measures.terms.matrices import TermMatrices

top, every, sample_all, left_out = int(sys.argv[1]), int(sys.argv[2]), walks._sampled, 0

def sample_some(sampler, from_head, sources, workers):
    global left_out
    keys, settled, started = empty_keys(len(sources), top), np.ones(len(sources), bool), time.perf_counter()
    keys[::every], settled[::every] = sample_all(sampler, from_head, sources[::every], workers)
    left_out = (every - 1) * (time.perf_counter() - started)
    return keys, settled

walks._sampled = sample_some
for path in sys.argv[3:]:
    fields = list(np.load(path).values())
    posts = Posts(*fields[:4], *map(int, fields[4:]))
    job = Job(Cut.of(top, np.ones(posts.term_count, bool)))
    matrices = TermMatrices(posts, job.workers)
    matrices.by_user, matrices.by_resource, matrices.cooccurrence
    left_out, started = 0, time.perf_counter()
    folkrank.rank(matrices, job)
print(time.perf_counter() - started + left_out)
"""


def earlier_folkrank(bench, posts, top, every=1):
    """0.1.0's time for FolkRank, after two small inputs have compiled its kernels, or None without 0.1.0.

    Of the terms that it samples, only one in `every` is run, and the time of the others is projected.
    """
    inputs = [*(bookmarks(0.0005, terms=terms, topics=5) for terms in (200, 1000)), posts]
    paths = [bench.run_folder / f"posts-{place}.npz" for place in range(len(inputs))]
    for path, fields in zip(paths, inputs, strict=True):
        np.savez(path, *fields)
    run = baseline_python(bench, "-c", _EARLIER_FOLKRANK, top, every, *paths)
    return run and Timed(float(run.value), run.peak_gib)


class PowerIteration:
    """PageRank by scipy, for a batch of preferences, with the matrix's rows shared out among the cores."""

    def __init__(self, matrices, damping):
        users, resources = matrices.by_user.scipy(), matrices.by_resource.scipy()
        offsets, _, *owners = matrices.posts[:4]
        posts = sparse.csr_array(
            (np.diff(offsets).astype(np.float32), owners), (users.shape[1], resources.shape[1])
        )
        grid = [[None, users, resources], [users.T, None, posts], [resources.T, posts.T, None]]
        sizes = [users.shape[0], *posts.shape]
        self.terms, self.nodes, self.damping = sizes[0], sum(sizes), damping
        bands = [
            sparse.hstack(
                [sparse.csr_array((size, size) if part is None else part, dtype="f4") for part in row]
            )
            for size, row in zip(sizes, grid, strict=True)
        ]
        shares = damping / np.concatenate([band.sum(axis=1, dtype=np.float64) for band in bands])
        self._blocks = []
        for first, band in zip(np.cumsum([0, *sizes]), bands, strict=False):
            for start, stop in spans_by_cost(np.diff(band.indptr) + 1, 2_000_000):
                block = band[start:stop].astype(np.float64)
                block.data *= shares[block.indices]
                self._blocks.append((slice(first + start, first + stop), block))

    def from_terms(self, terms, tolerance):
        preferences = np.zeros((self.nodes, len(terms)))
        preferences[terms, np.arange(len(terms))] = 1
        return self._iterate(preferences, tolerance)

    def from_anywhere(self, tolerance):
        return self._iterate(np.full((self.nodes, 1), 1 / self.nodes), tolerance)

    def from_terms_and_anywhere(self, terms, tolerance):
        """Only the last round of both, for a check that is not timed. The row from anywhere comes last."""
        preferences = np.zeros((self.nodes, len(terms) + 1))
        preferences[terms, np.arange(len(terms))], preferences[:, -1] = 1, 1 / self.nodes
        return self._iterate(preferences, tolerance)[-1]

    def _iterate(self, preferences, tolerance):
        """Preferences by terms after each round, until no L1 change is above the tolerance."""
        now, after, rounds = preferences.copy(), np.empty_like(preferences), []
        preferences *= 1 - self.damping

        def step(block):
            rows, matrix = block
            np.add(matrix @ now, preferences[rows], out=after[rows])
            return np.abs(after[rows] - now[rows]).sum(axis=0)

        with ThreadPoolExecutor(usable_cores()) as pool:
            while True:
                change = sum(pool.map(step, self._blocks)).max()
                now, after = after, now
                rounds.append(now[: self.terms].T.copy())
                if change < tolerance:
                    return rounds
