"""How much quantising changes a language model's predictions."""

import math
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from bench.decoders import engines, files, lineups, text
from bench.decoders.entry import Entry
from bench.decoders.results import Divergence
from bench.engines import ORT, US
from tools.models.inputs import Array
from tools.process import core_count

_PASSAGES, _LENGTH = 8, 192
# The first tokens of a passage have too little before them to be typical.
_SKIPPED = 16


def reference(model: str) -> Entry:
    """The float model, on an engine that is neither of the two compared."""
    path = files.fetched(f"{model}-genai-fp32") / "model.onnx"
    load = engines.plain_onnxruntime
    return Entry(ORT, "float32", "aside", "onnxruntime", load, path)


def divergences(model: str, widths: Sequence[int]) -> list[Divergence]:
    """Of Gearshift and llama.cpp at each of these numbers of bits."""
    compared = [
        (bits, make(model, bits))
        for bits in widths
        for make in (lineups.ours, lineups.llama_cpp)
    ]
    scores = _scores(reference(model), [entry for _, entry in compared])
    weights = files.parameter_count(model)
    return [
        Divergence(
            *(model, bits, entry.engine, entry.setup),
            bits_per_weight=8 * _file_bytes(entry, model, bits) / weights,
            kl=float(kl.mean()),
            kl_error=float(kl.std() / math.sqrt(kl.size)),
            same_top=float(same_top.mean()),
        )
        for (bits, entry), (kl, same_top) in zip(compared, scores, strict=True)
    ]


def _file_bytes(entry: Entry, model: str, bits: int) -> int:
    if entry.engine == US:
        return files.saved_bytes(model, bits)
    return entry.path.stat().st_size


def _scores(exact: Entry, entries: Sequence[Entry]) -> list[Array]:
    """For each entry, the result of `compare` over all the passages."""
    parts: list[list[Array]] = [[] for _ in entries]
    with ExitStack() as stack:
        processes = [stack.enter_context(e.launch()) for e in (exact, *entries)]
        for process in processes:
            process.receive()
            process.call("load", min(core_count(), 8), _LENGTH)
        for ids in text.passages(*[_LENGTH] * _PASSAGES):
            logits = (p.call("all_logits", ids)[_SKIPPED:] for p in processes)
            expected = next(logits)
            for part, actual in zip(parts, logits, strict=True):
                part.append(compare(actual, expected))
    return [np.concatenate(part, axis=1) for part in parts]


def compare(actual: Array, expected: Array) -> Array:
    """For each row of logits: KL(expected || actual), and if the tops agree."""
    exact, rough = _log_softmax(expected), _log_softmax(actual)
    kl = (np.exp(exact) * (exact - rough)).sum(axis=1, dtype=np.float64)
    return np.stack([kl, actual.argmax(axis=1) == expected.argmax(axis=1)])


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    result: Array = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return result
