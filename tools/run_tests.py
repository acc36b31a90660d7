"""./dev test: runs Meson's test programs and pytest, and counts the cases."""

import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from tools.build import Build, build
from tools.paths import BUILD
from tools.process import core_count, succeeds
from tools.python_envs import venv_python

# Cases by outcome: "passed", "failed" and "skipped".
Tally = Counter[str]

_SKIPPED_STATUS = 77  # Meson's convention.
_LOG_LINES = 150


def summary(tally: Tally) -> str:
    outcomes = ("passed", "failed", "skipped")
    return ", ".join(f"{tally[outcome]} {outcome}" for outcome in outcomes)


def count_cases(report: Path, succeeded: bool) -> Tally:
    """Counts a JUnit report, as GoogleTest and pytest write it.

    A program that failed or left no report counts as at least one failure.
    """
    try:
        cases = ElementTree.parse(report).iter("testcase")
    except (OSError, ElementTree.ParseError):
        return Counter(failed=1)
    tally = Counter(map(_outcome, cases))
    if not succeeded and not tally["failed"]:
        tally["failed"] = 1
    return tally


def _outcome(case: ElementTree.Element) -> str:
    children = {child.tag for child in case}
    if children & {"failure", "error"}:
        return "failed"
    if "skipped" in children or case.get("status") == "notrun":
        return "skipped"
    return "passed"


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
        outcomes = {0: "passed", _SKIPPED_STATUS: "skipped"}
        tally = Counter([outcomes.get(status, "failed")])
    lines = [f"{test['name']}: {summary(tally)}"]
    if tally["failed"]:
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


def run_pytest(*arguments: str, env: Mapping[str, str] | None = None) -> Tally:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        pytest = (venv_python(), "-m", "pytest", "-q", "-rfEs")
        passed = succeeds(*pytest, f"--junitxml={report}", *arguments, env=env)
        return count_cases(report, passed)


def run_programs(folder: Build) -> Tally:
    """Builds everything there, and runs the tests that Meson knows."""
    folder.compile_targets("all", "meson-test-prereq")
    tests = folder.introspect("tests")
    tally: Tally = Counter()
    with ThreadPoolExecutor(core_count()) as pool:
        parallel = (test for test in tests if test["is_parallel"])
        tally = sum(pool.map(run_program, parallel), tally)
    alone = (test for test in tests if not test["is_parallel"])
    return sum(map(run_program, alone), tally)


def run_tests() -> bool:
    build.configure_everything()
    tally = run_programs(build) + run_pytest("unittest/python")
    print(summary(tally))
    return not tally["failed"]
