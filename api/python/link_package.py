"""Lays out the package in the build folder, as links to its files."""

import sys
from pathlib import Path


def link_package(package: Path, extension: Path, stamp: Path) -> None:
    sources = Path(__file__).parent / "gearshift"
    schema = Path(__file__).resolve().parents[2] / "proto/gearshift_ir.proto"
    files = [extension, schema, *sources.glob("[!.]*")]
    package.mkdir(parents=True, exist_ok=True)
    for link in filter(Path.is_symlink, package.iterdir()):
        if not link.exists():
            link.unlink()
    for file in files:
        if file.name != "__pycache__" and not (package / file.name).exists():
            (package / file.name).symlink_to(file.resolve())
    stamp.touch()


if __name__ == "__main__":
    link_package(*map(Path, sys.argv[1:]))
