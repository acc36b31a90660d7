"""The option `weights`, which quantises a float model."""

import json

import gearshift
import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx_nodes import floats
from onnx_testing import load
from weights_testing import either, graph_of, kernels_of, model_of, node

each = pytest.mark.parametrize
both_types = each("weights", ["int8", "int4"])
PRODUCT, GATHER = "BlockQuantizedMatMul", "BlockQuantizedGather"
X = {"x": floats(5, 96)}
IDS = {"ids": np.int64([[5, 0], [2, -1]])}
BOUNDS = {"int8": 0.012, "int4": 0.1}


def error(got, want):
    got, want = np.float64(got), np.float64(want)
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def answer(model, feeds, **options):
    return next(iter(load(model).compile(**options).run(feeds).values()))


def product_of(w, feeds):
    return model_of([node("MatMul", ["x", "w"], ["y"])], feeds, {"w": w})


def as_quantized(w, weights, **options):
    """The numbers that `w` becomes. Rounding does not change these inputs."""
    feeds = {"x": np.eye(len(w), dtype=np.float32)}
    return answer(product_of(w, feeds), feeds, weights=weights, **options)


def by_largest(w, weights):
    """As llama.cpp's Q8_0 and Q4_0 round the columns of `w`."""
    blocks = w.T.reshape(-1, 32)
    extreme = np.take_along_axis(blocks, abs(blocks).argmax(1)[:, None], 1)
    limit, steps = (128, 127) if weights == "int8" else (8, -8)
    q = np.round(blocks * steps / extreme).clip(-limit, limit - 1)
    return (q * np.float16(extreme / steps)).reshape(w.T.shape).T


def converted(cli, model, tmp_path, weights, name="m.ge"):
    onnx.save(model, tmp_path / "m.onnx")
    path = tmp_path / name
    cli("convert", tmp_path / "m.onnx", "--weights", weights, "-o", path)
    return path


def two_layers():
    nodes = [
        node("MatMul", ["x", "a"], ["h"], name="smooth"),
        node("Relu", ["h"], ["r"]),
        node("MatMul", ["r", "b"], ["y"], name="spiky"),
    ]
    return model_of(
        nodes, X, {"a": floats(96, 512), "b": floats(512, 128) ** 3}
    )


@both_types
def test_the_search_beats_the_largest_magnitude(weights):
    w = floats(128, 200)
    plain = error(by_largest(w, weights), w)
    assert error(as_quantized(w, weights), w) < 0.96 * plain


@both_types
@each("shape", [(33, 130), (100, 47), (300, 16)])
@each("size", [1e-30, 1e-7, 1, 1e7, 1e30])
def test_any_shape_and_magnitude(weights, shape, size):
    w = floats(*shape) * np.float32(size)
    w[:, 3] = 0
    got = as_quantized(w, weights)
    assert error(got, w) < BOUNDS[weights]
    assert not got[:, 3].any()


def test_a_faint_row_keeps_its_precision():
    w = floats(64, 64)
    w[:, 5] *= 1e-9
    assert error(as_quantized(w, "int8")[:, 5], w[:, 5]) < 0.01


@each("value", [np.nan, np.inf, -np.inf])
def test_a_matrix_that_is_not_finite_stays_float(value):
    w = floats(96, 64)
    w[40, 7] = value
    model = product_of(w, X)
    want = answer(model, X)
    np.testing.assert_array_equal(answer(model, X, weights="int4"), want)


@both_types
def test_neither_threads_nor_the_batch_change_an_answer(weights):
    model = two_layers()
    alone = answer(model, {"x": X["x"][:1]}, weights=weights, threads=1)
    batch = np.concatenate([X["x"], 1000 * floats(60, 96)])
    together = answer(model, {"x": batch}, weights=weights, threads=2)
    assert error(together[:1], alone) < 1e-5


