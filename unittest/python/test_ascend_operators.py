"""Each of GraphEngine's operators, against NumPy."""

import math

import gearshift
import numpy as np
import pytest
from ascend_files import Graph, air, desc
from numpy.lib.stride_tricks import sliding_window_view

RNG = np.random.default_rng(9)


def floats(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int32)


def scalar(value, dtype=np.int32):
    return np.array(value, dtype)


def build(kind, operands, attrs, outputs=1, fed=(0,)):
    """An operand is an array, None, or an array and its layout."""
    graph, edges, feeds = Graph(), [], {}
    for i, operand in enumerate(operands):
        x, layout = operand if isinstance(operand, tuple) else (operand, "ND")
        if x is None:
            edges.append("")
        elif i in fed:
            feeds[f"x{i}"] = x
            edges.append(graph.data(f"x{i}", desc(x.shape, x.dtype, layout)))
        else:
            edges.append(graph.const(x, layout))
    graph.op(kind, *edges, name="y", **attrs)
    graph.returns(*[f"y:{i}" for i in range(outputs)])
    return gearshift.load(air(graph)), feeds


def windows(x, size, strides, pads, fill=0.0, dilation=1):
    """[N, C, H, W, kh, kw] of NCHW; pads are top, bottom, left, right."""
    x = np.pad(x, [(0, 0), (0, 0), pads[:2], pads[2:]], constant_values=fill)
    span = [(k - 1) * dilation + 1 for k in size]
    view = sliding_window_view(x, span, (2, 3))
    return view[:, :, :: strides[0], :: strides[1], ::dilation, ::dilation]


def conv(x, w, strides, pads, dilation=1):
    groups = x.shape[1] // w.shape[1]
    cells = windows(x, w.shape[2:], strides, pads, dilation=dilation)
    parts = zip(np.split(cells, groups, 1), np.split(w, groups), strict=True)
    return np.concatenate(
        [np.einsum("nchwij,ocij->nohw", *p) for p in parts], 1
    )


def scatter(x, w, stride, top, left, size):
    """The transposed convolution of NCHW x, cut to `size`."""
    out = np.zeros((len(x), w.shape[1], 40, 40), np.float32)
    for i, j in np.ndindex(x.shape[2:]):
        patch = out[:, :, i * stride :, j * stride :][
            :, :, : w.shape[2], : w.shape[3]
        ]
        patch += np.einsum("nc,coij->noij", x[:, :, i, j], w)
    return out[:, :, top : top + size[0], left : left + size[1]]


def nhwc(x):
    return np.ascontiguousarray(x.transpose(0, 2, 3, 1))


def hwcn(w):
    return np.ascontiguousarray(w.transpose(2, 3, 1, 0))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axes):
    return np.exp(x) / np.exp(x).sum(axes, keepdims=True)


def normalized(x, axes, epsilon):
    spread = x.var(axes, keepdims=True)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(spread + epsilon)


def resized(x, axis, positions):
    grid = np.arange(x.shape[axis])
    return np.apply_along_axis(lambda v: np.interp(positions, grid, v), axis, x)


