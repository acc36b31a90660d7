"""A model's inputs, outputs and metadata, as ONNX Runtime describes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import gearshift
from gearshift._info import DeclaredValue

Shape = list[int | str | None]


@dataclass(eq=False, repr=False)
class NodeArg:
    name: str
    # "tensor(float)", "seq(map(int64,tensor(float)))".
    type: str
    _shape: Shape

    @property
    def shape(self) -> Shape:
        """The caller's own list. It is empty where the rank is unknown."""
        return list(self._shape)

    def __repr__(self) -> str:
        return (
            f"NodeArg(name={self.name!r}, type={self.type!r}, "
            f"shape={self._shape})"
        )


@dataclass
class ModelMetadata:
    producer_name: str = ""
    graph_name: str = ""
    domain: str = ""
    description: str = ""
    graph_description: str = ""
    version: int = 0
    _custom_metadata_map: dict[str, str] = field(default_factory=dict)

    @property
    def custom_metadata_map(self) -> dict[str, str]:
        """The caller's own dict."""
        return dict(self._custom_metadata_map)


def tensor_type(dtype: str) -> str:
    name = {"float32": "float", "float64": "double"}.get(dtype, dtype)
    return f"tensor({name.replace('_', '')})"


def _type_of(value: gearshift.ValueInfo) -> str:
    spelt = tensor_type(value.dtype)
    if value.key_dtype:
        spelt = f"map({value.key_dtype},{spelt})"
    if value.is_sequence or (value.key_dtype and len(value.shape or ()) == 2):
        spelt = f"seq({spelt})"
    return f"optional({spelt})" if value.is_optional else spelt


def _shape_of(
    value: gearshift.ValueInfo, declared: Shape | None, names: set[object]
) -> Shape:
    """What the file declares, with the extents that are known to be fixed."""
    if value.is_sequence or value.key_dtype:
        return []
    inferred = [
        each if isinstance(each, int) or each in names else None
        for each in value.shape or ()
    ]
    if declared is None or len(declared) != len(inferred):
        return inferred if declared is None else declared
    return [
        known if isinstance(known, int) or stated is None else stated
        for stated, known in zip(declared, inferred, strict=True)
    ]


class Signature:
    """All that a session tells about its model."""

    def __init__(
        self, graph: gearshift.Graph, extents: Mapping[str, int]
    ) -> None:
        """`extents` fixes named dimensions."""
        file = graph._handle.declarations()
        inputs = {each.name: each for each in file.inputs} if file else {}
        shapes = [
            each.shape for each in (inputs.values() if file else graph.inputs)
        ]
        names: set[object] = {
            extent for shape in shapes for extent in shape or ()
        }

        def describe(
            value: gearshift.ValueInfo, stated: DeclaredValue | None
        ) -> NodeArg:
            stated = stated or DeclaredValue(value.name, "", None)
            shape = [
                extents.get(each, each) if isinstance(each, str) else each
                for each in _shape_of(value, stated.shape, names)
            ]
            return NodeArg(stated.name, stated.type or _type_of(value), shape)

        self.inputs: list[NodeArg] = []
        self.initializers: list[NodeArg] = []
        for value in graph.inputs:
            group = self.initializers if value.has_default else self.inputs
            group.append(describe(value, inputs.get(value.name)))
        self.outputs = [
            describe(value, file.outputs[i] if file else None)
            for i, value in enumerate(graph.outputs)
        ]
        self.metadata = ModelMetadata(_custom_metadata_map=graph.metadata)
        if file:
            self.metadata = ModelMetadata(
                file.producer,
                file.graph_name,
                file.domain,
                file.description,
                file.graph_description,
                file.version,
                file.properties,
            )

    @classmethod
    def of_real(cls, session: Any) -> "Signature":
        """That of a session of the real package."""

        def copy(values: list[NodeArg]) -> list[NodeArg]:
            return [NodeArg(v.name, v.type, v.shape) for v in values]

        signature = cls.__new__(cls)
        signature.inputs = copy(session.get_inputs())
        signature.outputs = copy(session.get_outputs())
        signature.initializers = copy(session.get_overridable_initializers())
        real = session.get_modelmeta()
        signature.metadata = ModelMetadata(
            *(getattr(real, name.lstrip("_")) for name in vars(ModelMetadata()))
        )
        return signature
