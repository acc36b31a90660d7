"""The ways to measure one workload on several engines, answers checked."""

import json
import math
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench import engines
from bench.engines import US, Feeds, Setup
from bench.results import Figure, Result, Row
from bench.worker import EngineError, Start, Worker, time_in_turns
from tools.models import catalogue
from tools.models.catalogue import Model
from tools.models.compare import TOLERANCE, relative_error
from tools.models.fetch import fetch
from tools.models.inputs import Array, Size
from tools.paths import BUILD
from tools.process import DevError

_TURN_SECONDS = 0.25
_FEWEST_ROUNDS = 3
# Leaving a peer out for its rounding alone would flatter Gearshift.
_PEER_TOLERANCE = 10 * TOLERANCE


def run_built(
    program: str, *arguments: object, env: Mapping[str, str] | None = None
) -> str:
    """The output of a program in the build folder."""
    done = subprocess.run(
        [BUILD / program, *map(str, arguments)],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        reason = done.stderr.partition("\n")[0]
        raise DevError(f"{program} failed: {reason}")
    return done.stdout


@dataclass
class Workload:
    """A model at one size. It keeps what several rows need."""

    model: Model
    changes: Size = field(default_factory=dict)

    def __str__(self) -> str:
        changes = (f"{name} {extent}" for name, extent in self.changes.items())
        return ", ".join([self.model.name, *changes])

    @cached_property
    def path(self) -> Path:
        return fetch(self.model)

    @cached_property
    def feeds(self) -> Feeds:
        return self.model.feeds({**self.model.sizes[0], **self.changes})

    @cached_property
    def fp32_answer(self) -> list[Array]:
        """ONNX Runtime's, from the original of a quantised model."""
        path = fetch(catalogue.find(self.model.original or self.model.name))
        with Worker(engines.ONNXRUNTIME, path, 0, self.feeds) as worker:
            return worker.start.answer

    @cached_property
    def explanation(self) -> Any:
        """What `gearshift explain --json` prints."""
        shapes = (
            f"--shape={name}={'x'.join(map(str, array.shape))}"
            for name, array in self.feeds.items()
        )
        command = ("explain", self.path, *shapes, "--json")
        return json.loads(run_built("gearshift", *command))


@dataclass(frozen=True)
class Trial:
    """What one row is to measure. The functions below fill `row` in."""

    row: Row
    workload: Workload
    setups: Sequence[Setup]
    seconds: float
    # For an inexact precision: the most that Gearshift may be from the fp32
    # answer, as a multiple of its closest peer's distance.
    error_factor: float | None = None

    def launch(self, setup: Setup, path: Path | None = None) -> Worker:
        work = self.workload
        return Worker(setup, path or work.path, self.row.threads, work.feeds)

    def reject(self, setup: Setup, reason: str) -> None:
        reason = " ".join(reason.split())
        if setup.engine == US:
            self.row.fault = reason
        else:
            self.row.notes.append(f"left out: {reason[:200]}")

    def started(self, worker: Worker) -> Start | None:
        try:
            return worker.start
        except EngineError as error:
            self.reject(worker.setup, str(error))
            return None

    def right_answers(self, starts: Mapping[int, Start]) -> dict[int, float]:
        """The errors of those that pass. Keys are indices of `setups`."""
        reference = [
            start.answer
            for i, start in starts.items()
            if self.setups[i].engine == engines.ORT and not self.error_factor
        ]
        expected = reference[0] if reference else self.workload.fp32_answer
        errors = {
            i: relative_error(start.answer, expected)
            for i, start in starts.items()
        }
        passed = {}
        for i, error in errors.items():
            setup, limit = self.setups[i], self._limit(i, errors)
            if math.isfinite(error) and error <= limit:
                passed[i] = error
            else:
                self.reject(
                    setup, f"{setup} is off by {error:.1e}, over {limit:.1e}"
                )
        return passed

    def record(
        self, index: int, start: Start, error: float, samples: Sequence[float]
    ) -> None:
        setup, figure = self.setups[index], Figure.of(samples)
        self.row.results.append(
            Result(setup.engine, start.version, setup.name, figure, error)
        )

    def _limit(self, index: int, errors: Mapping[int, float]) -> float:
        if self.setups[index].engine != US:
            return math.inf if self.error_factor else _PEER_TOLERANCE
        if self.error_factor is None:
            return TOLERANCE
        peers = (e for i, e in errors.items() if self.setups[i].engine != US)
        return max(self.error_factor * min(peers, default=0), TOLERANCE)


def latency(trial: Trial) -> None:
    """Milliseconds a run, in turns."""
    with ExitStack() as stack:
        workers = [stack.enter_context(trial.launch(s)) for s in trial.setups]
        starts = {
            i: start
            for i, worker in enumerate(workers)
            if (start := trial.started(worker))
        }
        errors = trial.right_answers(starts)
        if trial.row.fault:
            return
        run_seconds = min(starts[i].run_ms for i in errors) / 1e3
        turns = round(trial.seconds / max(_TURN_SECONDS, run_seconds))
        times = time_in_turns(
            [workers[i] for i in errors],
            max(turns, _FEWEST_ROUNDS),
            trial.seconds,
        )
    for (i, error), samples in zip(errors.items(), times, strict=True):
        trial.record(i, starts[i], error, samples)


def peak_memory(trial: Trial) -> None:
    """Megabytes of a process that has loaded the model and run it a while."""
    starts, peaks = {}, {}
    for i, setup in enumerate(trial.setups):
        with trial.launch(setup) as worker:
            if start := trial.started(worker):
                time_in_turns([worker], _FEWEST_ROUNDS, 0)
                starts[i], peaks[i] = start, worker.peak_megabytes()
    for i, error in trial.right_answers(starts).items():
        trial.record(i, starts[i], error, [peaks[i]])


def first_answer(trial: Trial, our_path: Path | None = None) -> None:
    """Milliseconds from opening the file, in a fresh process each time."""
    _read_into_page_cache(trial.workload.path)
    starts: dict[int, Start] = {}
    times: dict[int, list[float]] = {i: [] for i in range(len(trial.setups))}
    for _ in range(max(round(2 * trial.seconds), _FEWEST_ROUNDS)):
        for i in list(times):
            setup = trial.setups[i]
            path = our_path if setup.engine == US else None
            with trial.launch(setup, path) as worker:
                if start := trial.started(worker):
                    starts[i] = start
                    times[i].append(start.load_ms + start.run_ms)
                else:
                    del times[i]
    working = {i: starts[i] for i in times}
    for i, error in trial.right_answers(working).items():
        trial.record(i, starts[i], error, times[i])


def first_answer_compiled(trial: Trial) -> None:
    """Likewise, but Gearshift opens what `gearshift compile` wrote."""
    with _compiled(trial.workload.path, trial.row.threads) as path:
        first_answer(trial, path)


@contextmanager
def _compiled(model: Path, threads: int) -> Iterator[Path]:
    # Beside the model, because /tmp may be memory.
    with TemporaryDirectory(dir=model.parent) as folder:
        path = Path(folder) / "compiled.ge"
        run_built(
            "gearshift", "compile", model, "-o", path, "--threads", threads
        )
        yield path


def _read_into_page_cache(path: Path) -> None:
    with path.open("rb") as file:
        while file.read(1 << 24):
            pass
