"""The factors by which SimRank++ and E-SimRank weigh a score. Plain Python, so that look-ups can use them."""


def link_evidence(shared: int) -> float:
    """SimRank++'s evidence for two queries with `shared` resources in common."""
    return 1.0 - 0.5**shared


def entity_evidence(shared: int, larger: int) -> float:
    """E-SimRank's evidence, from the entities in common and the size of the larger of the two sets."""
    return (1.0 - 0.5**shared) / (1.0 - 0.5**larger) if larger else 1.0
