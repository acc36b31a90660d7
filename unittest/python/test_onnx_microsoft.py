"""The com.microsoft operators, against ONNX Runtime, which defines them."""

import gearshift
import numpy as np
import pytest
from onnx_nodes import Fixed, check, floats, integers, node_model
from onnx_testing import run

each = pytest.mark.parametrize
f32, i32, u8 = np.float32, np.int32, np.uint8
HIDDEN = floats(2, 3, 16)


def check_ms(op, inputs, **options):
    check(f"com.microsoft.{op}", inputs, **options)


def weights(*shape, seed=0):
    return Fixed(floats(*shape, seed=seed) / 4)


def test_gelus():
    check_ms("Gelu", [HIDDEN])
    check_ms("BiasGelu", [HIDDEN, weights(16)])
    check_ms("FastGelu", [HIDDEN])
    check_ms("FastGelu", [HIDDEN, weights(16)])
    check_ms("QuickGelu", [HIDDEN])
    check_ms("QuickGelu", [HIDDEN], alpha=1.0)


@each(
    "activation",
    [
        {"activation": "Relu"},
        {"activation": "Sigmoid"},
        {"activation": "Tanh"},
        {"activation": "LeakyRelu", "activation_params": [0.2]},
        {"activation": "Clip", "activation_params": [-0.1, 0.3]},
        {"activation": "HardSigmoid", "activation_params": [0.3, 0.4]},
    ],
)
def test_fused_conv_adds_its_residual_before_the_activation(activation):
    inputs = [floats(2, 4, 5, 5), weights(6, 4, 3, 3), weights(6)]
    check_ms("FusedConv", inputs, strides=[2, 1], **activation)
    check_ms("FusedConv", [*inputs, floats(2, 6, 3, 3)], **activation)


def test_fused_matmul_transposes_matrices_and_batches():
    inputs = [floats(2, 4, 3), floats(5, 4)]
    check_ms("FusedMatMul", inputs, transA=1, transB=1, alpha=0.5)
    inputs = [floats(3, 2, 6, 4), floats(5, 2, 6, 4)]
    check_ms("FusedMatMul", inputs, transBatchA=1, transBatchB=1, transB=1)


def test_layer_norms_with_a_skip():
    scale, shift, bias = (weights(16, seed=seed) for seed in range(3))
    with_sum = {"outputs": [1, 0, 0, 1]}
    inputs = [HIDDEN, floats(3, 16), scale]
    check_ms("SkipLayerNormalization", inputs, epsilon=0.1)
    check_ms("SkipLayerNormalization", [*inputs, shift, bias], **with_sum)
    check_ms("SkipSimplifiedLayerNormalization", [*inputs, bias], **with_sum)
    check("SimplifiedLayerNormalization", [HIDDEN, scale], epsilon=0.1)


def test_embedding_with_and_without_its_optional_inputs():
    ids, mask = i32([[1, 5, 2], [0, 3, 3]]), i32([[1, 1, 1], [1, 0, 0]])
    tables, norm = (
        [weights(6, 8), weights(7, 8)],
        [weights(8), weights(8, seed=1)],
    )
    check_ms(
        "EmbedLayerNormalization", [ids, None, *tables, None, *norm], outputs=2
    )
    inputs = [ids, mask, *tables, weights(2, 8), *norm, mask, i32([[4, 2, 6]])]
    check_ms("EmbedLayerNormalization", inputs, outputs=3)


MASKS = {
    "none": None,
    "ends": i32([3, 2]),
    "ends and starts": i32([3, 2, 1, 0]),
    "keys": i32([[1, 0, 1], [1, 1, 0]]),
    "pairs": (floats(2, 3, 3) > 0).astype(i32) | np.eye(3, dtype=i32),
}


@each("mask", MASKS)
@each("unidirectional", [0, 1])
def test_attention_takes_every_kind_of_mask(mask, unidirectional):
    inputs = [HIDDEN, weights(16, 24), weights(24), MASKS[mask]]
    options = {"unidirectional": unidirectional, "mask_filter_value": -3.0}
    check_ms("Attention", inputs, num_heads=2, **options)


