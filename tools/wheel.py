"""./dev wheel: the sdist, and wheels that need none of the system packages."""

import shutil
import tempfile
from pathlib import Path

from tools import manylinux
from tools.build import SHARED_CCACHE
from tools.paths import ROOT
from tools.process import DevError, capture, core_count, run, say
from tools.python_envs import wheel_python

DIST = ROOT / "dist"
# The last one's wheel uses the stable ABI, and so serves later Pythons too.
PYTHONS = ("3.10", "3.11", "3.12")

# The modules must use those of the cluster and of the driver.
_LEFT_TO_THE_HOST = ("libmpi*", "libcu*", "libnccl*", "libnvrtc*")
# Parts of the C++ runtime that hold state, of which a process must have one.
_RUNTIME_STATE = (
    "__cxa_get_globals",
    "_ZNSt6locale7classicEv",
    "_ZNSt8ios_base4InitC1Ev",
    "_ZNSt3_V216generic_categoryEv",
    "_ZSt15set_new_handlerPFvvE",
    # A facet that the old runtime lacks is not found in the host's locales.
    "_ZSt9use_facet",
)


def binaries_in(package: Path) -> list[Path]:
    """The extension, the modules and the command."""
    return [*package.glob("*.so"), package / "gearshift-command"]


def _environment(python: Path, source: Path) -> dict[str, str]:
    """With it, all wheels get the library's objects from one compilation."""
    variables = manylinux.build_environment()
    return {
        **variables,
        **SHARED_CCACHE,
        "CCACHE_BASEDIR": str(source),
        "PATH": f"{python.parent}:{variables['PATH']}",
        # It might name Debian's Meson, or its packages for another Python.
        "PYTHONPATH": "",
    }


def _build(python: Path, source: Path, *arguments: str | Path) -> None:
    run(
        *(python, "-m", "build", "--no-isolation", "--skip-dependency-check"),
        *(*arguments, source),
        env=_environment(python, source),
        to_stderr=True,
    )


def build_sdist(folder: Path) -> Path:
    if capture("git", "status", "--porcelain").stdout:
        say("the sdist and the wheels leave out what is not committed")
    _build(wheel_python(PYTHONS[-1]), ROOT, "--sdist", "--outdir", folder)
    (sdist,) = folder.glob("*.tar.gz")
    return sdist


def _build_wheel(version: str, source: Path, folder: Path) -> Path:
    python = wheel_python(version)
    stable_abi = version == PYTHONS[-1]
    shutil.rmtree(source / "build", ignore_errors=True)
    # Warnings stay warnings: this GCC gives wrong ones that Debian's does not.
    _build(
        *(python, source, "--wheel", "--outdir", folder / "plain"),
        "-Cbuild-dir=build",
        f"-Csetup-args=-Dpython.allow_limited_api={str(stable_abi).lower()}",
        f"-Ccompile-args=-j{core_count()}",
    )
    (plain,) = folder.glob("plain/*.whl")
    _run_module(python, "wheel", "unpack", plain, "--dest", folder / "files")
    (files,) = folder.glob("files/*")
    _add_notices(files / "gearshift/notices", python)
    for binary in binaries_in(files / "gearshift"):
        _finish(binary)
    _run_module(python, "wheel", "pack", files, "--dest-dir", plain.parent)
    # This fails if a file needs a newer symbol than the tag allows.
    _run_module(
        *(python, "auditwheel", "repair", plain, "--wheel-dir", folder),
        *("--plat", manylinux.TAG, "--only-plat"),
        *(f"--exclude={name}" for name in _LEFT_TO_THE_HOST),
    )
    (wheel,) = folder.glob("*.whl")
    if stable_abi:
        _run_module(python, "abi3audit", "--strict", wheel)
    return wheel


def _run_module(python: Path, *command: str | Path) -> None:
    run(python, "-m", *command, env={"PYTHONPATH": ""}, to_stderr=True)


def _add_notices(folder: Path, python: Path) -> None:
    shutil.copytree(manylinux.NOTICES, folder)
    (packages,) = python.parents[1].glob("lib/python3.??/site-packages")
    (licence,) = packages.glob("nanobind-*/licenses/LICENSE")
    shutil.copyfile(licence, folder / "nanobind.txt")
    # nanobind's hash table has its licence at the top of each file.
    header = packages / "nanobind/ext/robin_map/include/tsl/robin_map.h"
    comment, end, _ = header.read_text().partition("*/")
    (folder / "robin_map.txt").write_text(f"{comment}{end}\n")


def _finish(binary: Path) -> None:
    """Checks it, and removes its symbols and this machine's paths."""
    listing = capture(manylinux.tool("nm"), "--defined-only", binary)
    if listing.returncode != 0 or not listing.stdout:
        raise DevError(f"cannot list the symbols of {binary.name}")
    names = listing.stdout.split()
    if copied := {name for name in names if name.startswith(_RUNTIME_STATE)}:
        raise DevError(
            f"{binary.name} must use the host's C++ runtime, but has its own "
            + ", ".join(sorted(copied))
        )
    run(manylinux.tool("strip"), binary)
    run("patchelf", "--remove-rpath", binary)


def build_distributions() -> list[Path]:
    """Returns the sdist, and then the wheels, which are built from it."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        sdist = build_sdist(folder)
        shutil.unpack_archive(sdist, folder / "source")
        (source,) = folder.glob("source/*")
        wheels = [_build_wheel(v, source, folder / v) for v in PYTHONS]
        DIST.mkdir(exist_ok=True)
        return [Path(shutil.copy(file, DIST)) for file in (sdist, *wheels)]
