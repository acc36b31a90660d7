"""The real ONNX Runtime, if it is installed, for the models that we refuse."""

import importlib
import importlib.machinery
import importlib.util
import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

STAND_IN_FOLDER = Path(__file__).parent / "_path"

_lock = threading.RLock()
# Its modules, while the stand-in has their names.
_modules: dict[str, ModuleType] = {}


class FallbackWarning(RuntimeWarning):
    """Gearshift has refused a model, which runs on ONNX Runtime instead."""


def _take_modules() -> dict[str, ModuleType]:
    names = [n for n in list(sys.modules) if n.split(".")[0] == "onnxruntime"]
    return {name: sys.modules.pop(name) for name in names}


def _spec() -> importlib.machinery.ModuleSpec | None:
    path = [each for each in sys.path if each != str(STAND_IN_FOLDER)]
    spec = importlib.machinery.PathFinder.find_spec("onnxruntime", path)
    # A bare folder of that name is no package.
    return spec if spec and spec.origin else None


def set_aside() -> None:
    """Frees the names of the modules that have been imported."""
    with _lock:
        _modules.update(_take_modules())


def folders() -> list[str]:
    spec = _spec()
    return list(spec.submodule_search_locations or []) if spec else []


def _import_beside_stand_in() -> None:
    spec = _spec()
    if not spec or not spec.loader:
        raise ImportError("onnxruntime is not installed")
    ours = _take_modules()
    try:
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])
        set_aside()
    finally:
        _take_modules()
        sys.modules.update(ours)


def package() -> Any:
    """The real package, or None."""
    ours = sys.modules["gearshift.onnxruntime"]
    with _lock:
        try:
            if importlib.import_module("onnxruntime") is not ours:
                return sys.modules["onnxruntime"]
            if "onnxruntime" not in _modules:
                _import_beside_stand_in()
        except ImportError:
            return None
        return _modules["onnxruntime"]
