"""Small ONNX models written as text, and ONNX Runtime as their oracle."""

import gearshift
import numpy as np
import onnx
import onnxruntime

# Values of `disabled_passes`: every model runs with the passes on and off.
PASSES_ON_AND_OFF = ((), ("all",))


def parse(text, opset=17, ir_version=10):
    """The model of a graph, and any functions after it, in ONNX's syntax."""
    return onnx.parser.parse_model(
        f"<ir_version: {ir_version}, "
        f'opset_import: ["": {opset}, "local": 1, "ai.onnx.ml": 1]> {text}'
    )


def load(model):
    model = parse(model) if isinstance(model, str) else model
    return gearshift.load(model.SerializeToString())


def run(model, feeds=None, disabled_passes=()):
    """The outputs as a list."""
    compiled = load(model).compile(threads=1, disabled_passes=disabled_passes)
    return list(compiled.run(feeds or {}).values())


def onnx_runtime_session(model):
    """On one thread, with the optimiser off."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def run_onnx_runtime(model, feeds):
    return onnx_runtime_session(model).run(None, feeds)


def assert_close(got, want, tolerance=1e-5):
    """Compares arrays, or lists of them, with their types and shapes."""
    if isinstance(want, list):
        for one, other in zip(got, want, strict=True):
            assert_close(one, other, tolerance)
    elif want is None:
        assert got is None
    elif want.dtype.kind == "f":
        np.testing.assert_allclose(
            got, want, rtol=tolerance, atol=tolerance, strict=True
        )
    else:
        np.testing.assert_array_equal(got, want, strict=True)


def assert_gives(model, feeds, want, tolerance=1e-5):
    for disabled_passes in PASSES_ON_AND_OFF:
        assert_close(run(model, feeds, disabled_passes), want, tolerance)


def random_feeds(model, **extents):
    """Seeded tensors for the inputs. A symbol that is not given is 3."""
    generator = np.random.default_rng(0)
    feeds = {}
    for value in model.graph.input:
        tensor = value.type.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        shape = [
            extents.get(dim.dim_param, 3) if dim.dim_param else dim.dim_value
            for dim in tensor.shape.dim
        ]
        if dtype.kind == "f":
            feeds[value.name] = generator.normal(size=shape).astype(dtype)
        else:
            feeds[value.name] = generator.integers(0, 3, shape).astype(dtype)
    return feeds


def assert_matches_onnx_runtime(model, feeds, tolerance=1e-5):
    assert_gives(model, feeds, run_onnx_runtime(model, feeds), tolerance)
