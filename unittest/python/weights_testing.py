"""Small ONNX models around matrices of weights."""

import json

import numpy as np
import onnx
from onnx import helper, numpy_helper

node = helper.make_node


def graph_of(nodes, feeds, weights=None, outputs=("y",)):
    """The inputs have the types of `feeds`, with a free first dimension."""
    inputs = [
        helper.make_tensor_value_info(
            name,
            helper.np_dtype_to_tensor_dtype(x.dtype),
            [f"{name}_rows", *x.shape[1:]] if x.ndim else [],
        )
        for name, x in feeds.items()
    ]
    return helper.make_graph(
        nodes,
        "g",
        inputs,
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [
            numpy_helper.from_array(np.asarray(w), name)
            for name, w in (weights or {}).items()
        ],
    )


def model_of(*args, opset=21, **options):
    opsets = [
        helper.make_opsetid("", opset),
        helper.make_opsetid("com.microsoft", 1),
    ]
    graph = graph_of(*args, **options)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def either(condition, first, second):
    """An If whose branches are these nodes, and whose result is y."""
    branches = {
        name: graph_of(nodes, {}, outputs=nodes[-1].output)
        for name, nodes in (("then_branch", first), ("else_branch", second))
    }
    return node("If", [condition], ["y"], **branches)


def kernels_of(cli, path, *flags):
    steps = json.loads(cli("explain", path, "--json", *flags).stdout)["steps"]
    return [step["kernel"].partition("/")[0] for step in steps]
