"""Running one section and printing its rows as Markdown."""

from importlib import import_module

from benchmarks.harness import Bench, Row

HEADER = "| Job | querykin | Peak GiB | Peers | Result | Target | Accuracy |\n|---|---|---|---|---|---|---|"


def line(row: Row) -> str:
    target = ": ".join(filter(None, [row.target, {True: "met", False: "**missed**", None: ""}[row.met]]))
    seconds = f"{row.ours.seconds:.3g} s" if row.ours.seconds < 1000 else f"{row.ours.seconds:,.0f} s"
    cells = [row.job, seconds, f"{row.ours.peak_gib:.1f}", row.peers, row.result, target, row.accuracy]
    return f"| {' | '.join(cells)} |"


def run_section(module: str, table: str, name: str, bench: Bench) -> None:
    for row in getattr(import_module(module), table)[name](bench):
        print(line(row), flush=True)
