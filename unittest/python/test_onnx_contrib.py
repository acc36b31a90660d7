"""What ONNX Runtime's optimisers, quantisers and model builder write."""

import copy
import re
from pathlib import Path

import gearshift
import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper
from onnx_nodes import Fixed, check, floats, integers, node_model
from onnx_testing import assert_gives, load, run_onnx_runtime
from onnxruntime.capi import _pybind_state

each = pytest.mark.parametrize
MS = "com.microsoft."
IMAGE = floats(2, 4, 7, 6)
TOKENS = floats(2, 3, 12)


def cases(*rows):
    return each(("op", "inputs", "options"), rows, ids=[r[0] for r in rows])


def test_each_cpu_kernel_is_supported_or_said_to_be_left_out():
    page = (Path(__file__).parents[2] / "docs" / "operators.md").read_text()
    omitted = page.split("## Left out of ONNX")[1].split("\n## ")[0]
    listed = set(re.findall(r"[\w.]+", omitted))
    for domain, names in re.findall(
        r"## ONNX:? ?(\S*) \(\d+\)\n\n([^#]+)", page
    ):
        listed |= {
            f"{domain}.{n}".lstrip(".") for n in re.findall(r"\w+", names)
        }
    kernels = {
        f"{kernel.domain}.{kernel.op_name}".lstrip(".")
        for kernel in _pybind_state.get_all_opkernel_def()
        if kernel.provider == "CPUExecutionProvider"
    }
    assert len(kernels) > 300
    assert kernels <= listed


def test_an_operator_that_is_left_out_names_the_remedy():
    model, _ = node_model("com.microsoft.nchwc.ReorderInput", [IMAGE])
    with pytest.raises(gearshift.Error, match="ORT_ENABLE_EXTENDED"):
        load(model).compile()


@cases(
    ("Affine", [IMAGE], {"alpha": 2.0, "beta": -1.0}),
    ("Crop", [IMAGE], {"border": [1, 2, 0, 3]}),
    ("Crop", [IMAGE], {"border": [1, 2, 0, 0], "scale": [3, 4]}),
    ("DynamicSlice", [IMAGE, np.int64([1]), np.int64([-1]), np.int64([2])], {}),
    ("ImageScaler", [IMAGE], {"scale": 0.5, "bias": [1.0, 2.0, 3.0, 4.0]}),
    ("ParametricSoftplus", [IMAGE], {"alpha": 2.0, "beta": 0.5}),
    ("Scale", [IMAGE], {"scale": 3.0}),
    ("ScaledTanh", [IMAGE], {"alpha": 2.0, "beta": 0.5}),
)
def test_experimental_operator(op, inputs, options):
    check(op, inputs, version=9, **options)


BOXES = np.float32([[0, 0, 1, 1], [0.2, 0.7, 1.3, 0.1], [-0.2, 0.1, 0.55, 0.9]])
BYTES = integers(np.uint8, 1, 5, 6, 4)
BRANCHES = floats(2, 3, 3, 4)
ANGLES = [np.cos(floats(9, 3)), np.sin(floats(9, 3))]
POSITIONS = integers(np.int64, 3, 2, 3, low=0, high=8)
IDS = integers(np.int64, 2, 30, low=0, high=3)


