"""./dev test --arm: the tests of an Arm build, on three emulated processors."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tools.arm.cross_build import PROCESSORS, QEMU, arm_build
from tools.build import Build, build
from tools.process import core_count, say
from tools.run_tests import Tally, run_program, run_pytest, with_skips_reviewed

# The suites whose code an extension of the instruction set changes.
_EXTENSION_SUITES = ("cpu", "decoders", "quantized")
# The others that run vector code.
_VECTOR_SUITES = (
    "formats",
    "indexing",
    "products",
    "sampling",
    "search",
    "sweep",
)
# These test what a GPU runs, and compile programs of their own to do so.
_LEFT_OUT = ("cuda", "cudnn")
_TIMES_SLOWER = 10


@contextmanager
def _emulating(processor: str) -> Iterator[None]:
    say(f"testing as {processor}")
    os.environ["QEMU_CPU"] = processor
    try:
        yield
    finally:
        del os.environ["QEMU_CPU"]


def _run_emulated(tests: list[dict[str, Any]], folder: Build) -> Tally:
    emulated = (
        test
        | {
            "cmd": [*QEMU, *test["cmd"]],
            "timeout": _TIMES_SLOWER * test["timeout"],
        }
        for test in tests
    )
    with ThreadPoolExecutor(core_count()) as pool:
        tally = sum(pool.map(run_program, emulated), Tally())
    return with_skips_reviewed(tally, folder)


def _build_suites(folder: Build, tests: list[dict[str, Any]]) -> None:
    programs = (
        Path(test["cmd"][0]).relative_to(folder.folder) for test in tests
    )
    folder.compile_targets(*map(str, programs))


def _test_kernels(folder: Build) -> Tally:
    """Each kernel runs on the first processor that has its instructions."""
    tests = {test["name"]: test for test in folder.introspect("tests")}
    with_extensions = [tests[name] for name in _EXTENSION_SUITES]
    chosen = with_extensions + [tests[name] for name in _VECTOR_SUITES]
    _build_suites(folder, chosen)
    tally = Tally()
    for processor in PROCESSORS:
        with _emulating(processor):
            tally += _run_emulated(chosen, folder)
        chosen = with_extensions
    return tally


def _test_everything(folder: Build) -> Tally:
    tests = [
        t for t in folder.introspect("tests") if t["name"] not in _LEFT_OUT
    ]
    _build_suites(folder, tests)
    build.configure_everything()
    for each in (build, folder):
        each.compile_targets("python-package", "gearshift")
    tally = Tally()
    for processor in PROCESSORS:
        with _emulating(processor):
            tally += _run_emulated(tests, folder)
    say("comparing with this machine's build")
    compared = run_pytest("unittest/python/across_architectures.py")
    return tally + with_skips_reviewed(compared, build)


def run_arm_tests(only_kernels: bool) -> bool:
    tally = (_test_kernels if only_kernels else _test_everything)(arm_build())
    print(tally)
    return not tally.failed
