"""Configuring and building build/ with Meson and Ninja."""

import json
from typing import Any

from tools.paths import BUILD, ROOT
from tools.process import core_count, run
from tools.python_envs import VENV, venv_python

# With these, every checkout finds the objects that another has compiled.
_SHARED_CCACHE = {"CCACHE_BASEDIR": str(ROOT), "CCACHE_NOHASHDIR": "1"}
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
    if not is_configured():
        # Meson reads this once, so it names the venv even before that exists.
        native_file = BUILD / "venv.ini"
        python = VENV / "bin" / "python"
        BUILD.mkdir(exist_ok=True)
        native_file.write_text(f"[binaries]\npython = '{python}'\n")
        _meson_setup("--native-file", str(native_file), *flags)
        return
    current = {o["name"]: o["value"] for o in introspect("buildoptions")}
    if any(current.get(name) != value for name, value in options.items()):
        _meson_setup("--reconfigure", *flags)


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