@cases(
    ("BranchwiseRMSNorm", [BRANCHES, floats(3, 4)], {}),
    ("BranchwiseRMSNorm", [TOKENS, floats(4)], {"num_branches": 3}),
    ("CDist", [floats(4, 5), floats(3, 5)], {"metric": "sqeuclidean"}),
    (
        "CDist",
        [floats(4, 5).astype("d"), floats(3, 5).astype("d")],
        {"metric": "euclidean"},
    ),
    (
        "ConvTransposeWithDynamicPads",
        [IMAGE, floats(4, 3, 3, 2), np.int64([1, 0, 2, 1]), floats(3)],
        {"strides": [2, 2]},
    ),
    *[
        (
            "CropAndResize",
            [IMAGE, BOXES, np.int32([1, 0, 1]), np.int32(size)],
            {"mode": mode, "extrapolation_value": 9.0},
        )
        for mode in ("bilinear", "nearest")
        for size in ([5, 4], [1, 3])
    ],
    ("DynamicTimeWarping", [floats(7, 11)], {}),
    ("DynamicTimeWarping", [floats(1, 9, 4).round()], {}),
    (
        "EngramGate",
        [BRANCHES, BRANCHES[::-1], floats(2, 3, 4), *floats(3, 3, 4)],
        {"outputs": 2},
    ),
    ("ExpandDims", [IMAGE, np.array(-2, np.int32)], {}),
    *[
        (
            "FusedGemm",
            [floats(3, 4), floats(5, 4), floats(5)],
            {"transB": 1, "alpha": 0.5, **activation},
        )
        for activation in (
            {"activation": "Relu"},
            {"activation": "Softsign"},
            {"activation": "LeakyRelu", "activation_alpha": 0.2},
            {
                "activation": "Selu",
                "activation_alpha": 2.0,
                "activation_gamma": 0.5,
            },
        )
    ],
    ("FusedConv", [IMAGE, floats(3, 4, 3, 3)], {"activation": "HardSwish"}),
    ("GatedAdd", [TOKENS, TOKENS[::-1], floats(2, 3, 1)], {}),
    ("GatedRMSNorm", [TOKENS, floats(4), TOKENS[::-1]], {}),
    ("GatedRMSNorm", [TOKENS, floats(12), TOKENS], {"activation": "sigmoid"}),
    ("GatherND", [IMAGE, np.int32([[1, 2], [0, 3]])], {}),
    ("GridSample", [IMAGE, floats(2, 3, 3, 2)], {"padding_mode": "border"}),
    (
        "HyperConnectionPreMix",
        [BRANCHES, floats(2, 3, 3)],
        {"reduction_scale": 0.5},
    ),
    ("HyperConnectionPreMix", [TOKENS, TOKENS[::-1]], {"num_branches": 3}),
    (
        "HyperConnectionPostMix",
        [BRANCHES, floats(2, 3, 4), floats(2, 3, 3, 1), floats(2, 3, 3, 3)],
        {},
    ),
    (
        "HyperConnectionPostMix",
        [TOKENS, floats(2, 3, 4), floats(2, 3, 3)],
        {"num_branches": 3},
    ),
    ("Inverse", [floats(2, 4, 4) + 3 * np.eye(4, dtype="f")[::-1]], {}),
    (
        "LinearAttentionGate",
        [TOKENS, floats(12), floats(12, seed=1), TOKENS],
        {"outputs": 2},
    ),
    (
        "MRotaryEmbedding",
        [TOKENS, POSITIONS, *ANGLES],
        {"mrope_section": [1, 1, 1], "num_heads": 2},
    ),
    (
        "MRotaryEmbedding",
        [floats(2, 2, 3, 8), POSITIONS, *ANGLES],
        {
            "mrope_section": [2, 1, 0],
            "mrope_layout": 1,
            "interleaved": 1,
            "rotary_embedding_dim": 6,
            "num_heads": 2,
            "scale": 2.0,
        },
    ),
    (
        "MatMulInteger16",
        [integers(np.int16, 3, 2), integers(np.int16, 2, 5)],
        {},
    ),
    (
        "MoEGroupRouter",
        [TOKENS, floats(12) / 9],
        {"top_k": 3, "n_group": 4, "topk_group": 2},
    ),
    (
        "MoEGroupRouter",
        [TOKENS, floats(12)],
        {"top_k": 3, "outputs": [False, True, True]},
    ),
    (
        "NGramHashMapping",
        [IDS, np.int64([3, -(2**62) - 1, 7]), np.int64([11, 13, 17, 19])],
        {"max_ngram_size": 3, "n_head_per_ngram": 2, "pad_id": 9, "outputs": 2},
    ),
    *[
        (
            "NGramRepeatBlock",
            [IDS[:, :length], floats(2, 5)],
            {"ngram_size": size},
        )
        for length, size in ((30, 3), (3, 1), (2, 4))
    ],
    ("NhwcMaxPool", [BYTES], {"kernel_shape": [2, 3], "pads": [1, 0, 0, 1]}),
    ("Pad", [floats(2, 3), np.int64([[0, 2, 1, 0]]), np.float32([5])], {}),
    (
        "QLinearConv",
        [
            BYTES,
            Fixed(0.02, "f"),
            Fixed(120, "B"),
            Fixed(integers(np.uint8, 3, 4, 2, 2)),
            Fixed(0.01, "f"),
            Fixed(128, "B"),
            Fixed(0.1, "f"),
            Fixed(128, "B"),
        ],
        {"channels_last": 1},
    ),
    ("Range", [np.array(2, np.int32), np.array(7, np.int32)], {}),
    ("ScaledSiLU", [TOKENS], {"alpha": 0.5}),
    ("ScaledSiLU", [TOKENS, np.array(3, np.float32)], {}),
    ("TransposeMatMul", [floats(4, 3), floats(4, 5)], {"transA": 1}),
    ("Trilu", [IMAGE, np.array(-1)], {"upper": 0}),
    ("UnfoldTensor", [IMAGE], {"dim": 2, "size": 3, "step": 2}),
    ("Unique", [np.float32([2, 1, 1, 3, 2])], {"outputs": 3}),
)
def test_operator(op, inputs, options):
    check(MS + op, inputs, **options)


