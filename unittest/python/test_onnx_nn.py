"""The network operators of ONNX, where its own node tests do not reach."""

import gearshift
import numpy as np
import pytest
from onnx_nodes import Fixed, check, floats, integers, node_model
from onnx_testing import assert_gives, run

each = pytest.mark.parametrize
f32 = np.float32


@each("rank", [1, 2, 3])
@each("auto_pad", ["VALID", "SAME_UPPER", "SAME_LOWER"])
def test_conv_pads_by_rule(rank, auto_pad):
    x, w = floats(2, 4, *[5, 6, 7][:rank]), floats(6, 2, *[2, 3, 4][:rank])
    inputs = [x, Fixed(w), Fixed(floats(6))]
    check("Conv", inputs, group=2, strides=[2] * rank, auto_pad=auto_pad)


@each(
    "attributes",
    [
        {"pads": [1, 0, 2, 1], "output_padding": [1, 2], "dilations": [2, 1]},
        {"auto_pad": "SAME_UPPER"},
        {"auto_pad": "SAME_LOWER"},
        {"auto_pad": "SAME_UPPER", "output_padding": [1, 1]},
        {"output_shape": [8, 11]},
        {"output_shape": [10, 15]},
        {"output_shape": [8, 11], "auto_pad": "SAME_UPPER"},
    ],
)
def test_conv_transpose_places_its_result(attributes):
    inputs = [floats(2, 4, 4, 5), Fixed(floats(4, 3, 3, 2)), Fixed(floats(6))]
    check("ConvTranspose", inputs, group=2, strides=[2, 3], **attributes)


def test_deform_conv_has_groups_of_both_kinds():
    inputs = [floats(2, 4, 6, 5), floats(6, 2, 3, 2), floats(2, 24, 3, 5)]
    inputs += [floats(6), floats(2, 12, 3, 5)]
    window = {"pads": [1, 2, 1, 0], "strides": [2, 1], "dilations": [1, 2]}
    check("DeformConv", inputs, version=19, group=2, offset_group=2, **window)


def test_col2im_adds_overlaps_and_drops_the_padding():
    inputs = [floats(2, 12, 15), Fixed([6, 5]), Fixed([3, 2])]
    window = {"pads": [1, 2, 1, 0], "strides": [2, 1], "dilations": [1, 2]}
    check("Col2Im", inputs, version=18, **window)


POOL = {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1, 0, 1, 1]}


@each("ceil_mode", [0, 1])
def test_pools_treat_edges_as_onnx_runtime_does(ceil_mode):
    x = [floats(2, 3, 8, 6)]
    options = {**POOL, "ceil_mode": ceil_mode, "version": 19}
    for flag in (0, 1):
        check("AveragePool", x, count_include_pad=flag, **options)
        check("MaxPool", x, outputs=2, storage_order=flag, **options)
    check("LpPool", x, p=3, **options)


@each("op", ["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"])
def test_global_pools_take_any_rank(op):
    check(op, [floats(2, 3, 5)])
    check(op, [floats(2, 3, 2, 3, 4)])


@each("op", ["Softmax", "LogSoftmax", "Hardmax"])
@each("opset", [7, 11, 13])
def test_softmaxes_have_the_axes_of_their_opset(op, opset):
    check(op, [floats(2, 3, 4)], version=opset)
    check(op, [floats(2, 3, 4)], version=opset, axis=0)


def statistics(*shape):
    return [Fixed(np.abs(floats(*shape, seed=seed))) for seed in range(4)]


def test_batch_norm_in_its_old_and_training_forms():
    x = floats(2, 3, 4)
    check("BatchNormalization", [x, *statistics(3, 4)], version=7, spatial=0)
    check("BatchNormalization", [x, *statistics(3)], version=9, epsilon=0.1)
    training = {"training_mode": 1, "momentum": 0.8, "outputs": 3}
    check("BatchNormalization", [x, *statistics(3)], **training)


def test_group_norm_scales_groups_before_opset_21_and_channels_since():
    x = floats(2, 6, 3, 2)
    check(
        "GroupNormalization", [x, *statistics(2)[:2]], version=18, num_groups=2
    )
    check(
        "GroupNormalization", [x, *statistics(6)[:2]], version=21, num_groups=2
    )