@both_types
@each("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_weights_behind_other_nodes(cli, tmp_path, weights, dtype):
    nodes = [
        node("Identity", ["w"], ["i"]),
        node("Transpose", ["i"], ["t"]),
        node("Cast", ["t"], ["c"], to=1),
        node("Gemm", ["x", "c", "b"], ["y"], transB=1, alpha=0.5),
    ]
    w = floats(96, 64).astype(dtype)
    model = model_of(nodes, X, {"w": w, "b": floats(64)})
    got = answer(model, X, weights=weights)
    assert 1e-4 < error(got, answer(model, X)) < BOUNDS[weights]
    assert kernels_of(cli, converted(cli, model, tmp_path, weights)) == [
        PRODUCT
    ]


def test_a_float16_model_keeps_its_types():
    feeds = {"x": X["x"].astype(np.float16)}
    model = product_of(floats(96, 64).astype(np.float16), feeds)
    got = answer(model, feeds, weights="int8")
    assert got.dtype == np.float16
    assert 1e-3 < error(got, answer(model, feeds)) < BOUNDS["int8"]


def test_bodies_share_a_quantized_matrix(cli, tmp_path):
    body = graph_of(
        [node("Identity", ["go"], ["on"]), node("MatMul", ["s", "w"], ["t"])],
        {"i": np.int64(0), "go": np.array(True), "s": floats(2, 256)},
        outputs=["on", "t"],
    )
    first = [node("MatMul", ["x", "w"], ["a"])]
    second = [node("Loop", ["two", "", "x"], ["b"], body=body)]
    feeds = {"x": floats(2, 256), "c": np.array(True)}
    weights = {"w": floats(256, 256), "two": np.int64(2)}
    model = model_of([either("c", first, second)], feeds, weights)
    assert converted(cli, model, tmp_path, "int8").stat().st_size < 80_000
    for condition in (True, False):
        feeds["c"] = np.array(condition)
        got = answer(model, feeds, weights="int8")
        assert 1e-4 < error(got, answer(model, feeds)) < 0.02


@each("head", ["shared", "copied"])
@each("last", ["Tanh", "LogSoftmax"])
def test_a_tied_table_is_one_constant_of_8_bits(cli, tmp_path, head, last):
    table = floats(512, 256)
    nodes = [
        node("Gather", ["table", "ids"], ["x"]),
        *[node("Transpose", ["table"], ["head"])] * (head == "shared"),
        node("MatMul", ["x", "head"], ["scores"]),
        node(last, ["scores"], ["logits"]),
    ]
    weights = {
        "table": table,
        **({"head": table.T} if head == "copied" else {}),
    }
    model = model_of(nodes, IDS, weights, outputs=["logits"])
    path = converted(cli, model, tmp_path, "int4")
    assert table.size < path.stat().st_size < 1.1 * table.size
    assert kernels_of(cli, path)[:2] == [GATHER, PRODUCT]
    got = load(model).compile(weights="int4", fetch=["x"]).run(IDS)["x"]
    assert error(got, table[IDS["ids"]]) < 0.006


def test_small_matrices_and_tables_of_angles_stay_float(cli, tmp_path):
    nodes = [
        node("Gather", ["table", "ids"], ["x"]),
        node("MatMul", ["x", "w"], ["y"]),
    ]
    weights = {"table": floats(4096, 64), "w": floats(64, 10)}
    onnx.save(model_of(nodes, IDS, weights), tmp_path / "m.onnx")
    done = cli("explain", tmp_path / "m.onnx", "--weights", "int4")
    assert "BlockQuantized" not in done.stdout
    assert 'weights "int4" changes nothing' in done.stderr


@both_types
def test_a_compiled_file_holds_only_quantized_weights(cli, tmp_path, weights):
    model, path = two_layers(), tmp_path / "m.ge"
    load(model).save_compiled(path, weights=weights)
    bits = int(weights[-1]) + 1
    assert path.stat().st_size < 2.1 * (96 + 128) * 512 * bits / 8
    want = answer(model, X, weights=weights)
    for options in ({}, {"weights": weights}):
        got = gearshift.load(path).compile(**options).run(X)["y"]
        np.testing.assert_array_equal(got, want)
    # Only a file that is still the compiled one has a target to differ from.
    flags = ["explain", path, "--weights", weights]
    assert "afresh" not in cli(*flags).stderr
    assert "compiling afresh" in cli(*flags, "--no-winograd").stderr


def test_the_graph_stays_as_it_was():
    graph = load(two_layers())
    before = graph.compile().run(X)["y"]
    first, second = (graph.compile(weights="int4").run(X)["y"] for _ in "ab")
    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(graph.compile().run(X)["y"], before)


def test_an_unknown_type_is_refused(cli, tmp_path):
    message = 'unknown weight type "int3"; expected int8 or int4'
    with pytest.raises(gearshift.Error, match=message):
        load(two_layers()).compile(weights="int3")
    onnx.save(two_layers(), tmp_path / "m.onnx")
    flags = [tmp_path / "m.onnx", "--weights", "int3"]
    assert message in cli("verify", *flags, status=1).stderr
    done = cli("convert", *flags, "-o", tmp_path / "m.ge", status=1)
    assert message in done.stderr


def test_verify_reports_what_quantizing_costs(cli, tmp_path):
    model = two_layers()
    onnx.save(model, tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", X["x"])
    flags = ["verify", tmp_path / "m.onnx", "-i", f"x={tmp_path}/x.npy"]
    assert "quantization" not in json.loads(cli(*flags, "--json").stdout)
    flags += ["--weights", "int4"]
    report = json.loads(cli(*flags, "--json").stdout)
    assert report["matches"]
    (output,) = report["quantization"]["outputs"]
    want = error(answer(model, X, weights="int4"), answer(model, X))
    assert output["error"] == pytest.approx(want, rel=0.01)
    assert 0.98 < output["cosine"] < 1
    layers = report["quantization"]["layers"]
    assert [(layer["name"], layer["bits"]) for layer in layers] == [
        ("spiky", 4),
        ("smooth", 4),
    ]
    text = cli(*flags).stdout
    assert "distance from the float model" in text
    assert text.index("spiky") < text.index("smooth")


def test_verify_claims_no_match_that_it_has_not_seen(cli, tmp_path):
    path = converted(cli, two_layers(), tmp_path, "int4")
    done = cli("verify", path, "--weights", "int8")
    assert "no float weights" in done.stderr and "cosine" not in done.stdout

    x = X["x"].copy()
    x[0, 0] = np.inf
    np.save(tmp_path / "x.npy", x)
    onnx.save(product_of(floats(x.shape[1], 256), X), tmp_path / "m.onnx")
    flags = ["-i", f"x={tmp_path}/x.npy", "--weights", "int8", "--json"]
    report = json.loads(cli("verify", tmp_path / "m.onnx", *flags).stdout)
    assert report["matches"]
    assert report["quantization"]["outputs"][0]["cosine"] == 0
