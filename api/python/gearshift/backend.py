"""Gearshift as an ONNX back end. It needs the onnx package.

outputs = gearshift.backend.prepare(onnx.load("model.onnx")).run([x])

Sequences are lists of arrays, and an empty optional is None.
"""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend.base import BackendRep, namedtupledict

import gearshift

__all__ = [
    "PreparedModel",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]

# Callers pass on keywords of their own too, such as the test runner's rtol.
_COMPILE_OPTIONS = inspect.getfullargspec(gearshift.Graph.compile).kwonlyargs


class PreparedModel(BackendRep):
    """A compiled model that takes and gives values by position."""

    def __init__(self, model: gearshift.Model) -> None:
        self._model = model
        self._inputs = model.inputs
        self._output_names = [output.name for output in model.outputs]
        self._outputs = namedtupledict("Outputs", self._output_names)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Gives a tuple of the outputs, which names index too.

        Args:
            inputs: a dict by name, a lone array, or a list of either all the
                inputs or those without a default.
            **kwargs: ignored.
        """
        results = self._model.run(self._by_name(inputs))
        return self._outputs(*(results[name] for name in self._output_names))

    def _by_name(self, inputs: Any) -> dict[str, Any]:
        if isinstance(inputs, Mapping):
            return dict(inputs)
        values = inputs if isinstance(inputs, list | tuple) else [inputs]
        everything = len(values) == len(self._inputs)
        names = [
            i.name for i in self._inputs if everything or not i.has_default
        ]
        if len(values) != len(names):
            raise gearshift.Error(
                f"expected {len(names)} inputs ({', '.join(names)}), "
                f"got {len(values)}"
            )
        return dict(zip(names, values, strict=True))


def supports_device(device: str) -> bool:
    """Whether models compile for "CPU", "CUDA" or "CUDA:1" here."""
    try:
        gearshift.load(b"x: f32[1]; return x").compile(device.lower())
    except gearshift.Error:
        return False
    return True


def prepare(
    model: onnx.ModelProto, device: str = "CPU", **kwargs: Any
) -> PreparedModel:
    """Compiles `model`. Keywords that Graph.compile knows go to it."""
    options = {key: kwargs[key] for key in _COMPILE_OPTIONS if key in kwargs}
    graph = gearshift.load(model.SerializeToString())
    return PreparedModel(graph.compile(device.lower(), **options))


def run_model(
    model: onnx.ModelProto, inputs: Any, device: str = "CPU", **kwargs: Any
) -> tuple[Any, ...]:
    """Prepares `model` and runs it once."""
    return prepare(model, device, **kwargs).run(inputs)


def run_node(
    node: onnx.NodeProto,
    inputs: Sequence[Any] | Mapping[str, Any],
    device: str = "CPU",
    outputs_info: Any = None,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Runs one node on a value for each input that it names.

    The keyword `opset_version` is the newest unless given. `outputs_info` is
    not needed.
    """
    if not isinstance(inputs, Mapping):
        names = [name for name in node.input if name]
        if len(inputs) != len(names):
            raise gearshift.Error(
                f"expected {len(names)} inputs, got {len(inputs)}"
            )
        inputs = dict(zip(names, inputs, strict=True))
    graph = onnx.helper.make_graph(
        [node],
        node.op_type,
        [_describe(name, value) for name, value in inputs.items()],
        [onnx.ValueInfoProto(name=name) for name in node.output if name],
    )
    version = kwargs.get("opset_version", onnx.defs.onnx_opset_version())
    opsets = [onnx.helper.make_opsetid("", version)]
    model = onnx.helper.make_model(graph, opset_imports=opsets)
    return run_model(model, inputs, device, **kwargs)


def _describe(name: str, value: Any) -> onnx.ValueInfoProto:
    is_sequence = (
        isinstance(value, list)
        and len(value) > 0
        and isinstance(value[0], np.ndarray)
    )
    array = np.asarray(value[0] if is_sequence else value)
    dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
    if is_sequence:
        return onnx.helper.make_tensor_sequence_value_info(name, dtype, None)
    return onnx.helper.make_tensor_value_info(name, dtype, array.shape)
