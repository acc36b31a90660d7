"""The native module's names again, and those that the real tools need."""

from typing import Any

from gearshift.onnxruntime import _real
from gearshift.onnxruntime.capi import onnxruntime_pybind11_state


def __getattr__(name: str) -> Any:
    if name.startswith("__") or hasattr(onnxruntime_pybind11_state, name):
        return getattr(onnxruntime_pybind11_state, name)
    if real := _real.package():
        return getattr(real.capi._pybind_state, name)
    raise AttributeError(f"{name} needs the real onnxruntime package")
