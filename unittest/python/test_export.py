"""What a graph that is saved as ONNX keeps, becomes, and is refused for."""

import os

import gearshift
import numpy as np
import onnx
import pytest
import small_decoders
from export_testing import (
    before_and_after_passes,
    export,
    operators,
    opsets,
    optimizing_session,
)
from onnx_nodes import Fixed, floats, integers, node_model
from onnx_testing import assert_close, load, parse, run, run_onnx_runtime
from prerequisites import require_model

from bench import check_exports


def graph_of(text):
    return gearshift.load(text.encode())


def seeded_feeds(graph):
    """Symbols are 3, and integers run from -4 to 4 where their type allows."""
    generator = np.random.default_rng(0)
    feeds = {}
    for value in graph.inputs:
        dtype = np.dtype(value.dtype)
        shape = [n if isinstance(n, int) else 3 for n in value.shape]
        if dtype.kind == "f":
            numbers = generator.normal(size=shape)
        else:
            numbers = generator.integers(-4 * (dtype.kind == "i"), 5, shape)
        feeds[value.name] = np.asarray(
            numbers % 2 if dtype.kind == "b" else numbers, dtype
        )
    return feeds


def assert_keeps_answer(graph, feeds, folder, tolerance=1e-5):
    """In ONNX Runtime, and when it is loaded again."""
    wanted = list(graph.compile(threads=1).run(feeds).values())
    for edition in before_and_after_passes(graph):
        model = export(edition, folder)
        assert_close(run_onnx_runtime(model, feeds), wanted, tolerance)
        assert_close(run(model, feeds), wanted, tolerance)


