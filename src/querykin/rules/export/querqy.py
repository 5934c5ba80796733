"""Querqy's common rules."""

from collections import defaultdict

from querykin.rules.export.layout import lines
from querykin.rules.export.safety import STOP_FILTER, Batch
from querykin.rules.rule import Link
from querykin.text.standard_analyzer import ENGLISH_STOP_WORDS


def querqy(batch: Batch) -> str:
    """No term needs an escape, as those with symbols have been left out."""
    batch.leave_out(_fault)
    instructions = defaultdict(list)
    for _, link in batch.in_order():
        for source, target in link.arrows:
            instructions[source].append(f"  SYNONYM: {target}" if target else "  DELETE")
    blocks = (lines([f"{source} =>", *steps]) for source, steps in sorted(instructions.items()))
    return "\n".join(blocks)


def _fault(link: Link) -> str | None:
    if ":" in link.source + link.target:
        return "Querqy would read the text before a colon as a field"
    ends = (target.split()[end] for _, target in link.arrows if target for end in (0, -1))
    return None if ENGLISH_STOP_WORDS.isdisjoint(ends) else STOP_FILTER.partition(" (")[0]
