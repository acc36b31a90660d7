"""The ways to measure one workload on several engines, answers checked."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import engines
from bench.engines import US, Setup
from bench.frozen import EngineError
from bench.results import Figure, Result, Row
from bench.worker import Start, Worker, kept_worker, time_in_turns
from bench.workloads import Workload, run_built

_TURN_SECONDS = 0.25
# A brief timing needs many turns too, or one busy moment decides it.
_SHORT_TURN_SECONDS = 0.01
_FEWEST_ROUNDS = 3
# Leaving a peer out for its rounding alone would flatter Gearshift.
_PEER_SLACK = 10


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
            i: self.workload.check.error(start.answer, expected)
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
        tolerance = self.workload.check.tolerance
        if self.setups[index].engine != US:
            return math.inf if self.error_factor else _PEER_SLACK * tolerance
        if self.error_factor is None:
            return tolerance
        peers = [e for i, e in errors.items() if self.setups[i].engine != US]
        # A peer whose sums saturate must not loosen the limit.
        if self.workload.error_factor:
            peers.append(self.workload.quantization_error)
        return max(self.error_factor * min(peers, default=0), tolerance)


def latency(trial: Trial) -> None:
    """Milliseconds a run, in turns."""
    with ExitStack() as stack:
        workers = [stack.enter_context(trial.launch(s)) for s in trial.setups]
        _time_workers(trial, workers, _TURN_SECONDS)


def latency_in_kept_processes(trial: Trial) -> None:
    """Likewise, where starting processes would take longer than the timing."""
    work, threads = trial.workload, trial.row.threads
    workers = [
        kept_worker(setup, work.path, threads, work.feeds)
        for setup in trial.setups
    ]
    _time_workers(trial, workers, _SHORT_TURN_SECONDS)


def _time_workers(
    trial: Trial, workers: Sequence[Worker], turn_seconds: float
) -> None:
    starts = {
        i: start
        for i, worker in enumerate(workers)
        if (start := trial.started(worker))
    }
    errors = trial.right_answers(starts)
    if trial.row.fault:
        return
    run_seconds = min(starts[i].run_ms for i in errors) / 1e3
    turns = round(trial.seconds / max(turn_seconds, run_seconds))
    times = time_in_turns(
        [workers[i] for i in errors], max(turns, _FEWEST_ROUNDS), trial.seconds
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
