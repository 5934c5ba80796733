"""The five term measures: beside their peers on the `aol` log, then on shapes that they were not tuned on."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from benchmarks.harness import Row, timed
from benchmarks.term_inputs import SEARCH_SHAPES, aol_posts, bookmarks, mined_posts, search_log
from benchmarks.term_peers import PowerIteration, cosine_seconds, earlier_folkrank, unit_rows
from querykin.core.workers import Workers
from querykin.measures.job import Job, TopKSpec
from querykin.measures.terms.context import cooccurrence, resource_context, tag_context, user_context
from querykin.measures.terms.folkrank.rank import folkrank
from querykin.measures.terms.folkrank.scores import components_of
from querykin.measures.terms.matrices import TermMatrices

TOP = 10
CONTEXTS = {
    "resource-context": (resource_context, "by_resource"),
    "user-context": (user_context, "by_user"),
    "tag-context": (tag_context, "cooccurrence"),
}


def errors(listed, truth):
    """Each list's worst error, largest true score and count of the true top 10, ties allowed."""
    found = []
    for (targets, scores), row in zip(listed, truth, strict=True):
        best = np.sort(row[np.isfinite(row)])[-TOP:]
        if len(best):
            largest = np.abs(best).max()
            hits = np.sum(row[targets] >= best[0] - 1e-6 * largest) * TOP / len(best)
            found.append((np.abs(scores - row[targets]).max(initial=0), largest, hits))
    return np.array(found).T


