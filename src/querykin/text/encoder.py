"""A pretrained text encoder, run with ONNX Runtime while mining. Only its own files are ever downloaded."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from querykin.core.arrays import Floats
from querykin.core.errors import QuerykinError
from querykin.core.workers import Workers, spans

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
_NETWORK_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
"""In order of preference. The 8-bit network is a quarter of the size and twice as fast."""
_TOKENIZER_FILE = "tokenizer.json"
_HUB_PATIENCE_SECONDS = 3
_BATCH_TEXTS = 64
_UNRELATED_WORDS = ("anchor", "butter", "cloud", "engine", "jacket", "lawyer", "piano", "tiger", "window")


class Encoder:
    """Turns texts into unit vectors whose cosine says how alike their meanings are."""

    def __init__(self, name: str) -> None:
        """`name` is a folder, or a model on Hugging Face that has ONNX files."""
        import onnxruntime
        from tokenizers import Tokenizer

        self.name = name
        network, vocabulary = _local_files(Path(name)) if Path(name).is_dir() else _hub_files(name)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # batches run side by side instead
        try:
            self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(str(vocabulary))
        except Exception as error:  # neither library has a base class of its own
            raise QuerykinError(f"The encoder {name} cannot be loaded: {error}") from None
        tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        self._unknown = {self._tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")}
        unrelated = self.encode(_UNRELATED_WORDS, Workers(1))
        self.baseline = float(np.nanmean((unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)]))
        """The cosine of unrelated words, which differs from one encoder to the next."""

    def encode(self, texts: Sequence[str], workers: Workers) -> Floats:
        """Return a row for each of one or more texts. It is NaN where the encoder cannot read a character."""
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch(list(texts))]
        # An 8-bit network's output shifts a little with the rest of the batch. Batches are chosen by hash,
        # so that one new term disturbs one batch and not all.
        buckets, grouped = 1 << (len(texts) // (4 * _BATCH_TEXTS)).bit_length(), defaultdict(list)
        for place, text in enumerate(texts):
            grouped[len(tokens[place]), zlib.crc32(text.encode()) % buckets].append(place)
        batches = list(grouped.values())
        means = workers.map(
            lambda n, _: self._mean_vectors([tokens[p] for p in batches[n]]), spans(len(batches), 1)
        )
        vectors = np.concatenate(means)[np.argsort(np.concatenate(batches))]
        vectors[[not self._unknown.isdisjoint(ids) for ids in tokens]] = np.nan
        units: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return units

    def _mean_vectors(self, tokens: list[list[int]]) -> Floats:
        ids = np.array(tokens, np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(
            None, {each.name: known[each.name] for each in self._session.get_inputs()}
        )[0]
        means: Floats = output.mean(axis=1) if output.ndim == 3 else output
        return means


def _local_files(folder: Path) -> tuple[Path, Path]:
    network = next((folder / name for name in _NETWORK_FILES if (folder / name).is_file()), None)
    if not (network and (folder / _TOKENIZER_FILE).is_file()):
        raise QuerykinError(
            f"The encoder {folder} needs {_TOKENIZER_FILE} and one of {', '.join(_NETWORK_FILES)}."
        )
    return network, folder / _TOKENIZER_FILE


def _hub_files(name: str) -> tuple[Path, Path]:
    """From the cache if they are there, so that only the first run asks the hub."""
    import huggingface_hub as hub

    try:
        cached = [hub.try_to_load_from_cache(name, file) for file in (_TOKENIZER_FILE, *_NETWORK_FILES)]
        if isinstance(cached[0], str) and (
            network := next((f for f in cached[1:] if isinstance(f, str)), None)
        ):
            return Path(network), Path(cached[0])
        # The download itself retries for half a minute, so a missing network is found out first.
        hub.get_hf_file_metadata(hub.hf_hub_url(name, _TOKENIZER_FILE), timeout=_HUB_PATIENCE_SECONDS)
        network = next((file for file in _NETWORK_FILES if hub.file_exists(name, file)), None)
        paths = [
            Path(hub.hf_hub_download(name, file)) for file in (network, _TOKENIZER_FILE) if network and file
        ]
    except Exception as error:  # the hub's own errors, or those of its HTTP client
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise QuerykinError(
            f"The encoder {name} is not on this machine, and could not be downloaded ({cause})."
        ) from None
    if not paths:
        raise QuerykinError(f"The encoder {name} has none of {', '.join(_NETWORK_FILES)}.")
    return paths[0], paths[1]
