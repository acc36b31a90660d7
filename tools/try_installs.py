"""./dev try-installs: the ways to install that each need a build of their own.

Each installs outside the checkout, and ends by running a model. All but the
wheel take the last commit. The tests cover `meson install`, pkg-config and
CMake.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from tools.paths import ROOT
from tools.process import DevError, capture, run, say
from tools.wheel import build_wheel

_DIGITS = ROOT / "examples" / "digits"
_BUNDLED = ("absl", "fmt", "hwy", "protobuf", "re2", "spdlog", "xxhash")
_CONDA_PACKAGES = (
    "libprotobuf",
    "libabseil",
    "libhwy",
    "re2",
    "spdlog",
    "xxhash",
    "zlib",
    "cli11",
    "nlohmann_json",
    "dlpack",
    "libstdcxx",
)
_PARENT_PROJECT = """
project('user', 'c')
executable(
  'classify',
  'classify_digits.c',
  dependencies: dependency('gearshift', fallback: 'gearshift'),
)
"""
_RUN_FROM_PYTHON = """
import sys, gearshift, numpy
model = gearshift.load(sys.argv[1]).compile()
print(model.run({"image": numpy.zeros((3, 1, 8, 8), "f")})["logits"].shape)
"""


def _expect(text: str, folder: Path, *command: str | Path) -> None:
    done = capture("env", "-u", "PYTHONPATH", *command, cwd=folder)
    if done.returncode != 0 or text not in done.stdout:
        raise DevError(f"expected {text!r}, got:\n{done.stdout}{done.stderr}")


def _classify(program: Path) -> None:
    files = (_DIGITS / "digits.onnx", _DIGITS / "samples.txt")
    _expect("10 of 10 correct", program.parent, program, *files)


def _pip_install(folder: Path, requirement: str | Path) -> None:
    programs = folder / "venv" / "bin"
    run(sys.executable, "-m", "venv", programs.parent)
    run(programs / "pip", "install", "--quiet", requirement)
    model = _DIGITS / "digits.onnx"
    _expect(
        "(3, 10)", folder, programs / "python", "-c", _RUN_FROM_PYTHON, model
    )
    _expect(
        "median", folder, programs / "gearshift", "bench", model, "--runs=9"
    )


def _wheel(folder: Path) -> None:
    _pip_install(folder, build_wheel())
    for notice in ("gearshift-*/licenses/LICENSE", "gearshift/notices/*hwy*"):
        if not list(folder.glob(f"venv/lib/*/site-packages/{notice}")):
            raise DevError(f"the wheel lacks {notice}")
    for file in folder.glob("venv/lib/*/site-packages/gearshift/[_g]*[od]"):
        for line in capture("ldd", file).stdout.splitlines():
            if (
                any(name in line for name in _BUNDLED)
                and str(folder) not in line
            ):
                raise DevError(f"the wheel lacks a library: {line.strip()}")


def _git(folder: Path) -> None:
    _pip_install(folder, f"git+{ROOT.as_uri()}")


def _subproject(folder: Path) -> None:
    run("git", "clone", "--quiet", ROOT, folder / "subprojects" / "gearshift")
    shutil.copy(ROOT / "examples" / "classify_digits.c", folder)
    (folder / "meson.build").write_text(_PARENT_PROJECT)
    run("meson", "setup", "-Ddebug=false", folder / "build", folder)
    run("ninja", "-C", folder / "build", "classify")
    _classify(folder / "build" / "classify")


def _build_alone(folder: Path, env: dict[str, str]) -> None:
    """Without CUDA and MPI."""
    source, build = folder / "source", folder / "source" / "build"
    run("git", "clone", "--quiet", ROOT, source)
    off = (f"-D{name}=disabled" for name in ("cuda", "mpi", "nccl", "tests"))
    run("meson", "setup", *off, build, source, env=env)
    run("ninja", "-C", build, env=env)
    _classify(build / "examples" / "classify_digits")
    _expect(
        "match", folder, build / "gearshift", "verify", _DIGITS / "digits.onnx"
    )


def _clang(folder: Path) -> None:
    _build_alone(folder, {"CC": "clang-19", "CXX": "clang++-19"})


def _conda(folder: Path) -> None:
    if not shutil.which("micromamba"):
        raise DevError("conda-forge's libraries need micromamba on the path")
    prefix = folder / "conda"
    create = ("micromamba", "create", "--yes", "--quiet", "--prefix", prefix)
    run(*create, "--channel", "conda-forge", *_CONDA_PACKAGES)
    _build_alone(
        folder,
        {
            "PATH": f"{prefix}/bin:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": ":".join(map(str, prefix.glob("*/pkgconfig"))),
            "LDFLAGS": f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib",
        },
    )


WAYS: dict[str, Callable[[Path], None]] = {
    "wheel": _wheel,
    "git": _git,
    "subproject": _subproject,
    "clang": _clang,
    "conda": _conda,
}


def try_installs(ways: list[str]) -> None:
    if unknown := set(ways) - set(WAYS):
        raise DevError(
            f"expected some of {', '.join(WAYS)}, got {', '.join(unknown)}"
        )
    for way in ways or WAYS:
        with tempfile.TemporaryDirectory() as folder:
            WAYS[way](Path(folder))
        say(f"{way}: installed, and ran a model")
