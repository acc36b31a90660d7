"""A set-up to be measured, and the process in which it runs."""

import importlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.decoders.engines import Engine, Prompt
from bench.decoders.results import Role
from bench.frozen import FrozenProcess
from tools.models.inputs import Array


@dataclass(frozen=True)
class Entry:
    """One way to run one file on one engine."""

    engine: str
    setup: str
    role: Role
    module: str
    # Given the module, the path, the threads and the cache's capacity.
    load: Callable[[Any, Path, int, int], Engine]
    path: Path
    prompts: Sequence[Prompt] = ()
    # What a step reads of the weights, and of the cache for each position.
    weight_bytes: int = 0
    cache_bytes: int = 0
    decode_only: bool = False

    def __str__(self) -> str:
        return f"{self.engine} ({self.setup})"

    def launch(self) -> FrozenProcess:
        """A process that begins to import the engine, and then to answer.

        Its first answer is the engine's version.
        """
        process = FrozenProcess(str(self), _Server)
        process.send("prepare", self)
        return process


class _Server:
    """The methods that the process of an Entry offers."""

    def prepare(self, entry: Entry) -> str:
        self._entry = entry
        self._module = importlib.import_module(entry.module)
        return str(self._module.__version__)

    def load(self, threads: int, capacity: int) -> None:
        entry = self._entry
        self._engine: Any = entry.load(
            self._module, entry.path, threads, capacity
        )

    def reset(self) -> None:
        self._engine.reset()

    def prefill(self) -> None:
        self._steps = self._engine.generate(self._entry.prompts)
        self._first_token = next(self._steps)

    def decode(self, steps: int) -> float:
        """Seconds a step, after one more that wakes the engine's threads."""
        next(self._steps)
        begin = time.perf_counter()
        for _ in range(steps):
            next(self._steps)
        return (time.perf_counter() - begin) / steps

    def answer(self) -> tuple[int, Array]:
        """The first token and its logits. It ends the decoding."""
        self._steps.close()
        return self._first_token, self._engine.first_logits()

    def all_logits(self, ids: Prompt) -> Any:
        return self._engine.all_logits(ids)
