"""Runs a script or a module with Gearshift standing in for onnxruntime."""

import runpy
import sys
from pathlib import Path

from gearshift.onnxruntime import install

_USAGE = """\
usage: python -m gearshift.onnxruntime SCRIPT [ARG...]
       python -m gearshift.onnxruntime -m MODULE [ARG...]"""


def _refuse(message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(2)


def main(arguments: list[str]) -> None:
    match arguments:
        case ["-h" | "--help", *_]:
            print(f"{_USAGE}\n\n{__doc__}")
        case ["-m", module, *rest]:
            install()
            sys.argv = [module, *rest]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *_] if not script.startswith("-"):
            if not Path(script).exists():
                _refuse(f"cannot open {script!r}: there is no such file")
            # As Python does, in place of the working directory.
            if not getattr(sys.flags, "safe_path", False):
                sys.path[0] = str(Path(script).resolve().parent)
            install()
            sys.argv = arguments
            runpy.run_path(script, run_name="__main__")
        case _:
            _refuse(_USAGE)


if __name__ == "__main__":
    main(sys.argv[1:])
