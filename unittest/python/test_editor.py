"""Editors, and the edits that take one call."""

import gearshift
import numpy as np
import onnx_testing
from editing_testing import answer, graph_of, noise, ops, refused
from gearshift import Editor

CHAIN = """
    x: f32[n,2]; w = f32[2] {2, -3}
    m = Mul(x, w) @scale; a = Relu(m) @first; b = Relu(a) @second
    y = Add(b, m) @sum
"""
X = [[1, 2]]


def test_a_replaced_value_stands_for_its_heir():
    graph = graph_of(CHAIN)
    editor = Editor(graph)
    for node in graph.nodes:
        if node.op == "Relu":
            editor.replace(node, editor.op("Abs", *node.inputs))
    edited = editor.build()
    assert ops(edited) == "Mul Abs Abs Add" and ops(graph) != ops(edited)
    assert [n.name for n in edited.nodes] == [n.name for n in graph.nodes]
    assert answer(edited, x=X).tolist() == [[4, 0]]
    assert np.shares_memory(*(g.find_value("w").data for g in (graph, edited)))
    with refused("has been replaced"):
        editor.set_operand(graph.nodes[1], 0, graph.inputs[0])


def test_a_node_is_inserted_after_a_value():
    graph = graph_of(CHAIN)
    editor = Editor(graph)
    m = graph.find_value("m")
    editor.replace(m, editor.op("Neg", editor.op("Abs", m)))
    editor.remove(graph.find_node("second"))
    assert ops(editor.build()) == "Mul Abs Neg Relu Add"
    editor.remove(graph.find_node("scale"))
    assert answer(editor.build(), x=X).tolist() == [[-1, -2]]


def test_independent_edits_do_not_spoil_each_other():
    graph = graph_of("x: f32[2]; a = Relu(x); b = Neg(a); y = Add(b, x)")
    relu, a = graph.nodes[0], graph.find_value("a")
    editor = Editor(graph)
    editor.replace(a, editor.op("Exp", a))
    editor.replace(relu, editor.op("Tanh", graph.inputs[0]))
    assert ops(editor.build()) == "Tanh Exp Neg Add"
    editor = Editor(graph)
    editor.remove(relu)
    with refused('merged into "x"'):
        editor.replace(a, editor.op("Exp", a))
    assert ops(editor.build()) == "Neg Add"


def test_a_replaced_node_no_longer_reads_its_operands():
    graph = graph_of("""x: f32[2]; v, i = TopK(x, 2, axis=0)
        f = Cast(i, to=f32); y = Add(v, f)""")
    editor = Editor(graph)
    editor.replace(graph.nodes[1], np.float32([1, 1]))
    editor.remove(graph.nodes[0])
    assert ops(editor.build()) == "Add"


def test_the_branches_of_an_if_follow_a_cast():
    graph = graph_of("""c: bool[]; x: f32[2]
        y = If(c, x, then_body={u: f32[2]; r = Neg(u)},
               else_body={u: f32[2]; r = Abs(u)})""")
    editor = Editor(graph)
    editor.replace(
        graph.inputs[1], editor.op("Cast", graph.inputs[1], to="f16")
    )
    assert answer(editor.build(), c=True, x=[1, 2]).dtype == np.float16


def test_a_map_keeps_its_keys():
    graph = onnx_testing.load("""g (float[1,2] x)
        => (seq(map(int64, float)) p, float[1,2] y) { y = Neg(x)
        p = ai.onnx.ml.ZipMap<classlabels_int64s=[5,7]>(x) }""")
    assert answer(graph.extract(outputs=["p"]), x=X) == [{5: 1, 7: 2}]
    editor = Editor(graph)
    editor.remove_output("p")
    assert list(editor.build().compile().run({"x": X})) == ["y"]


def test_an_output_may_have_the_name_of_an_input():
    graph = graph_of("x: f32[1,2]; a = Neg(x); y = Abs(a); return x = a, y")
    assert answer(graph.extract(outputs=["x"]), x=X).tolist() == [[-1, -2]]


def test_join_shares_an_input_unless_both_have_defaults():
    second = graph_of("a: f32[]; k: f32[] default f32[] {5}; y = Add(a, k)")
    first = graph_of("k: f32[]; a = Neg(k)")
    assert answer(first.join(second), k=1) == 0
    first = graph_of("k: f32[] default f32[] {1}; a = Neg(k)")
    assert answer(first.join(second)) == 4


def test_several_edits_make_up_one_change():
    graph = graph_of("""x: f32[n,2]; u = f32[2,4] {1}; v = f32[4,1] {1}
        h = MatMul(x, u); y = MatMul(h, v) @last""")
    editor = Editor(graph)
    editor.set_data(graph.find_value("u"), np.ones((2, 3), np.float32))
    assert editor.info(graph.find_value("h")).shape == ("n", 3)
    with refused(r'node "last" = MatMul\(f32\[n,3\], f32\[4,1\]\)'):
        editor.build()
    editor.set_data(graph.find_value("v"), np.ones((3, 1), np.float32))
    assert answer(editor.build(), x=X).tolist() == [[9]]
    assert editor.build().find_value("u").shape == (2, 3)


