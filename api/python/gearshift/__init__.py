"""Gearshift: an embeddable graph engine and IR toolkit.

model = gearshift.load("model.onnx").compile(threads=2)
outputs = model.run({"x": array})
"""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from gearshift import _native
from gearshift._builder import Builder, Value
from gearshift._editor import Editor, register_pass
from gearshift._generator import Generator
from gearshift._graph import Graph, Model, load
from gearshift._info import NodeInfo, NodePlacement, UnsupportedOp, ValueInfo
from gearshift._layouts import convert_layout, storage_shape
from gearshift._native import DeviceTensor, Error, WorkerPool
from gearshift._schema import (
    AttributeSchema,
    KernelInfo,
    OperandSchema,
    OpSchema,
    list_ops,
    list_passes,
    load_plugin,
    op_schema,
)
from gearshift._session import Session

__all__ = [
    "AttributeSchema",
    "Builder",
    "DeviceTensor",
    "Editor",
    "Error",
    "Generator",
    "Graph",
    "KernelInfo",
    "Model",
    "NodeInfo",
    "NodePlacement",
    "OpSchema",
    "OperandSchema",
    "Session",
    "UnsupportedOp",
    "Value",
    "ValueInfo",
    "WorkerPool",
    "convert_layout",
    "instruction_set",
    "list_ops",
    "list_passes",
    "load",
    "load_plugin",
    "op_schema",
    "register_pass",
    "set_log_callback",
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
    """Sets the least severe messages that are logged."""
    _native.set_log_level(level)


def set_log_callback(callback: Callable[[str, str], object] | None) -> None:
    """Has `callback(level, message)` get the messages in place of stderr.

    It may be called on any thread, and must not call Gearshift. None restores
    stderr.
    """
    _native.set_log_callback(callback)


if TYPE_CHECKING:
    from gearshift import backend as backend
else:

    def __getattr__(name: str) -> object:
        # On first use, because it needs the onnx package.
        if name == "backend":
            return importlib.import_module("gearshift.backend")
        raise AttributeError(f"module 'gearshift' has no attribute {name!r}")
