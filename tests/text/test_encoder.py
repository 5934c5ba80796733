import os
import socket

import numpy as np
import pytest

import querykin
from querykin.core.workers import Workers
from querykin.text.encoder import DEFAULT_ENCODER, Encoder
from tests.support import crowd, log_of, missing, run, write_csv

ROWS = crowd("lawyer", "a", 5) + crowd("attorney", "b", 5) + crowd("banana", "c", 5) + crowd("kettle", "d", 5)


@pytest.fixture(scope="module")
def encoder():
    if not (os.environ.get("CI") or os.environ.get("QUERYKIN_SHARED")):
        missing("downloads the encoder, so it runs only beside the real data sets")
    return Encoder(DEFAULT_ENCODER)


@pytest.fixture
def offline(tmp_path):
    """An environment with an empty cache, whose hub is a closed port on this machine."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.lower().endswith(("_proxy", "_encoder"))
        }
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{unused.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
        }
        yield kept | hub


def test_vectors_tell_meanings_apart_whatever_the_threads(encoder):
    texts = ["fridge", "refrigerator", "ladder", "𓀀"]
    vectors = encoder.encode(texts, Workers(1))
    assert vectors[0] @ vectors[1] > 0.7 > vectors[0] @ vectors[2]
    assert np.isnan(vectors[3]).all()
    assert np.array_equal(vectors, encoder.encode(texts, Workers(2)), equal_nan=True)


def test_the_encoder_finds_a_synonym_that_no_click_shows(encoder):
    model = querykin.mine(log_of("user query resource", ROWS), encoder=encoder.name, quiet=True)
    assert model.info()["encoder"] == encoder.name
    assert model.related("lawyer")[0].target == "attorney"
    assert not [rule for rule in model.review().rules() if rule.ships()]


def test_without_a_network_mining_goes_on_unless_the_encoder_was_named(tmp_path, offline):
    log = write_csv(tmp_path / "log.csv", "user query resource", ROWS)
    assert "Mining goes on without it" in run("mine", log, "-o", tmp_path / "m", env=offline).stderr
    assert querykin.load(tmp_path / "m").info()["encoder"] is None
    named = run("mine", log, "-o", tmp_path / "n", "--encoder", DEFAULT_ENCODER, env=offline, status=2)
    assert "could not be downloaded" in named.stderr


def test_a_folder_that_holds_no_encoder_is_named(tmp_path):
    with pytest.raises(querykin.QuerykinError, match=r"needs tokenizer\.json"):
        Encoder(str(tmp_path))
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("damaged")
    with pytest.raises(querykin.QuerykinError, match="cannot be loaded"):
        Encoder(str(tmp_path))
