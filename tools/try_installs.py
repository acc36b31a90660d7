"""./dev try-installs: the ways to install that each need a build of their own.

Each installs the last commit outside the checkout, and ends by running a model.
"""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from tools.installs import wheels, with_meson, with_pip
from tools.installs.checks import C_EXAMPLE, MODEL, classify, expect
from tools.paths import ROOT
from tools.process import DevError, core_count, run, say
from tools.python_envs import create_conda_env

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


def _subproject(folder: Path) -> None:
    run("git", "clone", "--quiet", ROOT, folder / "subprojects" / "gearshift")
    shutil.copy(C_EXAMPLE, folder)
    (folder / "meson.build").write_text(_PARENT_PROJECT)
    build = folder / "build"
    run("meson", "setup", "-Ddebug=false", build, folder)
    for kind in ("shared", "static"):
        run("meson", "configure", f"-Dgearshift:default_library={kind}", build)
        run("ninja", "-C", build, f"-j{core_count()}", "classify")
        classify(build / "classify")
        needed = expect("libc.so", folder, "ldd", build / "classify")
        if ("libgearshift" in needed) != (kind == "shared"):
            raise DevError(f"expected the {kind} library, got:\n{needed}")


def _build_alone(folder: Path, env: dict[str, str]) -> None:
    """Without CUDA and MPI."""
    source, build = folder / "source", folder / "source" / "build"
    run("git", "clone", "--quiet", ROOT, source)
    off = (f"-D{name}=disabled" for name in ("cuda", "mpi", "nccl", "tests"))
    run("meson", "setup", *off, build, source, env=env)
    run("ninja", "-C", build, env=env)
    classify(build / "examples" / "classify_digits")
    expect("match", folder, build / "gearshift", "verify", MODEL)


def _clang(folder: Path) -> None:
    _build_alone(folder, {"CC": "clang-19", "CXX": "clang++-19"})


def _conda(folder: Path) -> None:
    prefix = folder / "conda"
    create_conda_env(prefix, *_CONDA_PACKAGES)
    _build_alone(
        folder,
        {
            "PATH": f"{prefix}/bin:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": ":".join(map(str, prefix.glob("*/pkgconfig"))),
            "LDFLAGS": f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib",
        },
    )


WAYS: dict[str, Callable[[Path], None]] = {
    "wheel": wheels.from_wheels,
    "git": with_pip.from_git,
    "sdist": with_pip.from_sdist,
    "moved": with_meson.moved,
    "static": with_meson.static,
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
