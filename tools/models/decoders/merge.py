"""Joins a decoder's first and later steps into one file, as optimum does."""

import hashlib

import onnx
from onnx import helper

Weights = dict[tuple[object, ...], onnx.TensorProto]


def merge_decoders(
    first: onnx.ModelProto, later: onnx.ModelProto
) -> onnx.ModelProto:
    """One If on `use_cache_branch`, with the weights once in the outer graph.

    `later` lacks the outputs that only the first step computes. Its branch
    returns an empty tensor for each. Both arguments are changed.
    """
    weights: Weights = {}
    _hoist_weights(first.graph, weights, "first")
    _hoist_weights(later.graph, weights, "later")
    inputs = {e.name: e for e in (*first.graph.input, *later.graph.input)}
    outputs = list(first.graph.output)
    for each in outputs:
        if past := inputs.get(each.name.replace("present", "past_key_values")):
            _copy_fixed_dims(past, each)
    computed = {each.name for each in later.graph.output}
    later.graph.node.extend(
        _empty(each) for each in outputs if each.name not in computed
    )
    branch = helper.make_node(
        "If",
        ["use_cache_branch"],
        [each.name for each in outputs],
        name="optimum::if",
        then_branch=helper.make_graph(
            later.graph.node, "with_past", [], outputs
        ),
        else_branch=helper.make_graph(first.graph.node, "no_past", [], outputs),
    )
    flag = helper.make_tensor_value_info(
        "use_cache_branch", onnx.TensorProto.BOOL, [1]
    )
    graph = helper.make_graph(
        [branch],
        "merged",
        [*inputs.values(), flag],
        outputs,
        list(weights.values()),
    )
    return helper.make_model(
        graph, opset_imports=first.opset_import, ir_version=first.ir_version
    )


def _hoist_weights(graph: onnx.GraphProto, weights: Weights, tag: str) -> None:
    """Makes `graph` read from `weights`, and adds those that are new there."""
    names = {}
    for tensor in graph.initializer:
        digest = hashlib.sha256(tensor.raw_data).digest()
        key = (tensor.data_type, *tensor.dims, digest)
        name = tensor.name
        # The two exports give one name to different tensors.
        tensor.name = f"{name}_{tag}"
        names[name] = weights.setdefault(key, tensor).name
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]


def _copy_fixed_dims(
    source: onnx.ValueInfoProto, target: onnx.ValueInfoProto
) -> None:
    """The exporter does not always infer the number and size of the heads."""
    dims = (each.type.tensor_type.shape.dim for each in (source, target))
    for known, dim in zip(*dims, strict=True):
        if known.dim_value:
            dim.dim_value = known.dim_value


def _empty(output: onnx.ValueInfoProto) -> onnx.NodeProto:
    """A constant with a batch of 0, and 1 for any other unknown dimension."""
    kind = output.type.tensor_type
    dims = [0, *(dim.dim_value or 1 for dim in kind.shape.dim[1:])]
    value = helper.make_tensor(output.name, kind.elem_type, dims, [])
    return helper.make_node("Constant", [], [output.name], value=value)
