"""What inspecting a graph or a model gives."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gearshift._native import Error

if TYPE_CHECKING:
    from gearshift._graph import Graph


class _Viewing:
    """An info that may know its graph, which is none of its fields."""

    _view: Any = None

    def _graph_view(self) -> Any:
        if self._view is None:
            raise Error("expected a value or a node of a Graph")
        return self._view

    def _fields(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k != "_view"}

    # A pickled or deep copy has only the fields.
    __getstate__ = _fields

    @property
    def id(self) -> int:
        """Tells it from the others of its graph, whose names may repeat.

        A node's is its position in `Graph.nodes`.
        """
        return int(self._graph_view().id)


@dataclass(frozen=True, eq=False)
class ValueInfo(_Viewing):
    """What is known about a value before a run.

    One of a Graph keeps that graph alive, and leads to its data and neighbours.
    """

    name: str
    # As NumPy and ml_dtypes name it: "float32", "bfloat16".
    dtype: str
    # The logical shape. A str is symbolic, and None is unknown.
    shape: tuple[int | str | None, ...] | None
    # What the logical axes are, and how the bytes are laid out.
    format: str
    storage_format: str
    is_sequence: bool
    is_optional: bool
    # An input that may be left out of a run.
    has_default: bool
    # For a dict, or a list of them, the type of the keys. The other fields then
    # describe the values.
    key_dtype: str | None = None

    @property
    def is_constant(self) -> bool:
        return self._view is not None and self._view.is_constant

    @property
    def data(self) -> NDArray[Any]:
        """Of a constant or an input's default: read-only, and not a copy."""
        array: NDArray[Any] = self._graph_view().data()
        return array

    @property
    def producer(self) -> "NodeInfo | None":
        """None for an input or a constant."""
        node: NodeInfo | None = self._graph_view().producer()
        return node

    @property
    def users(self) -> "list[NodeInfo]":
        """The nodes that read it, each once, in the graph's order."""
        nodes: list[NodeInfo] = self._graph_view().users()
        return nodes

    def __eq__(self, other: object) -> bool:
        """Two values of one graph differ even if they look alike."""
        if not isinstance(other, ValueInfo):
            return NotImplemented
        if self._fields() != other._fields():
            return False
        own, theirs = self._view, other._view
        if own is None or theirs is None:
            return bool(self.name) or own is theirs
        in_one_graph = own.handle - own.id == theirs.handle - theirs.id
        return own.id == theirs.id or (bool(self.name) and not in_one_graph)

    def __hash__(self) -> int:
        return hash(self.name or (self._view and self._view.id))


def with_maps_joined(values: list[ValueInfo]) -> list[ValueInfo]:
    """Gives one entry for the two tensors of each map."""
    tensors = {v.name: v for v in values if not v.is_sequence}
    keys = {name: tensors.get(f"{name}[keys]") for name in tensors}
    hidden = {each.name for each in keys.values() if each}
    for value in values:
        if own := keys.get(value.name):
            vars(value)["key_dtype"] = own.dtype
    return [value for value in values if value.name not in hidden]


@dataclass(frozen=True)
class NodeInfo(_Viewing):
    """An op with its values. An absent operand has the dtype "undefined"."""

    name: str
    op: str
    inputs: list[ValueInfo]
    outputs: list[ValueInfo]

    @property
    def attributes(self) -> dict[str, Any]:
        """A copy of all of them, with the defaults, as `Builder.op` takes."""
        attributes: dict[str, Any] = self._graph_view().attributes()
        return attributes

    @property
    def subgraphs(self) -> "dict[str, Graph]":
        """The attributes that are graphs, such as the body of a loop."""
        return {
            name: each
            for name, each in self.attributes.items()
            if not isinstance(each, int | float | str | list | np.ndarray)
        }

    def __hash__(self) -> int:
        return hash(self.outputs[0])


@dataclass(frozen=True)
class UnsupportedOp:
    """The nodes of one foreign operator that cannot run, for one reason."""

    op: str
    reason: str
    count: int


@dataclass(frozen=True)
class NodePlacement:
    """Where one node runs, after the graph was simplified, and why."""

    node: str
    op: str
    device: str
    reason: str
    # The names of the nodes that were folded into it.
    sources: list[str]


@dataclass(frozen=True)
class DeclaredValue:
    """An input or output in the words of an ONNX file."""

    name: str
    # "tensor(float)", or "" where the file does not say.
    type: str
    shape: list[int | str | None] | None


@dataclass(frozen=True)
class Declarations:
    """What an ONNX file says about itself."""

    inputs: list[DeclaredValue]
    outputs: list[DeclaredValue]
    producer: str
    graph_name: str
    domain: str
    version: int
    description: str
    graph_description: str
    properties: dict[str, str]