# Forms of our ops that no ONNX model is imported as.
UNLIKE_ONNX = [
    "a: f32[9]; b: f32[9]; y = Mod(a, b)",
    "a: i32[9]; b: i32[9]; y = Shift(a, b)",
    "a: i8[9]; b: i8[9]; y = Shift(a, b, left=1)",
    "a: u8[9]; b: u8[9]; c = Mul(b, u8[] {20}); y = Shift(a, c)",
    "a: u16[9]; y = Neg(a)",
    "a: i16[9]; y = Relu(a)",
    "a: bool[9]; b: bool[9]; c: bool[9]; m = Max(a, b); y = Where(c, m, a)",
    "x: f32[9]; s = Mul(x, f32[] {6}); q = Cast(s, to=i4); y = Cast(q, to=i8)",
    "x: f64[9]; a = LeakyRelu(x, slope=0.1); y = HardSwish(a)",
    "x: f32[]; y = NonZero(x)",
    "x: i16[2,5]; y = NonZero(x)",
    "x: f32[n,5]; y = Slice(x, [-9], [-99], [-1], axes=[1])",
    "x: f32[n,0]; y = Reshape(x, [0,5])",
    'x: f32[n,m]; y = Dimensions(x, x, shape=[2,2], symbols=["n","m m"], '
    "axes=[0,1], "
    'values=dims[div(n-8,3),-2*n*"m m"+1,min(n,2),broadcast(n,"m m")])',
    "a: f32[4,3]; b: f32[2,5,4]; "
    "y = MatMul(a, b, transpose_a=1, transpose_b=1)",
    "x: f32[1,2,h,w]; f: f32[4,2,2,3]; "
    "y = Conv(x, f, padding=same_lower, strides=[2,2], dilations=[2,1])",
    "x: f32[1,2,h,6]; f: f32[4,2,2,2]; "
    "y = Conv(x, f, strides=[2,3], ceil_mode=1)",
    "x: f32[1,2,3]; f: f32[2,4,2]; b: f32[4]; "
    "y = ConvTranspose(x, f, b, strides=[2], pads=[-1,-3])",
    "x: f32[1,2,5]; "
    "y = MaxPool(x, size=[2], strides=[3], pads=[0,1], ceil_mode=1)",
    "x: f32[2,3,4]; s: f32[3,1]; b: f32[4]; y = LayerNorm(x, s, b)",
    "x: f32[2,n,4]; y = LayerNorm(x, axis=1)",
    "x: f64[2,4]; y = LayerNorm(x)",
    "x: f32[1,2,h,7]; "
    "y = Resize(x, [7,23], axes=[2,3], coordinates=asymmetric, "
    "rounding=down, stepped=1)",
    "x: f32[1,2,h,7]; "
    "y = Resize(x, [7,5], axes=[2,3], coordinates=align_corners, "
    "rounding=half_up, stepped=1)",
    "x: f32[1,2,h,4]; "
    "y = Resize(x, [7,5], f32[2] {2.2, 1.5}, axes=[2,3], mode=linear)",
    "x: f32[2,4]; y = Resize(x, [4], f32[1] {2}, axes=[1], mode=linear)",
    "x: f32[2,n]; y = Resize(x, [8], f32[1] {1.1}, axes=[1], mode=cubic, "
    "coordinates=asymmetric)",
    "x: f32[n,4]; y = Resize(x, [1,7], f32[2] {0.9, 1.3}, axes=[0,1], "
    "mode=linear, coordinates=half_pixel_or_first)",
    "x: i32[n,4]; y = Resize(x, [2,7], f32[2] {1.1, 1.3}, axes=[0,1])",
    "x: f32[1,2,h,4]; "
    "y = Resize(x, [7,5], axes=[2,3], mode=linear, exclude_outside=1)",
    "x: f32[1,1,n]; f: f32[1,1,1]; "
    "y = Conv(x, f, strides=[5], padding=same_upper)",
    "x: f32[1,1,n]; f: f32[1,1,2]; e = Concat(x, x, axis=2); "
    "y = Conv(e, f, strides=[6], padding=same_upper)",
    "x: f32[1,1,n]; y = MaxPool(x, size=[1], strides=[3], padding=same_upper)",
    "x: f16[3]; u: f16[1]; s = ScatterElements(x, [1], u, update=max); "
    "y = Cast(s, to=f32)",
    "x: f32[1,2,4,5]; g: f32[1,3,3,2]; y = GridSample(x, g, range=indices)",
    "x: f32[4,n,6]; w: f32[6,2]; h: f32[n,2]; "
    "y, z = Recurrent(x, w, h, cell=gru, reverse=1)",
    "q: f32[2,4,3,8]; k: f32[2,2,5,8]; v: f32[2,2,5,6]; "
    "y = Attention(q, k, v, causal=1, window=2, softcap=3.0)",
    "q: f32[2,4,3,8]; k: f32[2,2,5,8]; v: f32[2,2,5,6]; s: f32[4]; "
    "y = Attention(q, k, v, _, _, [5,3], _, s)",
    "x: f32[2,3,4,6]; c: f32[1,3,4,2]; s: f32[1,3,4,2]; y = Rotary(x, c, s)",
    "c: f32[2,1,4,3]; f: f32[2,1,2,3]; "
    "a = AppendCache(c, [6,2], 8, f, window=3); "
    "y = TrimCache(a, [8,4], 4, window=3); return a, y",
    "x: f32[9]; keys: f32[4]; c = Concat(x, keys); y = IndexOf(c, keys)",
    "x: u8[1,2,4]; f: i8[3,2,2]; z: i8[3,1,1]; "
    "y = IntegerConv(x, f, u8[] {2}, z)",
    "x: f32[4,3,3]; p = Sigmoid(x); y = CoupleProbabilities(p)",
    "x: f64[5,2]; y = TreeEnsemble(x, i32[2] {0, -3}, i32[1,4] {1, 0, -1, -2}, "
    "f64[1] {0.1}, i32[4] {0, 2, 3, 4}, i32[4] {0, 1, 1, 0}, "
    "f64[4] {0.1, 0.2, 0.4, 0.8}, targets=2)",
]


