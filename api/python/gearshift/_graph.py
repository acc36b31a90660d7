"""Loading, inspecting, saving and compiling graphs."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence

from gearshift import _native
from gearshift._info import (
    NodeInfo,
    NodePlacement,
    UnsupportedOp,
    ValueInfo,
    with_maps_joined,
)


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
    """A model as `load` or a `Builder` gave it. Immutable."""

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
        return self._handle.nodes()

    @property
    def unsupported(self) -> list[UnsupportedOp]:
        """What keeps the graph from compiling."""
        return self._handle.unsupported()

    def __str__(self) -> str:
        """The text form, without the data of large weights."""
        return self._handle.text()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes .ge or .getxt, or the weights as .npz or .safetensors."""
        self._handle.save(os.fsencode(path))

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
