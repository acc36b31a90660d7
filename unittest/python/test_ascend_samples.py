"""Real GraphEngine files, which are not part of the repository.

They are looked for in $GEARSHIFT_SAMPLES/ge, or in ../shared/samples/ge.
"""

import json
import re

import gearshift
import numpy as np
import pytest
from export_testing import before_and_after_passes, export
from google.protobuf import descriptor_pb2, message_factory, text_format
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from onnx_testing import run_onnx_runtime
from prerequisites import require_samples

from tools.paths import SAMPLES

IMPORTED = "ge_proto_00001_BeforeSummaryHandle.txt"
INFERRED = "ge_proto_00008_after_infershape.txt"
COMPILED = "ge_proto_00023_mergedComputeGraph.txt"


@pytest.fixture(scope="module")
def samples():
    return require_samples(SAMPLES / "ge")


@pytest.fixture(scope="module")
def read_dump(samples, build_dir):
    schema = (build_dir / "proto/gearshift_ascend.descriptor").read_bytes()
    files = descriptor_pb2.FileDescriptorSet.FromString(schema).file
    model = message_factory.GetMessages(files)["gearshift.ascend_wire.ModelDef"]
    return lambda name: text_format.Parse((samples / name).read_text(), model())


def attribute(op, name):
    return next(a.value for a in op.attr if a.key == name.encode())


def test_shape_inference_gives_graphengines_shapes(samples, read_dump):
    expected = {
        op.name.decode(): tuple(op.output_desc[0].shape.dim)
        for op in read_dump(INFERRED).graph[0].op
        if op.type not in (b"Data", b"Const", b"NetOutput")
    }
    nodes = gearshift.load(samples / IMPORTED).nodes
    assert {n.name: tuple(n.outputs[0].shape) for n in nodes} == expected
    assert len(expected) == 51


def with_weights(model):
    for op in model.graph[0].op:
        if op.type != b"Const":
            continue
        shape = tuple(op.output_desc[0].shape.dim)
        scale = (2 / np.prod(shape[1:])) ** 0.5 if shape[1:] else 0.1
        values = np.random.default_rng(list(op.name)).normal(0, scale, shape)
        value = op.attr.add(key=b"value").value.t
        value.desc.CopyFrom(op.output_desc[0])
        value.data = values.astype(np.float32).tobytes()
    return model


def unfuse(compiled, imported):
    """Gives each fused node back the attributes and the activation it lost."""
    originals = {op.name: op for op in imported.graph[0].op}
    graph = compiled.graph[0]
    for op in [op for op in graph.op if op.type == b"Conv2D"]:
        names = attribute(op, "_datadump_original_op_names").list.s
        conv, activation = (originals[name] for name in names)
        graph.op.add(
            name=op.name,
            type=activation.type,
            input=[conv.name + b":0"],
            attr=activation.attr,
            input_desc=op.output_desc,
            output_desc=op.output_desc,
        )
        op.name = conv.name
        del op.attr[:]
        op.attr.extend(conv.attr)
    return compiled


def test_compiled_dump_agrees_once_its_fused_nodes_are_restored(read_dump):
    def run(model):
        # A smaller image keeps the float16 convolutions quick.
        x = np.random.default_rng(0).random((1, 3, 96, 96), np.float32)
        data = model.graph[0].op[0].output_desc[0]
        data.shape.dim[:] = x.shape
        del data.attr[:]
        graph = gearshift.load(with_weights(model).SerializeToString())
        return next(iter(graph.compile().run({"data": x}).values()))

    with pytest.raises(gearshift.Error, match='fused "conv1_1", "relu1_1"'):
        run(read_dump(COMPILED))
    expected = run(read_dump(IMPORTED))
    actual = run(unfuse(read_dump(COMPILED), read_dump(IMPORTED)))
    assert expected.std() > 0.02
    assert 0 < np.abs(actual - expected).max() < 4e-3


@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_dump_is_saved_as_onnx(read_dump, tmp_path, is_compiled):
    model = read_dump(IMPORTED)
    if is_compiled:
        model = unfuse(read_dump(COMPILED), model)
    x = np.random.default_rng(0).random((1, 3, 96, 96), np.float32)
    data = model.graph[0].op[0].output_desc[0]
    data.shape.dim[:] = x.shape
    del data.attr[:]
    graph = gearshift.load(with_weights(model).SerializeToString())
    (expected,) = graph.compile().run({"data": x}).values()
    for edition in before_and_after_passes(graph):
        (actual,) = run_onnx_runtime(export(edition, tmp_path), {"data": x})
        assert np.abs(actual - expected).max() < (4e-3 if is_compiled else 1e-5)


def fields(data, number):
    return [
        f.data
        for f in UnknownFieldSet(Empty.FromString(data))
        if f.field_number == number
    ]


def tensorflow_matrices(graph_def):
    """The float32 constants of rank 2 or more."""
    for node in fields(graph_def, 1):
        for entry in fields(node, 5):
            for value in fields(fields(entry, 2)[0], 8):
                dims = fields(fields(value, 2)[0], 2)
                shape = [fields(dim, 1)[0] for dim in dims]
                if fields(value, 1) == [1] and len(shape) > 1:
                    yield np.frombuffer(
                        fields(value, 4)[0], np.float32
                    ).reshape(shape)


def test_weights_of_an_om_equal_those_of_its_source(cli, samples, tmp_path):
    cli("convert", samples / "autoencoder.om", "-o", tmp_path / "w.npz")
    source = (samples / "autoencoder_source.pb").read_bytes()
    expected = [w.astype(np.float16) for w in tensorflow_matrices(source)]
    actual = [w for w in np.load(tmp_path / "w.npz").values() if w.ndim > 1]
    assert len(expected) == 7
    assert sorted((w.shape, w.tobytes()) for w in actual) == sorted(
        (w.shape, w.tobytes()) for w in expected
    )


@pytest.mark.parametrize(
    ("name", "fused", "output"),
    [
        ("autoencoder.om", 5, [100, 28, 28, 1]),
        ("ddnet.om", 2, [1, 21]),
        ("landmark68.om", 0, [1, 136, 1, 1]),
    ],
)
def test_om_files_are_inspected_and_not_run(
    cli, samples, tmp_path, name, fused, output
):
    info = json.loads(cli("info", samples / name, "--json").stdout)
    assert info["outputs"][0]["shape"] == output
    assert info["weights_without_data"] == 0
    cli("draw", samples / name, "-o", tmp_path / "graph.dot")
    cli("convert", samples / name, "-o", tmp_path / "w.npz")
    weights = np.load(tmp_path / "w.npz").values()
    assert all(np.isfinite(w).all() for w in weights)
    refusal = cli("bench", samples / name, status=1).stderr
    assert "not supported" in refusal
    assert len(re.findall("the compiler fused", refusal)) == fused


def test_a_node_that_cannot_be_typed_is_listed_with_its_reason(cli, samples):
    (dump,) = samples.glob("ge_proto_00019*")
    assert "got float16 and float32" in cli("info", dump).stdout


def test_other_dumps(cli, samples):
    tiny = cli("info", samples / "ge_proto_00002_AfterInsertEventNodes.txt")
    assert "FunctionOp" in tiny.stdout
    twin = samples / "ge_onnx_00001_graph_0_BeforeSummaryHandle.pbtxt"
    assert "ge_proto" in cli("info", twin, status=1).stderr
