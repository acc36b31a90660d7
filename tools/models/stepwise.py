"""Compares two engines on a quantised model, one quantisation at a time.

Rounding an activation turns a last-bit difference into a whole step, and each
later layer adds more, so two right engines end up far apart. Here the model is
cut after each such rounding, and both engines go on from the same integers.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import helper

from tools.models.compare import TOLERANCE, relative_error
from tools.models.inputs import Array

# Runs a model file. Returns the outputs in graph order.
Engine = Callable[[Path, dict[str, Array]], list[Array]]

# The share of a tensor's values that may round to the next step.
MOST_FLIPPED = 1e-3
# How the names of the operators that round to integers start.
_QUANTIZERS = ("QuantizeLinear", "DynamicQuantizeLinear", "QLinear", "QGemm")


@dataclass(frozen=True)
class Comparison:
    cuts: int
    # The largest relative L2 error of a floating-point value.
    error: float
    # The largest share of an integer tensor that differs.
    flipped: float
    # The first value that does not match, or "".
    mismatch: str


def compare_stepwise(
    path: Path, feeds: Mapping[str, Array], actual: Engine, expected: Engine
) -> Comparison:
    model = onnx.load(path)
    graph = model.graph
    cuts = _quantizers(graph)
    results = [name for node in cuts for name in node.output]
    _add_outputs(graph, results)
    with TemporaryDirectory() as folder:
        file = Path(folder) / "cut.onnx"
        onnx.save(model, file)
        values = dict(
            zip(_outputs(graph), expected(file, dict(feeds)), strict=True)
        )
        given = _cut(graph, {name: values[name] for name in results})
        # A dynamic scale would hide an error in the scale of its input.
        _add_outputs(graph, [n.input[0] for n in cuts if len(n.output) > 1])
        onnx.save(model, file)
        answers = [run(file, {**feeds, **given}) for run in (actual, expected)]
    order = {n: i for i, node in enumerate(graph.node) for n in node.output}
    triples = zip(_outputs(graph), *answers, strict=True)
    return _judge(len(cuts), sorted(triples, key=lambda t: order.get(t[0], -1)))


def answers_past(
    path: Path,
    feeds: Mapping[str, Array],
    value: str,
    actual: Engine,
    expected: Engine,
) -> list[list[Array]]:
    """Both engines' outputs, if both go on from the second's inner `value`."""
    model = onnx.load(path)
    model.graph.output.add(name=value)
    with TemporaryDirectory() as folder:
        file = Path(folder) / "cut.onnx"
        onnx.save(model, file)
        given = _cut(model.graph, {value: expected(file, dict(feeds))[-1]})
        del model.graph.output[-1]
        onnx.save(model, file)
        return [run(file, {**feeds, **given}) for run in (actual, expected)]


def _quantizers(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    weights = {tensor.name for tensor in graph.initializer}
    return [
        node
        for node in graph.node
        if node.op_type.startswith(_QUANTIZERS) and node.input[0] not in weights
    ]


def _outputs(graph: onnx.GraphProto) -> list[str]:
    return [value.name for value in graph.output]


def _add_outputs(graph: onnx.GraphProto, names: list[str]) -> None:
    present = set(_outputs(graph))
    for name in dict.fromkeys(names):
        if name not in present:
            graph.output.add(name=name)


def _cut(graph: onnx.GraphProto, values: dict[str, Array]) -> dict[str, Array]:
    """Makes the readers of `values` read new inputs. Returns their feeds."""
    renamed = {name: f"{name}/given" for name in values}
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
    for name, array in values.items():
        dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
        graph.input.append(
            helper.make_tensor_value_info(renamed[name], dtype, array.shape)
        )
    return {renamed[name]: array for name, array in values.items()}


def _flipped(actual: Array, expected: Array) -> float:
    """The share of values one step apart; infinite if any is further."""
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return math.inf
    steps = np.abs(actual.astype(np.int64) - expected)
    return float(steps.mean()) if (steps <= 1).all() else math.inf


def _judge(cuts: int, values: list[tuple[str, Array, Array]]) -> Comparison:
    errors, flips, mismatches = [0.0], [0.0], []
    for name, actual, expected in values:
        if expected.dtype.kind in "iu":
            flips.append(_flipped(actual, expected))
            matches = flips[-1] <= MOST_FLIPPED
        else:
            errors.append(relative_error([actual], [expected]))
            matches = errors[-1] <= TOLERANCE
        if not matches:
            mismatches.append(name)
    return Comparison(cuts, max(errors), max(flips), next(iter(mismatches), ""))
