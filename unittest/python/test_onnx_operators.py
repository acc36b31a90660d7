"""What ONNX's node tests leave out: old opsets, symbolic shapes, constant
operands and edges. ONNX Runtime is the oracle, or else NumPy."""

import ast

import gearshift
import numpy as np
import onnx
import pytest
from onnx_testing import (
    assert_gives,
    assert_matches_onnx_runtime,
    load,
    parse,
    random_feeds,
    run,
)

INPUTS = {
    "x": "float[n,4,m] x",
    "v": "float[m] v",
    "a": "float[n,m] a",
    "b": "float[m,5] b",
    "image": "float[n,8,4,6] image",
    "k": "int64[n,m] k",
}


def model_of(opset, nodes):
    """A model of `nodes`, separated by semicolons. It takes INPUTS, and gives
    what the last node does. A Python literal in
    backquotes stands for a constant."""
    pieces = nodes.split("`")
    constants = []
    for i in range(1, len(pieces), 2):
        array = np.array(ast.literal_eval(pieces[i]))
        array = array.astype(np.float32) if array.dtype == float else array
        pieces[i] = f"c{i}"
        constants.append(onnx.numpy_helper.from_array(array, pieces[i]))
    lines = "".join(pieces).split(";")
    outputs = lines[-1].split("=")[0]
    body = "\n".join(lines)
    inputs = ", ".join(INPUTS.values())
    model = parse(f"g ({inputs}) => ({outputs}) {{ {body} }}", opset)
    model.graph.initializer.extend(constants)
    return model


OLD_OPSETS = [
    (7, "y = Slice<starts=[1,-3], ends=[9,-1], axes=[0,2]>(x)"),
    (7, "y = Slice<starts=[0,1], ends=[1,3]>(x)"),
    (7, "y = Pad<pads=[0,1,2,0,1,0], value=1.5>(x)"),
    (7, 'y = Pad<pads=[0,1,1,0,2,0], mode="reflect">(x)'),
    (7, "y = Clip<min=-0.5, max=0.25>(x)"),
    (7, "y = Clip<max=0.25>(x)"),
    (7, "p, q = Split<axis=1, split=[1,3]>(x)"),
    (7, "p, q = Split<axis=1>(x)"),
    (7, "u = Unsqueeze<axes=[0,3]>(x); y = Squeeze<axes=[3]>(u)"),
    (7, "y, at = TopK<k=2, axis=1>(x)"),
    (7, "y = Dropout<ratio=0.3>(x)"),
    (7, "y = Gemm<alpha=0.5, beta=2.0>(a, b, `[1.,2,3,4,5]`)"),
    (7, "y = PRelu(x, `[[.1],[.2],[.3],[.4]]`)"),
    (7, "y = ReduceSum<axes=[0,2], keepdims=0>(x)"),
    (7, "y = ReduceLogSumExp<axes=[1], keepdims=0>(x)"),
    (7, "y = ArgMin<axis=1>(x)"),
    (7, "y = Mean(x, x, x)"),
    (7, "y = DepthToSpace<blocksize=2>(image)"),
    (9, "y = Scatter<axis=1>(a, k, a)"),
    (9, "y = OneHot<axis=1>(k, `[4]`, `[2.,5.]`)"),
    (9, "y = Shrink<lambd=0.7, bias=0.2>(x)"),
    (10, "y, at = TopK(x, `[2]`)"),
    (10, "y = Slice(x, `[3]`, `[0]`, `[1]`, `[-2]`)"),
    (11, "y = ReduceMax<axes=[-1]>(x)"),
    (11, "y = ReduceL2(x)"),
    (11, "y = Clip(x, , `0.5`)"),
    (11, "y = Flatten<axis=-1>(x)"),
    (12, "y = Pow(x, `3`)"),
    (13, "y = ReduceMean<axes=[0,1], keepdims=0>(x)"),
    (17, "u = Unsqueeze(x, `[3]`); y = DFT<onesided=1>(u)"),
]

