"""Saving a graph as ONNX, and judging the file."""

import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors

ONNX_RUNTIME_ERRORS = (
    ort_errors.Fail,
    ort_errors.InvalidArgument,
    ort_errors.InvalidGraph,
    ort_errors.NotImplemented,
    ort_errors.RuntimeException,
    RuntimeError,  # For a type that NumPy lacks.
)


def before_and_after_passes(graph):
    return graph, graph.optimize()


def export(graph, folder):
    """The model that `graph` is saved as, once ONNX's checker has passed it."""
    path = folder / "exported.onnx"
    graph.save(path)
    onnx.checker.check_model(path, full_check=True)
    return onnx.load(path)


def operators(model):
    return [node.op_type for node in model.graph.node]


def opsets(model):
    return {each.domain: each.version for each in model.opset_import}


def optimizing_session(path):
    """With the defaults that users have, but on one thread."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options)
