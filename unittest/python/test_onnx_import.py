"""What the importer keeps, and what it says about gaps and faults."""

import gearshift
import numpy as np
import onnx
import pytest
from onnx_testing import assert_gives, load, parse


def test_symbols_are_kept_and_unnamed_extents_get_their_own():
    model = parse("g (float[batch,?,1,1] a, float[batch,?] b) => (a, b) {}")
    dims = model.graph.input[0].type.tensor_type.shape.dim
    dims[2].dim_value = -1
    dims[3].dim_param = "?"
    a, b = (value.shape for value in load(model).inputs)
    assert a[0] == b[0] == "batch"
    assert len({*a, *b}) == 5
    assert all(isinstance(extent, str) for extent in a + b)


def test_shapes_stay_symbolic_through_reshapes():
    graph = load("""g (float[n,m,8] x) => (heads, flat, steps)
        <int64[4] split = {0,0,2,-1}, int64 zero = {0}, int64 one = {1}> {
        heads = Reshape(x, split)
        flat = Flatten<axis=2>(x)
        shape = Shape(x)
        length = Gather(shape, one)
        steps = Range(zero, length, one) }""")
    shapes = [output.shape for output in graph.outputs]
    assert shapes == [("n", "m", 2, 4), ("m*n", 8), ("m",)]


def test_a_declared_rank_serves_where_none_can_be_inferred():
    text = """g (float[n,1,m] x) => (y) <{declaration}> {{
        s = Squeeze(x)
        y = Transpose(s) }}"""
    model = text.format(declaration="float[?,?] s")
    x = np.arange(6, dtype=np.float32).reshape(2, 1, 3)
    assert_gives(model, {"x": x}, [x[:, 0].T])
    assert_gives(model, {"x": x[:1]}, [x[0, 0]])


def test_an_output_that_is_listed_twice_comes_back_twice():
    model = "g (float[1] x) => (y, y) { y = Neg(x) }"
    assert_gives(model, {"x": np.float32([1])}, [np.float32([-1])] * 2)


def test_nodes_and_values_keep_their_names():
    (node,) = load("g (float[1] x) => (y) { [first] y = Relu(x) }").nodes
    assert (node.name, node.inputs[0].name, node.outputs[0].name) == (
        "first",
        "x",
        "y",
    )


@pytest.mark.parametrize(("ir_version", "names"), [(3, ["x"]), (4, ["x", "w"])])
def test_initializers_are_inputs_only_since_listing_them_became_a_choice(
    ir_version, names
):
    text = "g (float[1] x, float[1] w = {2}) => (y) { y = Add(x, w) }"
    assert [i.name for i in load(parse(text, 8, ir_version)).inputs] == names


def test_sparse_initializers_and_constants_are_made_dense():
    sparse = onnx.helper.make_sparse_tensor(
        onnx.numpy_helper.from_array(np.float32([5]), "w"),
        onnx.numpy_helper.from_array(np.int64([1])),
        [3],
    )
    model = parse("g () => (y) { y = Add(w, c) }")
    model.graph.sparse_initializer.append(sparse)
    model.graph.node.append(
        onnx.helper.make_node("Constant", [], ["c"], sparse_value=sparse)
    )
    assert_gives(model, {}, [np.float32([0, 10, 0])])


