import pytest

from querykin.measures import topk
from querykin.measures.terms import matrices
from querykin.measures.terms.folkrank import bipartition, gauss_seidel, inverse, rank
from querykin.measures.terms.simd_panels import PANEL_WIDTH


@pytest.fixture
def as_if_large(monkeypatch):
    """Small inputs take the ways of large ones: many blocks, runs and tiles, and a head that is not all."""
    monkeypatch.setattr(matrices, "_BLOCK_TRIPLES", 200)
    monkeypatch.setattr(topk, "_BLOCK_ENTRIES", 200)
    monkeypatch.setattr(rank, "_EXACT_NODES", 0)
    monkeypatch.setattr(rank, "_FEW_TERMS", PANEL_WIDTH)
    monkeypatch.setattr(rank, "_HEAD_TERMS", PANEL_WIDTH)
    monkeypatch.setattr(bipartition, "_HUBS", 20)
    monkeypatch.setattr(bipartition, "_BLOCK_ENTRIES", 200)
    monkeypatch.setattr(gauss_seidel, "_RUN_ENTRIES", 1000)
    monkeypatch.setattr(gauss_seidel, "_RUN_ENTRIES_A_TERM", 1)
    monkeypatch.setattr(inverse, "_TILE", 48)