def test_attention_with_a_past_a_bias_or_narrow_values():
    inputs = [HIDDEN, weights(16, 24), weights(24), None, floats(2, 2, 2, 5, 4)]
    check_ms("Attention", inputs, num_heads=2, unidirectional=1, outputs=2)
    inputs = [
        HIDDEN,
        weights(16, 20),
        weights(20),
        None,
        None,
        floats(1, 2, 3, 3),
    ]
    check_ms(
        "Attention", inputs, num_heads=2, qkv_hidden_sizes=[8, 8, 4], scale=0.2
    )


@each("mask", ["none", "ends", "keys", "pairs"])
def test_multi_head_attention_with_biases_and_masks(mask):
    inputs = [floats(2, 3, 8), floats(2, 3, 8, seed=1), floats(2, 3, 12)]
    inputs += [weights(28), MASKS[mask], floats(2, 1, 3, 3)]
    check_ms("MultiHeadAttention", inputs, num_heads=2)


def test_multi_head_attention_with_caches():
    q, k, v = (floats(2, 3, 8, seed=seed) for seed in range(3))
    past = [floats(2, 2, 5, 4, seed=seed) for seed in range(2)]
    inputs = [q, k, v, None, None, None, *past]
    check_ms(
        "MultiHeadAttention", inputs, num_heads=2, unidirectional=1, outputs=3
    )
    check_ms("MultiHeadAttention", [q, *past, weights(24)], num_heads=2)


def test_packed_inputs_mean_what_separate_ones_do():
    packed = floats(2, 3, 2, 3, 4)
    q, k, v = (packed[:, :, :, i].reshape(2, 3, 8) for i in range(3))
    op = "com.microsoft.MultiHeadAttention"
    want = run(*node_model(op, [q, k, v], num_heads=2))
    for inputs in ([packed], [q, packed[:, :, :, 1:]]):
        np.testing.assert_allclose(
            run(*node_model(op, inputs, num_heads=2)), want, atol=1e-6
        )


def angles(width):
    turns = floats(12, width)
    return [Fixed(np.cos(turns)), Fixed(np.sin(turns))]


@each("interleaved", [0, 1])
def test_rotary_embedding_in_both_layouts(interleaved):
    ids = np.int64([[0, 1, 2], [7, 3, 9]])
    turn = {"interleaved": interleaved}
    check_ms("RotaryEmbedding", [HIDDEN, ids, *angles(4)], **turn)
    check_ms(
        "RotaryEmbedding",
        [floats(2, 2, 3, 8), np.int64([4]), *angles(4)],
        **turn,
    )
    partial = {"num_heads": 2, "rotary_embedding_dim": 4}
    check_ms("RotaryEmbedding", [HIDDEN, ids, *angles(2)], **turn, **partial)


@each(
    ("count", "past", "lengths"),
    [(4, 0, [4, 4]), (1, 5, [6, 6]), (1, 5, [6, 3]), (3, 5, [8])],
    ids=["prompt", "token", "ragged token", "second prompt"],
)
@each(
    "attributes",
    [
        {},
        {"do_rotary": 1},
        {"do_rotary": 1, "rotary_interleaved": 1, "scale": 0.1},
        {"local_window_size": 2, "softcap": 1.5},
    ],
    ids=str,
)
def test_group_query_attention(count, past, lengths, attributes):
    batch = len(lengths)
    qkv = [
        floats(batch, count, 16 * heads, seed=i)
        for i, heads in enumerate([4, 2, 2])
    ]
    rest = [floats(batch, 2, past, 16, seed=seed) for seed in range(2)]
    rest += [i32(lengths) - 1, i32(max(lengths)), *angles(8)]
    options = {"num_heads": 4, "kv_num_heads": 2, "outputs": 3, **attributes}
    check_ms("GroupQueryAttention", [*qkv, *rest], **options)
    packed = np.concatenate(qkv, axis=2)
    check_ms("GroupQueryAttention", [packed, None, None, *rest], **options)


