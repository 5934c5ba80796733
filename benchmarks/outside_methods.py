"""What methods that read text alone achieve on the labels by which `vote` and `rewrite` are scored."""

import re
import runpy
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Bench, Row, Timed, timed
from benchmarks.quality import embedding_cosines, letter_cosines

_MOST_EDITS = 2


def outside_methods(bench: Bench) -> Iterator[Row]:
    tool = runpy.run_path(str(bench.shared / "tools" / "score_quality.py"))
    data = bench.shared / "data"
    for name, cosines in ("letter n-grams, tf-idf", letter_cosines), ("all-MiniLM-L6-v2", embedding_cosines):
        total: Counter[str] = Counter()
        runs = []
        for log in tool["LOGS"]:
            runs.append(run := timed(partial(_count_terms, tool, data / log / "term-pairs.tsv", cosines)))
            total.update(run.value)
            yield Row(f"{name}, {log}", run, result=_term_figures(tool, run.value))
        together = Timed(sum(run.seconds for run in runs), max(run.peak_gib for run in runs))
        yield Row(f"{name}, all logs", together, result=_term_figures(tool, total))
    corrections = tool["rows"](data / "homedepot" / "corrections.csv")
    run = timed(lambda: tool["score_spelling"](_symspell(data / "homedepot" / "train.csv.gz"), corrections))
    yield Row("symspellpy", run, result="fixed {fixed:.1%}, spoilt {spoilt:.1%}".format(**run.value))


def _count_terms(
    tool: dict[str, Any], labelled: Path, cosines: Callable[[list[str]], np.ndarray]
) -> Counter[str]:
    """Rank each term's labelled candidates. Only terms with one that means the same count in the figures."""
    pairs = tool["rows"](labelled, "\t")
    sources = {pair["source"] for pair in pairs if pair["label"] in tool["SAME"]}
    pairs = [pair for pair in pairs if pair["source"] in sources]
    texts = sorted(sources | {pair["target"] for pair in pairs})
    place, scores = {text: at for at, text in enumerate(texts)}, cosines(texts)
    pairs.sort(key=lambda pair: (-scores[place[pair["source"]], place[pair["target"]]], pair["target"]))
    ranked = [pair | {"rank": rank, "relation": ""} for rank, pair in enumerate(pairs)]
    return tool["count_terms"](ranked, labelled)


def _term_figures(tool: dict[str, Any], counts: Counter[str]) -> str:
    return "mrr {mrr:.3f}, near {near:.3f}, of {0} terms".format(counts["sources"], **tool["figures"](counts))


def _symspell(catalog: Path) -> Callable[[str], str]:
    """Return a corrector towards the words of the titles, which leaves English dictionary words alone."""
    from importlib.resources import files

    from symspellpy import SymSpell, Verbosity

    from querykin.logs.side_tables import read_table

    titles = read_table(str(catalog))["product_title"].unique().to_pylist()
    speller = SymSpell(_MOST_EDITS)
    for word, count in Counter(re.findall(r"[a-z]+", " ".join(titles).lower())).items():
        speller.create_dictionary_entry(word, count)
    dictionary = files("symspellpy") / "frequency_dictionary_en_82_765.txt"
    english = {line.split()[0] for line in dictionary.read_text(encoding="utf-8-sig").splitlines()}

    def correct(match: re.Match[str]) -> str:
        word = match[0]
        return word if word in english else speller.lookup(word, Verbosity.TOP, include_unknown=True)[0].term

    return partial(re.sub, r"[a-z]+", correct)


SECTIONS = {"outside-methods": outside_methods}
