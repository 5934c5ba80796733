import pytest

from benchmarks.entities import LEAST_GAINS, best_buy_precisions, zerozero_shares


@pytest.mark.parametrize("source", LEAST_GAINS)
def test_entities_improve_on_w_simrank(shared, tmp_path, source):
    precisions = best_buy_precisions(shared, tmp_path, source)
    assert precisions["e-simrank"] - precisions["w-simrank"] >= LEAST_GAINS[source]


def test_linking_beats_alias_look_up(shared, tmp_path):
    shares = zerozero_shares(shared, tmp_path)
    assert shares["linker"] > shares["look-up"] > 0.5