@each("direction", ["forward", "reverse", "bidirectional"])
@each("dtype", [np.int8, np.uint8])
@each("is_full", [False, True], ids=["plain", "every input"])
def test_dynamically_quantised_lstm(direction, dtype, is_full):
    count = 2 if direction == "bidirectional" else 1
    # Products of 7 bits cannot saturate in ONNX Runtime's AVX2 kernel.
    limits = {"low": 0, "high": 63}
    w, r = (
        Fixed(integers(dtype, count, rows, 20, **limits)) for rows in (4, 5)
    )
    shape = (count, 20) if is_full and dtype is np.int8 else (count,)
    scale = Fixed(np.abs(floats(*shape)) / 200 + 0.002)
    zero = Fixed(np.full(shape, 0 if dtype is np.int8 else 30, dtype))
    states = [floats(count, 1, 5, seed=i) for i in (1, 2)]
    extra = [floats(count, 40), None, *states, floats(count, 15)]
    inputs = [floats(6, 1, 4), w, r, *(extra if is_full else [None] * 5)]
    check(
        MS + "DynamicQuantizeLSTM",
        [*inputs, scale, zero, scale, zero],
        outputs=3,
        hidden_size=5,
        direction=direction,
    )


def test_quantised_embedding():
    ids = integers(np.int32, 2, 3, low=0, high=1)
    tables = [
        Fixed(integers(np.uint8, *shape))
        for shape in ((5, 8), (3, 8), (2, 8), (8,), (8,))
    ]
    scales = [Fixed(0.01 * i, "f") for i in range(1, 6)]
    zeros = [Fixed(100 + i, "B") for i in range(5)]
    mask = np.int32([[1, 1, 0], [1, 0, 0]])
    check(
        MS + "QEmbedLayerNormalization",
        [ids, ids, *tables, mask, *scales, *zeros],
        outputs=2,
    )


@each("rule", ["linear", "gated_delta"])
@each(("queries", "keys", "values"), [(4, 2, 2), (2, 2, 4)])
def test_linear_attention(rule, queries, keys, values):
    gates = [-np.abs(floats(2, 5, values)), np.abs(floats(2, 5, values)) / 3]
    check(
        MS + "LinearAttention",
        [
            floats(2, 5, queries * 3),
            floats(2, 5, keys * 3, seed=1) / 2,
            floats(2, 5, values * 2),
            floats(2, values, 3, 2),
            *(gates if rule != "linear" else []),
        ],
        outputs=2,
        q_num_heads=queries,
        kv_num_heads=values,
        update_rule=rule,
    )


