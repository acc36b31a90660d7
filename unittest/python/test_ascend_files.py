"""How GraphEngine's files encode a graph, on files that the tests write."""

import gearshift
import numpy as np
import pytest
from ascend_files import Graph, air, desc, model, om, tensor, to_binary, to_text

X = np.float32([[1, -2], [3, 4]])
W = np.float32([10, 20])


def run(source, **feeds):
    outputs = gearshift.load(source).compile(threads=1).run(feeds or {"x": X})
    return [output.tolist() for output in outputs.values()]


def adder(kind="Const", **constant):
    graph = Graph()
    w = graph.op(kind, name="w", outs=[desc([2])], **constant)
    return graph.returns(graph.op("Add", graph.data("x", desc([-1, 2])), w))


def inline_adder():
    return adder(value=tensor(desc([2]), W.tobytes()))


SUM = [(X + W).tolist()]


@pytest.mark.parametrize(
    "encode",
    [
        air,
        lambda graph: to_text(model(graph)).encode(),
        lambda graph: ("# note\n" + to_text(model(graph)[1:])).encode(),
        lambda graph: to_text(graph.message()).encode(),
        lambda graph: to_text(
            [*model(graph), (99, "later", [(1, "a", 1)])]
        ).encode(),
        lambda graph: to_binary([*model(graph), (99, "later", 1)]),
    ],
)
def test_binary_and_text_forms(encode):
    assert run(encode(inline_adder())) == SUM


def test_edges_order_and_names():
    graph = Graph()
    graph.op("Sub", "b:0", "a:1:0", "wait:-1", name="difference")
    graph.op("Send", "b:-1", name="wait")
    graph.data("a:1", desc([2]), index=1)
    graph.data("b", desc([2]), index=0)
    listed = [(5, "output", "difference:0")] * 2
    source = to_binary([(7, "graph", graph.message() + listed)])
    loaded = gearshift.load(source)
    assert [i.name for i in loaded.inputs] == ["b", "a:1"]
    assert [o.name for o in loaded.outputs] == [
        "difference:0",
        "difference:0_1",
    ]
    assert run(source, **{"a:1": W, "b": X[0]}) == [[-9, -22]] * 2


def test_a_variable_is_an_input():
    assert run(air(adder("Variable")), x=X, w=W) == SUM


@pytest.mark.parametrize(
    "graph",
    [
        adder(value=tensor(desc([2])), location="air_weight/w", length=8),
        adder("FileConstant", file_path="air_weight/w", shape=[2], dtype=0),
    ],
)
def test_external_weights(tmp_path, graph):
    (tmp_path / "m.air").write_bytes(air(graph))
    with pytest.raises(gearshift.Error, match="air_weight/w"):
        run(tmp_path / "m.air")
    (tmp_path / "air_weight").mkdir()
    W.tofile(tmp_path / "air_weight/w")
    assert run(tmp_path / "m.air") == SUM


def test_external_weights_stay_in_the_folder(tmp_path):
    W.tofile(tmp_path / "w")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/m.air").write_bytes(air(adder(location="../w")))
    with pytest.raises(gearshift.Error, match="folder"):
        run(tmp_path / "in/m.air")


def test_without_weights_a_graph_is_inspected_but_not_run(cli, tmp_path):
    graph = Graph()
    shape = graph.op("Const", outs=[desc([1], "int32")])
    graph.returns(
        graph.op(
            "Reshape", graph.data("x", desc([2, 2])), shape, outs=[desc([4])]
        )
    )
    (tmp_path / "dump.txt").write_text(to_text(model(graph)))
    assert tuple(gearshift.load(tmp_path / "dump.txt").outputs[0].shape) == (4,)
    assert "1 without data" in cli("info", tmp_path / "dump.txt").stdout
    with pytest.raises(gearshift.Error, match="without the data"):
        run(tmp_path / "dump.txt")


