"""./dev demo: shows the library at work, from C or on the user's model."""

import shlex
from pathlib import Path

from tools.build import build
from tools.paths import BUILD, ROOT
from tools.process import DevError, run

_CLI = "gearshift"
_EXAMPLE = "examples/classify_digits"


def demo(model: Path | None) -> None:
    if model is not None and not model.exists():
        raise DevError(f"there is no model at {model}")
    # The demo has not installed what the tests need.
    build.configure({} if build.is_configured() else {"tests": "disabled"})
    if model is None:
        _classify_digits()
    else:
        _describe_and_time(model.absolute())


def _classify_digits() -> None:
    build.compile_targets(_CLI, _EXAMPLE)
    digits = ROOT / "examples" / "digits"
    converted = BUILD / "digits.ge"
    _show(BUILD / _CLI, "convert", digits / "digits.onnx", "-o", converted)
    _show(BUILD / _CLI, "info", converted)
    _show(BUILD / _EXAMPLE, converted, digits / "samples.txt")


def _describe_and_time(model: Path) -> None:
    build.compile_targets(_CLI)
    _show(BUILD / _CLI, "info", model)
    _show(BUILD / _CLI, "bench", model)


def _show(*command: str | Path) -> None:
    """Prints a command as a user would type it, then runs it."""
    words = [str(word).removeprefix(f"{ROOT}/") for word in command]
    print(f"\n$ {shlex.join(words)}")
    run(*words)
