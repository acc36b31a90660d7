"""What exporters declare is a hint, and what no run reaches does no harm."""

import gearshift
import numpy as np
import onnx
import pytest
from onnx_nodes import floats
from onnx_testing import (
    PASSES_ON_AND_OFF,
    assert_close,
    assert_gives,
    assert_matches_onnx_runtime,
    load,
    parse,
    run,
    run_onnx_runtime,
)

each = pytest.mark.parametrize

# The comparison of the two lengths is decided while importing, if names count.
LENGTHS = parse(
    """g (float[batch,n] a, float[batch,n] b) => (y, same) {
      la = Shape<start=1>(a)
      lb = Shape<start=1>(b)
      same = Equal(la, lb)
      y = If(same) <then_branch = t () => (p) { p = Add(a, b) },
                    else_branch = e () => (q) { q = Concat<axis=1>(a, b) }>
    }"""
)


@each("disabled", PASSES_ON_AND_OFF)
def test_extents_of_one_name_may_differ_in_any_order_of_runs(disabled):
    model = load(LENGTHS).compile(disabled_passes=disabled)
    for a, b in [
        ((2, 3), (2, 3)),
        ((2, 3), (2, 5)),
        ((1, 3), (4, 3)),
        ((2, 1), (2, 1)),
    ]:
        feeds = {"a": floats(*a), "b": floats(*b, seed=1)}
        assert_close(
            list(model.run(feeds).values()), run_onnx_runtime(LENGTHS, feeds)
        )


def test_extents_that_the_operators_need_equal_are_still_checked():
    with pytest.raises(gearshift.Error, match="do not broadcast"):
        run(LENGTHS, {"a": floats(2, 4), "b": floats(3, 4)})


def test_any_number_of_departures_run():
    names = "abcde"
    inputs = ", ".join(f"float[{n},{n}] {n}" for n in names)
    nodes = " ".join(f"{n}t = Transpose({n})" for n in names)
    model = load(
        f"g ({inputs}) => ({', '.join(n + 't' for n in names)}) {{ {nodes} }}"
    ).compile()
    for odd in names:
        feeds = {n: floats(2, 3 if n == odd else 2) for n in names}
        assert_close(model.run(feeds)[f"{odd}t"], feeds[odd].T)


def test_a_departure_keeps_the_options_and_outlives_the_files(tmp_path):
    model = parse(
        """g (float[n,256] a, float[n,256] b) => (y) {
          c = Concat<axis=0>(a, b) y = MatMul(c, w) }"""
    )
    w = floats(256, 128)
    model.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
    onnx.save(
        model, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin"
    )
    compiled = gearshift.load(tmp_path / "m.onnx").compile(fetch=["c"])
    for file in tmp_path.iterdir():
        file.unlink()
    got = compiled.run({"a": floats(1, 256), "b": floats(2, 256)})
    assert_close(got["y"], got["c"] @ w, 1e-4)


def test_a_saved_graph_holds_its_inputs_to_their_names(tmp_path):
    load(LENGTHS).save(tmp_path / "m.ge")
    with pytest.raises(gearshift.Error, match="makes n 3; the ONNX model"):
        gearshift.load(tmp_path / "m.ge").compile().run(
            {"a": floats(2, 3), "b": floats(2, 5)}
        )


@each("x", [floats(1), floats(1, 1), floats(3), floats(2, 3)])
def test_any_tensor_may_stand_for_a_scalar(x):
    model = parse("g (float x) => (y, s) { y = Neg(x) s = Shape(x) }")
    assert_matches_onnx_runtime(model, {"x": x})


def test_a_shared_name_may_be_impossible():
    model = parse(
        """g (float[n,1] a, float[n,1] b) => (y) <float[1,1] one = {1}> {
          longer = Concat<axis=0>(a, one)
          y = Concat<axis=1>(longer, b) }"""
    )
    assert_matches_onnx_runtime(model, {"a": floats(2, 1), "b": floats(3, 1)})


@each(
    ("other", "node", "feeds"),
    [
        ("float[n] b", "Identity", {}),
        ("optional(float[n]) b", "OptionalGetElement", {"b": floats(2)}),
    ],
)
def test_a_default_or_an_optional_may_depart_from_a_name(other, node, feeds):
    model = parse(f"""g (float[n] a, {other}) => (y) {{
      c = {node}(b) y = Concat<axis=0>(a, c) }}""")
    if not feeds:
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(floats(2), "b")
        )
    assert_matches_onnx_runtime(model, {"a": floats(3), **feeds})


