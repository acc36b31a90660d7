"""Runs a script or a module with Gearshift standing in for onnxruntime."""

import pkgutil
import runpy
import sys
from pathlib import Path
from types import ModuleType

from gearshift.onnxruntime import install

_USAGE = """\
usage: python -m gearshift.onnxruntime SCRIPT [ARG...]
       python -m gearshift.onnxruntime -m MODULE [ARG...]"""


def _refuse(message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(2)


def _run_script(script: str) -> None:
    # A folder, an archive or byte code.
    if pkgutil.get_importer(script) or script.endswith(".pyc"):
        runpy.run_path(script, run_name="__main__")
        return
    # Unlike runpy, Python makes __file__ absolute, and keeps the module for
    # the threads and exit handlers that outlive the script.
    path = Path(script).absolute()
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))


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
            _run_script(script)
        case _:
            _refuse(_USAGE)


if __name__ == "__main__":
    main(sys.argv[1:])
