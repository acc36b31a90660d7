from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from gearshift._info import NodeInfo, UnsupportedOp, ValueInfo

VERSION: str

class Error(RuntimeError):
    """A failure. `code` names its kind, such as "invalid_argument"."""

    code: str

class Graph:
    def inputs(self) -> list[ValueInfo]: ...
    def outputs(self) -> list[ValueInfo]: ...
    def nodes(self) -> list[NodeInfo]: ...
    def unsupported(self) -> list[UnsupportedOp]: ...
    def text(self) -> str: ...
    def save(self, path: bytes, /) -> None: ...
    def optimize(self, passes: Iterable[str], /) -> Graph: ...

class Model:
    def __init__(
        self,
        graph: Graph,
        device: str,
        threads: int,
        precision: str,
        winograd: bool,
        disabled_passes: Iterable[str],
        fetch: Iterable[str],
        parallel: str,
        /,
    ) -> None: ...
    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Runs the model. Returns the outputs by name, in graph order.

        A tensor is a NumPy array, or on the way in any DLPack tensor. A
        sequence is a list, and an empty optional is None. An input with a
        default may be left out.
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
    def _inputs(self) -> list[ValueInfo]: ...
    def _outputs(self) -> list[ValueInfo]: ...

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

def load_file(path: bytes, /) -> Graph: ...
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
def instruction_set() -> str: ...
def set_log_level(level: str, /) -> None: ...