@each("gate", ["none", "softplus", "sigmoid"])
@each("form", ["dense", "flat", "packed"])
def test_gated_delta_net(gate, form):
    q, k, v = floats(2, 5, 2, 4), floats(2, 5, 2, 4, seed=1), floats(2, 5, 4, 3)
    given = [q, k, v, None, -np.abs(floats(2, 5, 4)), floats(2, 5, 4, seed=1)]
    if form == "packed":
        given[:3] = (
            np.concatenate([x.reshape(2, 5, -1) for x in (q, k, v)], 2),
            None,
            None,
        )
    if form == "flat":
        given = [x if x is None else x.reshape(10, *x.shape[2:]) for x in given]
    parameters = [floats(4), floats(4, seed=1)] if gate != "none" else []
    model, feeds = node_model(
        MS + "GatedDeltaNet",
        [*given, floats(2, 4, 3, 4), *parameters],
        outputs=2,
        gate_activation=gate,
        beta_activation="sigmoid",
        qk_l2_norm=1,
    )
    assert_gives(model, feeds, run_onnx_runtime(model, feeds), 2e-5)


EXPERTS, HIDDEN, INNER = 5, 64, 32
ROUTED = [floats(2, 4, HIDDEN), floats(8, EXPERTS)]
SWIGLU = {
    "activation_type": "swiglu",
    "swiglu_fusion": 1,
    "activation_alpha": 1.702,
    "activation_beta": 1.0,
    "swiglu_limit": 2.0,
}


@each(
    "activation",
    [{"activation_type": name} for name in ("relu", "gelu", "silu", "identity")]
    + [SWIGLU],
    ids=lambda given: given["activation_type"],
)
@each(("chosen", "normalizes"), [(1, 0), (2, 1), (3, 0)])
def test_mixture_of_experts(activation, chosen, normalizes):
    width = INNER * (2 if activation is SWIGLU else 1)
    weights = [
        floats(EXPERTS, width, HIDDEN) / 8,
        floats(EXPERTS, width),
        floats(EXPERTS, HIDDEN, INNER) / 6,
        floats(EXPERTS, HIDDEN, seed=1),
    ]
    for wrap in (Fixed, np.asarray):
        model, feeds = node_model(
            MS + "MoE",
            [*ROUTED, *map(wrap, weights)],
            k=chosen,
            normalize_routing_weights=normalizes,
            **activation,
        )
        assert_gives(model, feeds, run_onnx_runtime(model, feeds), 1e-4)