def test_other_normalizations():
    x = floats(2, 6, 3, 2)
    check("InstanceNormalization", [x, *statistics(6)[:2]])
    check("LayerNormalization", [x, floats(3, 2)], axis=2, outputs=[1, 0, 1])
    check("LRN", [x], size=5, alpha=0.5, beta=0.6, bias=2.0)
    check("LpNormalization", [np.maximum(x, 0)], p=1)
    check("MeanVarianceNormalization", [x], axes=[1, 2], version=9)


def test_half_precision_statistics_do_not_overflow():
    inputs = [(floats(2, 64) * 9000).astype("f2"), Fixed(np.ones(64), "f2")]
    check("LayerNormalization", inputs, tolerance=2e-3)


@each("mode", ["nearest", "linear", "cubic"])
@each("padding_mode", ["zeros", "border", "reflection"])
@each("align_corners", [0, 1])
def test_grid_sample_beyond_the_edges(mode, padding_mode, align_corners):
    options = {"padding_mode": padding_mode, "align_corners": align_corners}
    inputs = [floats(2, 3, 4, 5), floats(2, 6, 7, 2) * 1.5]
    check("GridSample", inputs, version=20, mode=mode, **options)


@each("opset", [10, 16])
@each("samples", [0, 2])
def test_roi_align_has_the_coordinates_of_its_opset(opset, samples):
    boxes = f32([[0, 0, 9, 9], [-4, 3, 30, 8], [2, 2, 2.5, 2.5]])
    inputs = [floats(2, 3, 6, 7), boxes, np.int64([1, 0, 1])]
    options = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
    check("RoiAlign", inputs, version=opset, sampling_ratio=samples, **options)


def test_max_roi_pool_rounds_its_boxes():
    boxes = f32([[1, 0, 0, 9, 9], [0, -4, 3, 30, 8], [1, 40, 40, 50, 50]])
    options = {"pooled_shape": [2, 3], "spatial_scale": 0.5}
    check("MaxRoiPool", [floats(2, 3, 6, 7), boxes], **options)


@each("centers", [0, 1])
def test_suppression_keeps_the_same_boxes(centers):
    inputs = [np.abs(floats(2, 40, 4)), floats(2, 3, 40)]
    inputs += [np.int64([9]), f32([0.2]), f32([-0.5])]
    check("NonMaxSuppression", inputs, center_point_box=centers)


def recurrent_inputs(op, directions):
    rows = 3 * {"RNN": 1, "GRU": 3, "LSTM": 4}[op]
    shapes = [(rows, 2), (rows, 3), (2 * rows,)]
    inputs = [floats(5, 4, 2)]
    inputs += [Fixed(floats(directions, *shape) / 2) for shape in shapes]
    inputs += [np.int32([5, 2, 1, 4]), floats(directions, 4, 3)]
    if op == "LSTM":
        inputs += [
            floats(directions, 4, 3, seed=1),
            Fixed(floats(directions, 9)),
        ]
    return inputs


@each("direction", ["forward", "reverse", "bidirectional"])
@each(
    ("op", "attributes"),
    [
        ("RNN", {}),
        ("GRU", {}),
        ("GRU", {"linear_before_reset": 1, "clip": 0.7}),
        ("LSTM", {}),
        ("LSTM", {"input_forget": 1, "clip": 0.7}),
    ],
)
def test_recurrent_layers_with_every_input(op, attributes, direction):
    inputs = recurrent_inputs(op, 2 if direction == "bidirectional" else 1)
    options = {"outputs": 3 if op == "LSTM" else 2, "hidden_size": 3}
    check(op, inputs, direction=direction, **options, **attributes)


def test_activations_take_their_parameters_in_turn():
    check(
        "LSTM",
        recurrent_inputs("LSTM", 2),
        hidden_size=3,
        direction="bidirectional",
        activations=[
            "HardSigmoid",
            "Elu",
            "Softsign",
            "Sigmoid",
            "ScaledTanh",
            "Affine",
        ],
        activation_alpha=[0.3, 0.9, 1.2, 0.5],
        activation_beta=[0.4, 0.8, 0.1],
    )


@each("causal", [0, 1])
def test_attention_with_shared_heads_a_cache_and_a_mask(causal):
    mask = floats(2, 1, 3, 7) > -1
    inputs = [floats(2, 3, 16), floats(2, 3, 8), floats(2, 3, 12), mask]
    inputs += [floats(2, 2, 4, 4), floats(2, 2, 4, 6)]
    heads = {"q_num_heads": 4, "kv_num_heads": 2}
    check("Attention", inputs, version=23, outputs=3, is_causal=causal, **heads)


