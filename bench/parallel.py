"""Times ranks of one thread each against one rank, in turns.

Each job is started by mpirun. Its ranks take orders over a socket, and sleep on
it between their turns, so the other job has the machine to itself.
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any

import gearshift

from bench.report import (
    describe_machine,
    describe_size,
    positive_argument,
    print_row,
    table,
)
from bench.results import Figure
from tools.models import catalogue
from tools.models.compare import TOLERANCE, relative_error
from tools.models.fetch import fetch
from tools.models.inputs import Array, Size
from tools.process import DevError, say
from tools.ranks import mpirun

_START_SECONDS = 120


@dataclass(frozen=True)
class Case:
    model: str
    size: Size


_CASES = {
    "data": Case("resnet50", {"batch": 16}),
    "model": Case("bert-base", {"batch": 1, "tokens": 128}),
}


def _resident_bytes() -> int:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE")


class _Rank:
    """What one process of a job can be told to do."""

    _model: gearshift.Model
    _feeds: dict[str, Array]

    def load(
        self, path: Path, policy: str | None, feeds: dict[str, Array]
    ) -> tuple[list[Array], int]:
        """The answer, and all that compiling and one run made resident."""
        before = _resident_bytes()
        self._model = gearshift.load(path).compile(threads=1, parallel=policy)
        self._feeds = feeds
        answer = list(self._model.run(feeds).values())
        return answer, _resident_bytes() - before

    def take_turn(self, runs: int) -> list[float]:
        """Milliseconds for each run, after one to warm up."""
        self._model.run(self._feeds)
        times = []
        for _ in range(runs):
            start = time.perf_counter()
            self._model.run(self._feeds)
            times.append((time.perf_counter() - start) * 1e3)
        return times


def _serve(address: str) -> None:
    rank = _Rank()
    with Client(address) as orders:
        while order := orders.recv():
            orders.send(getattr(rank, order[0])(*order[1:]))


class _Job(ExitStack):
    """Ranks that wait for orders. Use it in a `with` statement."""

    def __init__(self, ranks: int, address: Path) -> None:
        super().__init__()
        self._ranks: list[Connection] = []
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(address))
            listener.listen(ranks)
            listener.settimeout(_START_SECONDS)
            program = (sys.executable, "-m", __spec__.name, "--serve", address)
            self.enter_context(subprocess.Popen(mpirun("-n", ranks, *program)))
            for _ in range(ranks):
                pipe = Connection(listener.accept()[0].detach())
                self._ranks.append(self.enter_context(pipe))

    def ask(self, *order: object) -> list[Any]:
        """Each rank's reply."""
        for rank in self._ranks:
            rank.send(order)
        try:
            return [rank.recv() for rank in self._ranks]
        except EOFError:
            raise DevError("a rank has failed") from None

    def dismiss(self) -> None:
        for rank in self._ranks:
            rank.send(())


def _compare(policy: str, options: argparse.Namespace, folder: Path) -> None:
    case = _CASES[policy]
    model = catalogue.find(case.model)
    path = folder / "model.ge"
    gearshift.load(fetch(model)).save(path)
    feeds = model.feeds(case.size)
    with (
        _Job(1, folder / "alone") as alone,
        _Job(options.ranks, folder / "together") as together,
    ):
        [(expected, resident_alone)] = alone.ask("load", path, None, feeds)
        loaded = together.ask("load", path, policy, feeds)
        error = max(relative_error(answer, expected) for answer, _ in loaded)
        if error > TOLERANCE:
            raise DevError(f"{model.name}: the ranks are off by {error:.1e}")
        times: dict[_Job, list[float]] = {alone: [], together: []}
        for turn in range(options.turns):
            for job in (together, alone) if turn % 2 else (alone, together):
                times[job] += max(job.ask("take_turn", options.runs), key=sum)
        alone.dismiss()
        together.dismiss()

    one, many = Figure.of(times[alone]), Figure.of(times[together])
    weights = path.stat().st_size
    print_row(
        *(policy, model.name, describe_size(case.size), one, many),
        f"{one.median / many.median:.2f}",
        f"{resident_alone / weights:.2f}",
        f"{max(resident for _, resident in loaded) / weights:.2f}",
        f"{error:.0e}",
    )


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "./dev bench parallel", description=__doc__
    )
    parser.add_argument("--only", choices=list(_CASES), help="default: both")
    for name, default, meaning in (
        ("--ranks", 2, "ranks of the parallel job"),
        ("--turns", 8, "turns of each job"),
        ("--runs", 3, "timed runs in a turn"),
    ):
        parser.add_argument(
            name,
            type=positive_argument,
            default=default,
            help=f"{meaning} (default: {default})",
        )
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> int:
    options = _parse()
    if options.serve:
        _serve(options.serve)
        return 0
    print(f"{describe_machine()}; one thread a rank; median ms")
    print("Resident: a process's growth, over the size of the weights.\n")
    titles = (
        *("Parallel", "Model", "Size", "1 rank", f"{options.ranks} ranks"),
        *("Speed-up", "Resident alone", "Resident in a rank", "Difference"),
    )
    print(table(titles), flush=True)
    try:
        for policy in [options.only] if options.only else _CASES:
            with tempfile.TemporaryDirectory() as folder:
                _compare(policy, options, Path(folder))
    except DevError as error:
        say(str(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
