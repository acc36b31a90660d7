"""Reading a graph's nodes and values, schemas and reports from Python."""

import copy
import dataclasses
import json
import pickle

import gearshift
import numpy as np
import pytest
from editing_testing import answer, graph_of, noise, ops, refused

TEXT = """
    x: f32[n,2]
    d: f32[2] default f32[2] {5, 6}
    w = f32[2] {2, -3}
    %0 = Mul(x, w)
    %1 = Mul(x, w)
    s = Concat(%0, %1, %1, axis=0) @join
    y = Add(s, d)
    return out = y, y
"""


def test_values_lead_to_their_neighbours():
    graph = graph_of(TEXT)
    first, second, concat, add = graph.nodes
    assert [node.id for node in graph.nodes] == [0, 1, 2, 3]
    assert graph.inputs[0].users == [first, second]
    assert second.outputs[0].users == [concat]
    assert graph.outputs[0].producer == add
    assert graph.outputs[0].id == graph.outputs[1].id == add.outputs[0].id
    assert graph.inputs[0].producer is None
    assert concat.outputs[0].shape == ("3*n", 2)
    assert graph.find_node("join") == graph.find_node("s") == concat
    assert graph.find_value("out") == add.outputs[0]
    with refused('no node "jion"; the nearest are "join"'):
        graph.find_node("jion")


def test_values_and_nodes_that_look_alike_stay_apart():
    first, second, *_ = graph_of(TEXT).nodes
    assert first != second and first.outputs[0] != second.outputs[0]
    assert len({first, second, second.outputs[0].producer}) == 2
    assert first.inputs[1] == second.inputs[1]


def test_infos_are_still_plain_data():
    graph = graph_of(TEXT)
    assert graph.nodes == graph_of(TEXT).nodes
    assert graph.outputs == graph.optimize().outputs == graph.compile().outputs
    assert set(graph.inputs) == set(pickle.loads(pickle.dumps(graph.inputs)))
    assert json.dumps(dataclasses.asdict(copy.deepcopy(graph.nodes[3])))
    with refused("of a Graph"):
        graph.compile().inputs[0].users  # noqa: B018


def test_data_is_shared_and_cannot_be_written():
    graph = graph_of(TEXT)
    data = graph.find_value("w").data
    assert data.tolist() == [2, -3] and not data.flags.writeable
    assert np.shares_memory(data, graph.rename({"w": "v"}).find_value("v").data)
    assert graph.inputs[1].data.tolist() == [5, 6]
    assert not graph.inputs[1].is_constant
    with refused("only in a run"):
        graph.inputs[0].data  # noqa: B018
    words = graph_of('y = string[2] {"a", "b"}; return y')
    assert words.outputs[0].data.tolist() == ["a", "b"]


def test_subgraphs_are_graphs():
    graph = graph_of("""c: bool[]; x: f32[2]
        y = If(c, x, then_body={u: f32[2]; r = Neg(u)},
               else_body={u: f32[2]; return f32[2] {1}})""")
    bodies = graph.nodes[0].subgraphs
    assert {name: ops(body) for name, body in bodies.items()} == {
        "then_body": "Neg",
        "else_body": "",
    }


@pytest.mark.parametrize("passes", [[], ["default"]])
def test_what_is_read_builds_the_same_graph_again(passes):
    graph = graph_of("""x: f32[n,1,4,4]
        c = Conv(x, f32[2,1,3,3] {0.5}, pads=[1,1,1,1]); r = Relu(c)
        s = Shape(r); k = Mul(s, [1,2,1,1]); z = Iota(3)
        y = Cast(r, to=f16); return y, k, z""").optimize(passes)
    b = gearshift.Builder()
    made = {v.id: b.input(v.name, v.dtype, v.shape) for v in graph.inputs}

    def twin(value):
        return value.data if value.is_constant else made[value.id]

    for node in graph.nodes:
        operands = map(twin, node.inputs)
        made[node.outputs[0].id] = b.op(node.op, *operands, **node.attributes)
    for output in graph.outputs:
        b.output(output.name, twin(output))
    x = noise(2, 1, 4, 4)
    assert ops(b.build()) == ops(graph)
    np.testing.assert_equal(answer(b.build(), x=x), answer(graph, x=x))


def test_a_schema_has_operands_attributes_and_kernels():
    schema = gearshift.op_schema("Conv")
    assert [x.is_optional for x in schema.operands] == [False, False, True]
    groups = next(a for a in schema.attributes if a.name == "groups")
    assert (groups.kind, groups.default) == ("int", 1)
    kernels = {(k.name, k.target) for k in schema.kernels}
    assert {("Conv/reference", "cpu"), ("Conv/cudnn", "cuda")} <= kernels
    assert any(k.layout not in ("ND", None) for k in schema.kernels)
    assert gearshift.op_schema("Loop").attributes[0].default is None
    assert all(gearshift.op_schema(op).meaning for op in gearshift.list_ops())
    with refused('the nearest are "Relu"'):
        gearshift.op_schema("Rleu")


def test_reports_are_those_of_the_command(cli, source_dir):
    path = source_dir / "examples/digits/digits.onnx"
    graph = gearshift.load(path)

    def printed(command, *flags):
        return json.loads(cli(command, path, "--json", *flags).stdout)

    assert graph.explain(threads=1) == printed("explain", "--threads", 1)
    assert graph.verify(threads=1) == printed("verify", "--threads", 1)
    assert graph.shard("data", 2, 1, {"image": [6, 1, 8, 8]}) == printed(
        *("shard", "--parallel", "data", "--ranks", 2, "--rank", 1),
        *("--shape", "image=6x1x8x8"),
    )
    steps = graph.profile({"image": noise(5, 1, 8, 8)}, runs=2)["steps"]
    assert steps[-1]["results"][0]["shape"] == [5, 10]
    with refused("no input"):
        graph.explain({"imag": noise(1)})
