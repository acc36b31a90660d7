"""Making a graph from another."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gearshift import _native
from gearshift._builder import Builder, Operand, Value, native_attribute
from gearshift._graph import Graph
from gearshift._info import NodeInfo, ValueInfo
from gearshift._native import Error

_LEAVE_THE_MATCH = 0


class Editor(Builder):
    """Makes a new graph from another, whose weights it shares.

    editor = gearshift.Editor(graph)
    editor.replace(relu, editor.op("Gelu", *relu.inputs))
    edited = editor.build()

    It takes the nodes and values of that graph, and the values that it has made
    itself. An edit that raises an Error changes nothing. An edit of a node is
    checked against that node at once, and against the later ones by `build`,
    which also leaves out what no output needs.
    """

    _builder: _native.Editor

    def __init__(self, graph: Graph | None = None) -> None:
        """None stands for an empty graph."""
        if graph is None:
            self._builder = _native.Editor()
        else:
            self._builder = _native.Editor(graph._handle)

    def call(
        self, graph: Graph, inputs: Mapping[str, Operand] | Sequence[Operand]
    ) -> dict[str, Value]:
        """Copies `graph`, adapted to the shapes of `inputs`.

        It gives the outputs by name. An input with a default may be left out.
        """
        operands: list[Operand | None]
        if isinstance(inputs, Mapping):
            names = [each.name for each in graph._handle.inputs()]
            for unknown in inputs.keys() - set(names):
                raise Error(f'the graph has no input "{unknown}": only {names}')
            operands = [inputs.get(name) for name in names]
        else:
            operands = list(inputs)
        handles = [self._operand(each) for each in operands]
        results = self._builder.call(graph._handle, handles)
        outputs = zip(graph._handle.outputs(), results, strict=True)
        return {output.name: Value(result) for output, result in outputs}

    def replace(self, old: NodeInfo | ValueInfo | Value, new: Operand) -> None:
        """What reads `old` reads `new`, except for what `new` itself needs.

        From then on, `old` stands for `new` in this editor. But if `new` was
        there before, `old` can only be read, not changed again. A node stands
        for its first result, and nodes that were put after it stay.
        """
        if isinstance(old, NodeInfo):
            self._builder.replace_node(_view_of(old), self._operand(new))
        else:
            self._builder.replace(self._operand(old), self._operand(new))

    def remove(self, node: NodeInfo) -> None:
        """Replaces the node's first result by its first operand."""
        self._builder.remove(_view_of(node))

    def set_operand(
        self, node: NodeInfo, index: int, value: Operand | None
    ) -> None:
        self._builder.set_operand(_view_of(node), index, self._operand(value))

    def set_attribute(self, node: NodeInfo, name: str, value: Any) -> None:
        view = _view_of(node)
        setting = native_attribute(node.op, name, value)
        self._builder.set_attribute(view, name, setting)

    def remove_attribute(self, node: NodeInfo, name: str) -> None:
        """The attribute gets its default."""
        self._builder.remove_attribute(_view_of(node), name)

    def set_data(self, value: ValueInfo | Value, array: Any) -> None:
        """Gives a constant, or an input's default, a copy of `array`."""
        self._builder.set_data(self._operand(value), array)

    def rename(self, old: NodeInfo | ValueInfo | Value, name: str) -> None:
        """An output keeps its own name; `Graph.rename` changes that too."""
        if isinstance(old, NodeInfo):
            self._builder.rename_node(_view_of(old), name)
        else:
            self._builder.rename_value(self._operand(old), name)

    def output(self, name: str, value: Operand) -> None:
        """Adds an output, or gives the one of that name another value."""
        super().output(name, value)

    def remove_output(self, name: str) -> None:
        self._builder.remove_output(name)

    def remove_input(self, name: str) -> None:
        """One that was replaced, and is no longer read, goes by itself."""
        self._builder.remove_input(name)

    def set_metadata(self, key: str, value: str) -> None:
        self._builder.set_metadata(key, value)

    def remove_metadata(self, key: str) -> None:
        self._builder.remove_metadata(key)

    def info(self, value: ValueInfo | Value) -> ValueInfo:
        """The value as the edits so far have made it, without neighbours."""
        return self._builder.info(self._operand(value))


def _view_of(node: object) -> Any:
    if not isinstance(node, NodeInfo):
        raise Error(f"expected a node, got {type(node).__name__}")
    return node._graph_view()


def register_pass(
    name: str,
    pattern: str,
    replacement: str | Callable[..., Operand | None],
    *,
    after: str | None = None,
) -> None:
    """Adds a pass that replaces a pattern, or replaces an earlier pass.

    Args:
        name: for `Graph.optimize` and `disabled_passes`.
        pattern: such as "Mul(x, Sigmoid(x))".
        replacement: such as "Silu(x)". Or a function of an Editor and, as
            keywords, the values that the pattern names. It gives the new
            result, or None to leave the match as it is.
        after: a built-in pass after which compiling runs this one. Without
            it, the pass runs only where it is named.
    """
    if isinstance(replacement, str):
        _native.register_pass(name, pattern, replacement, after or "")
        return
    if not callable(replacement):
        raise Error(f"expected a str or a function, got {replacement!r}")

    def replace(handle: _native.Editor, values: dict[str, ValueInfo]) -> int:
        editor = Editor()
        editor._builder = handle
        result = replacement(editor, **values)
        return _LEAVE_THE_MATCH if result is None else editor._operand(result)

    _native.register_pass(name, pattern, replace, after or "")
