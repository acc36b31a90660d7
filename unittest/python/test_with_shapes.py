"""Fixing, freeing and changing the dimensions of a graph's inputs."""

import gearshift
import numpy as np
import onnx_testing
import pytest
from editing_testing import answer, graph_of, noise, refused

# Each is a model for a batch of 1, whose samples have nothing to do with each
# other. The constants are those that exporters write.
FIXED = {
    "flatten": "p = GlobalAveragePool(x) y = Flatten(p)",
    "reshape": "s = Constant<value_ints=[1,48]>() y = Reshape(x, s)",
    "inferred": "s = Constant<value_ints=[1,-1,4]>() y = Reshape(x, s)",
    "rows": """a = Constant<value_ints=[12,4]>() r = Reshape(x, a)
        t = Softmax(r) b = Constant<value_ints=[1,3,16]>() y = Reshape(t, b)""",
    "shuffle": """a = Constant<value_ints=[1,3,2,2,4]>() r = Reshape(x, a)
        t = Transpose<perm=[0,2,1,3,4]>(r) s = Shape(x) y = Reshape(t, s)""",
    "sequence_first": """t = Transpose<perm=[1,0,2,3]>(x)
        s = Constant<value_ints=[3,1,16]>() r = Reshape(t, s)
        y = Transpose<perm=[1,0,2]>(r)""",
    "sizes": 's = Constant<value_ints=[1,3,8,8]>() y = Resize(x, "", "", s)',
    "token": """s = Constant<value_ints=[1,1,4,4]>() c = ConstantOfShape(s)
        y = Concat<axis=1>(c, x)""",
    "branch": """c = Constant<value=bool{1}>() m = ReduceMax<keepdims=0>(x)
        k = Greater(m, m) y = If(k) <
        then_branch = a () => (float[] u) { u = Flatten(x) },
        else_branch = b () => (float[] v) { w = Neg(x) v = Flatten(w) }>""",
}


def model_of(body):
    return onnx_testing.load(f"g (float[1,3,4,4] x) => (float[] y) {{{body}}}")


@pytest.fixture(params=["imported", "saved", "optimized"])
def prepare(request, tmp_path):
    def prepared(graph):
        if request.param == "saved":
            graph.save(tmp_path / "m.ge")
            return gearshift.load(tmp_path / "m.ge")
        return graph.optimize() if request.param == "optimized" else graph

    return prepared


@pytest.mark.parametrize("batch", ["batch", None, 5])
@pytest.mark.parametrize("name", FIXED)
def test_a_batch_gives_what_its_samples_give(name, batch, prepare):
    graph = model_of(FIXED[name])
    freed = prepare(graph).with_shapes({"x": [batch, 3, 4, 4]})
    assert freed.outputs[0].shape[0] == (batch or "x_dim0")
    x = noise(5, 3, 4, 4)
    one_by_one = np.concatenate([answer(graph, x=each[None]) for each in x])
    np.testing.assert_allclose(answer(freed, x=x), one_by_one, atol=1e-6)


def test_what_the_model_computes_from_shapes_follows(tmp_path):
    body = """s = Shape<start=2>(x) n = ReduceProd(s) f = Cast<to=1>(n)
        a = Constant<value_ints=[2,3]>() t = ReduceSum(x, a) y = Div(t, f)"""
    model_of(body).save(tmp_path / "m.ge")
    x = noise(1, 3, 6, 7)
    for graph in (model_of(body), gearshift.load(tmp_path / "m.ge")):
        freed = graph.with_shapes({"x": [1, 3, "h", "w"]})
        mean = x.mean((2, 3), keepdims=True)
        np.testing.assert_allclose(answer(freed, x=x), mean, atol=1e-6)


@pytest.mark.parametrize(
    "body",
    [
        "y = Hardmax(x)",
        "p, y = MaxPool<kernel_shape=[2,2]>(x)",
        "n = Size(x) f = Cast<to=1>(n) y = Div(x, f)",
    ],
)
def test_a_bridge_builds_no_extent_in(body):
    def model(shape):
        return onnx_testing.load(f"g (float{shape} x) => (y) {{{body}}}")

    edited = gearshift.Editor(model([1, 1, 2, 4])).build()
    x = noise(2, 1, 3, 8)
    np.testing.assert_array_equal(
        answer(edited.with_shapes({"x": x.shape}), x=x),
        answer(model(list(x.shape)), x=x),
    )


def test_scales_follow_or_are_refused(tmp_path):
    graph = model_of("""s = Constant<value_floats=[1.0,1.0,2.0,2.0]>()
        r = Resize(x, "", s) y = Relu(r)""")
    shapes = {"image": [1, 3, "h", 5]}
    part = graph.rename({"x": "image"}).extract(outputs=["r"])
    y = answer(part.with_shapes(shapes), image=noise(1, 3, 7, 5))
    assert y.shape == (1, 3, 14, 10)
    with refused("fixes the extent of axis 2"):
        part.optimize().with_shapes(shapes)


def test_a_length_is_freed_through_split_heads():
    graph = graph_of("""x: f32[1,6,8]; h = Reshape(x, [1,6,2,4])
        t = Transpose(h, perm=[0,2,1,3]); y = Reshape(t, [2,6,4])""")
    freed = graph.with_shapes({"x": ["b", "s", 8]})
    x = noise(3, 5, 8)
    want = x.reshape(3, 5, 2, 4).transpose(0, 2, 1, 3).reshape(6, 5, 4)
    np.testing.assert_array_equal(answer(freed, x=x), want)
    assert freed.outputs[0].shape == ("2*b", "s", 4)


def test_inputs_that_share_a_symbol_follow():
    graph = graph_of("a: f32[n,m]; b: f32[n,1]; y = Add(a, b)")
    for shapes in ({"a": [4, "m"]}, {"n": 4}):
        fixed = graph.with_shapes(shapes)
        assert [v.shape for v in fixed.inputs] == [(4, "m"), (4, 1)]
    assert fixed.with_shapes({"m": "k"}).outputs[0].shape == (4, "k")
    unranked = graph_of("a: f32[*]; y = Relu(a)").with_shapes({"a": [2, "n"]})
    assert unranked.outputs[0].shape == (2, "n")


@pytest.mark.parametrize(
    ("body", "shape", "message"),
    [
        ("y = MatMul(x, f32[4,2] {1})", [1, "k"], "takes no other extent"),
        ("y = MatMul(x, f32[4,2] {1}) @fc", [1, 5], 'node "fc"'),
        ("y = Reshape(x, [4,1])", ["n", 4], "where axis 0 goes"),
        ("y = Reshape(x, [1,2,2])", [1, "n"], "where axis 1 goes"),
        ("y = Reshape(x, [-1,4])", [1, "n"], "either the -1"),
        ("y = Reshape(x, [1,-1,4])", ["n", 4], "either the -1"),
        ("y = Slice(x, [0], [1], axes=[0])", ["n", 4], "fixes the extent"),
        ("y = Squeeze(x, axes=[0])", ["n", 4], "takes no other extent"),
        ("y = Relu(x)", [4], "expected 2 dimensions"),
        ("y = Relu(x)", [-2, 4], "negative"),
    ],
)
def test_a_change_that_the_graph_cannot_follow(body, shape, message):
    with refused(message):
        graph_of(f"x: f32[1,4]; {body}").with_shapes({"x": shape})


def test_an_unknown_name_gets_the_nearest():
    with refused('no input or symbol "imgae"; the nearest are "image"'):
        graph_of("image: f32[n]; y = Abs(image)").with_shapes({"imgae": [1]})
