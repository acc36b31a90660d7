"""Kinds of fault that inference engines are known for, passes on and off."""

import gearshift
import numpy as np
import onnx
import pytest
from onnx_testing import (
    PASSES_ON_AND_OFF,
    assert_close,
    assert_gives,
    assert_matches_onnx_runtime,
    parse,
    random_feeds,
    run,
)

f32 = np.float32
NAN = float("nan")


def test_a_transpose_that_moves_nothing_is_not_taken_for_one_that_does():
    model = """g (float[2,2] x) => (y)
        <float[2,2] w = {1,2,3,4}, float[2] b = {10,20}> {
        t = Transpose<perm=[0,1]>(x)
        p = MatMul(t, w)
        y = Add(p, b) }"""
    want = f32([[17, 30], [25, 42]])
    assert_gives(model, {"x": f32([[1, 2], [3, 4]])}, [want])


def test_layer_norm_after_add_takes_a_scale_of_higher_rank():
    def model(shape):
        return parse(f"""g (float[2,3,4] a, float[2,3,4] b) => (y)
            <float[{shape}] scale = {{1,2,3,4}}> {{
            s = Add(a, b)
            y = LayerNormalization(s, scale) }}""")

    feeds = random_feeds(model("4"))
    assert_matches_onnx_runtime(model("4"), feeds)
    assert_gives(model("1,1,4"), feeds, run(model("4"), feeds))


@pytest.mark.parametrize(
    ("through", "x", "want"),
    [
        (onnx.TensorProto.INT32, [1.7, -1.7], [1, -1]),
        (onnx.TensorProto.FLOAT16, [1e-12, 123456.7], [0, np.inf]),
    ],
)
def test_a_cast_there_and_back_still_rounds(through, x, want):
    model = f"""g (float[2] x) => (y) {{
        narrow = Cast<to={through}>(x)
        y = Cast<to=1>(narrow) }}"""
    assert_gives(model, {"x": f32(x)}, [f32(want)], tolerance=0)


def test_folding_batch_norm_keeps_groups_bias_and_other_readers():
    model = """g (float[1,2,1,1] x) => (y, plain)
        <float[2,1,1,1] w = {1,2}, float[2] b = {3,4}, float[2] scale = {2,3},
         float[2] bias = {1,1}, float[2] mean = {1,2}, float[2] var = {4,4}> {
        c = Conv<group=2>(x, w, b)
        y = BatchNormalization<epsilon=0.0>(c, scale, bias, mean, var)
        plain = Conv<group=2>(x, w) }"""
    want = [f32(values).reshape(1, 2, 1, 1) for values in ([4, 7], [1, 2])]
    assert_gives(model, {"x": np.ones((1, 2, 1, 1), f32)}, want)


def test_fusion_keeps_a_value_that_is_also_an_output():
    model = """g (float[1,2] x) => (p, y)
        <float[2,2] w = {1,2,3,-4}, float[2] b = {10,1}> {
        p = MatMul(x, w)
        s = Add(p, b)
        y = Relu(s) }"""
    assert_gives(model, {"x": f32([[1, 1]])}, [f32([[4, -2]]), f32([[14, 0]])])


def test_an_initializer_that_is_an_input_can_be_fed():
    model = """g (float[1] x, float[1] w = {2}) => (y) {
        square = Mul(w, w)
        y = Add(x, square) }"""
    assert_gives(model, {"x": f32([1])}, [f32([5])])
    assert_gives(model, {"x": f32([1]), "w": f32([3])}, [f32([10])])


@pytest.mark.parametrize(("opset", "share"), [(11, 1 / 12), (13, 1 / 3)])
def test_softmax_has_the_meaning_of_its_opset(opset, share):
    model = parse("g (float[2,3,4] x) => (y) { y = Softmax<axis=1>(x) }", opset)
    x = np.zeros((2, 3, 4), f32)
    assert_gives(model, {"x": x}, [np.full_like(x, share)])


@pytest.mark.parametrize(
    ("mode", "want"),
    [("floor", [1, 1, 1, 2, 2, 3, 3, 4]), ("ceil", [1, 2, 2, 3, 3, 4, 4, 4])],
)
def test_nearest_resize_rounds_as_told(mode, want):
    model = f"""g (float[4] x) => (y) <float[1] scales = {{2}}> {{
        y = Resize<nearest_mode="{mode}">(x, , scales) }}"""
    assert_gives(model, {"x": f32([1, 2, 3, 4])}, [f32(want)])


def test_pad_wraps_more_than_once():
    model = """g (float[3] x) => (y) <int64[2] pads = {4,5}> {
        y = Pad<mode="wrap">(x, pads) }"""
    want = f32([3, 1, 2] * 4)
    assert_gives(parse(model, 19), {"x": f32([1, 2, 3])}, [want])


