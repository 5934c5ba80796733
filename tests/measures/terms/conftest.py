import pytest

from querykin.measures import topk
from querykin.measures.terms import matrices
from querykin.measures.terms.folkrank import inverse, rank, schur, sor


@pytest.fixture
def as_if_large(monkeypatch):
    """Small inputs take the ways of large ones: many blocks, runs and tiles, and a head that is not all."""
    monkeypatch.setattr(matrices, "_BLOCK_TRIPLES", 200)
    monkeypatch.setattr(topk, "_BLOCK_ENTRIES", 200)
    monkeypatch.setattr(rank, "_EXACT_NODES", 0)
    monkeypatch.setattr(schur, "_HUBS", 20)
    monkeypatch.setattr(schur, "_RUN_ENTRIES", 1000)
    monkeypatch.setattr(sor, "_RUN_TRIPLES", 1000)
    monkeypatch.setattr(inverse, "_TILE", 48)
    monkeypatch.setattr(schur, "_HEAD_TERMS", schur._PANEL_WIDTH)
    monkeypatch.setattr(rank, "_HEAD_TERMS", sor.SOR_WIDTH)
