"""Gearshift: an embeddable graph engine and IR toolkit.

model = gearshift.load("model.onnx").compile(threads=2)
outputs = model.run({"x": array})
"""

from typing import Literal

from gearshift import _native
from gearshift._builder import Builder, Value
from gearshift._graph import Graph, Model, load
from gearshift._info import NodeInfo, NodePlacement, UnsupportedOp, ValueInfo
from gearshift._layouts import convert_layout, storage_shape
from gearshift._native import DeviceTensor, Error

__all__ = [
    "Builder",
    "DeviceTensor",
    "Error",
    "Graph",
    "Model",
    "NodeInfo",
    "NodePlacement",
    "UnsupportedOp",
    "Value",
    "ValueInfo",
    "convert_layout",
    "instruction_set",
    "load",
    "set_log_level",
    "storage_shape",
]
__version__: str = _native.VERSION


def instruction_set() -> str:
    """What kernels use here: "avx512", "avx2", "neon" or "portable"."""
    return _native.instruction_set()


def set_log_level(
    level: Literal["debug", "info", "warning", "error", "off"],
) -> None:
    """Sets the least severe messages that go to stderr."""
    _native.set_log_level(level)