SHAPES_AND_EDGES = [
    "y = Reshape(x, `[0,2,2,-1]`)",
    "s = Shape(x); r = Gather(s, `[2,0,1]`); y = Reshape(x, r)",
    "s = Shape<end=1>(x); f = Cast<to=1>(s); z = Sub(f, f); i = Cast<to=7>(z);"
    "r = Concat<axis=0>(i, `[-1]`); y = Reshape(x, r)",
    "y = Flatten<axis=0>(x)",
    "y = Flatten<axis=3>(x)",
    "u = Unsqueeze(x, `[1]`); s = Squeeze(u); y = Relu(s)",
    "s = Squeeze(x); y = ReduceSum(s)",
    "y = Tile(x, `[2,1,3]`)",
    "y = Tile(x, `[1,0,1]`)",
    "y = Expand(v, `[2,1,1]`)",
    "y = Slice(x, `[-9]`, `[-99]`, `[2]`, `[-1]`)",
    "y = Pad(x, `[1,-1,0,2]`, `7.`, `[-1,1]`)",
    "y = CenterCropPad<axes=[2,1]>(x, `[4,1]`)",
    "s = Size(x); y = Range(`2`, s, `5`)",
    "s = Size(v); y = Range(s, `-3`, `-2`)",
    "y = Range(`1.`, `0.`, `-.25`)",
    "y = Range(`5`, `1`, `2`)",
    "s = Shape(a); y = ConstantOfShape<value=int32[1] {3}>(s)",
    "y = Trilu<upper=0>(x, `-1`)",
    "y = EyeLike<k=1>(a)",
    "y = SpaceToDepth<blocksize=2>(image)",
    'y = DepthToSpace<blocksize=2, mode="CRD">(image)',
    "y = CumSum<exclusive=1, reverse=1>(x, `-2`)",
    "y = GatherElements<axis=1>(a, k)",
    "y = GatherND(x, `[[0,-1],[0,2]]`)",
    'y = ScatterElements<axis=1, reduction="max">(a, k, a)',
    'g = Gather(x, `[0,0]`); y = ScatterND<reduction="add">(x, `[[0],[0]]`, g)',
    "y, at = TopK<largest=0>(k, `[3]`)",
    "y = ArgMax<axis=1, select_last_index=1, keepdims=0>(k)",
    "y = NonZero(k)",
    "g = Greater(v, `0.`); y = Compress<axis=2>(x, g)",
    "y, first, inverse, counts = Unique<sorted=0>(k)",
    "y, first, inverse, counts = Unique<axis=-1>(k)",
    "s = Sub(k, `1`); y = Mod(s, `-2`)",
    "y = Pow(k, `2.`)",
    "y = PRelu(x, `[.2]`)",
    "y = ReduceSum<noop_with_empty_axes=1>(x)",
    "big = Mul(x, `200.`); y = ReduceLogSumExp(big, `[0,2]`)",
    "g = MatMul(a, b); t = Transpose(g); p = MatMul(g, t); y = Det(p)",
    "s = SplitToSequence<axis=1, keepdims=0>(x); y = SequenceAt(s, `-2`)",
    "y = SplitToSequence<axis=2>(x, `2`)",
    "s = SplitToSequence<keepdims=0>(x); y = ConcatFromSequence<axis=-1, "
    "new_axis=1>(s)",
    "s = SequenceConstruct(a, v); t = SequenceInsert(s, x, `-1`);"
    "y = SequenceErase(t, `0`)",
    "y = ai.onnx.ml.Scaler<offset=[1.0], scale=[0.5]>(a)",
    "y = ai.onnx.ml.ArrayFeatureExtractor(v, `[2,0]`)",
    'y = TfIdfVectorizer<mode="TFIDF", min_gram_length=1, max_gram_length=2, '
    "max_skip_count=1, pool_int64s=[0,2,0,0,1,2], ngram_counts=[0,2], "
    "ngram_indexes=[0,1,2,3], weights=[1.0,2.0,3.0,4.0]>(k)",
]


@pytest.mark.parametrize(
    ("opset", "nodes"), OLD_OPSETS + [(18, nodes) for nodes in SHAPES_AND_EDGES]
)
def test_matches_onnx_runtime(opset, nodes):
    model = model_of(opset, nodes)
    for n, m in ((1, 3), (2, 5)):
        assert_matches_onnx_runtime(model, random_feeds(model, n=n, m=m), 1e-4)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", ["n,2,m,4", "n,2,5,4"]),
        ("bchw,kc->bkhw", ["n,4,m,2", "5,4"]),
        ("bhwc,hkc->bhwk", ["n,2,m,4", "2,5,4"]),
        ("bhwc,wkc->bhwk", ["n,2,m,4", "m,5,4"]),
        ("bqc,bchw->bqhw", ["n,m,4", "n,4,2,3"]),
        ("bnc,bhwc->bhwn", ["n,m,4", "n,2,3,4"]),
        ("bi,bi->b", ["n,m", "n,m"]),
        ("bchw,bhcw->bhw", ["n,m,2,4", "n,2,m,4"]),
        ("abc,cbd", ["n,2,m", "m,2,4"]),
        ("ij,jk,kl->li", ["n,2", "2,m", "m,4"]),
        ("i,j", ["n", "m"]),
        ("i,i", ["n", "n"]),
        ("ij,ij->j", ["n,m", "n,m"]),
        ("ij,jk->ik", ["n,1", "4,m"]),
        ("ij,k->i", ["n,m", "2"]),
        ("...ij,...j->...i", ["n,1,2,m", "4,m"]),
        ("i...i", ["n,2,n"]),
        ("iji,jjk->ki", ["n,2,n", "2,2,m"]),
        ("iii->i", ["n,n,n"]),
        ("bA", ["n,2"]),
        (",i->i", ["", "n"]),
    ],
)
def test_einsum_matches_numpy(equation, shapes):
    names = [f"x{i}" for i in range(len(shapes))]
    inputs = ", ".join(
        f"float[{shape}] {name}" if shape else f"float {name}"
        for shape, name in zip(shapes, names, strict=True)
    )
    model = parse(f"""g ({inputs}) => (y) {{
        y = Einsum<equation="{equation}">({", ".join(names)}) }}""")
    feeds = random_feeds(model, m=5)
    assert_gives(model, feeds, [np.array(np.einsum(equation, *feeds.values()))])