def to_nc1hwc0(x):
    n, c, h, w = x.shape
    padded = np.pad(x, [(0, 0), (0, -c % 16), (0, 0), (0, 0)])
    return np.ascontiguousarray(
        padded.reshape(n, -1, 16, h, w).transpose(0, 1, 3, 4, 2)
    )


def test_storage_forms_and_deleted_reshapes():
    x = np.arange(24, dtype=np.float32).reshape(2, 12)
    w = np.arange(24, dtype=np.float16).reshape(2, 3, 2, 2)
    origin = ("NCHW", w.shape)
    plain = desc(w.shape, "float16", "NCHW", origin)
    packed = desc((2, 1, 2, 2, 16), "float16", "NC1HWC0", origin)
    graph = Graph()
    y = graph.data("x", desc(x.shape))
    y = graph.op("Cast", y, dst_type=1, outs=[desc(x.shape, "float16")])
    y = graph.op(
        "TransData", y, ins=[plain], outs=[packed], dst_format="NC1HWC0"
    )
    weight = graph.const(to_nc1hwc0(w), "NC1HWC0", origin)
    y = graph.op("Mul", y, weight, ins=[packed] * 2, outs=[packed])
    back = graph.op(
        "TransData", y, ins=[packed], outs=[plain], dst_format="NCHW"
    )
    graph.returns(back, y, ins=[plain, packed])
    assert run(air(graph), x=x) == [
        (w * w).tolist(),
        to_nc1hwc0(w * w).tolist(),
    ]


def body(name, kind, *ports, **attrs):
    graph = Graph(name)
    inputs = [graph.data(f"in{p}", desc(), _parent_node_index=p) for p in ports]
    return graph.returns(graph.op(kind, *inputs, **attrs))


def chooser(kind, dtype, count):
    graph = Graph()
    inputs = graph.data("i", desc([], dtype)), graph.data("x", desc([2, 2]))
    names = [f"b{i}" for i in range(count)]
    graph.returns(graph.op(kind, *inputs, subs=names))
    return air(
        graph,
        *[body(n, "Adds", 1, value=float(i)) for i, n in enumerate(names)],
    )


def test_if():
    for holds, added in (True, 0), (False, 1):
        assert run(chooser("If", "bool", 2), i=np.array(holds), x=X) == [
            (X + added).tolist()
        ]


def test_case():
    for index, added in (0, 0), (1, 1), (2, 2), (7, 2), (-1, 2):
        assert run(
            chooser("Case", "int32", 3), i=np.array(index, np.int32), x=X
        ) == [(X + added).tolist()]


def test_while_with_a_call_inside():
    graph, step = Graph(), Graph("step")
    state = graph.data("x", desc()), graph.const(np.float32(100))
    graph.returns(graph.op("While", *state, subs=["test", "step"]))
    x, limit = (
        step.data(f"in{p}", desc(), _parent_node_index=p) for p in (0, 1)
    )
    step.returns(
        limit,
        step.op("PartitionedCall", x, subs=["triple"]),
        ins=[desc(_parent_node_index=1), desc(_parent_node_index=0)],
    )
    source = air(
        graph,
        step,
        body("test", "Less", 0, 1),
        body("triple", "Muls", 0, value=3.0),
    )
    assert run(source, x=np.array(2, np.float32)) == [162]
    assert run(source, x=np.array(200, np.float32)) == [200]


def test_a_subgraph_gets_the_rank_that_its_data_node_describes():
    graph, callee = Graph(), Graph("callee")
    x = graph.data("x", desc())
    graph.returns(graph.op("PartitionedCall", x, subs=["callee"]))
    callee.returns(callee.op("Neg", callee.data("p", desc([1]))))
    assert run(air(graph, callee), x=np.array(2, np.float32)) == [[-2]]


def om_adder():
    located = [*desc([2]), (11, "weight_size", 8), (18, "data_offset", 3)]
    return model(
        adder(value=tensor(located)), attr_model_out_nodes_name=["y"]
    ), b"gap" + W.tobytes()


