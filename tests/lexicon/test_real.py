import json
import subprocess
import sys

import pytest

import querykin


def test_best_buy_is_ranked_to_the_published_standard(shared, tmp_path):
    model = querykin.mine(shared / "data/bestbuy-xbox/clicks.csv", methods="fused", min_users=2, quiet=True)
    model.export("pairs", tmp_path / "pairs.csv", include_rare=True)
    command = [sys.executable, shared / "tools/score_pairs.py", tmp_path / "pairs.csv"]
    figures = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    least = {"p@1": 0.88, "map@10": 0.82, "same_precision": 0.95, "same_recall@10": 0.6}
    assert {name: figures[name] for name in least if figures[name] < least[name]} == {}


def test_best_buys_rules_mend_most_of_the_next_months_empty_searches(shared):
    folder = shared / "data/bestbuy-xbox"
    model = querykin.mine(
        folder / "clicks.csv", catalog=folder / "catalog.csv", until="2011-09-30", quiet=True
    )
    score = model.review().replay(folder / "clicks.csv", since="2011-10-01", quiet=True).with_rules
    assert (score.no_result < 0.127, score.mean_reciprocal_rank > 0.58, score.worse < 0.001) == (
        True,
        True,
        True,
    )
    assert "mw3 => modern warfare 3" in {str(rule.link) for rule in model.review().rules() if rule.ships()}
    assert model.rewrite("mortal kombat").corrected == "mortal kombat"


@pytest.mark.long
def test_a_typo_that_looks_like_two_words_does_not_make_them_synonyms(shared):
    log = shared / "data/homedepot/train.csv.gz"
    model = querykin.mine(log, catalog=log, where="relevance >= 2", min_users=1, quiet=True)
    pairs = {frozenset(rule.link.pair) for rule in model.review().rules()}
    assert not pairs & set(map(frozenset, [("tile", "table"), ("tape", "table"), ("blade", "blue")]))
    assert frozenset(("bathtub", "tub")) in pairs
