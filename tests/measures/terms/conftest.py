import pytest

from querykin.measures.terms import (
    crossings,
    elimination,
    entries,
    inverse,
    matrices,
    sides,
    sweeps,
    walks,
)
from querykin.measures.terms.folkrank import rank as folkrank


@pytest.fixture
def as_if_large(monkeypatch):
    """Small inputs take the ways of large ones: many blocks, runs and tiles, and a head that is not all."""
    monkeypatch.setattr(matrices, "_BLOCK_TRIPLES", 200)
    monkeypatch.setattr(entries, "_BLOCK_ENTRIES", 200)
    monkeypatch.setattr(folkrank, "_EXACT_NODES", 0)
    monkeypatch.setattr(sides, "_HUBS", 20)
    monkeypatch.setattr(crossings, "_RUN_ENTRIES", 1000)
    monkeypatch.setattr(sweeps, "_RUN_TRIPLES", 1000)
    monkeypatch.setattr(inverse, "_TILE", 48)
    monkeypatch.setattr(elimination, "_HEAD_TERMS", crossings.LANES)
    monkeypatch.setattr(walks, "_HEAD_TERMS", sweeps.LANES)
