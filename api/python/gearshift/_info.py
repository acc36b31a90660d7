"""What inspecting a graph or a model gives."""

from dataclasses import dataclass, replace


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
    # For a dict, or a list of them, the type of the keys. The other fields then
    # describe the values.
    key_dtype: str | None = None


def with_maps_joined(values: list[ValueInfo]) -> list[ValueInfo]:
    """Gives one entry for the two tensors of each map."""
    tensors = {v.name: v for v in values if not v.is_sequence}
    keys = {name: tensors.get(f"{name}[keys]") for name in tensors}
    hidden = {each.name for each in keys.values() if each}
    return [
        replace(v, key_dtype=own.dtype) if (own := keys.get(v.name)) else v
        for v in values
        if v.name not in hidden
    ]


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
