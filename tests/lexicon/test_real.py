import json
import subprocess
import sys

import querykin


def test_best_buy_is_ranked_to_the_published_standard(shared, tmp_path):
    model = querykin.mine(shared / "data/bestbuy-xbox/clicks.csv", methods="fused", min_users=2, quiet=True)
    model.export("pairs", tmp_path / "pairs.csv", include_rare=True)
    command = [sys.executable, shared / "tools/score_pairs.py", tmp_path / "pairs.csv"]
    figures = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    least = {"p@1": 0.88, "map@10": 0.82, "same_precision": 0.95, "same_recall@10": 0.6}
    assert {name: figures[name] for name in least if figures[name] < least[name]} == {}
