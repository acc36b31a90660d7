"""Loading, inspecting, saving and compiling graphs."""

import functools
import json
import os
import shutil
import subprocess
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from gearshift import _native
from gearshift._info import (
    NodeInfo,
    NodePlacement,
    UnsupportedOp,
    ValueInfo,
    with_maps_joined,
)

# What a notebook shows of a graph. More would take Graphviz long to lay out.
_NODES_IN_A_PICTURE = 100

Dimension = int | str | None


def _options(arguments: Mapping[str, object]) -> dict[str, object]:
    """The compile options among a method's `locals()`, taken on entry."""
    return {k: v for k, v in arguments.items() if k not in ("self", "path")}


class Model(_native.Model):
    """A compiled graph. Any number of threads may run it at once."""

    @property
    def inputs(self) -> list[ValueInfo]:
        return with_maps_joined(self._inputs())

    @property
    def outputs(self) -> list[ValueInfo]:
        """The graph's, then those fetched."""
        return with_maps_joined(self._outputs())

    @property
    def metadata(self) -> dict[str, str]:
        """A copy of the graph's."""
        return self._metadata()

    @property
    def placement(self) -> list[NodePlacement]:
        """Empty for a model that uses no device but the CPU."""
        return self._placement()

    @property
    def notes(self) -> list[str]:
        """That "auto" found no GPU, or that nodes fell back to the CPU."""
        return self._notes()

    def arena_bytes(
        self, shapes: Mapping[str, Sequence[int]] | None = None
    ) -> int:
        """The working memory that a run on these input shapes needs.

        Inputs of a fixed shape may be left out.
        """
        return self._arena_bytes(dict(shapes or {}))


