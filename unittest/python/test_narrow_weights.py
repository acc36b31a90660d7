"""Weights that a file holds in 16 bits or fewer stay so, and answer rightly."""

import gearshift
import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx_nodes import Fixed, check, floats, integers, node_model
from onnx_testing import (
    assert_close,
    assert_gives,
    assert_matches_onnx_runtime,
    load,
    run,
    run_onnx_runtime,
)
from weights_testing import either, kernels_of, model_of, node

each = pytest.mark.parametrize
u8 = np.uint8
PRODUCT, GATHER = "BlockQuantizedMatMul", "BlockQuantizedGather"
IDS = np.int64([[5, 0], [2, -1]])


def scales(*shape, seed=0):
    return np.abs(floats(*shape, seed=seed)) / 64 + 0.01


def whole_numbers(dtype, *shape):
    limits = ml_dtypes.iinfo(dtype)
    numbers = integers(np.int16, *shape, low=limits.min, high=limits.max)
    return numbers.astype(dtype)


def saved(model, tmp_path):
    onnx.save(model, tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


@each("level", [0, 1, 4])
@each("block", [16, 32, 64])
def test_only_accuracy_level_4_rounds_the_input(tmp_path, level, block):
    inputs = [
        floats(3, 128),
        Fixed(integers(u8, 20, 128 // block, block // 2)),
        Fixed(scales(20, 128 // block)),
    ]
    sizes = {"K": 128, "N": 20, "block_size": block, "accuracy_level": level}
    model, feeds = node_model("com.microsoft.MatMulNBits", inputs, **sizes)
    assert_matches_onnx_runtime(model, feeds, 0.1 if level == 4 else 1e-4)
    load(model).save(tmp_path / "m.getxt")
    text = (tmp_path / "m.getxt").read_text()
    assert ("quantize_input" in text) == (level == 4 and block > 16)
    assert "Reshape" not in text


@each("zeros", ["none", "floats", "packed"])
@each("order", ["sorted", "shuffled", "uneven", "fed"])
def test_matmul_nbits_with_group_indices(cli, tmp_path, order, zeros):
    groups = np.arange(96, dtype=np.int32) // 32
    if order != "sorted":
        np.random.default_rng(0).shuffle(groups)
    if order == "uneven":
        groups[:9] = 0
    packed = integers(u8, 5, 2)
    real = np.stack([packed & 15, packed >> 4], -1).reshape(5, 4)[:, :3]

    def product(zeros):
        inputs = [
            floats(2, 3, 96),
            Fixed(integers(u8, 5, 3, 16)),
            Fixed(scales(5, 3)),
            {"floats": Fixed(real, "f"), "packed": Fixed(packed)}.get(zeros),
            groups if order == "fed" else Fixed(groups),
        ]
        sizes = {"K": 96, "N": 5, "block_size": 32}
        return node_model("com.microsoft.MatMulNBits", inputs, **sizes)

    model, feeds = product(zeros)
    assert_gives(model, feeds, run_onnx_runtime(model, feeds), 1e-4)
    if order in ("sorted", "shuffled"):
        assert PRODUCT in kernels_of(cli, saved(model, tmp_path))


@each("quant_type", [0, 1])
@each("depth", [64, 48, 40, 33])
def test_matmul_bnb4(quant_type, depth):
    op = "com.microsoft.MatMulBnb4"
    stored = [
        Fixed(integers(u8, (7 * depth + 1) // 2)),
        Fixed(scales((7 * depth + 31) // 32)),
    ]
    sizes = {"K": depth, "N": 7, "block_size": 32, "quant_type": quant_type}
    check(op, [floats(2, 3, depth), *stored], **sizes)
    # ONNX Runtime's CPU kernel does not implement `transB=0`.
    identity = np.eye(depth, dtype=np.float32)
    (w,) = run_onnx_runtime(*node_model(op, [identity, *stored], **sizes))
    model, feeds = node_model(op, [floats(3, 7), *stored], transB=0, **sizes)
    assert_gives(model, feeds, [floats(3, 7) @ w.T])


def test_matmul_bnb4_checks_its_sizes():
    inputs = [floats(3, 32), Fixed(integers(u8, 100)), Fixed(scales(7))]
    sizes = {"K": 32, "N": 7, "block_size": 32, "quant_type": 1}
    model, _ = node_model("com.microsoft.MatMulBnb4", inputs, **sizes)
    with pytest.raises(gearshift.Error, match="expected 112 bytes in B"):
        load(model).compile()


@each("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
@each("zeros", [False, True])
@each("shape", [(6, 40), (6, 2, 40)])
def test_gather_from_a_table_of_nibbles(dtype, zeros, shape):
    inputs = [
        Fixed(whole_numbers(dtype, *shape)),
        IDS,
        Fixed(scales(*shape[:-1], 3)),
        *[Fixed(whole_numbers(dtype, *shape[:-1], 3))] * zeros,
    ]
    options = {"block_size": 16, "quantize_axis": len(shape) - 1}
    check("com.microsoft.GatherBlockQuantized", inputs, **options)


def test_a_tied_table_is_held_once(cli, tmp_path):
    ours = {"domain": "com.microsoft", "block_size": 32}
    nodes = [
        node("Reshape", ["q", "shape"], ["table"]),
        node("GatherBlockQuantized", ["table", "ids", "s"], ["x"], **ours),
        node("MatMulNBits", ["x", "q", "s"], ["y"], K=256, N=1024, **ours),
    ]
    q, s = integers(u8, 1024, 8, 16), scales(1024, 8)
    weights = {"q": q, "s": s, "shape": np.int64([1024, 128])}
    model = model_of(nodes, {"ids": IDS}, weights)
    assert_matches_onnx_runtime(model, {"ids": IDS}, 1e-4)
    path = saved(model, tmp_path)
    assert kernels_of(cli, path) == [GATHER, PRODUCT]
    cli("compile", path, "-o", tmp_path / "m.ge")
    assert (tmp_path / "m.ge").stat().st_size < 2.2 * (q.nbytes + s.nbytes)


@each("length", [1, 5])
@each("has_past", [False, True])
@each("dilation", [1, 2])
def test_causal_conv_with_state(length, has_past, dilation):
    inputs = [floats(2, 6, length), Fixed(floats(6, 1, 3)), Fixed(floats(6))]
    inputs += [floats(2, 6, 2 * dilation)] * has_past
    options = {"activation": "silu", "state_window": 0, "dilation": dilation}
    check("com.microsoft.CausalConvWithState", inputs, outputs=2, **options)


INTEGERS = [
    np.int8,
    u8,
    ml_dtypes.int4,
    ml_dtypes.uint4,
    ml_dtypes.int2,
    ml_dtypes.uint2,
]


@each("dtype", INTEGERS)
@each("scaled", ["tensor", "channel", "block"])
@each("zeros", [False, True])
@each("op", ["MatMul", "Gemm"])
def test_dequantized_weights_stay_packed(
    cli, tmp_path, dtype, scaled, zeros, op
):
    shape = {"tensor": (), "channel": (21,), "block": (3, 21)}[scaled]
    q, s = whole_numbers(dtype, 80, 21), scales(*shape)
    z = whole_numbers(dtype, *shape) if zeros else np.zeros(shape, dtype)

    def spread(x):
        x = np.asarray(x).astype(np.float32)
        return x.repeat(32, 0)[:80] if scaled == "block" else x

    feeds = {"x": floats(3, 80)}
    want = feeds["x"] @ ((q.astype(np.float32) - spread(z)) * spread(s))
    weights = {"q": q, "s": s, **({"z": z} if zeros else {})}
    attributes = {"axis": int(scaled != "block")}
    if scaled == "block":
        attributes["block_size"] = 32
    product = node(op, ["x", "w"], ["y"])
    if op == "Gemm":
        weights = {name: np.asarray(w).T for name, w in weights.items()}
        attributes["axis"] ^= 1
        product = node(op, ["x", "w"], ["y"], transB=1)
    nodes = [node("DequantizeLinear", weights, ["w"], **attributes), product]
    model = model_of(nodes, feeds, weights, opset=25)
    assert_gives(model, feeds, [want], 2e-4)
    assert kernels_of(cli, saved(model, tmp_path)) == [PRODUCT]


def test_nibbles_take_half_a_byte_in_files(cli, tmp_path):
    q = whole_numbers(ml_dtypes.int4, 512, 512)
    s = scales(512, 4).astype(np.float16)
    nodes = [
        node("DequantizeLinear", ["q", "s"], ["w"], axis=1, block_size=128),
        node("Gather", ["w", "ids"], ["x"]),
        node("Transpose", ["w"], ["t"]),
        node("MatMul", ["x", "t"], ["y"]),
    ]
    path = saved(model_of(nodes, {"ids": IDS}, {"q": q, "s": s}), tmp_path)
    w = q.astype(np.float32) * s.repeat(128, 1)
    for command, copies in (("convert", 1), ("compile", 2)):
        cli(command, path, "-o", tmp_path / "m.ge")
        assert (tmp_path / "m.ge").stat().st_size < 0.55 * copies * q.size
        y = gearshift.load(tmp_path / "m.ge").compile().run({"ids": IDS})["y"]
        assert_close(y, (w[IDS] @ w.T).astype(np.float16), 2e-3)


@each("dtype", [np.float16, ml_dtypes.bfloat16])
@each("steps", [["Cast"], ["Cast", "Transpose"], ["Transpose", "Cast"]])
def test_halves_stay_16_bits_wide(cli, tmp_path, dtype, steps):
    w, feeds = floats(260, 260).astype(dtype), {"x": floats(2, 3, 260)}
    nodes = [
        node(
            op, [f"w{i}"], [f"w{i + 1}"], **({"to": 1} if op == "Cast" else {})
        )
        for i, op in enumerate(steps)
    ]
    nodes.append(node("MatMul", ["x", f"w{len(steps)}"], ["y"]))
    path = saved(model_of(nodes, feeds, {"w0": w}), tmp_path)
    assert kernels_of(cli, path) == [PRODUCT]
    cli("compile", path, "-o", tmp_path / "m.ge")
    assert (tmp_path / "m.ge").stat().st_size < 2.4 * w.nbytes
    want = feeds["x"] @ (w.T if len(steps) > 1 else w).astype(np.float32)
    for source in (path, tmp_path / "m.ge"):
        y = gearshift.load(source).compile().run(feeds)["y"]
        assert_close(y, want, 1e-4)
    assert "afresh" not in cli("explain", tmp_path / "m.ge").stderr
    # This tolerance makes it look for a faulty step, which needs the weights.
    done = cli("verify", tmp_path / "m.ge", "--tolerance", "0", status=None)
    assert "bytes" not in done.stderr
    gearshift.load(path).optimize().save(tmp_path / "optimized.ge")
    assert (tmp_path / "optimized.ge").stat().st_size < 1.1 * w.nbytes


@each("signs", [[1] * 8, [-1] * 8, [1] * 4 + [-1] * 4, [1, 1, -1, -1] * 2])
@each("bits", [4, 8])
def test_the_largest_digits_and_inputs_do_not_overflow(signs, bits):
    feeds = {"x": np.tile(np.float32(signs), (1, 4))}
    digits = np.full((2, 1, 4 * bits), 255, np.uint8)
    digits[1] = 0
    product = node(
        *("MatMulNBits", ["x", "digits", "scales"], ["y"]),
        **{"K": 32, "N": 2, "bits": bits, "block_size": 32},
        accuracy_level=4,
        domain="com.microsoft",
    )
    weights = {"digits": digits, "scales": np.ones(2, np.float32)}
    model = model_of([product], feeds, weights).SerializeToString()
    middle = 2 ** (bits - 1)
    want = feeds["x"].sum() * np.float32([[middle - 1, -middle]])
    assert_close(gearshift.load(model).compile().run(feeds)["y"], want, 1e-4)


@each(("dtype", "block"), [(np.int16, 0), (np.uint8, 32)])
def test_weights_stay_packed_where_integers_cannot_meet(
    cli, tmp_path, dtype, block
):
    feeds = {"q": np.ones((3, 256), dtype)}
    nodes = [
        node("DequantizeLinear", ["q", "step"], ["x"]),
        node(
            *("DequantizeLinear", ["digits", "scales"], ["w"]),
            **({"axis": 0, "block_size": block} if block else {}),
        ),
        node("MatMul", ["x", "w"], ["y"]),
    ]
    weights = {
        "step": np.float32(0.5),
        "digits": whole_numbers(np.int8, 256, 256),
        "scales": scales(8, 256) if block else scales(256),
    }
    path = saved(model_of(nodes, feeds, weights), tmp_path)
    assert kernels_of(cli, path)[-1] == PRODUCT


def test_branches_share_a_matrix_of_halves(tmp_path):
    w = floats(256, 256).astype(np.float16)
    first = [node("MatMul", ["x", "w"], ["a"])]
    second = [node("Neg", ["x"], ["n"]), node("MatMul", ["n", "w"], ["b"])]
    feeds = {"x": floats(2, 256).astype(np.float16), "c": np.array(True)}
    model = model_of([either("c", first, second)], feeds, {"w": w})
    load(model).save_compiled(tmp_path / "m.ge")
    assert (tmp_path / "m.ge").stat().st_size < 3.2 * w.nbytes
    stored = gearshift.load(tmp_path / "m.ge").compile()
    for condition in (True, False):
        feeds["c"] = np.array(condition)
        want = run_onnx_runtime(model, feeds)
        assert_close(run(model, feeds), want, 2e-2)
        assert_close(stored.run(feeds)["y"], want[0], 2e-2)
