"""Runs an engine in a process that is frozen whenever it is not its turn.

So its workers may spin between runs, as they do by default, without taking
time from another engine; and a crash costs one row of a table.
"""

import atexit
import ctypes
import multiprocessing
import os
import re
import signal
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

from bench.engines import Feeds, Runner, Setup
from tools.models.inputs import Array

_PR_SET_PDEATHSIG = 1
# A run longer than this hardly notices what the caches held before it.
_LONGEST_WARM_UP = 0.1


class EngineError(Exception):
    """An engine refused a model or crashed."""


@dataclass(frozen=True)
class Start:
    """How a fresh process, its engine imported, got to its first answer."""

    version: str
    answer: list[Array]
    load_ms: float
    run_ms: float


class Worker:
    """One engine with one compiled model. Use it in a `with` statement.

    It loads in the background until `start` is read, which all calls do.
    """

    def __init__(
        self, setup: Setup, path: Path, threads: int, example: Feeds
    ) -> None:
        self.setup = setup
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,))
        self._process.start()
        theirs.close()
        self.load(path, threads, example)

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def load(self, path: Path, threads: int, example: Feeds) -> None:
        """Replaces the model, whose `start` must have been read."""
        vars(self).pop("start", None)
        self._send("load", self.setup, path, threads, example)

    @cached_property
    def start(self) -> Start:
        return Start(*self._receive())

    def answer(self, feeds: Feeds) -> list[Array]:
        """The outputs for `feeds`, which become the inputs of `take_turn`."""
        return list(self._ask("answer", feeds))

    def take_turn(self, seconds: float) -> list[float]:
        """Warms up, then runs for `seconds`. Milliseconds a run."""
        return list(self._ask("take_turn", seconds))

    def peak_megabytes(self) -> float:
        """The most memory that the whole process has had resident."""
        return float(self._ask("peak_megabytes"))

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, *request: object) -> Any:
        _ = self.start
        self._send(*request)
        return self._receive()

    def _send(self, *request: object) -> None:
        self._signal(signal.SIGCONT)
        # A process that has died is reported on receiving.
        with suppress(ConnectionError):
            self._pipe.send(request)

    def _receive(self) -> Any:
        try:
            error, reply = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            error = f"crashed with status {self._process.exitcode}"
        self._signal(signal.SIGSTOP)
        if error is not None:
            raise EngineError(f"{self.setup}: {error}")
        return reply

    def _signal(self, number: signal.Signals) -> None:
        if self._process.pid is not None and self.is_alive:
            os.kill(self._process.pid, number)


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

    def peak_megabytes(self) -> float:
        # Not getrusage, whose figure starts from the parent's.
        status = Path("/proc/self/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6

    def _timed_run(self) -> Iterable[Array]:
        begin = time.perf_counter()
        outputs = self._run(self._feeds)
        self._last_ms = (time.perf_counter() - begin) * 1e3
        return outputs


def _serve(pipe: Connection) -> None:
    # A frozen process would never notice that its parent is gone.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # What an engine prints must not get into the results.
    os.dup2(2, 1)
    server = _Server()
    while True:
        method, *arguments = pipe.recv()
        try:
            pipe.send((None, getattr(server, method)(*arguments)))
        except Exception as error:
            pipe.send((str(error) or repr(error), None))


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
