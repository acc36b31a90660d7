"""./dev test --sanitize: the library's tests under ASan, UBSan and TSan."""

import os
import platform
import shutil
from pathlib import Path

from tools.build import Build
from tools.paths import ROOT
from tools.process import DevError, capture, say
from tools.run_tests import run_programs, run_pytest, with_skips_reviewed

_CLANG = "clang++-19"
# The others test tools, or take long under a sanitizer.
_PYTHON_TESTS = (
    "ascend_[fo]*",
    "cli*",
    "compiled_files",
    "guest",
    "limits",
    "onnx_*",
    "overwritten_files",
    "package",
    "paddle_import",
    "tensor_cli",
)


def _runtime(name: str) -> Path:
    library = f"libclang_rt.{name}-{platform.machine()}.so"
    return Path(capture(_CLANG, f"-print-file-name={library}").stdout.strip())


def _sanitized(name: str, sanitizers: str, *flags: str) -> Build:
    symbolizer = shutil.which("llvm-symbolizer-19")
    common = (
        f"external_symbolizer_path={symbolizer}:allocator_may_return_null=1"
    )
    os.environ.setdefault("ASAN_OPTIONS", common)
    os.environ.setdefault("UBSAN_OPTIONS", "print_stacktrace=1")
    # Tests start threads in forked children.
    os.environ.setdefault("TSAN_OPTIONS", f"{common}:die_after_fork=0")
    # Python can load only a runtime that is a shared library.
    link = f"-shared-libsan -Wl,-rpath,{_runtime('asan').parent}"
    return Build(
        ROOT / f"build-{name}",
        {
            "b_sanitize": sanitizers,
            "b_lundef": "false",
            "optimization": "1",
            "cuda": "disabled",
            "nccl": "disabled",
        },
        {
            "CC": "ccache clang-19",
            "CXX": f"ccache {_CLANG}",
            "CXXFLAGS": " ".join(("-gline-tables-only", *flags)),
            "LDFLAGS": f"{os.environ.get('LDFLAGS', '')} {link}",
        },
    )


def address_build() -> Build:
    """With ASan, UBSan, and the coverage that ./dev fuzz needs."""
    build = _sanitized(
        "asan",
        "address,undefined",
        "-D_GLIBCXX_ASSERTIONS",
        "-fno-sanitize-recover=undefined",
        "-fsanitize=fuzzer-no-link",
        f"-fsanitize-coverage-ignorelist={ROOT}/unittest/fuzz/uncovered.txt",
    )
    build.configure_everything()
    return build


def thread_build() -> Build:
    build = _sanitized("tsan", "thread")
    build.configure({"tests": "enabled"})
    return build


def _test_files(name: str) -> list[str]:
    pattern = f"unittest/python/test_{name}.py"
    if paths := sorted(map(str, ROOT.glob(pattern))):
        return paths
    raise DevError(f"tools/sanitize.py names {pattern}, which matches no file")


def run_sanitized_tests() -> bool:
    say("testing under ASan and UBSan")
    address = address_build()
    tally = run_programs(address)
    tally += run_pytest(
        *(path for name in _PYTHON_TESTS for path in _test_files(name)),
        "--capture=sys",  # Or a report would be lost with the process.
        env={
            "GEARSHIFT_BUILD_DIR": str(address.folder),
            "GEARSHIFT_SANITIZED": "1",
            "LD_PRELOAD": str(_runtime("asan")),
            # Python does not free all at exit.
            "ASAN_OPTIONS": f"{os.environ['ASAN_OPTIONS']}:detect_leaks=0",
        },
    )
    tally = with_skips_reviewed(tally, address)
    say("testing under TSan")
    thread = thread_build()
    tally += with_skips_reviewed(run_programs(thread), thread)
    print(tally)
    return not tally.failed
