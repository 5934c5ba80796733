"""How well `fused` ranks Best Buy's queries, beside other methods and without each of its features."""

import runpy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.harness import Bench, Row, Timed, timed

TARGETS = {"p@1": 0.88, "map@10": 0.82, "same_precision": 0.95, "same_recall@10": 0.6}
LINK_MEASURES = ("jaccard", "cosine", "simrank", "simrank++", "walk", "session")
EMBEDDER = "Xenova/all-MiniLM-L6-v2"
FEATURE_GROUPS = {
    "the weights for clicks": ("agreement of clicks", "clicks proven alike", "clicks proven apart"),
    "what each word costs to leave out": ("cost of the words left over", "cost of the cheaper side"),
    "where the extra words lead": ("extra words belong to these results",),
    "letters in common": ("letters in common",),
    "the weights for numbers": ("number on one side", "numbers that differ"),
    "the weight for retyping": ("retyped",),
}


class BestBuy:
    def __init__(self, bench: Bench) -> None:
        from scripts.fitting.fused import Labelled

        folder = bench.shared / "data" / "bestbuy-xbox"
        self.labelled = Labelled(folder / "clicks.csv", folder / "intents.tsv")
        self.texts = self.labelled.graph.queries.texts.arrow().to_pylist()
        tool = runpy.run_path(str(bench.shared / "tools" / "score_pairs.py"))
        intents = {row["query"]: row["intent"] for row in tool["rows"](folder / "intents.tsv", "\t")}
        self._score = partial(tool["score"], intent=intents)

    def row(self, job: str, rank: Callable, targeted: bool = False) -> Row:
        from querykin.core.results import RELATIONS

        run = timed(rank)
        lists = run.value
        relations = [RELATIONS[code][0] for code in lists.relations] or [None] * len(lists.targets)
        pairs = [
            {"source": self.texts[source], "target": self.texts[target], "rank": place, "relation": relation}
            for place, (source, target, relation) in enumerate(
                zip(lists.sources(), lists.targets, relations, strict=True)
            )
        ]
        figures = {name: value for name, value in self._score(pairs).items() if name in TARGETS}
        return Row(
            job,
            Timed(run.seconds, run.peak_gib),
            result=", ".join(f"{name} {value:.3f}" for name, value in figures.items()),
            target=", ".join(f"{name} {least}" for name, least in TARGETS.items()) if targeted else "",
            met=all(figures[name] >= least for name, least in TARGETS.items()) if targeted else None,
        )

    def nearest(self, similarities: np.ndarray):
        """The lists of a dense matrix, under the same floor and spec as the others."""
        from querykin.core.arrays import Lists

        spec = self.labelled.spec
        scores = np.where(spec.offered & ~np.eye(len(self.texts), dtype=bool), similarities, -np.inf)
        best = spec.by_tie_rank[
            np.argsort(-scores[:, spec.by_tie_rank], axis=1, kind="stable")[:, : spec.top]
        ]
        return Lists(
            np.arange(len(best) + 1) * spec.top, best.ravel(), np.take_along_axis(scores, best, 1).ravel()
        )


def letter_cosines(texts: list[str]) -> np.ndarray:
    """Tf-idf over the runs of two to four letters within each word."""
    from scipy.sparse import csr_array

    grams = [
        (row, f" {word} "[start : start + size])
        for row, text in enumerate(texts)
        for word in text.split()
        for size in (2, 3, 4)
        for start in range(len(word) + 3 - size)
    ]
    rows, names = zip(*grams, strict=True)
    counts = csr_array((np.ones(len(rows)), (rows, np.unique(names, return_inverse=True)[1])))
    vectors = (counts * (1 + np.log((1 + len(texts)) / (1 + (counts > 0).sum(axis=0))))).tocsr()
    products = (vectors @ vectors.T).toarray()
    return products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))


def embedding_cosines(texts: list[str]) -> np.ndarray:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(EMBEDDER, "tokenizer.json"))
    tokenizer.padding = None
    encode = tokenizer.compile().encode
    session, sums = onnxruntime.InferenceSession(hf_hub_download(EMBEDDER, "onnx/model.onnx")), []
    for text in texts:
        ids = np.array([encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        sums.append(session.run(None, inputs)[0][0].sum(axis=0))
    vectors = np.array(sums)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors @ vectors.T


def quality(bench: Bench) -> Iterator[Row]:
    data = BestBuy(bench)
    labelled, measurer = data.labelled, data.labelled.measurer
    yield data.row("`fused` on Best Buy, with the shipped weights", lambda: measurer.lists("fused"), True)
    yield data.row(
        "`fused`, each family held out of the fit", lambda: labelled.held_out_lists(measurer.learning), True
    )
    for name in LINK_MEASURES:
        yield data.row(f"`{name}`", partial(measurer.lists, name))
    yield data.row("letter n-grams, tf-idf", lambda: data.nearest(letter_cosines(data.texts)))
    yield data.row("all-MiniLM-L6-v2", lambda: data.nearest(embedding_cosines(data.texts)))


def features(bench: Bench) -> Iterator[Row]:
    """Each figure is refitted, and held out by family."""
    data = BestBuy(bench)
    labelled, learning = data.labelled, data.labelled.measurer.learning
    no_filler = learning.deletions._replace(filler=np.zeros_like(learning.deletions.filler))
    yield data.row(
        "`fused` without learnt filler",
        partial(labelled.held_out_lists, replace(learning, deletions=no_filler)),
    )
    for name, unused in FEATURE_GROUPS.items():
        yield data.row(f"`fused` without {name}", partial(labelled.held_out_lists, learning, unused))


SECTIONS = {"quality": quality, "features": features}