@pytest.mark.parametrize("shift", range(4))
def test_weights_are_read_at_any_alignment(shift):
    model = parse("g () => (y) { y = Neg(w) }")
    model.producer_name = "p" * shift
    w = np.arange(5000, dtype=np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
    assert_gives(model, {}, [-w])


def test_every_gap_is_listed_in_one_message():
    graph = load("""g (float[2] x, bool c) => (float[2] a, d, e, f, g, h) {
        [first] a = local.Mystery(x)
        b = local.Mystery(x)
        d = Relu(b)
        e = Relu<sharpness=2>(a)
        f = Gelu<approximate="roughly">(x)
        g = Cast<to=99>(x)
        h = If<then_branch = t () => (p) { p = local.Inner(x) },
               else_branch = e () => (q) { q = Neg(x) }>(c) }""")
    assert graph.outputs[0].shape == (2,)
    with pytest.raises(gearshift.Error) as caught:
        graph.compile()
    assert [line.strip() for line in str(caught.value).splitlines()[1:]] == [
        'local.Mystery (2 nodes, first "first"): unknown operator',
        'Relu (1 node, "e"): attribute "sharpness" is not supported',
        'Gelu (1 node, "f"): attribute "approximate" must be one of none, '
        'tanh; got "roughly"',
        'Cast (1 node, "g"): attribute "to": ONNX data type 99 is not '
        "supported",
        'local.Inner (1 node, "p"): unknown operator',
    ]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = Relu(z)", 'node "y" (Relu): value "z" is not an input'),
        ("z = Relu(x)", 'value "y" is not an input'),
        ("y = Relu(z) z = Relu(y)", "depends on itself"),
        ("y = Relu(x) y = Neg(x)", 'value "y" is defined twice'),
        ("y = MatMul(x, x)", 'node "y" (MatMul): MatMul(f32[2,3], f32[2,3])'),
        ("y = Gemm(x)", "input 1 is required"),
        ("y = Concat(x, x)", 'attribute "axis" is required'),
        ("y = Flatten<axis=1.5>(x)", '"axis" must be an integer, got a float'),
        ("y = Flatten<axis=3>(x)", "axis 3 is out of range for rank 2"),
        ('y = Einsum<equation="ijk">(x)', '"ijk" does not fit f32[2,3]'),
        ('y = Einsum<equation="ij->k">(x)', "must name axes of the operands"),
    ],
)
def test_a_malformed_model_is_an_error_that_says_where(nodes, message):
    with pytest.raises(gearshift.Error) as caught:
        load(f"g (float[2,3] x) => (y) {{ {nodes} }}").compile()
    assert message in str(caught.value)


@pytest.mark.parametrize("shift", range(4))
def test_a_large_table_is_read_at_any_alignment(shift, tmp_path):
    table = np.arange(1 << 22, dtype=np.float32).reshape(-1, 4)
    model = parse("g (int64[2] i) => (y) { y = Gather(table, i) }")
    model.producer_name = "p" * (1 + shift)
    model.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    onnx.save(model, tmp_path / "table.onnx")
    compiled = gearshift.load(tmp_path / "table.onnx").compile(threads=1)
    rows = compiled.run({"i": np.array([3, -1])})["y"]
    np.testing.assert_array_equal(rows, table[[3, -1]])


def test_metadata_is_kept_whole_where_keys_collide(tmp_path):
    model = parse("g (float[2] x) => (y) { y = Relu(x) }")
    model.doc_string, model.graph.doc_string = "of the model", "of the graph"
    for key, value in [
        ("a", "1"),
        ("a", "2"),
        ("a.2", "3"),
        ("doc_string", ""),
    ]:
        model.metadata_props.add(key=key, value=value)
    for key, value in [("a", "2"), ("a", "4"), ("labels", "猫\n\0")]:
        model.graph.metadata_props.add(key=key, value=value)
    load(model).save_compiled(tmp_path / "a.ge")
    gearshift.load(tmp_path / "a.ge").save(tmp_path / "a.getxt")
    lines = (tmp_path / "a.getxt").read_text("utf-8").splitlines()
    assert [line for line in lines if line.startswith("metadata")] == [
        'metadata "a" = "2"',
        'metadata "a.2" = "3"',
        'metadata "a.3" = "1"',
        'metadata "a.4" = "4"',
        'metadata "doc_string" = ""',
        'metadata "doc_string.2" = "of the model"',
        'metadata "graph_doc_string" = "of the graph"',
        r'metadata "labels" = "猫\n\000"',
    ]
