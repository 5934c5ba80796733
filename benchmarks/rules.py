"""Whether the rules help, in a real OpenSearch, and what they cost on a large model."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Bench, Row, timed, timed_command

_LEAST_GAIN, _MOST_WORSE = 0.06, 0.005


def rules(bench: Bench) -> Iterator[Row]:
    """Mine Best Buy before October, and search its titles for each later click."""
    from tests.engines import servers
    from tests.engines.proof import Proof

    if not servers.installed("opensearch"):
        sys.exit("Skipped: run .ci/install-engines first.")
    with servers.opensearch() as server:
        proof = Proof(server, bench.shared, server.folder / "no-decisions.jsonl")
        plain, replay = timed(proof.without_rules), timed(proof.replay)

        def judged(job: str, run: Any, replayed: Any = None) -> Row:
            found = run.value
            met = found.no_result <= plain.value.no_result / 2 and found.worse < _MOST_WORSE
            met &= found.mean_reciprocal_rank >= plain.value.mean_reciprocal_rank + _LEAST_GAIN
            target = f"no result halved, MRR +{_LEAST_GAIN}, worse under {_MOST_WORSE:.1%}"
            agreement = f"replay: {figures_text(replayed)}" if replayed else ""
            return Row(job, run, result=figures_text(found), target=target, met=met, accuracy=agreement)

        yield Row(
            "No rules",
            plain,
            result=figures_text(plain.value),
            accuracy=f"replay: {figures_text(replay.value.without_rules)}",
        )
        yield judged("`--to opensearch`", timed(proof.with_settings), replay.value.with_rules)
        files = "`--to solr` and `--to stopwords`"
        yield judged(files, timed(proof.with_stop_filter), replay.value.with_stop_filter)
        yield judged(
            f"{files}, `zero_terms_query: all`", timed(lambda: proof.with_stop_filter(zero_terms_query="all"))
        )
        controls = {
            "No rules, `fuzziness: AUTO`": lambda: proof.without_rules(fuzziness="AUTO"),
            "No rules, `operator: or`": lambda: proof.without_rules(operator="or"),
            "Junk control: frequent failing queries find the bestseller": proof.junk_control,
        }
        for job, control in controls.items():
            run = timed(control)
            yield Row(job, run, result=figures_text(run.value))
        yield Row("`replay` of the same clicks", replay, result=f"{replay.value.clicks:,} clicks")


def rules_large(bench: Bench) -> Iterator[Row]:
    import querykin

    with tempfile.TemporaryDirectory(dir=bench.folder) as scratch:
        model, decisions = Path(scratch) / "model", Path(scratch) / "decisions.jsonl"
        mined = timed_command("mine", bench.log("liu"), "-o", model)
        opened = querykin.load(model)
        stage, count = opened.info()["seconds"]["rules"], len(opened.review(decisions).rules())
        yield Row("Default `mine`, `liu`", mined, result=f"{stage:.1f} s of it to propose {count:,} rules")
        timed_command("decide", "add", "sofa", "couch", "--decisions", decisions)
        export = timed_command("export", model, "--to", "solr", "--decisions", decisions)
        yield Row(
            "`export --to solr`, one rule added by hand",
            export,
            result=f"{len(export.value.splitlines()):,} rules",
        )


def figures_text(found: Any) -> str:
    return f"no result {found.no_result:.1%}, MRR {found.mean_reciprocal_rank:.3f}, worse {found.worse:.2%}"


SECTIONS = {"rules": rules, "rules-large": rules_large}