@pytest.mark.parametrize("text", UNLIKE_ONNX)
def test_an_op_that_differs_from_onnxs_keeps_its_answer(text, tmp_path):
    graph = graph_of(text)
    assert_keeps_answer(graph, seeded_feeds(graph), tmp_path)


IMAGE, ROWS = floats(1, 4, 6, 6), floats(3, 8)
BYTES = integers(np.uint8, 1, 4, 6, 6)
GRID = [Fixed(0.05, np.float32), Fixed(120, np.uint8)]
SIGNED_GRID = [Fixed(0.01, np.float32), Fixed(0, np.int8)]
SMALL = {"low": -60, "high": 60}


@pytest.mark.parametrize(
    ("op", "inputs", "options", "opset"),
    [
        (
            "Gemm",
            [ROWS, Fixed(floats(5, 8)), Fixed(floats(5))],
            {"transB": 1},
            13,
        ),
        ("GlobalAveragePool", [IMAGE], {}, 13),
        ("PRelu", [IMAGE, Fixed(floats(4, 1, 1))], {}, 13),
        ("Resize", [IMAGE, None, Fixed([1, 1, 1.3, 2], np.float32)], {}, 13),
        ("DynamicQuantizeLinear", [ROWS], {"outputs": 3}, 13),
        (
            "QLinearConv",
            [
                *(BYTES, *GRID),
                *(Fixed(integers(np.int8, 2, 4, 3, 3, **SMALL)), *SIGNED_GRID),
                *(*GRID, Fixed([300, -700], np.int32)),
            ],
            {},
            13,
        ),
        ("HardSwish", [ROWS], {}, 14),
        ("LayerNormalization", [ROWS, Fixed(floats(8))], {}, 17),
        ("Gelu", [ROWS], {}, 20),
        ("Attention", [IMAGE] * 3, {"is_causal": 1}, 23),
    ],
)
def test_an_operator_comes_back_in_the_oldest_opset(
    op, inputs, options, opset, tmp_path
):
    model, feeds = node_model(op, inputs, version=23, **options)
    for graph in before_and_after_passes(load(model)):
        saved = export(graph, tmp_path)
        assert (operators(saved), opsets(saved)) == ([op], {"": opset})
        assert_close(
            run_onnx_runtime(saved, feeds), run_onnx_runtime(model, feeds)
        )


def test_a_recurrent_layer_takes_its_projection_back(tmp_path):
    weights = [Fixed(floats(1, 16, n)) for n in (8, 4)] + [Fixed(floats(1, 32))]
    model, _ = node_model("LSTM", [floats(5, 2, 8), *weights], hidden_size=4)
    for graph in before_and_after_passes(load(model)):
        names = operators(export(graph, tmp_path))
        assert names.count("LSTM") == 1
        assert not {"MatMul", "Add", "Transpose"} & set(names)


def test_a_number_that_float16_cannot_hold_stays_in_float32(tmp_path):
    x = ROWS.astype(np.float16)
    model, feeds = node_model("Celu", [x], alpha=1e5)
    assert_keeps_answer(load(model), feeds, tmp_path, 2e-2)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("has_zeros", [False, True])
