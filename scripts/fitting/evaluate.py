"""Score the lexicon and the spelling corrector on each log, with models that were fitted without that log.

    python -m scripts.fitting.evaluate

It prints the rows for terms and spelling in docs/quality.md, as defined in the shared tools/score_quality.py.
"""

import runpy
from collections import Counter
from collections.abc import Mapping
from unittest.mock import patch

import querykin
from querykin.lexicon.classifier import Classifier, shipped_classifier
from querykin.lookup.spelling import shipped_weights
from scripts.fitting import lexicon, spelling
from scripts.fitting.logs import LOGS, shared_data

TOOL = runpy.run_path(str(shared_data().parent / "tools" / "score_quality.py"))


def mined_with(name: str, classifier: Classifier, encoder: str | None) -> querykin.Model:
    with patch("querykin.lexicon.learn.shipped_classifier", lambda: classifier):
        return LOGS[name].mine(top=20, encoder=encoder)


def report(
    title: str, classifiers: Mapping[str, Classifier], weights: dict[str, float], encoder: str | None
) -> None:
    print(title)
    total = Counter()
    for name, classifier in classifiers.items():
        model = mined_with(name, classifier, encoder)
        pairs = model.pairs(level="terms", include_rare=True).to_pylist()
        counts = TOOL["count_terms"](pairs, LOGS[name].folder / "term-pairs.tsv")
        total.update(counts)
        print(f"  {name:14}", TOOL["figures"](counts), flush=True)
        if name == "homedepot":
            corrections = TOOL["rows"](LOGS[name].folder / "corrections.csv")
            with patch("querykin.lookup.spelling.shipped_weights", lambda: weights):
                print(
                    f"  {'spelling':14}",
                    TOOL["score_spelling"](
                        lambda text, model=model: model.rewrite(text).corrected, corrections
                    ),
                )
    print(f"  {'all':14}", TOOL["figures"](total), flush=True)


def main() -> None:
    examples = lexicon.all_examples()
    held_out = {name: lexicon.fit([each for each in examples if each.log != name]) for name in TOOL["LOGS"]}
    weights = spelling.fit(
        [choice for name in spelling.GENERATED_FROM for choice in spelling.generated(LOGS[name])]
    )
    report("Each log left out of the fit", held_out, weights, None)
    report("The same with --encoder none", held_out, weights, "none")
    report("The shipped models", dict.fromkeys(held_out, shipped_classifier()), shipped_weights(), None)


if __name__ == "__main__":
    main()