class Case:
    """One set of posts. Count matrices are built, and kernels compiled, before any measure is timed."""

    def __init__(self, posts):
        for terms, scale in ((1100, 0.01), (5000, 0.0005)):  # one for each way that FolkRank samples
            few = TermMatrices(bookmarks(scale, terms=terms, topics=5), Workers())
            for measure in (cooccurrence, tag_context, folkrank):
                measure(few, Job(TopKSpec.of(TOP, np.ones(terms, bool))))
        self.posts, self.job = posts, Job(TopKSpec.of(TOP, np.ones(posts.term_count, bool)))
        self.matrices = TermMatrices(posts, self.job.workers)
        self.built = timed(lambda: [getattr(self.matrices, name) for _, name in CONTEXTS.values()])

    def run(self, measure):
        return timed(lambda: measure(self.matrices, self.job))

    def sample(self, count):
        """Half evenly over the frequency ranks, half evenly over their logarithms."""
        terms = self.posts.term_count
        ranks = np.r_[
            np.geomspace(1, terms, count // 2, endpoint=False) - 1,
            np.linspace(terms - 1, 0, count // 2, endpoint=False),
        ]
        return self.matrices.by_frequency[ranks.astype(int)]

    def check_exact(self, lists, sample, truth):
        truth[np.arange(len(sample)), sample] = 0
        error, _, hits = errors(listed(lists, sample), np.where(truth > 0, truth, -np.inf))
        accuracy = f"{len(sample)} rows: {hits.mean():.2f} of the top 10, errors up to {error.max():.0e}"
        return accuracy, bool(error.max() <= 1e-5 and hits.min() == TOP)

    def check_cosines(self, lists, matrix):
        unit, sample = unit_rows(getattr(self.matrices, matrix).scipy().astype(np.float64)), self.sample(64)
        return self.check_exact(lists, sample, (unit @ unit[sample].T).T.toarray())

    def check_counts(self, lists):
        posts, sample = self.posts, self.sample(64)
        shape = len(posts.user), posts.term_count
        by_post = csr_array((np.ones(len(posts.terms), np.int32), posts.terms, posts.offsets), shape)
        return self.check_exact(lists, sample, (by_post[:, sample].T @ by_post).toarray())

    def check_converged(self, lists, count):
        power, sample = PowerIteration(self.matrices, self.job.damping), self.sample(count)
        ranks = power.from_terms_and_anywhere(sample, 1e-5)
        return check_folkrank(listed(lists, sample), self.folkranks(sample, ranks[:-1], ranks[-1]))

    def folkranks(self, sample, personal, baseline):
        posts, components = self.posts, components_of(self.posts)
        boost = posts.term_count / (2 * posts.term_count + posts.user_count + posts.resource_count)
        scores = np.where(components == components[sample, None], boost * (personal - baseline), -np.inf)
        scores[np.arange(len(sample)), sample] = -np.inf
        return scores


def listed(lists, sample):
    return [(lists.targets[lists.span(term)], lists.scores[lists.span(term)]) for term in sample]


def check_folkrank(lists, truth):
    error, largest, hits = errors(lists, truth)
    worst = (error / largest).max()
    accuracy = f"{len(truth)} rows: {hits.mean():.2f} of the top 10, errors up to {worst:.2%} of the largest"
    return accuracy, bool(hits.mean() >= 9.8 and worst <= 0.03)


def contexts(bench):
    case = Case(aol_posts(bench, bench.scale))
    for name, (measure, matrix) in CONTEXTS.items():
        ours = case.run(measure)
        seconds = cosine_seconds(getattr(case.matrices, matrix).scipy(), TOP)
        ratio = min(seconds.values()) / ours.seconds
        accuracy, accurate = case.check_cosines(ours.value, matrix)
        yield Row(
            f"`{name}`, top 10 for {case.posts.term_count:,} terms",
            ours,
            ", ".join(f"{peer} {took:.1f} s" for peer, took in seconds.items()),
            f"{ratio:.1f}× the best",
            "at least 3×",
            accurate and ratio >= 3,
            accuracy,
        )


def folkrank_beside_scipy(bench):
    case = Case(aol_posts(bench, bench.scale))
    ours, sample = case.run(folkrank), case.sample(16)
    power = PowerIteration(case.matrices, case.job.damping)
    peer, baseline = timed(lambda: power.from_terms(sample, 1e-9)), power.from_anywhere(1e-9)[-1]
    rounds = [case.folkranks(sample, personal, baseline) for personal in peer.value]
    accuracy, accurate = check_folkrank(listed(ours.value, sample), rounds[-1])

    def is_close_enough(scores):
        best = np.argsort(-scores)[:, :TOP]
        return check_folkrank(zip(best, np.take_along_axis(scores, best, 1), strict=True), rounds[-1])[1]

    enough = 1 + list(map(is_close_enough, rounds)).index(True)
    ratio = peer.seconds / len(sample) * case.posts.term_count / ours.seconds
    peers = f"scipy power iteration on all cores {peer.seconds / len(sample):.2f} s a term"
    peers += f", {len(rounds)} rounds"
    if earlier := earlier_folkrank(bench, case.posts, TOP):
        peers += f"; 0.1.0: {earlier.seconds:.1f} s"
    yield Row(
        f"`folkrank`, top 10 for {case.posts.term_count:,} terms",
        ours,
        peers,
        f"{ratio:.0f}×; {ratio * enough / len(rounds):.0f}× if scipy stops at round {enough}, when within 3%",
        "at least 500×",
        accurate and ratio >= 500,
        accuracy,
    )


def all_five(title, posts, folkrank_rows=10):
    case = Case(posts)
    size = f"{posts.term_count:,} terms, {posts.user_count:,} users, {posts.resource_count:,} resources"
    yield Row(f"{title}: count matrices", case.built, result=f"{len(posts.terms):,} triples, {size}")

    checks = {"cooccurrence": (cooccurrence, case.check_counts)}
    checks |= {
        name: (measure, partial(case.check_cosines, matrix=matrix))
        for name, (measure, matrix) in CONTEXTS.items()
    }
    checks["folkrank"] = folkrank, partial(case.check_converged, count=folkrank_rows)
    # All are run before any is checked, so that the checks' memory is not counted.
    runs = {name: case.run(measure) for name, (measure, _) in checks.items()}
    for name, (_, check) in checks.items():
        accuracy, accurate = check(runs[name].value)
        yield Row(f"{title}: `{name}`", runs[name], target="accuracy", met=accurate, accuracy=accuracy)


def another_seed(bench, share=1):
    scale = bench.scale * share
    return all_five(f"`aol` at scale {scale:g}, another seed", aol_posts(bench, scale, seed=1))


def many_terms(bench):
    return all_five("`aol`, 100,000 terms", aol_posts(bench, bench.scale, seed=1, max_terms=100_000))


def many_resources(bench, share=1):
    scale = bench.scale * share
    return all_five(f"Generated bookmarks at scale {scale:g}", bookmarks(scale, seed=2))


def beside_earlier(bench, title, posts, rows, every=1, most_gib=None):
    """FolkRank alone, beside 0.1.0 if that is at hand. `rows` lists are checked."""
    case = Case(posts)
    ours = case.run(folkrank)
    accuracy, met = case.check_converged(ours.value, rows)
    del case
    job, target = f"{title}: `folkrank`", "accuracy"
    if most_gib:
        met, target = met and ours.peak_gib < most_gib, f"{target}; under {most_gib} GiB"
    if not (earlier := earlier_folkrank(bench, posts, TOP, every)):
        return Row(job, ours, target=target, met=met, accuracy=accuracy)
    peer, ratio = (
        f"0.1.0: {earlier.seconds:,.1f} s, {earlier.peak_gib:.1f} GiB",
        earlier.seconds / ours.seconds,
    )
    peer += f", projected from one in {every} of its sampled terms" if every > 1 else ""
    return Row(job, ours, peer, f"{ratio:.1f}× as fast", f"3×; {target}", met and ratio >= 3, accuracy)


def folkrank_on_bookmarks(bench):
    title = f"Generated bookmarks at scale {bench.scale:g}"
    yield beside_earlier(bench, title, bookmarks(bench.scale, seed=2), rows=16, most_gib=6)


def folkrank_on_many_terms(bench):
    posts = aol_posts(bench, bench.scale, seed=1, max_terms=100_000)
    yield beside_earlier(bench, f"`aol` at scale {bench.scale:g}, 100,000 terms", posts, rows=48, every=16)


def folkrank_on_shapes(bench):
    for shape in SEARCH_SHAPES:
        yield beside_earlier(bench, f"`{shape}`", mined_posts(search_log(bench, shape, seed=2)), rows=128)


def no_users(bench):
    return all_five("`liu`, whose queries stand in for users", mined_posts(bench.log("liu")))


def search_shapes(bench):
    for shape in SEARCH_SHAPES:
        yield from all_five(f"`{shape}`", mined_posts(search_log(bench, shape, seed=1)), folkrank_rows=128)


def real_logs(bench):
    logs = {"Last.fm": "lastfm-hetrec/triples.tsv.gz", "Best Buy": "bestbuy-xbox/clicks.csv"}
    for title, path in logs.items():
        yield from all_five(title, mined_posts(bench.shared / "data" / path), folkrank_rows=128)


SECTIONS = {
    "term-contexts": contexts,
    "folkrank": folkrank_beside_scipy,
    "terms-seed-tenth": partial(another_seed, share=0.1),
    "terms-bookmarks-tenth": partial(many_resources, share=0.1),
    "terms-shapes": search_shapes,
    "terms-real": real_logs,
}
LONG_SECTIONS = {
    "terms-seed": another_seed,
    "terms-100k": many_terms,
    "terms-bookmarks": many_resources,
    "terms-no-users": no_users,
    "folkrank-bookmarks": folkrank_on_bookmarks,
    "folkrank-100k": folkrank_on_many_terms,
    "folkrank-shapes": folkrank_on_shapes,
}
"""Minutes each, so they run only when named."""
