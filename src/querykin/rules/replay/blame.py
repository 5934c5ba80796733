"""Which rule is to blame for a click that ranks worse."""

from collections.abc import Sequence

import numpy as np

from querykin.core.arrays import Bools, Doubles, ranges
from querykin.rules.rule import Link
from querykin.rules.simulator.effects import SearchSimulator
from querykin.rules.simulator.synonym_graph import Rewriter


def tally(
    simulator: SearchSimulator, links: Sequence[Link], ruled: Doubles, plain: Doubles
) -> tuple[Doubles, Doubles, Doubles]:
    """Return the clicks that each rule touches, gains and breaks. No click is broken by more than one.

    `ruled` and `plain` are the reciprocal ranks of the simulator's clicks with all the rules and with none.
    A rule is a suspect for a click that would rank higher without it. That includes a sound rule which only
    lets a search get as far as a bad one, so of several suspects the one with the worst record on its other
    clicks is charged. If two bad rules hide each other, every rule that touches the search is a suspect.
    """
    rewriter, clicks = Rewriter(links), simulator.clicks
    rules, queries = rewriter.touched(simulator.queries)
    sizes = np.diff(clicks.indptr)[queries]
    _, cells = ranges(clicks.indptr[queries], sizes)
    owners, weights = np.repeat(rules, sizes), clicks.data[cells]
    change = ruled[cells] - simulator.rerun(rewriter, queries, rules).reciprocal_ranks()

    def total(shares: Doubles | Bools | int) -> Doubles:
        return np.bincount(owners, weights * shares, len(links)).astype(float)

    suspects = np.bincount(cells, change < 0, len(ruled))[cells]
    record = total(change * (suspects <= 1))
    accused = np.flatnonzero((change < 0) | ((suspects == 0) & (ruled < plain)[cells]))
    accused = accused[np.lexsort((change[accused], record[owners[accused]], cells[accused]))]
    is_charged = np.zeros(len(cells), bool)
    is_charged[accused[np.unique(cells[accused], return_index=True)[1]]] = True
    return total(1), total(change > 0), total(is_charged)
