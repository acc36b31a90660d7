from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from gearshift._info import (
    Declarations,
    NodeInfo,
    NodePlacement,
    UnsupportedOp,
    ValueInfo,
)

VERSION: str

class Error(RuntimeError):
    """A failure. `code` names its kind, such as "invalid_argument"."""

    code: str

class Graph:
    def inputs(self) -> list[ValueInfo]: ...
    def outputs(self) -> list[ValueInfo]: ...
    def nodes(self) -> list[NodeInfo]: ...
    def unsupported(self) -> list[UnsupportedOp]: ...
    def metadata(self) -> dict[str, str]: ...
    def declarations(self) -> Declarations | None: ...
    def text(self) -> str: ...
    def save(self, path: bytes, /) -> None: ...
    def save_compiled(
        self, path: bytes, options: dict[str, object], /
    ) -> None: ...
    def optimize(self, passes: Iterable[str], /) -> Graph: ...

class DeviceTensor:
    """An output on a GPU, for `torch.from_dlpack` and the like, or a run."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

class WorkerPool:
    """Threads that several models share."""

    def __init__(self, threads: int = 0) -> None:
        """`threads` counts the caller. 0 is one for each physical core."""

    @property
    def threads(self) -> int: ...

class Model:
    def __init__(self, graph: Graph, options: dict[str, object], /) -> None: ...
    def run(
        self,
        inputs: Mapping[str, Any],
        *,
        out: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        cancelled: Callable[[], object] | None = None,
        memory_limit: int | None = None,
        stream: Any = None,
        outputs_on_device: bool = False,
    ) -> dict[str, Any]:
        """Runs the model. Returns the outputs by name, in graph order.

        A tensor is a NumPy array, or on the way in any DLPack tensor. A
        sequence is a list, a map is a dict, and an empty optional is None. An
        input with a default may be left out.

        The outputs that `out` names are written into those arrays or DLPack
        tensors, which must be contiguous and have their shape and type.

        The run ends with an Error after `timeout` seconds, once `cancelled()`
        is true, or before its tensors would take more than `memory_limit`
        bytes. Ctrl-C ends it too. The model is still good afterwards.

        A model on a GPU takes DLPack tensors that are there without a copy.
        With `outputs_on_device` it gives DeviceTensors. With a `stream`, a
        number or a PyTorch stream, it works there and need not wait for them.
        """

    @property
    def rank(self) -> int:
        """Among the ranks of a parallel model; otherwise 0."""

    @property
    def ranks(self) -> int:
        """How many share a parallel model; otherwise 1."""

    def trim(self) -> None:
        """Gives back the working memory of the runs that have ended."""

    def _arena_bytes(self, shapes: dict[str, Sequence[int]], /) -> int: ...
    def _placement(self) -> list[NodePlacement]: ...
    def _metadata(self) -> dict[str, str]: ...
    def _notes(self) -> list[str]: ...
    def _inputs(self) -> list[ValueInfo]: ...
    def _outputs(self) -> list[ValueInfo]: ...

class Session:
    def __init__(
        self,
        model: Model,
        pairs: dict[str, str],
        capacity: int | None,
        cache_dtype: str | None,
        /,
    ) -> None: ...
    def run(
        self,
        inputs: Mapping[str, Any],
        out: Mapping[str, Any] | None,
        timeout: float | None,
        cancelled: Callable[[], object] | None,
        memory_limit: int | None,
        /,
    ) -> dict[str, Any]: ...
    def reset(self) -> None: ...
    def rewind(self, length: int, /) -> None: ...
    def copy(self) -> Session: ...
    def length(self) -> int: ...
    def capacity(self) -> int: ...
    def read(self) -> dict[str, Any]: ...
    def write(self, state: Mapping[str, Any], /) -> None: ...

class Generator:
    def __init__(
        self,
        model: Model,
        encoder: Model | None,
        capacity: int | None,
        cache_dtype: str | None,
        /,
    ) -> None: ...
    def capacity(self) -> int: ...
    def start(
        self,
        prompts: list[Iterable[SupportsIndex]],
        options: dict[str, object],
        /,
    ) -> int | None: ...
    def next(
        self, generation: int, cancelled: Callable[[], object] | None, /
    ) -> tuple[list[int | None], bool]: ...
    def logits(
        self,
        ids: Iterable[SupportsIndex],
        encoder_inputs: Mapping[str, Any] | None,
        /,
    ) -> NDArray[np.float32]: ...
    def reset(self) -> None: ...

class Builder:
    def input(
        self, name: str, dtype: str, shape: list[int | str | None], /
    ) -> int: ...
    def constant(self, array: Any, /) -> int: ...
    def op(
        self, op: str, operands: list[int], attributes: dict[str, object], /
    ) -> int: ...
    def result_of(self, value: int, index: int, /) -> int: ...
    def output(self, name: str, value: int, /) -> None: ...
    def build(self) -> Graph: ...

class ConversionRequest: ...

def load_file(path: bytes, mmap: bool, /) -> Graph: ...
def load_bytes(content: bytes, /) -> Graph: ...
def conversion_request(
    src: str,
    dst: str,
    shape: Sequence[int] | None,
    groups: int,
    c0: int | None,
    dtype: str | None,
    /,
) -> ConversionRequest: ...
def convert_layout(
    array: Any,
    request: ConversionRequest,
    out: NDArray[Any] | None,
    threads: int,
    /,
) -> NDArray[Any]: ...
def converted_shape(
    shape: Sequence[int], request: ConversionRequest, /
) -> tuple[int, ...]: ...
def set_capsule_type(capsule: object, dtype: str, /) -> None: ...
def instruction_set() -> str: ...
def set_log_level(level: str, /) -> None: ...
def set_log_callback(
    callback: Callable[[str, str], object] | None, /
) -> None: ...
