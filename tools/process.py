"""Running other programs, and reporting to the person who ran ./dev."""

import fcntl
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tools.paths import CACHE, ROOT

Argument = str | Path


class DevError(Exception):
    """A failure that ./dev reports in one line, with no traceback."""


class UnreachableError(DevError):
    """No connection to a server could be made, or the user has forbidden it.

    A server that answers with an error is not unreachable.
    """


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def succeeds(
    *command: Argument,
    env: Mapping[str, str] | None = None,
    to_stderr: bool = False,
) -> bool:
    """Runs `command` in the checkout's root, with `env` added to ours.

    `to_stderr` keeps its output apart from the results on our stdout.
    """
    sys.stdout.flush()
    done = subprocess.run(
        command,
        cwd=ROOT,
        env={**os.environ, **(env or {})},
        stdout=sys.stderr if to_stderr else None,
        check=False,
    )
    return done.returncode == 0


def run(
    *command: Argument,
    env: Mapping[str, str] | None = None,
    to_stderr: bool = False,
) -> None:
    """Like `succeeds`, but a failure raises."""
    if not succeeds(*command, env=env, to_stderr=to_stderr):
        raise DevError(f"failed: {shlex.join(map(str, command))}")


def capture(
    *command: Argument, cwd: Path = ROOT
) -> subprocess.CompletedProcess[str]:
    """Runs `command` and returns its status and output, whatever they are."""
    return subprocess.run(
        command,
        cwd=cwd,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )


@contextmanager
def cache_lock(name: str) -> Iterator[None]:
    """Lets one process at a time change the part `name` of the cache."""
    path = CACHE / "locks" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
