"""What inspecting a graph or a model gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ValueInfo:
    """What is known about a value before a run."""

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


@dataclass(frozen=True)
class NodeInfo:
    """An op with its values. An absent operand has the dtype "undefined"."""

    name: str
    op: str
    inputs: list[ValueInfo]
    outputs: list[ValueInfo]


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