class Graph:
    """A model as `load`, a `Builder` or an `Editor` gave it. Immutable."""

    def __init__(self, handle: _native.Graph) -> None:
        self._handle = handle

    @property
    def inputs(self) -> list[ValueInfo]:
        return with_maps_joined(self._handle.inputs())

    @property
    def outputs(self) -> list[ValueInfo]:
        return with_maps_joined(self._handle.outputs())

    @property
    def metadata(self) -> dict[str, str]:
        """A copy of what the model's author wrote about it, such as labels."""
        return self._handle.metadata()

    @property
    def nodes(self) -> list[NodeInfo]:
        """In an order in which they can run."""
        return list(self._nodes)

    def find_value(self, name: str) -> ValueInfo:
        """Of several, an input or output counts, or else the last."""
        return self._view.find_value(name)

    def find_node(self, name: str) -> NodeInfo:
        """The name of its result finds a node too."""
        return self._view.find_node(name)

    @functools.cached_property
    def _view(self) -> _native.GraphView:
        return self._handle.view()

    @functools.cached_property
    def _nodes(self) -> list[NodeInfo]:
        return self._view.nodes()

    @property
    def unsupported(self) -> list[UnsupportedOp]:
        """What keeps the graph from compiling."""
        return self._handle.unsupported()

    def __str__(self) -> str:
        """The text form, without the data of large weights."""
        return self._handle.text()

    def to_dot(
        self,
        around: str | None = None,
        *,
        nodes: int = 0,
        shape_arithmetic: bool = False,
    ) -> str:
        """A drawing in Graphviz's DOT language.

        Args:
            around: draws only the part around this node or value.
            nodes: the most to draw. 0 is 30 with `around`, and all without.
            shape_arithmetic: also draws the nodes that only compute shapes.
        """
        return self._handle.to_dot(around or "", nodes, bool(shape_arithmetic))

    def _repr_svg_(self) -> str | None:
        """A notebook shows this, or without Graphviz the text form."""
        if shutil.which("dot") is None:
            return None
        source = self.to_dot(nodes=_NODES_IN_A_PICTURE).encode()
        return subprocess.check_output(["dot", "-Tsvg"], input=source).decode()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        lines = str(self).splitlines()
        if len(lines) > _NODES_IN_A_PICTURE:
            lines[_NODES_IN_A_PICTURE:] = ["..."]
        printer.text("\n".join(lines))

    def extract(
        self, inputs: Iterable[str] = (), outputs: Iterable[str] = ()
    ) -> "Graph":
        """The part between the values of these names.

        No `outputs` stands for the graph's, and no `inputs` for those of the
        graph's that are needed.
        """
        return Graph(self._handle.extract(inputs, outputs))

    def rename(self, names: Mapping[str, str]) -> "Graph":
        """Gives inputs, outputs, inner values and nodes their new names."""
        return Graph(self._handle.rename(dict(names)))

    def with_shapes(
        self, shapes: Mapping[str, Sequence[Dimension] | Dimension]
    ) -> "Graph":
        """Fixes, frees or changes the dimensions of these inputs.

        In a shape, a str is symbolic, and None is a symbol of its own. A
        symbol's name, with one dimension, stands for it in all inputs.
        """
        lists = {
            name: shape
            if isinstance(shape, Iterable) and not isinstance(shape, str)
            else [shape]
            for name, shape in shapes.items()
        }
        return Graph(self._handle.with_shapes(lists))

    def join(
        self, following: "Graph", links: Mapping[str, str] | None = None
    ) -> "Graph":
        """This graph followed by another.

        `links` has, for an input of the other, the output that feeds it.
        Without it, each output feeds the input of its name, or else a lone
        output feeds a lone input.
        """
        return Graph(self._handle.join(following._handle, dict(links or {})))

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        side_weights: bool = False,
        types: bool = True,
    ) -> None:
        """Writes .onnx, .ge or .getxt, or the weights as .npz or .safetensors.

        Args:
            path: its extension tells the format.
            side_weights: moves the weights of .getxt to "PATH.safetensors".
            types: whether .getxt states the types that can be inferred.
        """
        self._handle.save(os.fsencode(path), bool(side_weights), bool(types))

    def save_compiled(
        self,
        path: str | os.PathLike[str],
        *,
        precision: str = "fp32",
        winograd: bool = True,
        disabled_passes: Iterable[str] = (),
        fetch: Iterable[str] = (),
        weights: str | None = None,
    ) -> None:
        """Writes the graph and what compiling it for this processor gives.

        `load(path).compile()` with the same options then only reads the file.
        With others, or elsewhere, it compiles afresh.
        """
        self._handle.save_compiled(os.fsencode(path), _options(locals()))

    def optimize(self, passes: Iterable[str] = ("default",)) -> "Graph":
        """The graph after these passes, in this order.

        "default" stands for all that compiling runs whatever the device.
        """
        return Graph(self._handle.optimize(passes))

    def compile(
        self,
        device: str = "cpu",
        *,
        threads: int = 0,
        pool: _native.WorkerPool | None = None,
        precision: str = "fp32",
        winograd: bool = True,
        disabled_passes: Iterable[str] = (),
        fetch: Iterable[str] = (),
        parallel: str | None = None,
        weights: str | None = None,
        pin_nodes: Mapping[str, str] | None = None,
        pin_ops: Mapping[str, str] | None = None,
    ) -> Model:
        """Prepares the graph to run.

        Args:
            device: "cpu", "cuda", "cuda:N", or "auto" for a GPU if one is
                at hand.
            threads: 0 means one for each available physical core.
            pool: threads shared with other models; leave `threads` out.
            precision: the arithmetic used for float32 values.
            winograd: whether convolutions and products may use Winograd's
                algorithms, which round differently.
            disabled_passes: passes to skip; "all" is every one that can be.
            fetch: inner values that become further outputs.
            parallel: "data" or "model" divides the batch, or the weights,
                among the ranks of an MPI job. Every rank then compiles and
                runs, in the same order. Only the inputs of rank 0 count;
                every rank gets the outputs.
            weights: "int8" or "int4" quantises the weights of products.
            pin_nodes: the device of each of these nodes, which must be able
                to run it.
            pin_ops: the device of all nodes of these ops that it can run;
                "*" is every op.
        """
        model = Model(self._handle, _options(locals()))
        for note in model.notes:
            warnings.warn(note, RuntimeWarning, stacklevel=2)
        return model

    def explain(
        self, inputs: Mapping[str, Any] | None = None, **options: Any
    ) -> dict[str, Any]:
        """What `gearshift explain --json` prints.

        Inputs that are left out are made up. `options` are those of `compile`.
        """
        text = _native.explain(self._handle, dict(inputs or {}), options)
        return dict(json.loads(text))

    def verify(
        self,
        inputs: Mapping[str, Any] | None = None,
        *,
        tolerance: float = 1e-4,
        **options: Any,
    ) -> dict[str, Any]:
        """What `gearshift verify --json` prints. A mismatch raises nothing."""
        feeds = dict(inputs or {})
        text = _native.verify(self._handle, feeds, options, tolerance)
        return dict(json.loads(text))

    def profile(
        self,
        inputs: Mapping[str, Any] | None = None,
        *,
        runs: int = 10,
        **options: Any,
    ) -> dict[str, Any]:
        """The "steps" that `gearshift bench --profile --json` prints."""
        text = _native.profile(self._handle, dict(inputs or {}), options, runs)
        return dict(json.loads(text))

    def shard(
        self,
        parallel: Literal["data", "model"],
        ranks: int,
        rank: int = 0,
        shapes: Mapping[str, Sequence[int]] | None = None,
    ) -> dict[str, Any]:
        """What `gearshift shard --json` prints. It needs no MPI."""
        known = dict(shapes or {})
        text = _native.shard(self._handle, parallel, ranks, rank, known)
        return dict(json.loads(text))


def load(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview,
    *,
    mmap: bool = False,
) -> Graph:
    """Reads a model from a path or from its bytes, which tell its format.

    Args:
        source: the path, or the bytes.
        mmap: leaves the weights of a .ge or compiled file in mapped pages,
            which processes share. While the graph or a model of it lives, the
            file may be replaced only by renaming, as `save` does. Writing over
            it changes the answers, or ends the process with SIGBUS.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        return Graph(_native.load_bytes(bytes(source)))
    return Graph(_native.load_file(os.fsencode(source), bool(mmap)))