@each(("declared", "given"), [("int64", [3]), ("int64[1]", 3)])
def test_one_element_gets_the_rank_that_its_operator_needs(declared, given):
    body = (
        "v = Unsqueeze(n, zero) s = Concat<axis=0>(v, two)"
        if declared == "int64"
        else "s = Concat<axis=0>(n, two)"
    )
    model = f"""g ({declared} n) => (y)
      <int64[1] zero = {{0}}, int64[1] two = {{2}}> {{
      {body} y = ConstantOfShape(s) }}"""
    assert_gives(model, {"n": np.array(given)}, [np.zeros((3, 2), "f")])


@each(
    "dead",
    [
        "r = Reshape(x, s)",
        "r = MatMul(x, w)",
        "t = Mul(s, one) u = Abs(t) r = Reshape(x, u)",
    ],
)
@each("side", [True, False])
def test_a_branch_that_cannot_be_typed_fails_only_if_it_is_taken(dead, side):
    good, bad = (
        "a () => (p) { p = Neg(x) }",
        f"b () => (q) {{ {dead} q = Relu(r) }}",
    )
    first, second = (good, bad) if side else (bad, good)
    model = f"""g (float[4] x, bool c) => (y)
      <int64[2] s = {{3, 2}}, int64 one = {{1}}, float[2,1] w = {{1, 2}}> {{
      z = If(c) <then_branch = {first}, else_branch = {second}>
      y = Transpose(z) }}"""
    x = floats(4)
    assert_gives(model, {"x": x, "c": np.array(side)}, [-x])
    with pytest.raises(gearshift.Error, match=r"Reshape|MatMul"):
        run(model, {"x": x, "c": np.array(not side)})


def test_a_node_that_cannot_be_typed_is_opaque_with_its_reason():
    graph = load(
        "g (float[4] x, float[3] z) => (y) { s = Add(x, z) y = Relu(s) }"
    )
    (gap,) = graph.unsupported
    assert gap.op == "Add"
    assert "[4] and [3]" in gap.reason
    with pytest.raises(gearshift.Error, match=r'node "s" \(Add\)') as caught:
        graph.compile()
    assert caught.value.code == "invalid_argument"


@each(
    "unused",
    [
        "u = local.Unknown(x) v = Relu(u)",
        "u = MatMul(x, far) v = Transpose(u)",
        "u = Gather(x, far)",
        """u = If(c) <then_branch = a () => (p) { p = local.Unknown(x) },
                      else_branch = b () => (q) { q = Neg(x) }>""",
    ],
)
def test_nothing_unused_blocks_a_model(unused):
    model = f"""g (float[3] x, bool c) => (y) <int64[1] far = {{9}}> {{
      {unused} y = Neg(x) }}"""
    assert load(model).unsupported == []
    assert_gives(model, {"x": floats(3), "c": np.array(True)}, [-floats(3)])


def test_unused_inputs_and_initializers_may_be_of_any_kind():
    model = parse(
        "g (float[3] x, sparse_tensor(float[3]) s) => (y) { y = Neg(x) }"
    )
    model.graph.initializer.add(name="short", data_type=1, dims=[5])
    model.graph.initializer.add(name="new", data_type=99)
    assert_gives(model, {"x": floats(3)}, [-floats(3)])


SQUEEZED = """
  s = Shape<start=2>(x)
  c = Equal(s, one)
  r = If(c) <then_branch = a () => (p) { p = Squeeze(x, two) },
             else_branch = b () => (q) { q = Identity(x) }>"""


@each(
    "use",
    [
        "y = Transpose(r)",
        "y = Flatten<axis=-1>(r)",
        "e = Exp(r) t = Transpose(e) y = ReduceSum<keepdims=0>(t, zero)",
        "t = Transpose(r) y = MatMul(t, w)",
        't = Transpose(r) y = Einsum<equation="...i,...i->...">(t, t)',
    ],
)
@each("source", [SQUEEZED, "r = Squeeze(x)"], ids=["if", "squeeze"])
@each("last", [1, 5])
def test_a_rank_may_be_known_only_in_the_run(use, source, last):
    model = parse(
        f"""g (float[2,4,T] x) => (y) <int64[1] zero = {{0}},
        int64[1] one = {{1}}, int64[1] two = {{2}},
        float[2,2] w = {{1, 2, 3, 4}}> {{ {source} {use} }}"""
    )
    assert_matches_onnx_runtime(model, {"x": floats(2, 4, last)})