X, Y, ROW = floats(2, 3, 4), floats(2, 3, 4), floats(4)
IMAGE, W, BIAS = floats(2, 4, 7, 6), floats(6, 4, 3, 2), floats(6)
CHW, HWC = (IMAGE, "NCHW"), (nhwc(IMAGE), "NHWC")
UP, DEPTHWISE = floats(4, 3, 3, 3), floats(8, 1, 3, 3)
SCALE, OFFSET, MEAN, VARIANCE = floats(4), floats(4), floats(4), abs(floats(4))
A, B, DENSE = floats(3, 4), floats(5, 4), floats(5, 12)
ERF = np.vectorize(math.erf)
ROOT = np.sqrt((X**2).mean(-1, keepdims=True) + 1e-6)
PICKS = np.array([[2, 0], [1, 3]], np.int32)
SAME = {"strides": [1, 2, 2, 1], "pads": [0] * 4, "padding": "SAME"}
POOL = {"ksize": [1, 1, 3, 3], "strides": [1, 1, 2, 2], "pads": [1, 0, 1, 1]}
TF_POOL = {"ksize": [1, 3, 3, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}


def pooled(pads, fill):
    return windows(IMAGE, (3, 3), (2, 2), pads, fill)


def batch_norm(mean, variance, epsilon):
    return (nhwc(IMAGE) - mean) / np.sqrt(variance + epsilon) * SCALE + OFFSET


# fmt: off
CASES = [
    ("Conv2D", [CHW, (W, "NCHW"), BIAS, None],
     {"strides": [1, 1, 2, 1], "pads": [1, 0, 2, 1], "data_format": "NHWC"},
     conv(IMAGE, W, (2, 1), [1, 0, 2, 1]) + BIAS[:, None, None]),
    ("Conv2D", [HWC, (hwcn(W), "HWCN")], SAME,
     nhwc(conv(IMAGE, W, (2, 2), [1, 1, 0, 0]))),
    ("Conv2D", [CHW, (W[:, :2], "NCHW")],
     {"strides": [1] * 4, "dilations": [1, 1, 2, 2], "groups": 2},
     conv(IMAGE, W[:, :2], (1, 1), [0] * 4, dilation=2)),
    ("DepthwiseConv2D", [HWC, (hwcn(DEPTHWISE).reshape(3, 3, 4, 2), "HWCN")],
     SAME, nhwc(conv(IMAGE, DEPTHWISE, (2, 2), [1, 1, 0, 1]))),
    ("Conv2DBackpropInputD", [(hwcn(UP), "HWCN"), HWC],
     SAME | {"input_size": [2, 13, 12, 3]},
     nhwc(scatter(IMAGE, UP, 2, 1, 0, (13, 12)))),
    ("Conv2DBackpropInput", [ints(2, 3, 15, 12), (UP, "NCHW"), CHW],
     {"strides": [1, 1, 2, 2], "pads": [1, 0, 0, 1]},
     scatter(IMAGE, UP, 2, 1, 0, (15, 12))),
    ("Conv2DTranspose", [ints(0, 0, 0, 0), CHW, (UP, "NCHW"), BIAS[:3]],
     {"strides": [1, 1, 2, 2], "pads": [1] * 4, "output_padding": [0, 0, 1, 0]},
     scatter(IMAGE, UP, 2, 1, 1, (14, 11)) + BIAS[:3, None, None]),
    ("BiasAdd", [IMAGE, ROW], {"data_format": "NCHW"},
     IMAGE + ROW[:, None, None]),
    ("BiasAdd", [X, ROW], {}, X + ROW),
    ("BatchNorm", [HWC, SCALE, OFFSET, MEAN, VARIANCE], {"is_training": False},
     batch_norm(MEAN, VARIANCE, 1e-4)),
    ("BatchNorm", [HWC, SCALE, OFFSET], {},
     normalized(nhwc(IMAGE), (0, 1, 2), 1e-4) * SCALE + OFFSET),
    ("BNInfer", [CHW, SCALE, OFFSET, MEAN, VARIANCE], {"epsilon": 0.5},
     batch_norm(MEAN, VARIANCE, 0.5).transpose(0, 3, 1, 2)),
    ("BNInference", [HWC, MEAN, VARIANCE, np.float32([4]), SCALE, OFFSET], {},
     batch_norm(MEAN / 4, VARIANCE / 4, 1e-5)),
    ("BNInference", [HWC, MEAN, VARIANCE, np.float32([1])], {},
     (nhwc(IMAGE) - MEAN) / np.sqrt(VARIANCE + 1e-5)),
    ("LayerNorm", [X, SCALE, OFFSET], {"begin_params_axis": -1},
     [normalized(X, None, 1e-7) * SCALE + OFFSET,
      X.mean(keepdims=True), X.var(keepdims=True)]),
    ("LayerNormV3", [X, SCALE, OFFSET], {"begin_norm_axis": -1},
     [normalized(X, -1, 1e-5) * SCALE + OFFSET, X.mean(-1, keepdims=True),
      (X.var(-1, keepdims=True) + 1e-5) ** -0.5]),
    ("RmsNorm", [X, SCALE], {}, [X / ROOT * SCALE, 1 / ROOT]),
    ("MaxPool", [HWC], TF_POOL, nhwc(pooled([1, 1, 0, 1], -9).max((4, 5)))),
    ("AvgPool", [HWC], TF_POOL,
     nhwc(np.nanmean(pooled([1, 1, 0, 1], np.nan), (4, 5)))),
    ("MaxPoolV3", [CHW], POOL, pooled([1, 0, 1, 1], -9).max((4, 5))),
    ("MaxPoolV3", [CHW], POOL | {"ceil_mode": True},
     pooled([1, 1, 1, 2], -9).max((4, 5))),
    ("MaxPoolV3", [CHW], POOL | {"padding_mode": "VALID"},
     pooled([0] * 4, 0).max((4, 5))),
    ("AvgPoolV2", [CHW], POOL | {"exclusive": False},
     pooled([1, 0, 1, 1], 0).mean((4, 5))),
    ("AvgPoolV2", [CHW], POOL | {"divisor_override": 2},
     pooled([1, 0, 1, 1], 0).sum((4, 5)) / 2),
    ("AvgPoolV2", [CHW], POOL | {"global_pooling": True},
     IMAGE.mean((2, 3), keepdims=True)),
    ("Pooling", [CHW], {"window": [3, 3], "stride": [2, 2]},
     pooled([0, 0, 0, 1], -9).max((4, 5))),
    ("Pooling", [CHW],
     {"mode": 1, "window": [3, 3], "stride": [2, 2], "ceil_mode": 1,
      "pad": [1, 1, 0, 0]},
     pooled([1, 1, 0, 0], 0).mean((4, 5))),
    ("MatMul", [A, B], {"transpose_x2": True}, A @ B.T),
    ("MatMulV2", [A.T, B.T, BIAS[:5]], {"transpose_x1": True},
     A @ B.T + BIAS[:5]),
    ("BatchMatMulV2", [X, Y], {"adj_x1": True}, X.transpose(0, 2, 1) @ Y),
    ("FullyConnection", [X, DENSE, BIAS[:5]], {"num_output": 5},
     X.reshape(2, 12) @ DENSE.T + BIAS[:5]),
    ("FullyConnection", [X, B.T],
     {"num_output": 5, "transpose": True, "axis": 2},
     X @ B.T),
    ("AddV2", [X, ROW], {}, X + ROW),
    ("Sub", [X, ROW], {}, X - ROW),
    ("Mul", [X, ROW], {}, X * ROW),
    ("RealDiv", [X, ROW], {}, X / ROW),
    ("Pow", [abs(X), ROW], {}, abs(X) ** ROW),
    ("Maximum", [X, Y], {}, np.maximum(X, Y)),
    ("Minimum", [X, Y], {}, np.minimum(X, Y)),
    ("Equal", [ints(1, 2), ints(2)], {}, np.array([False, True])),
    ("Adds", [X], {"value": 1.5}, X + 1.5),
    ("Muls", [X], {"value": 1.5}, X * 1.5),
    ("AddN", [X, Y, X], {"N": 3}, 2 * X + Y),
    ("Eltwise", [X, Y], {"coeff": [2.0, -1.0]}, 2 * X - Y),
    ("Eltwise", [X, Y], {"mode": 0, "coeff": []}, X * Y),
    ("Eltwise", [X, Y], {"mode": 2}, np.maximum(X, Y)),
    ("Relu", [X], {}, X.clip(0)),
    ("Relu6", [X * 9], {}, (X * 9).clip(0, 6)),
    ("Sigmoid", [X], {}, sigmoid(X)),
    ("Tanh", [X], {}, np.tanh(X)),
    ("Erf", [X], {}, ERF(X)),
    ("Sqrt", [abs(X)], {}, abs(X) ** 0.5),
    ("Rsqrt", [abs(X)], {}, abs(X) ** -0.5),
    ("Square", [X], {}, X * X),
    ("Neg", [X], {}, -X),
    ("Abs", [X], {}, abs(X)),
    ("Identity", [X], {}, X),
    ("HardSwish", [X], {}, X * (X / 6 + 0.5).clip(0, 1)),
    ("HardSigmoid", [X], {"alpha": 0.25}, (X / 4 + 0.5).clip(0, 1)),
    ("LeakyRelu", [X], {}, X.clip(0)),
    ("LeakyRelu", [X], {"negative_slope": 0.25}, np.maximum(X, X / 4)),
    ("Swish", [X], {"scale": 2.0}, X * sigmoid(2 * X)),
    ("Gelu", [X], {}, X * (1 + ERF(X / 2**0.5)) / 2),
    ("GeluV2", [X], {"approximate": "tanh"},
     X * (1 + np.tanh((2 / np.pi) ** 0.5 * (X + 0.044715 * X**3))) / 2),
    ("FastGelu", [X], {}, X * sigmoid(1.702 * X)),
    ("Exp", [X], {}, np.exp(X)),
    ("Exp", [X], {"base": 2.0, "scale": 0.5, "shift": 1.0}, 2 ** (X / 2 + 1)),
    ("ClipByValue", [X, ROW - 1, ROW], {}, X.clip(ROW - 1, ROW)),
    ("PRelu", [CHW, ROW], {},
     np.where(IMAGE < 0, IMAGE * ROW[:, None, None], IMAGE)),
    ("SoftmaxV2", [X], {}, softmax(X, -1)),
    ("LogSoftmaxV2", [X], {"axes": [0, 2]}, np.log(softmax(X, (0, 2)))),
    ("ReduceMean", [X, ints()], {}, X),
    ("ReduceMeanD", [X], {"axes": []}, X.mean()),
    ("ReduceSum", [X, ints(0, -1)], {"keep_dims": True},
     X.sum((0, 2), keepdims=True)),
    ("ReduceMax", [X], {"axes": 1}, X.max(1)),
    ("ArgMaxV2", [X, scalar(1)], {}, X.argmax(1)),
    ("ArgMaxD", [X], {"dimension": -1, "outs": [desc((2, 3), "int32")]},
     X.argmax(-1).astype(np.int32)),
    ("Reshape", [X, ints(0, -1)], {}, X.reshape(2, 12)),
    ("Reshape", [X, ints(3, 1)], {"axis": 1, "num_axes": 1},
     X.reshape(2, 3, 1, 4)),
    ("Flatten", [X], {"axis": 2}, X.reshape(6, 4)),
    ("FlattenV2", [IMAGE], {"end_axis": 2}, IMAGE.reshape(2, 28, 6)),
    ("Squeeze", [X[:1, :1]], {}, X[0, 0]),
    ("Squeeze", [X[:1, :1]], {"axis": [1]}, X[:1, 0]),
    ("Unsqueeze", [X], {"axes": [0, -1]}, X[None, ..., None]),
    ("ExpandDims", [X, scalar(-2)], {}, X[:, :, None]),
    ("Transpose", [X, ints(2, 0, 1)], {}, X.transpose(2, 0, 1)),
    ("Permute", [X], {"order": [1]}, X.transpose(1, 0, 2)),
    ("Concat", [scalar(1), X, Y], {"N": 2}, np.concatenate([X, Y], 1)),
    ("Concat", [X, Y], {"N": 2, "concat_dim": 1}, np.concatenate([X, Y], 1)),
    ("ConcatV2", [X, Y, scalar(-1)], {"N": 2}, np.concatenate([X, Y], 2)),
    ("ConcatV2D", [X, Y], {"concat_dim": 0}, np.concatenate([X, Y])),
    ("Split", [scalar(2), X], {"num_split": 2}, np.split(X, 2, 2)),
    ("SplitD", [X], {"num_split": 3, "split_dim": 1}, np.split(X, 3, 1)),
    ("SplitV", [X, ints(-1, 3), scalar(-1)], {"num_split": 2},
     np.split(X, [1], 2)),
    ("Pack", [X, Y], {"axis": -1, "N": 2}, np.stack([X, Y], -1)),
    ("Unpack", [X], {"axis": 1, "num": 3}, list(X.transpose(1, 0, 2))),
    ("Slice", [X, ints(1, 1, 1), ints(1, -1, 2)], {}, X[1:, 1:, 1:3]),
    ("StridedSlice", [X, ints(0, -1), ints(0, 0), ints(1, -1)],
     {"begin_mask": 1, "end_mask": 3}, X[:, ::-1]),
    ("StridedSliceD", [X],
     {"begin": [1, 0, 0, 1], "end": [2, 0, 0, 4], "strides": [1, 1, 1, 2],
      "shrink_axis_mask": 1, "ellipsis_mask": 2, "new_axis_mask": 4},
     X[1, ..., None, 1::2]),
    ("StridedSliceV2", [X, ints(1), ints(3), ints(-1)], {}, X[..., 1:3]),
    ("Gather", [X, ints(1, 0, 1)], {}, X[[1, 0, 1]]),
    ("GatherV2", [X, PICKS, scalar(2)], {}, X[..., PICKS]),
    ("GatherV2D", [X, PICKS], {"axis": 2, "batch_dims": 1},
     np.stack([X[i][:, PICKS[i]] for i in range(2)])),
    ("Pad", [A, PICKS], {}, np.pad(A, PICKS)),
    ("PadD", [A], {"paddings": PICKS.tolist()}, np.pad(A, PICKS)),
    ("PadV3", [A, ints(2, 1, 0, 3)],
     {"mode": "reflect", "paddings_contiguous": False},
     np.pad(A, PICKS, "reflect")),
    ("PadV3", [A, PICKS, scalar(7, np.float32)], {},
     np.pad(A, PICKS, constant_values=7)),
    ("Tile", [A, ints(2, 1, 3)], {}, np.tile(A, (2, 1, 3))),
    ("TileD", [X], {"multiples": [2, 2]}, np.tile(X, (2, 2))),
    ("BroadcastTo", [ROW, ints(2, 4)], {}, np.stack([ROW, ROW])),
    ("Fill", [ints(2, 1), scalar(7)], {}, ints([7], [7])),
    ("OneHot", [ints(2, -1), scalar(3), scalar(5), scalar(1)], {},
     ints([1, 1, 5], [1, 1, 1])),
    ("OneHotD", [ints(1), scalar(5), scalar(1)], {"depth": 2, "axis": 0},
     ints([1], [5])),
    ("Select", [np.array([True, False]), X, Y], {}, np.stack([X[0], Y[1]])),
    ("SelectV2", [ROW > 0, X, Y], {}, np.where(ROW > 0, X, Y)),
    ("ResizeBilinearV2", [CHW, ints(7, 12)], {},
     resized(IMAGE, 3, np.arange(12) / 2)),
    ("ResizeBilinearV2D", [HWC], {"size": [14, 6], "half_pixel_centers": True},
     nhwc(resized(IMAGE, 2, np.arange(14) / 2 - 0.25))),
    ("ResizeNearestNeighborV2D", [CHW], {"size": [7, 3], "align_corners": True},
     IMAGE[..., [0, 3, 5]]),
    ("ResizeNearestNeighborV2", [CHW, ints(7, 4)], {"half_pixel_centers": True},
     IMAGE[..., [0, 2, 3, 5]]),
    ("Cast", [X * 9], {"dst_type": 3}, (X * 9).astype(np.int32)),
    ("Shape", [X], {}, ints(2, 3, 4)),
    ("TransData", [CHW], {"src_format": "NCHW", "dst_format": "NHWC"},
     nhwc(IMAGE)),
]
# fmt: on


def check(outputs, expected):
    for actual, wanted in zip(outputs.values(), expected, strict=True):
        assert actual.shape == wanted.shape
        assert actual.dtype == (
            np.float32 if wanted.dtype.kind == "f" else wanted.dtype
        )
        np.testing.assert_allclose(actual, wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_operator(case):
    kind, operands, attrs, expected = case
    expected = expected if isinstance(expected, list) else [expected]
    first = operands[0][0] if isinstance(operands[0], tuple) else operands[0]
    leads_with_shape = first.dtype == np.int32 and kind != "Equal"
    fed = (1,) if leads_with_shape and not kind.startswith("OneHot") else (0,)
    graph, feeds = build(kind, operands, attrs, len(expected), fed)
    assert [tuple(o.shape) for o in graph.outputs] == [
        e.shape for e in expected
    ]
    check(graph.compile(threads=1).run(feeds), expected)


FED_SHAPES = {
    "BroadcastTo",
    "Pad",
    "PadV3",
    "Reshape",
    "Slice",
    "SplitV",
    "StridedSlice",
    "Tile",
}


@pytest.mark.parametrize(
    "case", [c for c in CASES if c[0] in FED_SHAPES], ids=lambda case: case[0]
)
def test_shape_operands_may_be_computed(case):
    kind, operands, attrs, expected = case
    expected = expected if isinstance(expected, list) else [expected]
    fed = (0, 1, 2) if "Slice" in kind else (0, 1)
    graph, feeds = build(kind, operands, attrs, len(expected), fed)
    check(graph.compile(threads=1).run(feeds), expected)


@pytest.mark.parametrize(
    ("kind", "operands", "attrs", "reason"),
    [
        ("Conv2D", [CHW, (W, "NCHW")], {}, '"strides" is missing'),
        ("Conv2D", [CHW, W], {"strides": [1] * 4}, "in ND as NCHW"),
        ("Conv2D", [CHW, (W, "NCHW")], SAME, "must be 1 for N and C"),
        ("MatMulV2", [A, B.T, None, ROW], {}, "input 3 is not supported"),
        ("Relu", [X], {"new": 1, "_ir_attr_names": ["new"]}, '"new" is not'),
        ("Mystery", [X], {}, "unknown operator"),
    ],
)
def test_what_is_not_understood_is_refused(kind, operands, attrs, reason):
    graph, _ = build(kind, operands, attrs)
    with pytest.raises(gearshift.Error, match=reason):
        graph.compile()


def test_nearest_steps_in_float32_as_tensorflow_does():
    for size, to in [(14, 46), (26, 22), (6, 74), (2, 82)]:
        row = np.arange(size, dtype=np.float32).reshape(1, 1, 1, size)
        step = np.float32(size) / np.float32(to)
        cells = np.floor(np.arange(to, dtype=np.float32) * step)
        operands = [(row, "NCHW"), ints(1, to)]
        graph, feeds = build("ResizeNearestNeighborV2", operands, {})
        check(graph.compile(threads=1).run(feeds), [cells.reshape(1, 1, 1, to)])


def test_notes_and_attributes_that_are_off_are_passed_over():
    attrs = {"imply_type": 1, "new": False, "_ir_attr_names": ["new"]}
    assert not build("Relu", [X], attrs)[0].unsupported
