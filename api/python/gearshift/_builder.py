"""Making graphs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gearshift import _native
from gearshift._dtypes import dtype_name
from gearshift._graph import Graph
from gearshift._info import ValueInfo
from gearshift._native import Error

_ABSENT = 0


@dataclass(frozen=True)
class Value:
    """Stands for a value in the builder or editor that made it."""

    _handle: int


Operand = Value | ValueInfo | NDArray[Any] | np.generic


class Builder:
    """Makes a graph. A step that raises an Error changes nothing.

    b = gearshift.Builder()
    x = b.input("x", "float32", ["batch", 256])
    b.output("sum", b.op("ReduceSum", x, axes=[0]))
    graph = b.build()
    """

    def __init__(self) -> None:
        self._builder: _native.Builder | _native.Editor = _native.Builder()

    def input(
        self, name: str, dtype: DTypeLike, shape: Sequence[int | str | None]
    ) -> Value:
        """In `shape`, a str is symbolic, and None is unknown."""
        return Value(self._builder.input(name, dtype_name(dtype), list(shape)))

    def constant(self, array: Any) -> Value:
        """A copy of a NumPy array or a DLPack tensor."""
        return Value(self._builder.constant(array))

    def op(
        self,
        op: str,
        /,
        *operands: Operand | None,
        **attributes: Any,
    ) -> Value:
        """Gives the first result.

        An operand that is an array becomes a constant, and None is absent.
        """
        handles = [self._operand(operand) for operand in operands]
        settings = {
            name: native_attribute(op, name, value)
            for name, value in attributes.items()
        }
        return Value(self._builder.op(op, handles, settings))

    def result_of(self, value: Value | ValueInfo, index: int) -> Value:
        """Another result of the op that gave `value`."""
        return Value(self._builder.result_of(self._operand(value), index))

    def output(self, name: str, value: Operand) -> None:
        self._builder.output(name, self._operand(value))

    def build(self) -> Graph:
        """The graph so far; building may go on."""
        return Graph(self._builder.build())

    def _operand(self, operand: object) -> int:
        if operand is None:
            return _ABSENT
        if isinstance(operand, Value):
            return operand._handle
        if isinstance(operand, ValueInfo):
            return int(operand._graph_view().handle)
        if isinstance(operand, np.ndarray | np.generic):
            return self._builder.constant(operand)
        raise Error(
            "expected a Value, a NumPy array or scalar, or None, "
            f"got {type(operand).__name__}"
        )


def _is_tensor(op: str, name: str, array: NDArray[Any]) -> bool:
    """Only a custom op has tensors. To any other, an array is a list."""
    kinds = {each.name: each.kind for each in _native.op_schema(op).attributes}
    return kinds[name] == "tensor" if name in kinds else array.ndim > 1


def native_attribute(op: str, name: str, value: Any) -> object:
    """`value` as one of the types that the library takes."""
    if isinstance(value, Graph):
        return value._handle
    if isinstance(value, np.dtype | type):
        return dtype_name(value)
    if isinstance(value, np.ndarray) and _is_tensor(op, name, value):
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, int | float | str):
        return value
    if isinstance(value, Sequence):
        items = [x.item() if isinstance(x, np.generic) else x for x in value]
        for kind in (int | float, str):
            if all(isinstance(item, kind) for item in items):
                return items
    raise Error(
        f'attribute "{name}": expected a number, a str, a list of either, '
        f"a data type or a Graph, got {value!r}"
    )
