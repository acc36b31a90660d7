"""Makes this package answer to the name onnxruntime."""

import importlib
import importlib.metadata
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from gearshift.onnxruntime import _real
from gearshift.onnxruntime._environment import API_VERSION

_MODULES = (
    "",
    ".capi",
    ".capi._pybind_state",
    ".capi.onnxruntime_inference_collection",
    ".capi.onnxruntime_pybind11_state",
)


class _Distribution(importlib.metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        text = f"Name: onnxruntime\nVersion: {API_VERSION}\n"
        return text if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return _real.STAND_IN_FOLDER / path


class _DistributionFinder(importlib.metadata.DistributionFinder):
    """Answers the packages that ask for the version before they import."""

    def find_spec(self, *_: object) -> None:
        return None

    def find_distributions(
        self,
        context: importlib.metadata.DistributionFinder.Context | None = None,
    ) -> Iterable[importlib.metadata.Distribution]:
        return (
            [_Distribution()]
            if context and context.name == "onnxruntime"
            else []
        )


def install() -> None:
    """Makes `import onnxruntime` give this package from now on.

    That holds in the children of multiprocessing too. Modules that have
    imported the real package already keep it, so call this first.
    """
    package = sys.modules["gearshift.onnxruntime"]
    if sys.modules.get("onnxruntime") is package:
        return
    _real.set_aside()
    for name in _MODULES:
        sys.modules[f"onnxruntime{name}"] = importlib.import_module(
            package.__name__ + name
        )
    # The real package's tools, such as its quantisers, can still be imported.
    # They come first, since its `backend` has inner modules that ours lacks.
    package.__path__ = [*_real.folders(), *package.__path__]
    if str(_real.STAND_IN_FOLDER) not in sys.path:
        sys.path.insert(1, str(_real.STAND_IN_FOLDER))
    sys.meta_path.append(_DistributionFinder())
