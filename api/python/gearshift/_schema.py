"""The ops and passes that there are, and plug-ins that add to them."""

import os
from dataclasses import dataclass
from typing import Any

from gearshift import _native


@dataclass(frozen=True)
class OperandSchema:
    name: str
    is_optional: bool
    # The name stands for any number of operands.
    is_variadic: bool


@dataclass(frozen=True)
class AttributeSchema:
    name: str
    # "int", "float", "string", "ints", "floats", "strings", "graph", "tensor".
    kind: str
    # None if the attribute is required.
    default: Any
    meaning: str
    # If any, the strings that it may be.
    choices: list[str]


@dataclass(frozen=True)
class KernelInfo:
    """One way to run an op."""

    name: str
    # "cpu" or "cuda".
    target: str
    # None if it takes several types, or any layout.
    precision: str | None
    layout: str | None


@dataclass(frozen=True)
class OpSchema:
    name: str
    meaning: str
    operands: list[OperandSchema]
    attributes: list[AttributeSchema]
    # For each target, the preferred first.
    kernels: list[KernelInfo]


def op_schema(name: str) -> OpSchema:
    """Describes an op that is built in, or that a plug-in has added."""
    return _native.op_schema(name)


def list_ops() -> list[str]:
    return _native.list_ops()


def list_passes() -> list[str]:
    """The names that `Graph.optimize` takes."""
    return _native.list_passes()


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Loads a shared library of ops, kernels, passes or devices.

    This runs its code. It stays for good, and a second call does nothing.
    """
    _native.load_plugin(os.fsencode(path))