@each(("bits", "block"), [(4, None), (4, 16), (8, None), (2, 16)])
@each("has_zeros", [False, True])
@each("routing", ["plain", "normalised", "weighted"])
def test_quantised_mixture_of_experts(bits, block, has_zeros, routing):
    def layer(rows, depth):
        shape = (EXPERTS, rows, depth // block) if block else (EXPERTS, rows)
        packed = (*shape[:-1], -(-shape[-1] * bits // 8))
        return (
            Fixed(integers(np.uint8, EXPERTS, rows, depth * bits // 8)),
            Fixed(np.abs(floats(*shape)) / 2**bits / 3),
            Fixed(floats(EXPERTS, rows)),
            Fixed(integers(np.uint8, *packed)) if has_zeros else None,
        )

    first, second = layer(2 * INNER, HIDDEN), layer(HIDDEN, INNER)
    weights = (
        np.abs(floats(8, EXPERTS, seed=3)) if routing == "weighted" else None
    )
    model, feeds = node_model(
        MS + "QMoE",
        [
            *ROUTED,
            *first[:3],
            *second[:3],
            None,
            None,
            None,
            first[3],
            second[3],
            None,
            weights,
        ],
        k=2,
        expert_weight_bits=bits,
        block_size=block,
        normalize_routing_weights=int(routing != "plain"),
        **SWIGLU,
    )
    assert_gives(model, feeds, run_onnx_runtime(model, feeds), 1e-4)


# ONNX Runtime runs the rest only on GPUs, or only with IO binding. Its own
# standard operators, or NumPy, give their right values.
def standard(op, *inputs, **attributes):
    return run_onnx_runtime(*node_model(op, inputs, version=21, **attributes))[
        0
    ]


def assert_node_gives(op, inputs, want, **attributes):
    for dynamic in (False, True):
        model, feeds = node_model(
            MS + op, inputs, len(want), dynamic=dynamic, **attributes
        )
        assert_gives(model, feeds, want, 2e-5)


def last(x):
    return np.moveaxis(x, 1, -1)


def test_operators_of_diffusion_models():
    gain, shift, bias = floats(3, 4)
    skip = floats(2, 4)
    total = IMAGE + (skip + bias)[:, :, None, None]
    y = standard("GroupNormalization", total, gain, shift, num_groups=2)
    silu = y / (1 + np.exp(-y))
    assert_node_gives(
        "GroupNorm",
        [total, gain, shift],
        [y],
        groups=2,
        activation=0,
        channels_last=0,
    )
    assert_node_gives(
        "SkipGroupNorm",
        [last(IMAGE), gain, shift, skip, bias],
        [last(silu), last(total)],
        groups=2,
        activation=1,
    )
    w = floats(3, 4, 3, 2)
    want = standard("Conv", IMAGE, w, bias[:3], pads=[1, 0, 1, 0])
    assert_node_gives(
        "NhwcConv",
        [last(IMAGE), last(w), bias[:3]],
        [last(want)],
        pads=[1, 0, 1, 0],
    )
    bias = floats(12)
    assert_node_gives("BiasAdd", [TOKENS, bias, TOKENS], [2 * TOKENS + bias])
    left, right = np.split(TOKENS + bias, 2, -1)
    assert_node_gives(
        "BiasSplitGelu", [TOKENS, bias], [left * standard("Gelu", right)]
    )
    w = floats(12, 12)
    want = standard("Gelu", TOKENS @ w + bias, approximate="tanh")
    assert_node_gives("GemmFastGelu", [TOKENS, w, bias], [want])


def test_relative_position_bias():
    # T5's buckets for the distances 0 to 9, with 4 buckets for each direction.
    buckets = np.int64([0, 1, 2, 2, 2, 3, 3, 3, 3, 3])
    ahead = np.arange(10) - np.arange(10)[:, None]
    by_head = floats(3, 8)
    want = by_head[None, :, buckets[abs(ahead)] + 4 * (ahead > 0)]
    inputs = [by_head.reshape(8, 3), np.int64([10]), np.int64([10])]
    assert_node_gives(
        "RelativePositionBias",
        inputs,
        [want],
        max_distance=10,
        is_bidirectional=1,
    )


@each(("past", "count"), [(0, 50), (40, 1)])
def test_sparse_attention(past, count):
    caches = [floats(2, 2, 64, 8, seed=i) for i in (1, 2)]
    inputs = [
        floats(2, count, 32),
        floats(2, count, 16),
        floats(2, count, 16, seed=1),
        *caches,
        np.int32([[0, 1, 3, 5, 8], [0, 1, 3, 6, 9]]),
        np.int32([[0, 0, 1, 1, 2, 1, 2, 3, -1], [0, 0, 1, 0, 1, 2, 0, 2, 3]]),
        np.int32([past + count]),
        np.int32([past + count] * 2),
    ]
    model, feeds = node_model(
        MS + "SparseAttention",
        inputs,
        3,
        num_heads=4,
        kv_num_heads=2,
        sparse_block_size=16,
    )
    for output in model.graph.output:
        output.CopyFrom(helper.make_tensor_value_info(output.name, 1, None))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    binding = session.io_binding()
    values = {
        n: onnxruntime.OrtValue.ortvalue_from_numpy(x.copy())
        for n, x in feeds.items()
    }
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    binding.bind_output("y0")
    binding.bind_ortvalue_output("y1", values["x3"])
    binding.bind_ortvalue_output("y2", values["x4"])
    session.run_with_iobinding(binding)
    assert_gives(model, feeds, binding.copy_outputs_to_cpu(), 2e-5)


ANGLE_TABLES = [Fixed(floats(9, 3)), Fixed(floats(9, 3, seed=1))]
PROJECTION = [TOKENS, Fixed(floats(12, 36)), Fixed(floats(36))]


@cases(
    (
        "MeanVarianceNormalization",
        [IMAGE],
        {"version": 8, "across_channels": 1},
    ),
    (
        "MeanVarianceNormalization",
        [IMAGE],
        {"version": 8, "normalize_variance": 0},
    ),
    (
        MS + "FusedGemm",
        [floats(2, 5), floats(5, 3)],
        {"activation": "Tanh", "activation_beta": 2.0},
    ),
    (
        MS + "SkipLayerNormalization",
        [TOKENS, -TOKENS / 3, floats(12)],
        {"outputs": 4},
    ),
    (
        MS + "SkipSimplifiedLayerNormalization",
        [TOKENS, -TOKENS / 3, floats(12)],
        {"outputs": 4},
    ),
    (
        MS + "RotaryEmbedding",
        [TOKENS, np.int64([2]), *ANGLE_TABLES],
        {"scale": 2.0},
    ),
    (
        MS + "Attention",
        [*PROJECTION, np.int32([3, 2, 0, 3, 6, 0, 3, 6])],
        {"num_heads": 2},
    ),
)
def test_rarer_forms(op, inputs, options):
    check(op, inputs, 1e-4, **options)


@cases(
    ("Gemm", [floats(5), Fixed(floats(5, 3))], {}),
    ("Expand", [floats(1), np.array(3)], {}),
    (
        MS + "MultiHeadAttention",
        [TOKENS, floats(2, 5, 12), -floats(2, 5, 12)],
        {"outputs": 4, "num_heads": 2},
    ),
)
def test_forms_that_only_its_kernels_take(op, inputs, options):
    model, feeds = node_model(op, inputs, **options)
    for output in model.graph.output:
        output.type.tensor_type.elem_type = TensorProto.FLOAT
    shapeless = copy.deepcopy(model)
    for value in shapeless.graph.input:
        value.type.tensor_type.ClearField("shape")
    want = run_onnx_runtime(shapeless, feeds)
    for each_model in (model, shapeless):
        assert_gives(each_model, feeds, want)


@each(("gathered", "quantized"), [(0, 0), (1, 0), (1, 1)])
def test_a_table_may_be_quantised_along_any_axis(gathered, quantized):
    table = integers(np.int8, 32, 32, low=-8, high=7).astype(ml_dtypes.int4)
    scales = np.moveaxis(floats(2, 32), 0, quantized)
    check(
        MS + "GatherBlockQuantized",
        [Fixed(table), np.int64([[31, 0]]), Fixed(scales)],
        version=21,
        gather_axis=gathered,
        quantize_axis=quantized,
        block_size=16,
    )


@each(("bits", "dtype"), [(8, np.int8), (4, np.uint8)])
@each(("kind", "scales"), [("PER_TENSOR", 1), ("PER_CHANNEL", 16)])
@each("past", [0, 2])
def test_a_quantised_cache(bits, dtype, kind, scales, past):
    cache = integers(dtype, 1, 2, past, bits)
    scale = (1 + floats(scales) ** 2) / 2 ** (bits - 1)
    check(
        MS + "GroupQueryAttention",
        [
            *(floats(1, 3, 32), floats(1, 3, 16), floats(1, 3, 16, seed=1)),
            *(cache, ~cache, np.int32([past + 2]), np.array(past + 3, "i")),
            *[None] * 5,
            *(Fixed(scale), Fixed(2 * scale)),
        ],
        outputs=3,
        num_heads=4,
        kv_num_heads=2,
        k_quant_type=kind,
        v_quant_type=kind,
        kv_cache_bit_width=bits,
    )
