"""Models of one ONNX node, compared with ONNX Runtime."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx_testing import assert_matches_onnx_runtime


class Fixed:
    """An input that is an initializer."""

    def __init__(self, value, dtype=None):
        self.value = np.asarray(value, dtype)


def floats(*shape, seed=0):
    generator = np.random.default_rng([seed, *shape])
    return generator.normal(size=shape).astype(np.float32)


def integers(dtype, *shape, low=None, high=None):
    """Seeded, and over the whole range of the type unless told."""
    limits = np.iinfo(dtype)
    low = limits.min if low is None else low
    high = limits.max if high is None else high
    generator = np.random.default_rng(shape)
    return generator.integers(low, high, shape, dtype, endpoint=True)


def node_model(op, inputs, outputs=1, version=17, dynamic=False, **attributes):
    """The model and its feeds.

    None leaves an input out. `outputs` is a count, or a flag for each. With
    `dynamic`, the extents of the first input are symbols. With "all", so are
    those of the other float inputs.
    """
    domain, _, op_type = op.rpartition(".")
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    wanted = [True] * outputs if isinstance(outputs, int) else outputs
    results = [f"y{i}" if flag else "" for i, flag in enumerate(wanted)]
    node = helper.make_node(
        op_type, names, results, domain=domain, **attributes
    )
    graph = helper.make_graph([node], "g", [], [])
    graph.output.extend(onnx.ValueInfoProto(name=y) for y in results if y)
    feeds = {}
    for name, x in zip(names, inputs, strict=True):
        if isinstance(x, Fixed):
            graph.initializer.append(numpy_helper.from_array(x.value, name))
        elif x is not None:
            feeds[name] = np.asarray(x)
            shape = x.shape
            if dynamic and name == "x0":
                shape = [f"d{axis}" for axis in range(x.ndim)]
            elif dynamic == "all" and x.dtype.kind == "f":
                shape = [f"{name}_d{axis}" for axis in range(x.ndim)]
            dtype = helper.np_dtype_to_tensor_dtype(x.dtype)
            graph.input.append(
                helper.make_tensor_value_info(name, dtype, shape)
            )
    opsets = [
        helper.make_opsetid("", version),
        helper.make_opsetid("com.microsoft", 1),
    ]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds


def check(op, inputs, tolerance=2e-5, **options):
    """Compares the node with ONNX Runtime, with fixed and symbolic shapes."""
    for dynamic in (False, True, "all"):
        model, feeds = node_model(op, inputs, dynamic=dynamic, **options)
        assert_matches_onnx_runtime(model, feeds, tolerance)
