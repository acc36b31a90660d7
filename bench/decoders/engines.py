"""Gearshift and its peers as greedy generators, behind one interface."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tools.models.decoders.by_hand import HandFed
from tools.models.inputs import Array

Prompt = list[int]


class Engine(Protocol):
    """A loaded model. Only Gearshift takes several prompts at once."""

    def reset(self) -> None:
        """Forgets the last prompt. This is not timed."""

    def generate(self, prompts: Sequence[Prompt]) -> Iterator[int]:
        """Yields the first sequence's token at each step, and never stops."""

    def first_logits(self) -> Array:
        """The logits from which the first of those tokens was chosen."""


class Gearshift:
    def __init__(
        self, gearshift: Any, path: Path, threads: int, capacity: int
    ) -> None:
        self._session_class = gearshift.Session
        self._model = gearshift.load(path).compile(threads=threads)
        self._options = {"capacity": capacity, "cache_dtype": "float16"}
        self._generator = gearshift.Generator(self._model, **self._options)

    def reset(self) -> None:
        self._generator.reset()

    def generate(self, prompts: Sequence[Prompt]) -> Iterator[int]:
        self._prompt = prompts[0]
        if len(prompts) == 1:
            yield from self._generator.generate(self._prompt, stop_tokens=[])
        else:
            for step in self._generator.generate_batch(prompts, stop_tokens=[]):
                yield step[0]

    def first_logits(self) -> Array:
        return np.array(self._generator.logits(self._prompt))

    def all_logits(self, ids: Prompt) -> Array:
        session = self._session_class(self._model, **self._options)
        return np.array(
            session.run({"input_ids": np.array([ids])})["logits"][0]
        )


class GenAi:
    def __init__(
        self, genai: Any, path: Path, threads: int, capacity: int
    ) -> None:
        genai.disable_telemetry_events()
        session = {"intra_op_num_threads": threads, "inter_op_num_threads": 1}
        # A least length keeps it from choosing the stop token.
        search = {"max_length": capacity, "min_length": capacity, "top_k": 1}
        # With SmolLM2-135M, a prompt of 2,048 in chunks takes 310 MB against
        # 394, and is no slower.
        search["chunk_size"] = 256
        changes = {
            "model": {"decoder": {"session_options": session}},
            "search": search,
        }
        config = genai.Config(str(path))
        config.overlay(json.dumps(changes))
        self._model = genai.Model(config)
        parameters = genai.GeneratorParams(self._model)
        self._generator = genai.Generator(self._model, parameters)

    def reset(self) -> None:
        self._generator.rewind_to(0)

    def generate(self, prompts: Sequence[Prompt]) -> Iterator[int]:
        self._generator.append_tokens(np.array(prompts[0], np.int32))
        self._first = np.array(self._generator.get_logits()).ravel()
        while True:
            self._generator.generate_next_token()
            yield int(self._generator.get_next_tokens()[0])

    def first_logits(self) -> Array:
        return self._first


class Plain:
    """Plain runs, with the cache fed back by hand."""

    def __init__(self, decoder: HandFed) -> None:
        self._decoder = decoder

    def reset(self) -> None:
        self._decoder.reset()

    def generate(self, prompts: Sequence[Prompt]) -> Iterator[int]:
        self._first = logits = self._decoder.step(prompts[0])[-1].copy()
        while True:
            yield (token := int(logits.argmax()))
            logits = self._decoder.step([token])[-1]

    def first_logits(self) -> Array:
        return np.array(self._first)

    def all_logits(self, ids: Prompt) -> Array:
        self.reset()
        return self._decoder.step(ids)


def plain_gearshift(gearshift: Any, path: Path, threads: int, _: int) -> Plain:
    model = gearshift.load(path).compile(threads=threads)
    return Plain(HandFed.on_gearshift(model, path.parent))


def plain_onnxruntime(ort: Any, path: Path, threads: int, _: int) -> Plain:
    ort.disable_telemetry_events()
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = ort.InferenceSession(path, options, ["CPUExecutionProvider"])
    return Plain(HandFed.on_onnxruntime(session, path.parent))