def test_operands_and_attributes_come_and_go():
    graph = graph_of("x: f32[1,1,3,3]; y = Conv(x, f32[1,1,1,1] {2})")
    (conv,) = graph.nodes
    x = np.ones((1, 1, 3, 3), np.float32)
    editor = Editor(graph)
    editor.set_operand(conv, 2, np.float32([5]))
    editor.set_attribute(conv, "strides", [3, 3])
    assert answer(editor.build(), x=x).tolist() == [[[[7]]]]
    editor.set_operand(conv, 2, None)
    editor.remove_attribute(conv, "strides")
    assert str(editor.build()) == str(graph)


def test_a_failed_edit_changes_nothing():
    graph = graph_of(CHAIN)
    editor = Editor(graph)
    scale, first, *_ = graph.nodes
    for pattern, edit in {
        "depends on it": lambda: editor.set_operand(scale, 0, first.outputs[0]),
        "operand 1": lambda: editor.set_operand(first, 1, graph.inputs[0]),
        "broadcast": lambda: editor.set_operand(scale, 1, noise(3)),
        "unknown attribute": lambda: editor.set_attribute(first, "a", 1),
        "no attribute": lambda: editor.remove_attribute(first, "a"),
        "expected a constant": lambda: editor.set_data(first.outputs[0], X),
        "name of its own": lambda: editor.input("x", "float32", []),
        'nearest are "y"': lambda: editor.remove_output("z"),
        "being edited": lambda: editor.remove(graph_of(CHAIN).nodes[1]),
        "of this editor": lambda: editor.op("Abs", graph_of(CHAIN).inputs[0]),
        "expected a node": lambda: editor.remove(graph.inputs[0]),
        "no key": lambda: editor.remove_metadata("a"),
    }.items():
        with refused(pattern):
            edit()
        assert str(editor.build()) == str(graph)


def test_the_interface_and_the_metadata_change():
    graph = graph_of('metadata "old" = "1"' + CHAIN)
    editor = Editor(graph)
    pixels = editor.input("pixels", "uint8", ["n", 2])
    editor.replace(graph.inputs[0], editor.op("Cast", pixels, to="float32"))
    editor.output("scaled", graph.find_value("m"))
    editor.remove_output("y")
    editor.set_metadata("new", "2")
    editor.remove_metadata("old")
    editor.rename(pixels, "x2")
    edited = editor.build()
    assert ops(edited) == "Cast Mul" and edited.metadata == {"new": "2"}
    assert answer(edited, x2=np.uint8(X)).tolist() == [[2, -6]]
    editor.remove_input("x2")
    with refused('also need the input "x2"'):
        editor.build()


def test_a_subgraph_is_edited_and_follows_its_operands():
    graph = graph_of("""x: f32[2]
        y = Loop(3, bool[] {1}, x, states=1, body={
          i: i64[]; s: f32[2]; t = Add(s, s); k = bool[] {1}; return k, t})""")
    (loop,) = graph.nodes
    body = loop.subgraphs["body"]
    inner = Editor(body)
    inner.replace(body.nodes[0], inner.op("Mul", *body.nodes[0].inputs))
    editor = Editor(graph)
    editor.set_attribute(loop, "body", inner.build())
    x = graph.inputs[0]
    editor.replace(x, editor.op("Concat", x, x))
    assert editor.build().outputs[0].shape == (4,)
    assert answer(editor.build(), x=[1, 2]).tolist() == [1, 256, 1, 256]


def test_an_unknown_operator_is_replaced_by_known_ones():
    graph = onnx_testing.load("""g (float[n] x) => (float[n] y) {
        t = local.Twice(x) y = Identity(t) }""")
    editor = Editor(graph)
    editor.output("y", editor.op("Add", graph.inputs[0], graph.inputs[0]))
    assert graph.unsupported and not editor.build().unsupported
    assert answer(editor.build(), x=[2]).tolist() == [4]


def test_many_edits_of_a_large_graph():
    b = gearshift.Builder()
    value = b.input("x", "float32", [2])
    for _ in range(20_000):
        value = b.op("Relu", value)
    b.output("y", value)
    graph = b.build()
    editor = Editor(graph)
    for node in graph.nodes[::-10]:
        editor.replace(node, editor.op("Abs", node.outputs[0]))
    assert ops(editor.build()).count("Abs") == 2_000