@pytest.mark.parametrize("length", [1, 2, 7, 64, 400])
def test_dft_matches_numpy_at_any_length(length):
    text = f"""g (double[2,n,2] x, double[2,n,1] r) => (f, i, half, back)
        <int64 length = {{{length}}}> {{
        f = DFT(x)
        i = DFT<inverse=1>(x)
        half = DFT<onesided=1>(r)
        back = DFT<inverse=1, onesided=1>(half, length) }}"""
    model = parse(text, 20)
    feeds = random_feeds(model, n=length)
    x = feeds["x"].view(np.complex128)
    spectra = (np.fft.fft(x, axis=1), np.fft.ifft(x, axis=1))
    spectra += (np.fft.rfft(feeds["r"], axis=1),)
    want = [np.concatenate([s.real, s.imag], axis=-1) for s in spectra]
    assert_gives(model, feeds, [*want, feeds["r"]], tolerance=1e-11)


@pytest.mark.parametrize(
    ("settings", "want"),
    [
        ('round_mode="up"', [0, 127, 128, 128, 254, 255]),
        ('round_mode="down"', [0, 127, 127, 127, 254, 255]),
        ('round_mode="nearest"', [0, 127, 127, 128, 254, 255]),
        ("saturate=0", [255, 127, 128, 128, 255, 255]),
    ],
)
def test_a_cast_to_e8m0_rounds_and_saturates_as_told(settings, want):
    text = f"""g (float[6] x) => (y) {{
        e = Cast<to=24, {settings}>(x)
        y = BitCast<to=2>(e) }}"""
    x = np.float32([0, 1, 1.25, 1.5, np.inf, np.nan])
    assert_gives(parse(text, 26), {"x": x}, [np.uint8(want)])


@pytest.mark.parametrize(
    ("nodes", "mean", "deviation"),
    [
        ("y = RandomNormal<shape=[9000], mean=3.0, scale=2.0>()", 3, 2),
        ("y = RandomUniform<shape=[9000], low=1.0, high=7.0>()", 4, 3**0.5),
        ("p = Expand(`.2`, `[9000]`); y = Bernoulli(p)", 0.2, 0.4),
        ("y = Multinomial<sample_size=9000>(`[[0.,-99,0]]`)", 1, 1),
        ("p = Expand(`1.`, `[9000]`); y = Dropout(p, `.2`, `True`)", 1, 0.5),
    ],
)
def test_random_numbers_have_their_distribution_and_change(
    nodes, mean, deviation
):
    model = model_of(17, nodes)
    compiled, feeds = load(model).compile(), random_feeds(model)
    first, second = compiled.run(feeds)["y"], compiled.run(feeds)["y"]
    assert first.mean() == pytest.approx(mean, abs=0.1 * deviation)
    assert first.std() == pytest.approx(deviation, rel=0.1)
    assert (first != second).any()


@pytest.mark.parametrize("classes", [1, 2, 7, 8, 9])
@pytest.mark.parametrize("is_static", [True, False])
def test_multinomial_draws_each_class_at_its_rate(classes, is_static):
    extent = classes if is_static else "C"
    model = parse(
        f"""g (float[2, {extent}] x) => (int32[2, S] y) {{
            y = Multinomial<sample_size=20000, seed=1.0>(x) }}""",
        17,
    )
    weights = np.float32([range(1, classes + 1), range(classes, 0, -1)])
    samples = load(model).compile().run({"x": np.log(weights)})["y"]
    for row, wanted in zip(samples, weights, strict=True):
        rates = np.bincount(row, minlength=classes) / row.size
        np.testing.assert_allclose(rates, wanted / wanted.sum(), atol=0.015)


def test_a_seed_repeats_the_numbers_for_each_load():
    model = "g () => (y) { y = RandomNormal<shape=[8], seed=0.0>() }"
    np.testing.assert_array_equal(run(model), run(model))


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Gather(v, i)",
        "y = GatherElements(v, i)",
        "y = GatherND(v, i)",
        "y = ScatterElements(v, i, `[1.]`)",
        "y = ScatterND(v, i, `1.`)",
        "y = Unsqueeze(v, i)",
        "y = Slice(v, `[0]`, `[1]`, i)",
        "y = CumSum(v, i)",
        "y, at = TopK(v, i)",
        "s = SplitToSequence(v); y = SequenceAt(s, i)",
    ],
)
@pytest.mark.parametrize("index", [7, -7, 2**62])
def test_an_index_out_of_range_fails_the_run(nodes, index):
    model = model_of(17, f"i = Add(zero, `[{index}]`); {nodes}")
    feeds = random_feeds(model) | {"zero": np.int64([0])}
    model.graph.input.append(
        onnx.helper.make_tensor_value_info("zero", onnx.TensorProto.INT64, [1])
    )
    compiled = load(model).compile()
    with pytest.raises(gearshift.Error, match=str(index)):
        compiled.run(feeds)
