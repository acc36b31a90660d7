"""Calls an object in a process that is frozen whenever it is not its turn.

So an engine's workers may spin between runs, as they do by default, without
taking time from another engine; and a crash costs one row of a table.
"""

import ctypes
import multiprocessing
import os
import re
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

_PR_SET_PDEATHSIG = 1


class EngineError(Exception):
    """An engine refused a model or crashed."""


class FrozenProcess:
    """Serves the methods of `make_server()`. Use it in a `with` statement."""

    def __init__(self, name: str, make_server: Callable[[], object]) -> None:
        self.name = name
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(theirs, make_server)
        )
        self._process.start()
        theirs.close()

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def call(self, *request: object) -> Any:
        """Calls the method that the first argument names."""
        self.send(*request)
        return self.receive()

    def send(self, *request: object) -> None:
        """Starts a call, which runs until `receive` or `run_for` returns."""
        self._signal(signal.SIGCONT)
        # A process that has died is reported on receiving.
        with suppress(ConnectionError):
            self._pipe.send(request)

    def run_for(self, seconds: float) -> bool:
        """Lets a call go on for a while, and says whether it has ended."""
        self._signal(signal.SIGCONT)
        has_ended = self._pipe.poll(seconds)
        self._signal(signal.SIGSTOP)
        return has_ended

    def receive(self) -> Any:
        # A long reply cannot be written by a frozen process.
        self._signal(signal.SIGCONT)
        try:
            error, reply = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            error = f"crashed with status {self._process.exitcode}"
        self._signal(signal.SIGSTOP)
        if error is not None:
            raise EngineError(f"{self.name}: {error}")
        return reply

    def peak_megabytes(self) -> float:
        """The most memory that the whole process has had resident."""
        # Not getrusage, whose figure starts from the parent's.
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _signal(self, number: signal.Signals) -> None:
        if self._process.pid is not None and self.is_alive:
            os.kill(self._process.pid, number)


def _serve(pipe: Connection, make_server: Callable[[], object]) -> None:
    # A frozen process would never notice that its parent is gone.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # What an engine prints must not get into the results.
    os.dup2(2, 1)
    server = make_server()
    while True:
        method, *arguments = pipe.recv()
        try:
            pipe.send((None, getattr(server, method)(*arguments)))
        except Exception as error:
            pipe.send((str(error) or repr(error), None))
