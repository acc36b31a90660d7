"""Remembers which translation units passed, by the content that was read."""

import gzip
import hashlib
import json
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

# Versions of a unit's headers to remember, for switching between branches.
_KEPT_VERSIONS = 8


def _digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


class VerdictCache:
    """Passes, kept in `folder`, of the files of the checkout at `root`.

    A unit's `settings` are all that decides its verdict apart from the files
    it reads. Nothing stored depends on `root`, so checkouts share a folder.
    """

    def __init__(self, folder: Path, root: Path) -> None:
        self._folder = folder
        self._root = root
        self._digests: dict[str, str] = {}

    def has_passed(self, settings: Iterable[str]) -> bool:
        return any(
            self._content(_read(entry)) == entry.stem
            for entry in self._entries(settings)
        )

    def record_pass(
        self, settings: Iterable[str], files: Iterable[Path]
    ) -> None:
        """`files` are absolute: the unit's source and all it included."""
        settings = list(settings)
        names = sorted({self._portable(str(file)) for file in files})
        folder = self._folder_for(settings)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as partial:
            partial.write(gzip.compress("\n".join(names).encode()))
        os.replace(partial.name, folder / f"{self._content(names)}.gz")
        for old in self._entries(settings)[_KEPT_VERSIONS:]:
            old.unlink(missing_ok=True)

    def _portable(self, text: str) -> str:
        return text.replace(f"{self._root}/", "")

    def _folder_for(self, settings: Iterable[str]) -> Path:
        return self._folder / _digest(*map(self._portable, settings))

    def _entries(self, settings: Iterable[str]) -> list[Path]:
        """Newest first. Each lists files and is named after their content."""
        entries = self._folder_for(settings).glob("*.gz")
        return sorted(entries, key=_age)

    def _content(self, names: list[str]) -> str:
        return _digest(*names, *map(self._file_digest, names))

    def _file_digest(self, name: str) -> str:
        if name not in self._digests:
            try:
                content = (self._root / name).read_bytes()
                self._digests[name] = hashlib.sha256(content).hexdigest()
            except OSError:
                self._digests[name] = "missing"
        return self._digests[name]


# Another checkout may remove an entry at any moment, hence the handlers.
def _age(entry: Path) -> float:
    try:
        return -entry.stat().st_mtime
    except OSError:
        return 0.0


def _read(entry: Path) -> list[str]:
    try:
        return gzip.decompress(entry.read_bytes()).decode().splitlines()
    except (OSError, EOFError):
        return []