@each("use", ["y = Transpose(r)", "y = MatMul(r, w)", "y = Gemm(r, w)"])
def test_a_declared_rank_is_a_hint(use):
    model = parse(
        f"""g (float[n,2,1] x) => (y) <float[2,2] w = {{1, 2, 3, 4}},
        float[n,2] r> {{ r = Squeeze(x) {use} }}"""
    )
    compiled = load(model).compile()
    w = np.float32([[1, 2], [3, 4]])
    for x in (floats(3, 2, 1), floats(1, 2, 1), floats(2, 2, 1)):
        r = x.squeeze()
        want = {"T": r.T, "M": r @ w, "G": np.atleast_2d(r) @ w}[use[4]]
        assert_close(compiled.run({"x": x})["y"], want)


def test_the_branches_outrank_a_declared_rank():
    model = parse(
        f"""g (float[2,4,T] x) => (y) <int64[1] one = {{1}},
        int64[1] two = {{2}}, float[2,4] r> {{ {SQUEEZED} y = Transpose(r) }}"""
    )
    assert_gives(model, {"x": floats(2, 4, 5)}, [floats(2, 4, 5).T])


@each(
    "shapes",
    [
        [(0, 0), (2, 3)],
        [(2, 3), (0, 7)],
        [(0, 1, 9), (2, 3, 4), (0, 0, 0), (1, 3, 4)],
        [(0, 5), (0, 3)],
    ],
    ids=str,
)
@each("declared", ["fixed", "named", "computed"])
def test_an_empty_operand_of_concat_may_have_other_extents(shapes, declared):
    feeds = {f"x{i}": floats(*shape) for i, shape in enumerate(shapes)}

    def declaration(name, shape):
        if declared != "fixed":
            shape = [f"{name}_{axis}" for axis in range(len(shape))]
        return f"float[{','.join(map(str, shape))}] {name}"

    inputs = ", ".join(declaration(n, x.shape) for n, x in feeds.items())
    op = "Neg" if declared == "computed" else "Identity"
    nodes = " ".join(f"p{n} = {op}({n})" for n in feeds)
    model = f"""g ({inputs}) => (y, s) {{ {nodes}
      y = Concat<axis=0>({", ".join("p" + n for n in feeds)}) s = Shape(y) }}"""
    want = feeds["x0"]
    want = np.concatenate([x for x in feeds.values() if x.size] or [want])
    assert_gives(
        model, feeds, [-want if op == "Neg" else want, np.int64(want.shape)]
    )


def test_a_member_of_a_sequence_may_be_such_an_operand():
    model = """g (float[1,0] a, float[3,2] b) => (y) {
      s = SequenceConstruct(a, b) y = ConcatFromSequence<axis=1>(s) }"""
    assert_gives(model, {"a": floats(1, 0), "b": floats(3, 2)}, [floats(3, 2)])


@each("other", [(1, 4, 3), (1, 3, 5)])
def test_other_operands_of_concat_must_still_agree(other):
    model = """g (float[a,b,c] x, float[d,e,f] z) => (y) {
      y = Concat<axis=0>(x, z) }"""
    with pytest.raises(gearshift.Error):
        run(model, {"x": floats(2, 3, 4), "z": floats(*other)})


def test_the_angles_of_a_spectrum_are_those_of_pytorch():
    model = """g (float[1,200] x) => (y) <int64 step = {5}, int64 size = {20},
      int64 first = {0}, int64 second = {1}, float zero = {0},
      float pi = {3.1415927}> {
      spectrum = STFT(x, step, , size)
      re = Gather<axis=3>(spectrum, first)
      im = Gather<axis=3>(spectrum, second)
      ratio = Div(im, re)
      angle = Atan(ratio)
      above = Greater(im, zero)
      left = Less(re, zero)
      up = Add(angle, pi)
      down = Sub(angle, pi)
      turned = Where(above, up, down)
      y = Where(left, turned, angle) }"""
    x = floats(1, 200)
    frames = np.lib.stride_tricks.sliding_window_view(x, 20, axis=1)[:, ::5]
    want = np.angle(np.fft.rfft(frames)).astype("f")
    # As in PyTorch, the first and last bins have the angle 0 or pi, never -pi.
    assert set(np.unique(want[..., [0, -1]])) == {0, np.float32(np.pi)}
    assert_gives(model, {"x": x}, [want], 1e-4)
