"""The stepwise check of quantised models passes us, and finds faults."""

import gearshift
import numpy as np
import onnx
import onnxruntime
import pytest

from tools.models.stepwise import compare_stepwise

MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
layers (float[n] x) => (float[n] y) <float step = {0.01}, uint8 zero = {128}> {
    a = Tanh(x)
    a_int = QuantizeLinear(a, step, zero)
    a_back = DequantizeLinear(a_int, step, zero)
    b = Exp(a_back)
    b_int, b_step, b_zero = DynamicQuantizeLinear(b)
    b_back = DequantizeLinear(b_int, b_step, b_zero)
    y = Sqrt(b_back)
}
"""


def reference(path, feeds):
    return onnxruntime.InferenceSession(path).run(None, feeds)


def compare(folder, replaced="", by=""):
    def ours(path, feeds):
        model = onnx.load(path)
        for node in model.graph.node:
            if node.op_type == replaced:
                node.op_type = by
        compiled = gearshift.load(model.SerializeToString()).compile()
        return list(compiled.run(feeds).values())

    path = folder / "model.onnx"
    onnx.save(onnx.parser.parse_model(MODEL), path)
    x = np.random.default_rng(0).standard_normal(10_000, np.float32)
    return compare_stepwise(path, {"x": x}, ours, reference)


def test_a_right_engine_matches(tmp_path):
    result = compare(tmp_path)
    assert (result.cuts, result.mismatch) == (2, "")


def test_a_models_input_may_be_quantised_dynamically(tmp_path):
    path = tmp_path / "model.onnx"
    text = """<ir_version: 8, opset_import: ["": 17]>
        g (float[3] x) => (float[3] y) {
          q, scale, zero = DynamicQuantizeLinear(x)
          y = DequantizeLinear(q, scale, zero)
        }"""
    onnx.save(onnx.parser.parse_model(text), path)
    feeds = {"x": np.float32([1, 2, 3])}
    result = compare_stepwise(path, feeds, reference, reference)
    assert (result.cuts, result.mismatch) == (1, "")


@pytest.mark.parametrize(
    ("replaced", "by", "first"),
    [("Tanh", "Erf", "a_int"), ("Exp", "Cosh", "b"), ("Sqrt", "Log", "y")],
)
def test_a_wrong_op_is_found_at_its_step(tmp_path, replaced, by, first):
    assert compare(tmp_path, replaced, by).mismatch == first
