"""Runs commands side by side, and tells in one table how they went."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

PASSED = "passed"
# A stage adds a row to the table by printing this, a name, a tab and a result.
_ROW_PREFIX = "result: "
# GoogleTest succeeds when it skips a case, and when a filter matches none.
_UNTESTED = re.compile(r"^\[  SKIPPED \]|^\[  PASSED  \] 0 tests", re.MULTILINE)


@dataclass(frozen=True)
class Stage:
    name: str
    command: Sequence[str | Path]
    seconds: float
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    name: str
    verdict: str
    seconds: float
    log: str


def report(name: str, result: str) -> None:
    """Adds a row to the final table, from within a stage."""
    print(f"{_ROW_PREFIX}{name}\t{result}", flush=True)


def _run(stage: Stage) -> Outcome:
    start = time.monotonic()
    try:
        process = subprocess.Popen(
            stage.command,
            env={**os.environ, **stage.variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )
    except OSError as error:
        return Outcome(stage.name, "FAILED to start", 0, str(error))
    try:
        log, _ = process.communicate(timeout=stage.seconds)
        verdict = PASSED if process.returncode == 0 else "FAILED"
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        log, _ = process.communicate()
        verdict = "FAILED to end in time"
    if verdict == PASSED and _UNTESTED.search(log):
        verdict = "FAILED to run its cases"
    return Outcome(stage.name, verdict, time.monotonic() - start, log)


def run_side_by_side(stages: Sequence[Stage]) -> list[Outcome]:
    with ThreadPoolExecutor(max(len(stages), 1)) as pool:
        return list(pool.map(_run, stages))


def table(outcomes: Iterable[Outcome]) -> str:
    rows = [("Stage", "Result")]
    for outcome in outcomes:
        rows.append(
            (outcome.name, f"{outcome.verdict} in {outcome.seconds:.0f} s")
        )
        found = re.findall(
            f"^{_ROW_PREFIX}(.*)\t(.*)$", outcome.log, re.MULTILINE
        )
        rows += [(f"  {name}", result) for name, result in found]
    width = max(len(name) for name, _ in rows)
    return "\n".join(f"{name:{width}}  {result}" for name, result in rows)
