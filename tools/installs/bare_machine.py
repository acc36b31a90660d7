"""Imitates a machine that lacks packages, and reads what a build asks for."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from tools.paths import ROOT
from tools.process import DevError, capture


def build_libraries() -> set[str]:
    """The Debian packages of the libraries that the build needs."""
    lines = (ROOT / "tools/requirements/system.txt").read_text().splitlines()
    rows = [line.split() for line in lines if line.startswith("build ")]
    return {row[1] for row in rows if row[2] in ("library", "header")}


def path_without(programs: Collection[str], folder: Path) -> str:
    """A PATH without programs whose names end so. It fills `folder`."""
    folder.mkdir()
    for place in os.get_exec_path():
        for program in Path(place).absolute().glob("*"):
            link = folder / program.name
            if not (link.name.endswith(tuple(programs)) or link.is_symlink()):
                link.symlink_to(program)
    return str(folder)


def without_libraries(folder: Path) -> list[str]:
    """Settings that hide every library, and protoc and pkg-config too."""
    path = path_without(("protoc", "pkg-config", "pkgconf", "cmake"), folder)
    # Meson needs the compiler's own headers to see that it works.
    own = capture("cc", "-print-file-name=include").stdout.strip()
    return [f"PATH={path}", f"CPPFLAGS=-nostdinc -isystem {own}"]


def packages_asked_for(output: str) -> set[str]:
    """Those of the one command that `output` must give."""
    commands = re.findall(r"sudo apt-get install (.*)", output)
    if len(commands) != 1:
        raise DevError(f"expected one command that installs, got:\n{output}")
    return set(commands[0].split())
