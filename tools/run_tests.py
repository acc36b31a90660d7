"""./dev test: runs Meson's test programs and pytest, and counts the cases."""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from tools.build import Build, build
from tools.paths import BUILD
from tools.process import core_count, succeeds
from tools.python_envs import venv_python
from tools.skips import Skip, review_skips

_SKIPPED_STATUS = 77  # Meson's convention.
_LOG_LINES = 150


@dataclass(frozen=True)
class Tally:
    """Test cases, counted by outcome."""

    passed: int = 0
    failed: int = 0
    skips: tuple[Skip, ...] = ()

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.passed + other.passed,
            self.failed + other.failed,
            self.skips + other.skips,
        )

    def __str__(self) -> str:
        skipped = len(self.skips)
        return f"{self.passed} passed, {self.failed} failed, {skipped} skipped"


def count_cases(report: Path, succeeded: bool) -> Tally:
    """Counts a JUnit report, as GoogleTest and pytest write it.

    A program that failed, left no report or ran no case counts as at least one
    failure.
    """
    try:
        cases = list(ElementTree.parse(report).iter("testcase"))
    except (OSError, ElementTree.ParseError):
        return Tally(failed=1)
    tally = sum(map(_count_case, cases), Tally())
    if not tally.failed and not (succeeded and cases):
        tally += Tally(failed=1)
    return tally


def _count_case(case: ElementTree.Element) -> Tally:
    name = f"{case.get('classname')}.{case.get('name')}"
    if {child.tag for child in case} & {"failure", "error"}:
        return Tally(failed=1)
    if (skipped := case.find("skipped")) is not None:
        # GoogleTest starts its message with a line that gives the place.
        message = re.sub(r"^.*:\d+\n", "", skipped.get("message", ""))
        return Tally(skips=(Skip(name, message.strip().split("\n")[0]),))
    if case.get("status") == "notrun":
        return Tally(skips=(Skip(name, "the test is disabled"),))
    return Tally(passed=1)


def _execute(test: dict[str, Any], *flags: str) -> tuple[int, bytes]:
    # As under `meson test`, fresh heap memory holds garbage instead of zeros.
    env = {"MALLOC_PERTURB_": "165", **os.environ, **test["env"]}
    try:
        done = subprocess.run(
            [*test["cmd"], *flags],
            cwd=test["workdir"] or BUILD,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=test["timeout"] if test["timeout"] > 0 else None,
            check=False,
        )
    except subprocess.TimeoutExpired as expired:
        return 1, (expired.output or b"") + f"\n{expired}".encode()
    return done.returncode, done.stdout


def run_program(test: dict[str, Any]) -> Tally:
    """Runs one entry of `meson introspect --tests` and prints how it went."""
    if test["protocol"] == "gtest":
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder) / "report.xml"
            status, log = _execute(test, f"--gtest_output=xml:{report}")
            tally = count_cases(report, status == 0)
    else:
        status, log = _execute(test)
        skip = Skip(test["name"], log.decode(errors="replace").strip())
        outcomes = {0: Tally(passed=1), _SKIPPED_STATUS: Tally(skips=(skip,))}
        tally = outcomes.get(status, Tally(failed=1))
    lines = [f"{test['name']}: {tally}"]
    if tally.failed:
        lines += _failure_lines(log)
        lines.append(f"{test['cmd'][0]} ended with status {status}")
    print("\n".join(lines), flush=True)
    return tally


def _failure_lines(log: bytes) -> list[str]:
    """The end of a log, without GoogleTest's lines about passing cases."""
    lines: list[str] = []
    for line in log.decode(errors="replace").splitlines():
        if line.startswith("[       OK ]"):
            if lines and lines[-1].startswith("[ RUN"):
                lines.pop()
        elif line and not line.startswith("[----------]"):
            lines.append(line)
    return lines[-_LOG_LINES:]


def run_pytest(
    *arguments: str,
    env: Mapping[str, str] | None = None,
    python: Path | None = None,
) -> Tally:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        pytest = (python or venv_python(), "-m", "pytest", "-q", "-rfE")
        passed = succeeds(*pytest, f"--junitxml={report}", *arguments, env=env)
        return count_cases(report, passed)


def run_programs(folder: Build) -> Tally:
    """Builds everything there, and runs the tests that Meson knows."""
    folder.compile_targets("all", "meson-test-prereq")
    tests = folder.introspect("tests")
    with ThreadPoolExecutor(core_count()) as pool:
        parallel = (test for test in tests if test["is_parallel"])
        tally = sum(pool.map(run_program, parallel), Tally())
    alone = (test for test in tests if not test["is_parallel"])
    return sum(map(run_program, alone), tally)


def with_skips_reviewed(tally: Tally, folder: Build) -> Tally:
    """Prints one build's skips, and adds a failure for each reason at fault."""
    return tally + Tally(failed=review_skips(tally.skips, folder))


def run_tests() -> bool:
    build.configure_everything()
    tally = run_programs(build) + run_pytest("unittest/python")
    tally = with_skips_reviewed(tally, build)
    print(tally)
    return not tally.failed
