"""Configuring and building with Meson and Ninja."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tools.paths import BUILD, CACHE, ROOT
from tools.process import core_count, run
from tools.python_envs import VENV, venv_python

# With these, every checkout finds the objects that another has compiled.
SHARED_CCACHE = {
    "CCACHE_BASEDIR": str(ROOT),
    "CCACHE_NOHASHDIR": "1",
    # Or it would pass over whatever uses a precompiled header.
    "CCACHE_SLOPPINESS": "pch_defines,time_macros",
}


@dataclass(frozen=True)
class Build:
    """A build folder, in which warnings are errors."""

    folder: Path
    # Meson options that it starts with, and variables such as CXX.
    first_options: Mapping[str, str] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    # What the Python package is built for. It lies in a virtual environment.
    python: Path = VENV / "bin" / "python"
    # Describes the machine to build for, if that is another.
    cross_file: Path | None = None

    def is_configured(self) -> bool:
        return (self.folder / "build.ninja").exists()

    def introspect(self, topic: str) -> Any:
        """What `meson introspect --TOPIC` prints."""
        path = self.folder / "meson-info" / f"intro-{topic}.json"
        return json.loads(path.read_text())

    def configure(self, options: Mapping[str, str]) -> None:
        """Makes the folder exist with `options`; others stay as they are."""
        options = {"werror": "true", **options}
        native_file = _write_native_file(self.python)
        if not self.is_configured():
            flags = [native_file]
            if self.cross_file:
                flags.append(f"--cross-file={self.cross_file}")
            self._set_up({**self.first_options, **options}, *flags)
            return
        current = {
            option["name"]: str(option["value"]).lower()
            for option in self.introspect("buildoptions")
        }
        if options.items() <= current.items():
            return
        command_line = self.folder / "meson-private" / "cmd_line.txt"
        if "native_file" in command_line.read_text():
            self._set_up(options, "--reconfigure")
        else:
            # Made by a plain `meson setup`, it can learn of the venv only so.
            self._set_up(options, "--wipe", native_file)

    def configure_everything(self) -> None:
        """Turns on the tests and the Python package."""
        venv_python()
        self.configure({"tests": "enabled", "python": "enabled"})

    def compile_targets(self, *targets: str) -> None:
        # Ninja's default of two more jobs than cores only costs memory.
        self._run("ninja", "-C", self.folder, f"-j{core_count()}", *targets)

    def _set_up(self, options: Mapping[str, str], *flags: str) -> None:
        settings = (f"-D{name}={value}" for name, value in options.items())
        self._run("meson", "setup", *flags, *settings, self.folder)

    def _run(self, *command: str | Path) -> None:
        run(*command, env={**SHARED_CCACHE, **self.environment}, to_stderr=True)


build = Build(BUILD)


def _write_native_file(python: Path) -> str:
    """Returns the flag that makes Meson use `python`, once needed."""
    path = CACHE / f"{python.parents[1].name}.ini"
    # Ninja sets the build up again whenever this file is newer.
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(f"[binaries]\npython = '{python}'\n")
    return f"--native-file={path}"
