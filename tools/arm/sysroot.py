"""Debian's arm64 libraries and Python, unpacked into the cache."""

import os
import shutil
import tempfile
from pathlib import Path

from tools.paths import CACHE, ROOT
from tools.process import cache_lock, run, say

SYSROOT = CACHE / "arm64"
_FOR_TESTS = ("libgmock-dev", "librapidcheck-dev", "python3-dev")


def _packages() -> list[str]:
    """The libraries that the build needs, and what the tests add."""
    table = (ROOT / "tools" / "requirements" / "system.txt").read_text()
    rows = map(str.split, table.splitlines())
    return [
        row[1]
        for row in rows
        if row[:1] == ["build"] and row[2] in ("library", "header")
    ] + list(_FOR_TESTS)


def _download(packages: list[str], folder: Path) -> list[Path]:
    """Works on lists of its own, so it needs no root and changes no system."""
    for name in ("lists", "archives"):
        (folder / name / "partial").mkdir(parents=True)
    (folder / "status").touch()
    settings = (
        "APT::Architecture=arm64",
        "APT::Architectures=arm64",
        "APT::Sandbox::User=",
        "Debug::NoLocking=true",
        f"Dir::Cache={folder}",
        f"Dir::State::Lists={folder}/lists",
        f"Dir::State::status={folder}/status",
    )
    apt = ("apt-get", "-qq", *(f"-o{setting}" for setting in settings))
    run(*apt, "update", to_stderr=True)
    options = ("-y", "--download-only", "--no-install-recommends")
    run(*apt, "install", *options, *packages, to_stderr=True)
    return sorted(folder.glob("archives/*.deb"))


def _keep_links_inside() -> None:
    for link in filter(Path.is_symlink, list(SYSROOT.rglob("*"))):
        if (target := link.readlink()).is_absolute():
            inside = SYSROOT / target.relative_to("/")
            link.unlink()
            link.symlink_to(os.path.relpath(inside, link.parent))


def provide_sysroot() -> None:
    packages = _packages()
    stamp = SYSROOT / "packages.txt"
    with cache_lock(SYSROOT.name):
        if stamp.exists() and stamp.read_text().split() == packages:
            return
        say(f"unpacking Debian's arm64 packages into {SYSROOT}")
        shutil.rmtree(SYSROOT, ignore_errors=True)
        with tempfile.TemporaryDirectory() as folder:
            for archive in _download(packages, Path(folder)):
                run("dpkg-deb", "--extract", archive, SYSROOT)
        _keep_links_inside()
        stamp.write_text("\n".join(packages))
