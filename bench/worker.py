"""Runs an engine in a process that is frozen whenever it is not its turn.

So its workers may spin between runs, as they do by default, without taking
time from another engine; and a crash costs one row of a table.
"""

import ctypes
import multiprocessing
import os
import signal
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

from bench.engines import Engine, Feeds, Runner
from tools.models.inputs import Array

_PR_SET_PDEATHSIG = 1


class EngineError(Exception):
    """An engine refused a model or crashed."""


class Worker:
    """One engine with one compiled model. Use it in a `with` statement."""

    def __init__(
        self, engine: Engine, path: Path, threads: int, example: Feeds
    ) -> None:
        self._name = engine.__name__
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,))
        self._process.start()
        theirs.close()
        try:
            self.version: str = self._ask(
                "load", engine, path, threads, example
            )
        except BaseException:
            self.close()
            raise

    def answer(self, feeds: Feeds) -> list[Array]:
        """The outputs for `feeds`, which become the inputs of `take_turn`."""
        return list(self._ask("answer", feeds))

    def take_turn(self, seconds: float) -> list[float]:
        """Runs once to warm up, then for `seconds`. Milliseconds a run."""
        return list(self._ask("take_turn", seconds))

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, *request: object) -> Any:
        assert self._process.pid is not None
        os.kill(self._process.pid, signal.SIGCONT)
        try:
            self._pipe.send(request)
            error, reply = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            error = f"crashed with status {self._process.exitcode}"
        else:
            os.kill(self._process.pid, signal.SIGSTOP)
        if error is not None:
            raise EngineError(f"{self._name}: {error}")
        return reply


class _Server:
    """The other end of a Worker."""

    _run: Runner
    _feeds: Feeds

    def load(
        self, engine: Engine, path: Path, threads: int, example: Feeds
    ) -> str:
        version, self._run = engine(path, threads, example)
        self._feeds = example
        return version

    def answer(self, feeds: Feeds) -> list[Array]:
        self._feeds = feeds
        return self._run(feeds)

    def take_turn(self, seconds: float) -> list[float]:
        self._run(self._feeds)
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while not times or time.perf_counter() < deadline:
            start = time.perf_counter()
            self._run(self._feeds)
            times.append((time.perf_counter() - start) * 1e3)
        return times


def _serve(pipe: Connection) -> None:
    # A frozen process would never notice that its parent is gone.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    server = _Server()
    while True:
        method, *arguments = pipe.recv()
        try:
            pipe.send((None, getattr(server, method)(*arguments)))
        except Exception as error:
            pipe.send((str(error) or repr(error), None))


def time_in_turns(
    workers: list[Worker], rounds: int, seconds: float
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