@pytest.mark.parametrize("options", [{"version": 1}, {}, {"wide": True}])
def test_om_containers(options):
    source = om(om_adder(), **options)
    assert gearshift.load(source).outputs[0].name == "y"
    assert run(source) == SUM


def test_om_with_a_subgraph_as_a_further_model():
    root = Graph("root")
    root.returns(
        root.op("PartitionedCall", root.data("x", desc([2, 2])), subs=["main"])
    )
    assert run(om((model(root), b""), om_adder())) == SUM


def test_om_with_compressed_attributes():
    graph = Graph()
    x = graph.data("x", desc([2, 2]))
    graph.returns(
        graph.op("PadV3", x, **{"\0\x01": [0, 0, 0, 1], "\0\x02\x02": 1})
    )
    tables = {
        "om_compress_version": 1,
        "attr_name_enum": ["paddings", *["unused"] * 127, "mode"],
        "attrs_use_string_value": [False] * 128 + [True],
        "attr_value_enum": ["constant", "edge"],
    }
    assert run(om((model(graph, **tables), b""))) == [[[1, -2, -2], [3, 4, 4]]]
    with pytest.raises(gearshift.Error, match="entry 1 of a table of 0"):
        run(om((model(graph, **tables | {"attr_value_enum": []}), b"")))


@pytest.mark.parametrize(
    "sign",
    [{"_is_compiled_fusion_op": True}, {"_input_name_key": ["__input0"]}],
)
def test_fused_nodes_are_refused_by_name(sign):
    graph = Graph()
    y = graph.data("x", desc([2, 2]))
    for name in "first", "second":
        y = graph.op(
            "Abs", y, name=name, _datadump_original_op_names=["a", "b"], **sign
        )
    with pytest.raises(
        gearshift.Error, match=r'(?s)"a", "b" into "first".*"second"'
    ):
        run(om((model(graph.returns(y)), b"")))


def one_node(*inputs, **options):
    graph = Graph()
    graph.data("x", desc([2]))
    return air(
        graph.returns(graph.op("PartitionedCall", *inputs, name="y", **options))
    )


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (one_node("z:0"), '"z:0" names no node'),
        (one_node("x"), "expected an input such as"),
        (one_node("x:3"), "has no output 3"),
        (one_node("y:0"), "depends on itself"),
        (one_node("x:0", subs=["main"]), "nest more than"),
        (one_node("x:0", subs=["gone"]), '"gone" is not in the file'),
        (air(adder(value=tensor(desc([2]), b"abc"))), "needs 8 bytes"),
        (air(adder(value=tensor(desc([2**40] * 2), b"abc"))), "elements"),
        (air(inline_adder())[:-9], "cut short"),
        (om(om_adder())[:-9], "cut short"),
        (om(om_adder(), version=3), "version 3"),
        (om(om_adder())[:80] + b"\1" + om(om_adder())[81:], "encrypted"),
        (b"graph {\n op { name: 7 }", "line 2"),
        (b"graph {" + b"a {" * 100_000, "too deep"),
        (b'ir_version: 6\nproducer_name: "GE"', "ge_proto"),
        (b"PICO\0\0\0\0", "PICO"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_name_the_cause(source, cause):
    with pytest.raises(gearshift.Error, match=cause):
        run(source, x=W)


@pytest.mark.parametrize(
    "source",
    [air(inline_adder()), om(om_adder()), chooser("Case", "int32", 3)],
    ids=["air", "om", "case"],
)
def test_damage_anywhere_gives_a_graph_or_an_error(source):
    refused = 0
    for at in range(len(source)):
        for byte in 0, 1, 0x7F, 0xFF:
            try:
                gearshift.load(
                    source[:at] + bytes([byte]) + source[at + 1 :]
                ).compile(threads=1)
            except gearshift.Error:
                refused += 1
    assert refused > len(source)