def test_slice_goes_backwards_to_the_lowest_integer():
    model = """g (float[4] x) => (y) <int64[1] last = {-1}, int64[1] axes = {0},
        int64[1] lowest = {-9223372036854775808}> {
        y = Slice(x, last, lowest, axes, last) }"""
    assert_gives(model, {"x": f32([1, 2, 3, 4])}, [f32([4, 3, 2, 1])])


@pytest.mark.parametrize("extent", ["7", "n"])
def test_an_uneven_split_has_a_short_last_part(extent):
    model = f"""g (float[{extent}] x) => (a, b, c, d) {{
        a, b, c, d = Split<num_outputs=4>(x) }}"""
    x = np.arange(7, dtype=f32)
    assert_gives(parse(model, 18), {"x": x}, np.split(x, [2, 4, 6]))


def test_the_sum_of_nothing_is_zero():
    model = "g (float[0] x) => (y) { y = ReduceSum(x) }"
    assert_gives(model, {"x": f32([])}, [f32([0])])


@pytest.mark.parametrize("repeats", [1, 33])
def test_nan_is_never_lost(repeats):
    model = """g (float[n] x) => (peak, low, high, relu) <float one = {1}> {
        peak = ReduceMax(x)
        low = Min(x, one)
        high = Min(one, x)
        relu = Relu(x) }"""
    x = f32([NAN, NAN, NAN, 42] * repeats)
    want = [f32([NAN]), np.minimum(x, 1), np.minimum(x, 1), x]
    assert_gives(model, {"x": x}, want)


def test_inputs_constants_and_shared_values_come_back_as_outputs():
    model = """g (float[1] x) => (x, a, b, c) <float[1] c = {7}> {
        a = Neg(x)
        b = Identity(a) }"""
    assert_gives(model, {"x": f32([1])}, [f32([v]) for v in (1, -1, -1, 7)])


def test_disorder_repeated_names_and_a_newer_stamp_do_no_harm():
    text = """g (float[1] x) => (y) {
        y = Add(a, b)
        b = Mul(a, a)
        a = Neg(x) }"""
    model = parse(text, ir_version=99)
    for node in model.graph.node:
        node.name = "same"
    assert_gives(model, {"x": f32([3])}, [f32([6])])


NEGATE = 'g (float[2,3] "onnx::Conv_1") => (y) { y = Neg("onnx::Conv_1") }'
MATRIX = np.arange(6, dtype=f32).reshape(2, 3)


def run_file(path, feeds, disabled_passes=()):
    model = gearshift.load(path).compile(disabled_passes=disabled_passes)
    return list(model.run(feeds).values())


@pytest.mark.parametrize(
    "x", [MATRIX, np.asfortranarray(MATRIX), MATRIX.astype(">f4")]
)
def test_the_command_line_takes_any_names_paths_and_npy_order(cli, tmp_path, x):
    folder = tmp_path / "我的 模型"
    folder.mkdir()
    onnx.save(parse(NEGATE), folder / "模型 1.onnx")
    np.save(folder / "x 1.npy", x)
    feed = f"onnx::Conv_1={folder / 'x 1.npy'}"
    cli("run", folder / "模型 1.onnx", "-i", feed, "-o", folder)
    assert_close(np.load(folder / "output_0.npy"), -MATRIX)


def test_a_transposed_view_is_read_as_the_plain_array():
    assert_gives(NEGATE, {"onnx::Conv_1": MATRIX.T.copy().T}, [-MATRIX])


def save_with_weights_at(path, location):
    model = parse("g (float[2,3] x) => (y) { y = Add(x, w) }")
    weight = onnx.numpy_helper.from_array(MATRIX, "w")
    onnx.external_data_helper.set_external_data(weight, location)
    weight.ClearField("raw_data")
    model.graph.initializer.append(weight)
    path.write_bytes(model.SerializeToString())


@pytest.mark.parametrize("disabled_passes", PASSES_ON_AND_OFF)
def test_model_and_weights_may_be_links_into_a_cache(tmp_path, disabled_passes):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "main"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    save_with_weights_at(blobs / "1a2b", "model.data")
    (blobs / "3c4d").write_bytes(MATRIX.tobytes())
    (snapshot / "model.onnx").symlink_to("../../blobs/1a2b")
    (snapshot / "model.data").symlink_to("../../blobs/3c4d")
    got = run_file(snapshot / "model.onnx", {"x": MATRIX}, disabled_passes)
    assert_close(got, [2 * MATRIX])


@pytest.mark.parametrize("location", ["../model.data", "{folder}/model.data"])
def test_weights_outside_the_models_folder_are_refused(tmp_path, location):
    (tmp_path / "inner").mkdir()
    (tmp_path / "model.data").write_bytes(MATRIX.tobytes())
    path = tmp_path / "inner" / "model.onnx"
    save_with_weights_at(path, location.format(folder=tmp_path))
    with pytest.raises(gearshift.Error, match=r"model\.data"):
        gearshift.load(path)
