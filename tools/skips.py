"""The reasons for which a test may be skipped, and how often."""

import ctypes
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from tools.build import Build
from tools.paths import SAMPLES


@dataclass(frozen=True)
class Reason:
    title: str
    # A regular expression, which is searched for in a skipped test's message.
    pattern: str
    # The most cases that may be skipped for it in one build.
    budget: int
    # Whether the reason is true of this machine and this build. Where nothing
    # but the test's own attempt can tell, it is taken to be.
    holds: Callable[[Build], bool] = lambda _: True


def _has_gpu() -> bool:
    """Asks NVIDIA's driver, so that a fault in Gearshift cannot hide a GPU."""
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def _has_bfloat16(build: Build) -> bool:
    limit = os.environ.get("GEARSHIFT_MAX_ISA", "").lower()
    if limit in ("portable", "neon"):
        return False
    if build.cross_file:
        return os.environ["QEMU_CPU"] == "max"
    flags = Path("/proc/cpuinfo").read_text().split()
    return "bf16" in flags or ("avx512_bf16" in flags and limit != "avx2")


def _has_cuda_module(build: Build) -> bool:
    targets = build.introspect("targets")
    return any(target["name"] == "gearshift_cuda" for target in targets)


def _is_sanitized(build: Build) -> bool:
    options = build.introspect("buildoptions")
    value = next(o["value"] for o in options if o["name"] == "b_sanitize")
    return value not in ("none", [])


def _may_be_offline(_: Build) -> bool:
    """CI must download all that the tests need."""
    return not os.environ.get("CI")


def _has_all_samples() -> bool:
    folders = ("ge", "onnx", "paddle", "../cases/wrong")
    return all((SAMPLES / folder).is_dir() for folder in folders)


# Where a budget leaves room, its comment gives the most that is skipped today.
REASONS = (
    Reason(
        "there is no GPU",
        r"there is no NVIDIA driver|no usable GPU(?!.*version is insufficient)",
        budget=400,  # 362
        holds=lambda _: not _has_gpu(),
    ),
    Reason(
        "the GPU or its driver is too old",
        r"expected a GPU of compute capability|driver version is insufficient",
        budget=400,  # 362
    ),
    Reason(
        "the CUDA module is not built",
        r"cannot load the module cuda",
        budget=450,  # 398
        holds=lambda build: not _has_cuda_module(build),
    ),
    Reason(
        "the test is for machines without a GPU",
        r"^there is a GPU$",
        budget=6,  # 4
        holds=lambda _: _has_gpu(),
    ),
    Reason(
        "the processor has no bfloat16 products",
        r"^this processor has no bfloat16 products$",
        budget=6,  # 5
        holds=lambda build: not _has_bfloat16(build),
    ),
    Reason(
        "the test cannot run under a sanitizer",
        r"^a sanitizer keeps freed memory$|not loaded under a sanitizer$",
        budget=4,
        holds=_is_sanitized,
    ),
    Reason(
        "sample files are missing",
        r"is missing; GEARSHIFT_SAMPLES may say where$",
        budget=52,  # 46
        holds=lambda _: not _has_all_samples(),
    ),
    Reason(
        "the model hub is out of reach",
        r"^cannot reach the model hub",
        budget=24,
        holds=_may_be_offline,
    ),
    Reason(
        "Paddle, PyTorch or a wheel cannot be downloaded",
        r"^cannot reach (the package index|conda-forge)",
        budget=700,  # 655
        holds=_may_be_offline,
    ),
    Reason(
        "a model is not in the cache",
        r"^`./dev models \S+` has not made it$",
        budget=37,
    ),
    Reason(
        "the test is large, and runs on request",
        r"GEARSHIFT_(EMULATE_SUITE|TEST_BIG_FILES|TEST_HUGE)",
        budget=9,
    ),
    Reason(
        "the user lacks a privilege",
        r"^needs root$|^network namespaces cannot be made",
        budget=2,
    ),
    Reason(
        "an example needs PyTorch on a GPU",
        r"^only its syntax is checked$",
        budget=1,
    ),
)


@dataclass(frozen=True)
class Skip:
    case: str
    message: str


def review_skips(skips: Iterable[Skip], build: Build) -> int:
    """Prints the skips by reason, and returns how many reasons are at fault."""
    groups: dict[Reason | str, list[Skip]] = {}
    for skip in skips:
        listed = (r for r in REASONS if re.search(r.pattern, skip.message))
        groups.setdefault(next(listed, skip.message), []).append(skip)
    faults = 0
    for reason, group in sorted(groups.items(), key=lambda item: -len(item[1])):
        if isinstance(reason, Reason):
            print(
                f"{len(group)} skipped (budget {reason.budget}): {reason.title}"
            )
            messages = Counter(skip.message for skip in group)
            for message, count in messages.most_common():
                print(f"  {count:4} {message}")
        else:
            print(f"{len(group)} skipped: {reason}")
        if fault := _fault(reason, len(group), build):
            cases = ", ".join(skip.case for skip in group[:5])
            print(f"FAILED: {fault}. Among the cases: {cases}")
            faults += 1
    return faults


def _fault(reason: Reason | str, count: int, build: Build) -> str:
    if not isinstance(reason, Reason):
        return "tools/skips.py does not list this reason"
    if not reason.holds(build):
        return "this reason does not apply to this machine or build"
    if count > reason.budget:
        return "that is more than the budget in tools/skips.py"
    return ""
