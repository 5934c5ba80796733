import numpy as np
import pytest

from querykin.core import spill


@pytest.mark.parametrize("seed", range(4))
def test_a_spool_gives_back_what_went_in(monkeypatch, tmp_path, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(spill, "ON_DISK_FROM_BYTES", 4 * 10**seed)
    parts = [rng.integers(99, size=rng.integers(30)) for _ in range(12)]
    spool = spill.Spool(np.int32, tmp_path)
    for part in parts:
        spool.extend(part)
    whole = spool.finish()
    whole += 1
    spill.evict()
    assert whole.tolist() == (np.concatenate(parts) + 1).tolist()
    assert not list(tmp_path.iterdir())


def test_room_on_disk_outlasts_eviction(monkeypatch, tmp_path):
    monkeypatch.setattr(spill, "ON_DISK_FROM_BYTES", 8)
    values = spill.disk_backed_array(1_200_000, np.float32, tmp_path)
    values[::-1] = np.arange(len(values))
    spill.evict()
    assert np.array_equal(values[::-1], np.arange(1_200_000))
