"""Configuring and building build/ with Meson and Ninja."""

import json
from typing import Any

from tools.paths import BUILD, CACHE, ROOT
from tools.process import core_count, run
from tools.python_envs import VENV, venv_python

# With these, every checkout finds the objects that another has compiled.
_SHARED_CCACHE = {
    "CCACHE_BASEDIR": str(ROOT),
    "CCACHE_NOHASHDIR": "1",
    # Or it would pass over whatever uses a precompiled header.
    "CCACHE_SLOPPINESS": "pch_defines,time_macros",
}
_EVERYTHING = {"tests": "enabled", "python": "enabled"}


def is_configured() -> bool:
    return (BUILD / "build.ninja").exists()


def introspect(topic: str) -> Any:
    """What `meson introspect --TOPIC` prints."""
    path = BUILD / "meson-info" / f"intro-{topic}.json"
    return json.loads(path.read_text())


def configure(options: dict[str, str]) -> None:
    """Makes build/ exist with `options`; its other options stay as they are."""
    flags = [f"-D{name}={value}" for name, value in options.items()]
    native_file = _write_native_file()
    if not is_configured():
        _meson_setup(native_file, *flags)
        return
    current = {o["name"]: o["value"] for o in introspect("buildoptions")}
    if all(current.get(name) == value for name, value in options.items()):
        return
    if "native_file" in (BUILD / "meson-private" / "cmd_line.txt").read_text():
        _meson_setup("--reconfigure", *flags)
    else:
        # Made by a plain `meson setup`, it can learn of the venv only so.
        _meson_setup("--wipe", native_file, *flags)


def _write_native_file() -> str:
    """Returns the flag that makes Meson use the venv's Python, once needed."""
    path = CACHE / "venv.ini"
    # Ninja sets the build up again whenever this file is newer.
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(f"[binaries]\npython = '{VENV / 'bin' / 'python'}'\n")
    return f"--native-file={path}"


def configure_everything() -> None:
    """Turns on the tests and the Python package."""
    venv_python()
    configure(_EVERYTHING)


def compile_targets(*targets: str) -> None:
    # Ninja's default of two more jobs than cores only costs memory.
    command = ("ninja", "-C", str(BUILD), "-j", str(core_count()), *targets)
    run(*command, env=_SHARED_CCACHE, to_stderr=True)


def _meson_setup(*flags: str) -> None:
    run("meson", "setup", *flags, BUILD, env=_SHARED_CCACHE, to_stderr=True)