def test_a_query_that_sees_no_key_gives_what_onnx_runtime_does():
    mask = np.array([[False, False], [True, False]])
    inputs = [floats(1, 1, 2, 4, seed=seed) for seed in range(3)]
    check("Attention", [*inputs, mask], version=23)


def test_quantize_rounds_ties_as_float32_division_does():
    x = (np.arange(-300, 300, dtype=f32) + f32(0.5)) * f32(0.1)
    check("QuantizeLinear", [x, Fixed(0.1, f32), Fixed(3, np.int8)], version=10)


@each("x", [floats(3, 50), np.abs(floats(9)) + 1, np.zeros(4, f32)])
def test_dynamic_quantization_covers_the_range_and_zero(x):
    check("DynamicQuantizeLinear", [x], outputs=3, tolerance=0)


def test_integer_products_are_exact_with_a_zero_point_for_each_column():
    a, b = integers(np.uint8, 2, 3, 2000), integers(np.int8, 2000, 5)
    zeros = integers(np.int8, 5)
    inputs = [a, Fixed(b), np.uint8(7), Fixed(zeros)]
    want = (a.astype("i4") - 7) @ (b.astype("i4") - zeros)
    assert_gives(*node_model("MatMulInteger", inputs), [want])


def test_quantized_conv_with_a_scale_for_each_filter():
    inputs = [
        integers(np.uint8, 2, 4, 6, 6),
        Fixed(0.02, f32),
        Fixed(120, "u1"),
    ]
    inputs += [Fixed(integers(np.int8, 6, 2, 3, 3, low=-64, high=63))]
    inputs += [Fixed(np.linspace(0.01, 0.02, 6), f32), Fixed([0] * 6, "i1")]
    inputs += [
        Fixed(0.1, f32),
        Fixed(100, "u1"),
        Fixed(range(0, 6000, 1000), "i4"),
    ]
    check("QLinearConv", inputs, group=2, pads=[1, 1, 1, 1])


IMAGE = floats(1, 2, 4, 4)


@each(
    ("op", "inputs", "attributes", "message"),
    [
        ("Conv", [IMAGE, IMAGE], {"auto_pad": "FULL"}, 'auto_pad.*"FULL"'),
        ("Conv", [IMAGE, IMAGE], {"kernel_shape": [3, 3]}, "kernel_shape"),
        ("Conv", [IMAGE, IMAGE], {"shift": 1}, '"shift" is not supported'),
        ("ConvTranspose", [IMAGE, IMAGE], {"pads": [1]}, "must have 4 entries"),
        ("MaxPool", [IMAGE], {}, '"kernel_shape" is required'),
        ("Resize", [IMAGE], {}, "scales and sizes"),
        (
            "Resize",
            [IMAGE, None, Fixed([2], f32)],
            {},
            r"must have shape \[4\]",
        ),
        ("Resize", [IMAGE, None, f32([1] * 4)], {"mode": "area"}, '"area"'),
        (
            "GroupNormalization",
            [IMAGE, f32([1]), f32([1])],
            {"num_groups": 0},
            "num_groups",
        ),
        ("LRN", [IMAGE], {"size": 0}, "must be positive"),
        (
            "RNN",
            recurrent_inputs("RNN", 1),
            {"activations": ["Sine"]},
            '"Sine"',
        ),
        ("RNN", recurrent_inputs("RNN", 1), {"hidden_size": 4}, "input R"),
        (
            "RNN",
            [*recurrent_inputs("RNN", 2)[:2], floats(1, 3, 3)],
            {},
            "input W",
        ),
    ],
)
def test_a_wrong_node_is_refused_by_name(op, inputs, attributes, message):
    with pytest.raises(gearshift.Error, match=message):
        run(*node_model(op, inputs, **attributes))


@each(
    ("op", "inputs", "attributes"),
    [
        ("MaxUnpool", [f32([[[1]]]), np.int64([[[2]]])], {"kernel_shape": [2]}),
        ("RoiAlign", [IMAGE, f32([[0, 0, 1, 1]]), np.int64([1])], {}),
        ("NegativeLogLikelihoodLoss", [floats(1, 3), np.int64([3])], {}),
    ],
)
def test_an_index_out_of_range_fails_the_run(op, inputs, attributes):
    with pytest.raises(gearshift.Error, match="out of range"):
        run(*node_model(op, inputs, **attributes))
