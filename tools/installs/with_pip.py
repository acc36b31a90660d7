"""pip builds the package from source, on the system's libraries."""

import sys
from pathlib import Path

from tools.build import SHARED_CCACHE
from tools.installs import bare_machine
from tools.installs.checks import run_package
from tools.paths import ROOT
from tools.process import DevError, capture, core_count, run
from tools.wheel import build_sdist


def _create_venv(folder: Path) -> Path:
    run(sys.executable, "-m", "venv", folder / "venv")
    return folder / "venv" / "bin"


def _install(programs: Path, requirement: str | Path, folder: Path) -> None:
    # With the sources below `folder` and these settings, ccache can help.
    settings = (
        "build-dir=build",
        "setup-args=-Dwerror=true",
        f"compile-args=-j{core_count()}",
    )
    run(
        *(programs / "pip", "install", "--quiet", requirement),
        *(f"--config-settings={setting}" for setting in settings),
        env={**SHARED_CCACHE, "CCACHE_BASEDIR": str(folder)}
        | {"TMPDIR": str(folder)},
    )
    run_package(programs)


def from_git(folder: Path) -> None:
    """First without the system packages, and then with them."""
    programs, url = _create_venv(folder), f"git+{ROOT.as_uri()}"
    bare = bare_machine.without_libraries(folder / "path")
    done = capture("env", *bare, programs / "pip", "install", url, cwd=folder)
    asked = bare_machine.packages_asked_for(done.stdout + done.stderr)
    hidden = {"pkg-config", "protobuf-compiler", "python3-dev"}
    hidden |= bare_machine.build_libraries()
    # Python's headers are hidden only if they lie among the system's.
    if done.returncode == 0 or asked | {"python3-dev"} != hidden:
        raise DevError(f"expected {sorted(hidden)}, got {sorted(asked)}")
    _install(programs, url, folder)


def from_sdist(folder: Path) -> None:
    _install(_create_venv(folder), build_sdist(folder), folder)
