"""`querykin info`, and the summary that `mine` ends with."""

from collections import Counter
from typing import Annotated, Any

from typer import Option

import querykin
from querykin.cli.options import AsJson, ModelPath
from querykin.cli.output import say, say_json, table

_DISTRIBUTIONS = {
    "query_degrees": "queries with that many results",
    "resource_degrees": "results with that many queries",
    "component_sizes": "components with that many nodes",
}


def info(
    model: ModelPath,
    verify: Annotated[bool, Option("--verify", help="First check every file against its checksum.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show sizes, dropped rows, degrees, settings and timings."""
    opened = querykin.load(model)
    if verify:
        opened.verify()
    facts = opened.info()
    if as_json:
        say_json(facts)
        return
    sections = [summary(facts)]
    if before := facts["before_filters"]:
        rows = [
            ("", "before filters", "after"),
            *((name, count, facts[name]) for name, count in before.items()),
        ]
        sections += ["Click graph:\n" + table(rows, "<>>"), _distributions(facts)]
    sections += [
        "Inputs:\n" + table(((name, f"{size:,} bytes") for name, size in facts["inputs"].items()), "<>"),
        f"Settings: {' '.join(opened.settings.as_flags()) or 'the defaults'}",
        "Seconds:\n" + table(((stage, f"{spent:.2f}") for stage, spent in facts["seconds"].items()), "<>"),
        *facts["notes"],
    ]
    say("\n\n".join(sections))


def summary(facts: dict[str, Any]) -> str:
    def counted(*names: str) -> str:
        return ", ".join(f"{facts[name]:,} {name}" for name in names if facts[name] is not None)

    floor = f"pass the privacy floor of {facts['privacy_floor']}"
    rows = [("Read", f"{facts['rows']:,} rows")]
    rows += [("Dropped", f"{count:,}: {reason}") for reason, count in facts["dropped"].items()]
    if facts["unclicked_searches"]:
        rows.append(("No click", f"{facts['unclicked_searches']:,} searches"))
    if facts["queries"] is not None:
        rows.append(
            ("Queries", f"{counted('queries', 'resources', 'edges')}; {facts['offered_queries']:,} {floor}")
        )
    if facts["terms"] is not None:
        rows.append(("Terms", f"{counted('terms', 'users', 'triples')}; {facts['offered_terms']:,} {floor}"))
    rows.append(("Pairs", ", ".join(f"{method} {count:,}" for method, count in facts["pairs"].items())))
    return table(rows, "<<", indent=0)


def _distributions(facts: dict[str, Any]) -> str:
    """Return a table of degrees and component sizes, in bins that double because the tails are long."""
    binned: dict[str, Counter[int]] = {name: Counter() for name in _DISTRIBUTIONS}
    for name, counts in binned.items():
        for value, count in facts[name]:
            counts[value.bit_length()] += count
    rows = [
        (_bin_label(bits), *(counts[bits] for counts in binned.values()))
        for bits in sorted(set().union(*binned.values()))
    ]
    largest = ("largest", *(facts[name][-1][0] for name in _DISTRIBUTIONS))
    return "Degrees and components:\n" + table([("", *_DISTRIBUTIONS.values()), *rows, largest], "<>>>")


def _bin_label(bits: int) -> str:
    return "1" if bits == 1 else f"{2 ** (bits - 1):,} to {2**bits - 1:,}"
