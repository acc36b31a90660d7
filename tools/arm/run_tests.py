"""./dev test --arm: the tests of an Arm build, on three emulated processors."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tools.arm.cross_build import PROCESSORS, PYTHON, QEMU, arm_build
from tools.build import Build, build
from tools.process import core_count, say
from tools.run_tests import Tally, run_program, run_pytest, with_skips_reviewed

Test = dict[str, Any]

# The suites that test the kernels for extensions, and their cases that do.
_EXTENSION_SUITES = ("decoders", "cpu", "quantized")
_EXTENSION_CASES = "*Integer*:*Quantized*:*Bfloat16*:Microkernel*"
# The others that test vector code.
_VECTOR_SUITES = (
    "indexing",
    "formats",
    "sweep",
    "products",
    "sampling",
    "search",
)
# These test what a GPU runs, and compile programs of their own to do so.
_LEFT_OUT = ("cuda", "cudnn")
_BEYOND_QEMU = (
    # It crashes when the forked child of a threaded process starts a thread.
    "ThreadPoolTest.WorksInAForkedChild",
    # A program cannot execute itself again.
    "ResultDeathTest.AFailureStopsWithItsMessage",
    # Resident memory is the emulator's.
    "GuestTest.TrimGivesTheArenaBack",
    "GuestTest.EightThreadsWithChangingShapesKeepMemoryFlat",
)
# The first needs ONNX Runtime. The others are large, and take minutes.
_ONNX_TESTS_LEFT_OUT = (
    "as_onnx_runtime_does",
    "alexnet",
    "densenet",
    "inception",
    "resnet50",
    "vgg19",
    "zfnet",
)
# It also allows for .ci/run, where these tests get only what time is left.
_TIMES_SLOWER = 10


def _run_as(
    processor: str, tests: list[Test], folder: Build, cases: str
) -> Tally:
    say(f"testing as {processor}")
    emulated = (
        test
        | {
            "cmd": [*QEMU, *test["cmd"]],
            "env": test["env"] | {"GTEST_FILTER": cases},
            "timeout": _TIMES_SLOWER * test["timeout"],
        }
        for test in tests
    )
    os.environ["QEMU_CPU"] = processor
    with ThreadPoolExecutor(core_count()) as pool:
        tally = sum(pool.map(run_program, emulated), Tally())
    return with_skips_reviewed(tally, folder)


def _run_suites(folder: Build, only_kernels: bool) -> Tally:
    """The plainest processor runs all, and the others what differs on them."""
    known = {test["name"]: test for test in folder.introspect("tests")}
    names = [*_EXTENSION_SUITES, *_VECTOR_SUITES]
    if not only_kernels:
        names += sorted(known.keys() - {*names, *_LEFT_OUT})
    tests = [known[name] for name in names]
    programs = (Path(test["cmd"][0]) for test in tests)
    folder.compile_targets(
        *(str(p.relative_to(folder.folder)) for p in programs)
    )
    plainest, *others = PROCESSORS
    tally = _run_as(plainest, tests, folder, "*-" + ":".join(_BEYOND_QEMU))
    differing = [known[name] for name in _EXTENSION_SUITES]
    cases = _EXTENSION_CASES
    if not only_kernels:
        differing.append(known["conformance"])
        cases = "*"
    for processor in others:
        tally += _run_as(processor, differing, folder, cases)
    return tally


def _compare_architectures(folder: Build) -> Tally:
    say("comparing with the build for this machine")
    build.configure_everything()
    for each in (build, folder):
        each.compile_targets("python-package", "gearshift")
    tally = run_pytest("unittest/python/across_architectures.py")
    return with_skips_reviewed(tally, build)


def _run_onnx_tests(folder: Build) -> Tally:
    say("running ONNX's tests in the emulated Python")
    os.environ["QEMU_CPU"] = "neoverse-n1"
    env = {"GEARSHIFT_BUILD_DIR": str(folder.folder)}
    tally = run_pytest(
        "unittest/python/test_onnx_backend.py",
        "-k",
        f"not ({' or '.join(_ONNX_TESTS_LEFT_OUT)})",
        env=env,
        python=PYTHON,
    )
    return with_skips_reviewed(tally, folder)


def run_arm_tests(only_kernels: bool) -> bool:
    folder = arm_build()
    tally = _run_suites(folder, only_kernels)
    if not only_kernels:
        tally += _compare_architectures(folder) + _run_onnx_tests(folder)
    print(tally)
    return not tally.failed