def test_packed_weights_stay_packed(bits, has_zeros, tmp_path):
    packed = Fixed(integers(np.uint8, 6, 2, 32 * bits // 8))
    zeros = Fixed(integers(np.uint8, 6, 2 * bits // 8)) if has_zeros else None
    model, feeds = node_model(
        "com.microsoft.MatMulNBits",
        [floats(3, 64), packed, Fixed(floats(6, 2) / 2**bits), zeros],
        **{"K": 64, "N": 6, "bits": bits, "block_size": 32},
    )
    assert operators(export(load(model), tmp_path)) == ["MatMulNBits"]
    assert_keeps_answer(load(model), feeds, tmp_path, 1e-4)


@pytest.mark.parametrize("dtype", ["int4", "uint4", "int8"])
def test_weights_in_the_standard_form_stay_in_it(dtype, tmp_path):
    def numbers(*shape):
        drawn = integers(np.int8, *shape, low=0, high=7) - 3 * (dtype[0] == "i")
        return ", ".join(map(str, drawn.ravel()))

    model = parse(
        f"""g (float[n,3,64] x) => (float[n,3,6] y)
        <float[2,6] scale = {{{numbers(2, 6)}}}> {{
          w = DequantizeLinear<axis=0, block_size=32>(q, scale, zero)
          y = MatMul(x, w)
        }}""",
        opset=21,
    )
    number = getattr(onnx.TensorProto, dtype.upper())
    for name, shape in (("q", (64, 6)), ("zero", (2, 6))):
        values = np.array(numbers(*shape).split(","), int)
        model.graph.initializer.append(
            onnx.helper.make_tensor(name, number, shape, values)
        )
    saved = export(load(model).optimize(), tmp_path)
    assert operators(saved) == ["DequantizeLinear", "MatMul"]
    assert_keeps_answer(load(model), {"x": floats(2, 3, 64)}, tmp_path, 1e-3)


@pytest.mark.parametrize(
    "make",
    [
        small_decoders.grouped_decoder,
        small_decoders.concat_decoder,
        small_decoders.recurrent_decoder,
    ],
)
def test_a_saved_decoder_generates_the_same_tokens(make, tmp_path):
    def tokens(graph):
        generator = gearshift.Generator(graph.compile(threads=1))
        return list(generator.generate([5, 17, 3], max_new_tokens=6))

    graph = load(make())
    for edition in before_and_after_passes(graph):
        assert tokens(load(export(edition, tmp_path))) == tokens(graph)


def spelled(graph):
    return [(n.name, n.op_type, n.input, n.output) for n in graph.node]


def declared(values):
    return [onnx.helper.printable_value_info(value) for value in values]


def test_names_symbols_defaults_and_metadata_are_kept(tmp_path):
    model = parse("""
        net (float[batch,2] x, float[2] gain = {1, 2}) => (float[batch,2] y)
        <float[2] bias = {3, 4}> {
          [first] scaled = Mul(x, gain)
          [second] y = Add(scaled, bias)
        }""")
    model.doc_string, model.graph.doc_string = "About", "More"
    model.domain, model.model_version = "org.example", 7
    onnx.helper.set_model_props(model, {"labels": "cat\ndog"})
    saved = export(load(model), tmp_path)
    assert spelled(saved.graph) == spelled(model.graph)
    assert declared(saved.graph.input) == declared(model.graph.input)
    assert declared(saved.graph.output) == declared(model.graph.output)
    assert [each.name for each in saved.graph.initializer] == ["gain", "bias"]
    assert (saved.graph.name, saved.graph.doc_string) == ("net", "More")
    assert (saved.doc_string, saved.domain) == ("About", "org.example")
    assert (saved.model_version, saved.producer_name) == (7, "gearshift")
    assert saved.metadata_props == model.metadata_props


def test_extents_that_share_a_name_may_still_differ(tmp_path):
    model = parse(
        """g (float[n,n] x) => (float[?,?] y) {
          t = Transpose(x) s = Shape(x) y = Reshape(t, s)
        }"""
    )
    feeds = {"x": floats(2, 3)}
    wanted = run_onnx_runtime(model, feeds)
    for graph in before_and_after_passes(load(model)):
        saved = export(graph, tmp_path)
        assert saved.graph.input == model.graph.input
        assert_close(run_onnx_runtime(saved, feeds), wanted)
        assert_close(list(graph.compile().run(feeds).values()), wanted)


def test_a_window_without_cells_keeps_its_index(tmp_path):
    graph = graph_of(
        "x: f32[1,1,2]; y = MaxPoolIndices(x, size=[1], pads=[1,1])"
    )
    (y,) = run(export(graph, tmp_path), {"x": floats(1, 1, 2)})
    assert y.ravel().tolist() == [-1, 0, 1, -1]


def test_a_custom_op_is_saved_without_its_plug_in(tmp_path):
    graph = graph_of("x: f32[2]; y: f32[2] = my.Missing(x, _, x, factor=2.0)")
    (node,) = export(graph, tmp_path).graph.node
    assert (node.domain, node.op_type) == ("my", "Missing")
    assert node.input == ["x", "", "x"]
    assert [(each.name, each.f) for each in node.attribute] == [("factor", 2)]


def test_names_change_only_where_they_repeat(tmp_path):
    graph = graph_of("""
        x: f32[2]
        t = Neg(x) @step
        t%1 = Abs(t) @step
        t_1 = Exp(t%1) @step_1
        return y = t_1, again = t_1, x, copy = x, k = f32[] {1}""")
    nodes = export(graph, tmp_path).graph.node
    assert [node.output[0] for node in nodes] == [
        *("t", "t_2", "y", "again", "copy", "k")
    ]
    assert [node.name for node in nodes[:3]] == ["step_2", "step", "step_1"]
    assert_keeps_answer(graph, seeded_feeds(graph), tmp_path)


def test_an_output_of_varying_rank_declares_its_highest(tmp_path):
    model = parse("g (float[n,m,2] x) => (y) { s = Squeeze(x) y = Neg(s) }")
    for graph in before_and_after_passes(load(model)):
        saved = export(graph, tmp_path)
        assert declared(saved.graph.output) == ["%y[FLOAT, ?x?x?]"]
    assert_keeps_answer(load(model), {"x": floats(1, 3, 2)}, tmp_path)


def test_a_weight_that_subgraphs_share_is_written_once(tmp_path):
    model = parse("""g (bool c, float[500] x) => (float[500] y) {
        y = If(c) <
          then_branch = t () => (float[500] a) { a = Add(x, w) },
          else_branch = e () => (float[500] b) { b = Mul(x, w) }>
    }""")
    model.graph.initializer.append(
        onnx.numpy_helper.from_array(floats(500), "w")
    )
    assert export(load(model), tmp_path).ByteSize() < 1.5 * 2000
    feeds = {"c": np.array(False), "x": floats(500, seed=1)}
    assert_keeps_answer(load(model), feeds, tmp_path)


def test_a_branch_that_cannot_run_fails_only_when_it_is_taken(tmp_path):
    graph = graph_of("""
        c: bool[]; x: f32[2]
        y = If(c, x, then_body={ a: f32[2]; b = Neg(a); return b },
          else_body={ a: f32[2]; b = Fail(ranked=1, shape=dims[2]); return b })
        """)
    session = optimizing_session(export(graph, tmp_path).SerializeToString())
    x = floats(2)
    assert_close(session.run(None, {"c": np.array(True), "x": x}), [-x])
    with pytest.raises(Exception, match="out of data bounds"):
        session.run(None, {"c": np.array(False), "x": x})


def test_maps_go_in_and_come_out_as_maps(tmp_path):
    model = parse("""
        g (map(string, float) row) => (seq(map(int64, float)) scores) {
          x = ai.onnx.ml.DictVectorizer<string_vocabulary=["a", "b"]>(row)
          scores = ai.onnx.ml.ZipMap<classlabels_int64s=[7, 4]>(x)
        }""")
    for graph in before_and_after_passes(load(model)):
        saved = export(graph, tmp_path)
        feeds = {"row": {"b": 2.0, "unknown": 5.0}}
        assert run_onnx_runtime(saved, feeds) == [[{4: 2.0, 7: 0.0}]]


def test_a_map_after_an_unknown_operator_stays_a_map(tmp_path):
    model = parse("""g (float[1,2] x) => (seq(map(string, float)) scores) {
          t = local.Unknown(x)
          scores = ai.onnx.ml.ZipMap<classlabels_strings=["a", "b"]>(t)
        }""")
    saved = export(load(model), tmp_path)
    assert spelled(saved.graph) == spelled(model.graph)
    (output,) = saved.graph.output
    entry = output.type.sequence_type.elem_type.map_type
    assert entry.key_type == onnx.TensorProto.STRING


UNKNOWN = """g (float[n,2] x) => (float[n,2] y) <float[n,2] t> {
    [mine] t, "" = local.Warp<
      count=3, gain=0.5, mode="fast", taps=[1, 2], words=["a"],
      table=float[2] {1, 2},
      body=b (float[2] item) => (float[n,2] sum) { sum = Add(item, x) }
    >(x, "", x)
    y = Relu(t)
}"""


def test_an_unknown_operator_goes_back_out_as_it_came(tmp_path):
    def attributes(node):
        return {
            a.name: onnx.helper.get_attribute_value(a) for a in node.attribute
        }

    model = parse(UNKNOWN)
    original = model.graph.node[0]
    for graph in before_and_after_passes(load(model)):
        saved = export(graph, tmp_path)
        assert operators(saved) == ["Warp", "Relu"]
        assert opsets(saved) == {"": 17, "local": 1}
        node = saved.graph.node[0]
        for field in ("name", "domain", "input", "output"):
            assert getattr(node, field) == getattr(original, field)
        got, wanted = attributes(node), attributes(original)
        assert spelled(got.pop("body")) == spelled(wanted.pop("body"))
        tables = (each.pop("table") for each in (got, wanted))
        assert_close(*map(onnx.numpy_helper.to_array, tables))
        assert got == wanted
        assert declared(saved.graph.value_info) == ["%t[FLOAT, nx2]"]


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (9, "y = Slice<starts=[1], ends=[3], axes=[2]>(t)"),
        (9, "y = Clip<max=0.5>(t)"),
        (9, "y = Pad<pads=[0,0,1,0,0,2], value=2.0>(t)"),
        (9, "y, i = TopK<k=2>(t)"),
        (11, "y = Softmax(t)"),
        (11, "u = Softmax<axis=-2>(t) y = Neg(u)"),
        (
            11,
            "u = Unsqueeze<axes=[0]>(t) y = ReduceSum<axes=[1], keepdims=0>(u)",
        ),
        (11, "y, z = Split<axis=2>(t)"),
        (17, "y = ReduceMax<axes=[1]>(t)"),
    ],
)
def test_nodes_after_an_unknown_operator_follow_the_opset(
    opset, nodes, tmp_path
):
    def with_identity(model):
        model = onnx.ModelProto.FromString(model.SerializeToString())
        (node,) = (node for node in model.graph.node if node.domain == "local")
        node.domain, node.op_type = "", "Identity"
        return model

    # The passes make a Gelu of the first nodes, which needs opset 20.
    model = parse(
        f"""g (float[2,3,4] x) => (float[?,?,?] y)
        <float root = {{1.4142135}}, float one = {{1}}, float half = {{0.5}}> {{
          a = Div(x, root) b = Erf(a) c = Add(b, one) d = Mul(x, c)
          e = Mul(d, half)
          t = local.Unknown(e)
          {nodes}
        }}""",
        opset=opset,
    )
    feeds = {"x": floats(2, 3, 4)}
    wanted = run_onnx_runtime(with_identity(model), feeds)
    for graph in before_and_after_passes(load(model)):
        saved = export(graph, tmp_path)
        assert_close(run_onnx_runtime(with_identity(saved), feeds), wanted)
    assert opsets(saved)[""] == 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x: c64[2]; y = Cast(x, to=f32)", '"y" = Cast.*cannot cast complex'),
        ("x: u64[2]; y = Pow(x, x)", "no such operator for uint64"),
        ("x: f32[2]; y = Neg(x); return x = y", '"x" has the name of an input'),
        ("x: f32[2]; w = f32[2] {...}; y = Add(x, w)", 'weight "w"'),
        (
            "x: f32[2]; "
            't = Opaque(x, type=warp, bridge=Paddle, reason="unknown")'
            "; y = Opaque(t, type=relu, bridge=Paddle)",
            r'warp \(1 node, "t"\): unknown',
        ),
        (
            "x: f32[2]; y = Opaque(x, type=Upsample, bridge=ONNX, version=9)",
            r"\(Upsample\).*opset 9 does not exist in opset 13",
        ),
        (
            'x: f32[2]; t = Opaque(x, type="my.A", bridge=ONNX, version=1); '
            'y = Opaque(t, type="my.A", bridge=ONNX, version=3)',
            'version 1 of "my", and another node needs version 3',
        ),
        (
            "q: f32[1,2,2,3]; s: f32[1,2,3,3]; "
            "y, z = LinearAttention(q, q, q, s, q)",
            "logarithm of the decay",
        ),
        ("x: f32[4,2]; y = Fourier(x, 0, onesided=1)", "real signal"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(text, message, tmp_path):
    path = tmp_path / "m.onnx"
    path.write_text("old")
    with pytest.raises(gearshift.Error, match=message):
        graph_of(text).save(path)
    assert (os.listdir(tmp_path), path.read_text()) == (["m.onnx"], "old")


def test_the_same_graph_gives_the_same_bytes(tmp_path):
    graph = load(small_decoders.merged_decoder())
    for name in ("a.onnx", "b.ONNX"):
        graph.save(tmp_path / name)
    assert (tmp_path / "a.onnx").read_bytes() == (
        tmp_path / "b.ONNX"
    ).read_bytes()


def test_a_compiled_file_cannot_be_named_onnx(tmp_path):
    with pytest.raises(gearshift.Error, match="stands for another format"):
        graph_of("x: f32[2]; y = Neg(x)").save_compiled(tmp_path / "m.onnx")


@pytest.mark.parametrize("weights", ["int8", "int4"])
def test_the_command_converts_and_quantises(cli, weights, tmp_path):
    model, feeds = node_model(
        "MatMul", [floats(3, 256), Fixed(floats(256, 256))]
    )
    onnx.save(model, tmp_path / "m.onnx")
    target = tmp_path / "q.onnx"
    cli("convert", tmp_path / "m.onnx", "--weights", weights, "-o", target)
    assert target.stat().st_size < 0.35 * model.ByteSize()
    wanted = load(model).compile(weights=weights).run(feeds)["y0"]
    assert_close(run(onnx.load(target), feeds), [wanted], 1e-4)
    assert_close(optimizing_session(target).run(None, feeds), [wanted], 0.1)


@pytest.mark.parametrize("name", ["minilm", "silero-vad"])
def test_a_published_model_keeps_its_answer(name):
    assert check_exports.check(require_model(name), threads=1, timed=False)


@pytest.mark.skipif(
    not os.environ.get("GEARSHIFT_TEST_BIG_FILES"),
    reason="set GEARSHIFT_TEST_BIG_FILES=1 to write 5 GB",
)
def test_weights_past_2_gib_go_into_a_second_file(tmp_path):
    rows, count = 2**17, 5  # Tables of 512 MiB.
    builder = gearshift.Builder()
    index = builder.input("index", "int64", [2])
    for i in range(count):
        table = np.full((rows, 1024), i, np.float32)
        table[-1] += 0.5
        builder.output(f"y{i}", builder.op("Gather", table, index))
    path = tmp_path / "m.onnx"
    builder.build().save(path)
    del builder, table
    gearshift.load(path).save(path)
    assert sorted(os.listdir(tmp_path)) == ["m.onnx", "m.onnx.data"]
    assert path.stat().st_size < 10_000
    onnx.checker.check_model(path, full_check=True)
    outputs = optimizing_session(path).run(None, {"index": np.int64([0, -1])})
    assert [y[:, 0].tolist() for y in outputs] == [
        [i, i + 0.5] for i in range(count)
    ]