@each("bits", [2, 4, 8])
@each("zeros", ["none", "packed"])
def test_matmul_nbits_with_a_partial_block(bits, zeros):
    inputs = [
        floats(2, 3, 40),
        Fixed(integers(u8, 5, 3, 2 * bits)),
        weights(15),
    ]
    packed = Fixed(integers(u8, 5, (3 * bits + 7) // 8))
    inputs += [packed if zeros == "packed" else None, None, weights(5)]
    check_ms(
        "MatMulNBits",
        inputs,
        K=40,
        N=5,
        bits=bits,
        block_size=16,
        tolerance=2e-4,
    )


def test_matmul_nbits_with_float_zero_points():
    inputs = [
        floats(3, 32),
        Fixed(integers(u8, 5, 2, 8)),
        weights(5, 2),
        weights(5, 2, seed=1),
    ]
    check_ms("MatMulNBits", inputs, K=32, N=5, bits=4, block_size=16)


def test_a_quantized_embedding_table():
    inputs = [
        Fixed(integers(u8, 6, 16)),
        np.int64([[5, 0], [2, -1]]),
        weights(6, 2),
    ]
    check_ms("GatherBlockQuantized", inputs, block_size=16)
    check_ms(
        "GatherBlockQuantized",
        [*inputs, Fixed(integers(u8, 6, 1))],
        block_size=16,
    )


# Seven bits, with which ONNX Runtime's sums cannot saturate on any processor.
def narrow(*shape):
    return Fixed(integers(np.int8, *shape, low=-64, high=63))


def test_integer_products_with_float_results():
    scales, zeros = Fixed(np.linspace(0.01, 0.02, 24), f32), narrow(24)
    b, bias = narrow(16, 24), weights(24)
    check_ms("DynamicQuantizeMatMul", [HIDDEN, b, scales, zeros, bias])
    a = integers(u8, 2, 3, 16)
    check_ms(
        "MatMulIntegerToFloat",
        [a, b, f32([0.01]), scales, u8([99]), zeros, bias],
    )
    inputs = [a, b, bias, f32(0.002), scales, MASKS["keys"], u8(128), zeros]
    check_ms("QAttention", inputs, num_heads=2)


def quantized(*shape, scale=0.0317, zero=121):
    return [integers(u8, *shape), Fixed(scale, f32), Fixed(zero, u8)]


RESULT = [Fixed(0.0431, f32), Fixed(97, u8)]
IMAGE = quantized(2, 4, 5, 6)
OTHER = quantized(2, 4, 5, 1, scale=0.0173, zero=60)


@each(
    ("op", "inputs", "attributes"),
    [
        ("QLinearAdd", [*IMAGE, *OTHER, *RESULT], {}),
        ("QLinearMul", [*IMAGE, *OTHER, *RESULT], {}),
        ("QLinearSigmoid", [*IMAGE, *RESULT], {}),
        ("QLinearLeakyRelu", [*IMAGE, *RESULT], {"alpha": 0.3}),
        (
            "QLinearSoftmax",
            [*IMAGE, Fixed(1 / 256, f32), Fixed(0, u8)],
            {"opset": 13},
        ),
        ("QLinearConcat", [*RESULT, *IMAGE, *OTHER], {"axis": -1}),
        ("QLinearWhere", [floats(6) > 0, *IMAGE, *OTHER, *RESULT], {}),
        ("QLinearGlobalAveragePool", [*IMAGE, *RESULT], {"channels_last": 1}),
        (
            "QLinearAveragePool",
            [*IMAGE, *RESULT],
            {"kernel_shape": [3, 2], "pads": [1] * 4},
        ),
        (
            "QGemm",
            [
                *quantized(3, 8),
                narrow(5, 8),
                Fixed([0.002] * 5, f32),
                Fixed([0] * 5, "i1"),
                Fixed(range(5), i32),
                *RESULT,
            ],
            {"transB": 1, "alpha": 0.5},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_quantized_layers(op, inputs, attributes):
    check_ms(op, inputs, **attributes)


def test_a_feature_that_is_missing_is_refused_by_name():
    inputs = [HIDDEN, weights(16, 24), weights(24)]
    model = node_model(
        "com.microsoft.Attention", inputs, num_heads=2, do_rotary=1
    )
    with pytest.raises(gearshift.Error, match='"do_rotary" is not supported'):
        run(*model)
