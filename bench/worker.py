"""Runs one engine on one model, in a frozen process."""

import atexit
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.engines import Feeds, Runner, Setup
from bench.frozen import FrozenProcess
from tools.models.inputs import Array

# A run longer than this hardly notices what the caches held before it.
_LONGEST_WARM_UP = 0.1


@dataclass(frozen=True)
class Start:
    """How a fresh process, its engine imported, got to its first answer."""

    version: str
    answer: list[Array]
    load_ms: float
    run_ms: float


class Worker(FrozenProcess):
    """One engine with one compiled model. Use it in a `with` statement.

    It loads in the background until `start` is read, which all calls do.
    """

    def __init__(
        self, setup: Setup, path: Path, threads: int, example: Feeds
    ) -> None:
        super().__init__(str(setup), _Server)
        self.setup = setup
        self.load(path, threads, example)

    def load(self, path: Path, threads: int, example: Feeds) -> None:
        """Replaces the model, whose `start` must have been read."""
        vars(self).pop("start", None)
        self.send("load", self.setup, path, threads, example)

    @cached_property
    def start(self) -> Start:
        return Start(*self.receive())

    def answer(self, feeds: Feeds) -> list[Array]:
        """The outputs for `feeds`, which become the inputs of `take_turn`."""
        return list(self._ask("answer", feeds))

    def take_turn(self, seconds: float) -> list[float]:
        """Warms up, then runs for `seconds`. Milliseconds a run."""
        return list(self._ask("take_turn", seconds))

    def _ask(self, *request: object) -> Any:
        _ = self.start
        return self.call(*request)


def answer_once(setup: Setup, path: Path, feeds: Feeds) -> list[Array]:
    with Worker(setup, path, 1, feeds) as worker:
        return worker.start.answer


_kept: dict[str, Worker] = {}


def kept_worker(
    setup: Setup, path: Path, threads: int, example: Feeds
) -> Worker:
    """Like a new Worker, but each set-up has one process until we exit."""
    worker = _kept.get(str(setup))
    if worker is not None and worker.is_alive:
        worker.load(path, threads, example)
    else:
        worker = _kept[str(setup)] = Worker(setup, path, threads, example)
        atexit.register(worker.close)
    return worker


class _Server:
    """The other end of a Worker."""

    _run: Runner
    _feeds: Feeds
    _last_ms: float

    def load(
        self, setup: Setup, path: Path, threads: int, example: Feeds
    ) -> tuple[str, list[Array], float, float]:
        module = setup.import_module()
        begin = time.perf_counter()
        self._run = setup.load(module, path, threads, example)
        load_ms = (time.perf_counter() - begin) * 1e3
        answer = self.answer(example)
        version = module.__version__.partition("-")[0]
        return version, answer, load_ms, self._last_ms

    def answer(self, feeds: Feeds) -> list[Array]:
        self._feeds = feeds
        return list(self._timed_run())

    def take_turn(self, seconds: float) -> list[float]:
        if self._last_ms < _LONGEST_WARM_UP * 1e3:
            self._run(self._feeds)
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while not times or time.perf_counter() < deadline:
            self._timed_run()
            times.append(self._last_ms)
        return times

    def _timed_run(self) -> Iterable[Array]:
        begin = time.perf_counter()
        outputs = self._run(self._feeds)
        self._last_ms = (time.perf_counter() - begin) * 1e3
        return outputs


def time_in_turns(
    workers: Sequence[Worker], rounds: int, seconds: float
) -> list[list[float]]:
    """Each worker's times over `rounds` turns that total about `seconds`.

    Short turns in rotating order spread the machine's moods over all engines.
    """
    times: list[list[float]] = [[] for _ in workers]
    for round_number in range(rounds):
        for offset in range(len(workers)):
            turn = (round_number + offset) % len(workers)
            times[turn] += workers[turn].take_turn(seconds / rounds)
    return times