def test_extract_keeps_what_lies_between():
    graph = graph_of(CHAIN)
    assert ops(graph.extract(outputs=["a"])) == "Mul Relu"
    tail = graph.extract(inputs=["m"])
    assert answer(tail, m=[[1, -2]]).tolist() == [[2, -2]]
    assert [v.name for v in graph.extract(["b", "m"], "y").inputs] == ["b", "m"]
    with refused('also need the input "x"'):
        graph.extract(["a"])
    with refused('no value "mm"; the nearest are "m"'):
        graph.extract(outputs=["mm"])
    with refused("two outputs"):
        graph.extract(outputs=["a", "a"])


def test_an_extracted_input_gets_symbols_that_a_run_can_bind():
    graph = graph_of("""x: f32[n,2]; c = Concat(x, x, axis=0); s = Shape(c)
        r = Relu(c); y = Reshape(r, s)""")
    part = graph.extract(["c"])
    assert part.inputs[0].shape == part.outputs[0].shape == ("c_dim0", 2)
    assert answer(part, c=noise(3, 2)).shape == (3, 2)
    free = graph.extract(["r", "s"])
    assert answer(free, r=noise(4, 2), s=[1, 8]).shape == (1, 8)


def test_rename_swaps_and_refuses_a_clash():
    graph = graph_of(CHAIN).rename({"x": "y", "y": "x", "sum": "total"})
    assert graph.compile().run({"y": X})["x"].tolist() == [[4, -6]]
    assert graph.nodes[-1].name == "total"
    for names, pattern in (
        ({"x": "m"}, "taken"),
        ({"a": "q", "b": "q"}, "taken"),
        ({"x": ""}, "empty"),
        ({"totl": "t"}, '"total"'),
    ):
        with refused(pattern):
            graph.rename(names)


def test_join_links_by_name_and_keeps_the_rest():
    first = graph_of("""metadata "k" = "1"; x: f32[n,2]; k: f32[]
        a = Mul(x, k); b = Neg(x); return a, b""")
    second = graph_of("""metadata "k" = "2"; a: f32[m,2]; k: f32[]; z: f32[m,n]
        s = Add(a, k); y = Concat(s, z, axis=1)""")
    joined = first.join(second)
    assert [(v.name, v.shape) for v in joined.inputs] == [
        ("x", ("n", 2)),
        ("k", ()),
        ("z", ("n", "n_")),
    ]
    assert joined.metadata == {"k": "2"}
    b, y = answer(joined, x=X, k=2, z=[[7, 8, 9]])
    assert (b.tolist(), y.tolist()) == ([[-1, -2]], [[4, 6, 7, 8, 9]])
    other = graph_of("u: i64[n,2]; b = Abs(u)")
    with refused('say which of the outputs "a", "b"'):
        first.join(other)
    with refused(r'input "u": expected i64\[n,2\], got f32'):
        first.join(other, {"u": "a"})
    with refused('both graphs have an output "b"'):
        first.join(graph_of("a: f32[1,2]; b = Abs(a)"))


def test_a_called_graph_adapts_to_its_arguments():
    fixed = graph_of("x: f32[1,2,2]; y = Reshape(x, [1,-1])")
    editor = Editor()
    batch = editor.input("batch", "float32", ["n", 2, 2])
    editor.output("y", editor.call(fixed, {"x": batch})["y"])
    assert answer(editor.build(), batch=noise(3, 2, 2)).shape == (3, 4)
    with refused("no value and no default"):
        editor.call(fixed, [])
    with refused('no input "z"'):
        editor.call(fixed, {"z": batch})


def test_convert_has_a_flag_for_each(cli, tmp_path):
    (tmp_path / "m.getxt").write_text(CHAIN)
    (tmp_path / "pre.getxt").write_text("p: u8[k,2]; f = Cast(p, to=f32)")
    (tmp_path / "post.getxt").write_text("i: f32[k,2]; o = Neg(i)")
    cli(
        *("convert", "m.getxt", "-o", "out.ge", "--shape", "x=rows,2"),
        *("--outputs", "b", "--prepend", "pre.getxt", "--append", "post.getxt"),
        *("--rename", "o=result", "--passes", "DeadCode"),
        cwd=tmp_path,
    )
    model = gearshift.load(tmp_path / "out.ge").compile()
    assert model.run({"p": np.uint8(X)})["result"].tolist() == [[-2, 0]]
    for flags in (("--shape", "x=2,*"), ("--rename", "x"), ("--link", "a=b")):
        cli("convert", "m.getxt", "-o", "o.ge", *flags, status=2, cwd=tmp_path)


def test_weights_that_are_inputs_are_made_constants():
    graph = onnx_testing.load("""g (float[1,1,2] x, float[1] k) => (y)
        <float[1] k = {4}> { y = BatchNormalization(x, k, k, k, k) }""")
    assert ops(graph.optimize()) == "BatchNorm"
    editor = Editor(graph)
    editor.replace(graph.inputs[1], graph.inputs[1].data)
    frozen = editor.build().optimize()
    assert [v.name for v in frozen.inputs] == ["x"]
    np.testing.assert_allclose(answer(frozen, x=[X]), [[[-2, 0]]], atol=1e-4)
