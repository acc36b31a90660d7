"""One-operator programs, for Gearshift and Paddle to run alike."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from paddle_files import Legacy, Long, Variable
from paddle_testing import normal

X = normal(2, 4, 7, 6)
POSITIVE = np.abs(X) + 0.5
FILTER = normal(6, 4, 3, 2)
UP_FILTER = normal(4, 3, 3, 2)
C4 = np.float32([0.5, 2, 1.5, 0.25])


def i32(*values):
    return np.int32(values)


def f32(*values):
    return np.float32(values)


def each(*values):
    """A list of tensors of one integer."""
    return [i32(value) for value in values]


_MAIN_OUTPUTS = {
    "conv": "Output",
    "grid_sampler": "Output",
    "batch_norm": "Y",
    "group_norm": "Y",
    "instance_norm": "Y",
    "layer_norm": "Y",
    "stack": "Y",
}
_SIDE_OUTPUTS = {
    "batch_norm": ("MeanOut", "VarianceOut", "SavedMean", "SavedVariance"),
    "layer_norm": ("Mean", "Variance"),
    "group_norm": ("Mean", "Variance"),
    "instance_norm": ("SavedMean", "SavedVariance"),
    "top_k_v2": ("Indices",),
    "dropout": ("Mask",),
    "max_pool2d_with_index": ("Mask",),
}
_SHAPE_KEEPERS = ("reshape2", "transpose2", "squeeze2", "flatten2", "_range")


@dataclass
class Case:
    kind: str
    arguments: dict

    def build(self, dynamic):
        """The program and its feeds. Arrays are inputs; the rest attributes.

        If `dynamic`, the first input's shape and the contents of all others
        are unknown, unless they are axes. Otherwise those are parameters.
        """
        program, feeds, inputs, attributes = Legacy(), {}, {}, {}
        arguments = dict(self.arguments)
        outputs = [f"y{i}" for i in range(arguments.pop("outputs", 1))]

        def add(name, array):
            if feeds and (
                not dynamic or name.lower().startswith(("ax", "dim"))
            ):
                return program.parameter(name, array)
            dims = [-1] * array.ndim if dynamic and not feeds else array.shape
            feeds[name] = array
            return program.feed(name, dims, array.dtype)

        for key, value in arguments.items():
            arrays = value if isinstance(value, list) and value else [value]
            if not isinstance(arrays[0], np.ndarray):
                attributes[key] = value
                continue
            names = [add(f"{key}{i}", array) for i, array in enumerate(arrays)]
            if key in ("dim", "axis"):
                attributes[key] = Variable(names[0])
            else:
                inputs[key] = names
        main = (v for k, v in _MAIN_OUTPUTS.items() if k in self.kind)
        sides = _SIDE_OUTPUTS.get(self.kind, ())
        if self.kind.endswith(_SHAPE_KEEPERS):
            sides = ("XShape",)
        slots = {next(main, "Out"): outputs} | {side: side for side in sides}
        if self.kind == "batch_norm":
            slots |= {"MeanOut": "Mean0", "VarianceOut": "Variance0"}
        program.op(self.kind, inputs, slots, **attributes)
        for name in outputs:
            program.fetch(name)
        return program, feeds


def op(kind, /, **arguments):
    return Case(kind, arguments)


def _windows():
    conv = {"Input": X, "Filter": FILTER}
    yield op("conv2d", **conv)
    yield op("conv2d", **conv, paddings=[0, 1, 2, 3], strides=[2, 1])
    yield op("conv2d", **conv, paddings=[1, 2], dilations=[2, 1])
    yield op(
        "conv2d", Input=normal(1, 5, 6, 4), Filter=FILTER, data_format="NHWC"
    )
    yield op("depthwise_conv2d", Input=X, Filter=normal(4, 1, 3, 3), groups=4)
    up = {"Input": X, "Filter": UP_FILTER, "strides": [2, 3]}
    for rule in ("SAME", "VALID"):
        padding = {"padding_algorithm": rule, "paddings": [1, 1]}
        yield op("conv2d", **conv, **padding, strides=[2, 2], dilations=[2, 2])
        yield op("conv2d_transpose", **up, **padding)
        yield op(
            "pool2d",
            X=X,
            pooling_type="avg",
            ksize=[3, 3],
            strides=[2, 2],
            **padding,
        )
    yield op("conv2d_transpose", **up, paddings=[1, 0, 0, 1], groups=2)
    yield op("conv2d_transpose", **up, output_padding=[1, 2], dilations=[2, 1])
    yield op("conv2d_transpose", **up, output_size=[14, 19], paddings=[1, 0])
    for how, exclusive in (("max", True), ("avg", True), ("avg", False)):
        pool = {"X": X, "pooling_type": how, "exclusive": exclusive}
        for ceil_mode, paddings in product((False, True), ([0, 0], [1, 1])):
            yield op(
                "pool2d",
                **pool,
                ksize=[4, 3],
                strides=[2, 2],
                paddings=paddings,
                ceil_mode=ceil_mode,
            )
        yield op("pool2d", **pool, ksize=[2, 2], strides=[2, 2])
        yield op("pool2d", **pool, ksize=[8, 3], strides=[2, 3])
        yield op("pool2d", **pool, ksize=[3, 3], paddings=[0, 1, 2, 0])
        yield op("pool2d", **pool, ksize=[-1, -1], global_pooling=True)
        yield op("pool2d", **pool, ksize=[2, 4], padding_algorithm="SAME")
    for cells in ([1, 1], [7, 3], [3, 4], [9, 1]):
        yield op("pool2d", X=X, pooling_type="avg", ksize=cells, adaptive=True)
        # Paddle's pool2d sizes an adaptive maximum, but slides a fixed window.
        yield op("max_pool2d_with_index", X=X, ksize=cells, adaptive=True)
    yield op(
        "pool2d",
        X=X,
        pooling_type="avg",
        exclusive=False,
        ksize=[2, 2],
        strides=[2, 2],
        paddings=[1, 1],
        ceil_mode=True,
    )
    yield op(
        "pool2d", X=X, pooling_type="max", ksize=[2, 2], data_format="NHWC"
    )
    yield op("pixel_shuffle", X=normal(1, 8, 2, 3), upscale_factor=2)
    yield op(
        "pixel_shuffle",
        X=normal(1, 2, 3, 8),
        upscale_factor=2,
        data_format="NHWC",
    )


def _interpolations():
    for method, version in product(("nearest", "bilinear"), ("", "_v2")):
        kind = f"{method}_interp{version}"
        scale = [1.7, 0.6] if version else 1.7
        for corners, mode in ((True, 1), (False, 0), (False, 1)):
            how = {
                "interp_method": method,
                "align_corners": corners,
                "align_mode": mode,
            }
            yield op(kind, X=X, **how, scale=scale)
            yield op(kind, X=X, **how, out_h=13, out_w=1)
            yield op(kind, X=X, **how, scale=[1.1, 1.1] if version else 1.1)
        yield op(kind, X=X, **how, scale=scale, OutSize=i32(9, 4))
        yield op(kind, X=X, **how, scale=scale, SizeTensor=each(9, 4))
        yield op(kind, X=X, **how, Scale=f32(2.5))
        yield op(kind, X=X, **how, out_h=3, out_w=9, data_layout="NHWC")


def _arithmetic():
    for name in ("add", "sub", "mul", "div", "max", "min", "pow", "mod"):
        yield op(f"elementwise_{name}", X=POSITIVE, Y=C4, axis=1)
    yield op("elementwise_sub", X=normal(4, 7), Y=X, axis=1)
    yield op("elementwise_sub", X=X, Y=normal(7, 1), axis=-1)
    yield op("elementwise_floordiv", X=i32(7, -7, 7, -7), Y=i32(2, 2, -2, -2))
    yield op("elementwise_mod", X=i32(7, -7, 7, -7), Y=i32(2, 2, -2, -2))
    for name in (
        "equal",
        "not_equal",
        "less_than",
        "less_equal",
        "greater_than",
        "greater_equal",
    ):
        yield op(name, X=i32(1, 2, 3), Y=i32(2))
    for name in (
        *("relu", "relu6", "sigmoid", "tanh", "exp", "abs", "silu", "swish"),
        *("hard_swish", "hard_sigmoid", "gelu", "leaky_relu", "softmax", "erf"),
        *("log_softmax", "floor", "ceil", "sin", "cos", "square", "assign"),
    ):
        yield op(name, X=5 * X)
    for name in ("sqrt", "rsqrt", "log", "reciprocal"):
        yield op(name, X=POSITIVE)
    yield op("gelu", X=X, approximate=True)
    yield op("hard_sigmoid", X=X, slope=0.7, offset=0.4)
    yield op("leaky_relu", X=X, alpha=0.3)
    yield op("prelu", X=X, Alpha=f32(0.3), mode="all")
    yield op("prelu", X=X, Alpha=C4, mode="channel")
    yield op("prelu", X=X, Alpha=normal(6), mode="channel", data_format="NHWC")
    yield op("prelu", X=X, Alpha=normal(1, 4, 7, 6), mode="element")
    yield op("softmax", X=X, axis=1)
    yield op("clip", X=X, min=-0.5, max=0.25)
    yield op("clip", X=X, min=-0.5, max=0.25, Max=f32(0.75))
    yield op("pow", X=POSITIVE, factor=1.5)
    yield op("scale", X=X, scale=2.0, bias=3.0, bias_after_scale=False)
    yield op("scale", X=X, scale=2.0, bias=3.0, ScaleTensor=f32(5))
    yield op("scale", X=i32(3, -3), scale=2.0, bias=1.0)
    for mode in ("downgrade_in_infer", "upscale_in_train"):
        yield op(
            "dropout",
            X=X,
            dropout_prob=0.2,
            is_test=True,
            dropout_implementation=mode,
        )
    yield op("cast", X=5 * X, in_dtype=5, out_dtype=3)
    yield op("sum", X=[X, POSITIVE, X])
    yield op("where", Condition=X > 0, X=X, Y=POSITIVE)
    yield op(
        "matmul",
        X=X,
        Y=normal(5, 7),
        transpose_X=True,
        transpose_Y=True,
        alpha=0.5,
    )
    yield op("matmul_v2", X=X, Y=normal(4, 5, 6), trans_y=True)
    yield op("matmul_v2", X=X, Y=normal(6), trans_y=True)
    yield op("mul", X=X, Y=normal(3, 14, 5), x_num_col_dims=2, y_num_col_dims=2)
    statistics = {"Scale": C4 - 1, "Bias": -C4, "Mean": C4 / 3, "Variance": C4}
    yield op("batch_norm", X=X, **statistics, is_test=True, epsilon=1e-3)
    yield op("batch_norm", X=normal(3, 4), **statistics, is_test=True)
    yield op(
        "batch_norm",
        X=normal(2, 3, 5, 4),
        **statistics,
        is_test=True,
        data_layout="NHWC",
    )
    yield op(
        "layer_norm", X=X, Scale=normal(42), Bias=-normal(42), begin_norm_axis=2
    )
    yield op("layer_norm", X=X, Bias=normal(6), begin_norm_axis=3)
    yield op("layer_norm", X=X)
    for name in ("mean", "sum", "max", "min", "prod"):
        yield op(f"reduce_{name}", X=X, dim=[-1, 1], keep_dim=True)
    yield op("reduce_mean", X=X, dim=[1], reduce_all=True)
    yield op("reduce_max", X=X, dim=[])
    yield op("reduce_sum", X=X, dim=i32(2))
    yield op("reduce_sum", X=i32(1, 2), dim=[0])
    yield op("arg_max", X=X, axis=Long(-2), keepdims=True, dtype=2)
    yield op("arg_max", X=X, axis=Long(1), flatten=True, keepdims=True)
    yield op("arg_min", X=X, axis=Long(1))


def _movement():
    yield op("reshape2", X=X, shape=[0, -1, 0, 2])
    yield op("reshape2", X=X, shape=[-1, -1], Shape=i32(0, -1))
    yield op("reshape2", X=X[:, :0], shape=[-1, -1], Shape=i32(0, 5))
    yield op(
        "reshape2",
        X=X,
        shape=[-1, -1, -1],
        Shape=i32(1, -1),
        ShapeTensor=each(-1, 0, 3),
    )
    yield op("transpose2", X=X, axis=[2, 0, 3, 1])
    yield op("flatten_contiguous_range", X=X, start_axis=1, stop_axis=-2)
    yield op("flatten2", X=X, axis=2)
    for axes in ([], [0, 1], [-2]):
        yield op("squeeze2", X=normal(1, 3, 1, 2), axes=axes)
    yield op("unsqueeze2", X=X, axes=[2, 0, -1, 1])
    yield op("unsqueeze2", X=X, AxesTensor=i32(1, 1))
    yield op("unsqueeze2", X=X, AxesTensorList=each(4, 0))
    yield op("concat", X=[X, POSITIVE], axis=-1)
    yield op("concat", X=[X, POSITIVE], axis=0, AxisTensor=i32(2))
    yield op("stack", X=[X, POSITIVE], axis=-2)
    # In a legacy program, Paddle 3.3 itself gets a negative axis wrong.
    yield op("split", X=X, num=3, axis=3, outputs=3)
    yield op("split", X=X, sections=[2, 2], axis=1, outputs=2)
    yield op("split", X=X, sections=[1, -1, 2], axis=2, outputs=3)
    yield op("split", X=X, num=2, AxisTensor=i32(3), outputs=2)
    yield op(
        "split",
        X=X,
        sections=[-1, -1],
        SectionsTensorList=each(-1, 2),
        axis=2,
        outputs=2,
    )
    yield op("slice", Input=X, axes=[3, 1], starts=[-4, 1], ends=[99, -1])
    yield op(
        "slice", Input=X, axes=[1], starts=[-1], ends=[4], decrease_axis=[1]
    )
    yield op(
        "slice",
        Input=X,
        axes=[1, 2],
        StartsTensor=i32(1, 2),
        EndsTensorList=each(3, -1),
        infer_flags=[-1, -1],
    )
    yield op(
        "strided_slice",
        Input=X,
        axes=[2, 3],
        starts=[0, 4],
        ends=[7, 0],
        strides=[3, -2],
        infer_flags=[1, 1],
    )
    yield op("shape", Input=X)
    for text in ("", "-inf", "nan", "2.5"):
        yield op(
            "fill_constant",
            ShapeTensor=i32(2, 3),
            dtype=5,
            value=7.0,
            str_value=text,
        )
    yield op(
        "fill_constant",
        ShapeTensorList=each(2, 1),
        dtype=3,
        value=1.0,
        str_value="123456789012",
    )
    yield op("fill_constant", ValueTensor=f32(4), shape=[Long(3)], dtype=5)
    yield op("fill_any_like", X=X, value=3.0, dtype=2)
    for mode in ("constant", "reflect", "replicate", "circular"):
        yield op(
            "pad3d",
            X=X[None],
            paddings=[1, 2, 3, 0, 2, 1],
            mode=mode,
            value=0.5,
        )
    yield op(
        "pad3d",
        X=X[None],
        Paddings=i32(1, 2, 3, 0, 2, 1),
        paddings=[0] * 6,
        data_format="NDHWC",
    )
    yield op("pad", X=X, paddings=[0, 1, 2, 0, 0, 0, 1, 3], pad_value=2.0)
    yield op("expand_v2", X=normal(3, 1), shape=[2, -1, 4])
    yield op("expand_v2", X=normal(3, 1), Shape=i32(2, -1, 4))
    yield op("expand_v2", X=normal(3, 1), expand_shapes_tensor=each(-1, 4))
    yield op("tile", X=X, repeat_times=[2, 1])
    yield op("tile", X=C4, repeat_times=[2, 3])
    yield op("gather", X=X, Index=i32(3, 0, 3), axis=2)
    yield op("gather", X=X, Index=i32(1, 0)[:, None])
    yield op("gather", X=X, Index=i32(1), Axis=i32(-1))
    yield op(
        "lookup_table_v2",
        Ids=np.int64([[2, 0, 1]]),
        W=normal(3, 5),
        padding_idx=Long(1),
    )


def _layers():
    for name in ("softplus", "mish", "elu"):
        yield op(name, X=9 * X)
    yield op("softplus", X=X, beta=2.0, threshold=1.0)
    yield op("elu", X=X, alpha=0.3)
    yield op("round", X=f32(0.5, 1.5, 2.5, -0.5, -2.5, 0.7))
    yield op("group_norm", X=X, Scale=C4, Bias=-C4, groups=2)
    yield op("instance_norm", X=X, Scale=C4, Bias=-C4, epsilon=1e-3)
    yield op("channel_shuffle", X=X, groups=2)
    volume = {"Input": normal(1, 2, 5, 6, 4), "Filter": normal(3, 2, 2, 3, 2)}
    steps = {"strides": [2, 1, 1], "dilations": [1, 1, 2]}
    yield op("conv3d", **volume, **steps, paddings=[1, 0, 2])
    yield op("conv3d", **volume, **steps, paddings=[1, 0, 2, 1, 0, 1])
    yield op("grid_sampler", X=X, Grid=normal(2, 3, 5, 2))
    for corners in (False, True):
        how = {"align_corners": corners, "interp_method": "bicubic"}
        yield op("bicubic_interp_v2", X=X, **how, out_h=11, out_w=4)
        yield op("bicubic_interp_v2", X=X, **how, scale=[1.7, 0.6])
        how["interp_method"] = "linear"
        yield op("linear_interp_v2", X=X[0], **how, out_w=11, align_mode=0)
        yield op("linear_interp_v2", X=X[0], **how, scale=[1.7])


def _indexing():
    yield op("range", Start=f32(1), End=f32(4), Step=f32(0.7))
    yield op("gather_nd", X=X, Index=np.int64([[1, 3], [0, 2]]))
    yield op("expand_as_v2", X=normal(7, 1), target_shape=[2, 7, 3])
    yield op("roll", X=X, shifts=[Long(-9), Long(2)], axis=[Long(2), Long(1)])
    yield op("flip", X=X, axis=[1, -1])
    yield op("tril_triu", X=X, diagonal=-1, lower=True)
    yield op("tril_triu", X=X, diagonal=1, lower=False)
    yield op("size", Input=X)
    for name in ("and", "or", "xor"):
        yield op(f"bitwise_{name}", X=i32(12, -5), Y=i32(10))
    yield op("bitwise_not", X=i32(12, -5))
    yield op("reduce_any", X=X > 1, dim=[1])
    yield op("reduce_all", X=X > -2, dim=[-1], keep_dim=True)
    yield op("top_k_v2", X=X, k=2, axis=2, largest=False)
    yield op("cumsum", X=X, axis=2, exclusive=True, reverse=True)
    yield op("p_norm", X=X, porder=3.0, axis=1, keepdim=True)
    bounds = {"axes": [Long(2)], "starts": [Long(1)], "ends": [Long(6)]}
    yield op(
        "set_value", Input=X, **bounds, steps=[Long(2)], ValueTensor=normal(6)
    )


LEGACY = [
    *_windows(),
    *_interpolations(),
    *_arithmetic(),
    *_movement(),
    *_layers(),
    *_indexing(),
]

# What Paddle 3 exports from these expressions over PIR_FEEDS, with P for
# paddle and F for its functional layers.
PIR_FEEDS = {
    "x": X,
    "w": FILTER,
    "up": UP_FILTER,
    "c": C4,
    "s": np.array(0.5, np.float32),
    "i": i32(3),
    "k": np.int64([3, 0]),
}
PIR = [
    "x + s, x - s, x * x, x / s, P.maximum(x, s), P.minimum(x, s), x // s",
    "P.pow(x.abs(), x), P.pow(x, 2), P.pow(x.abs(), 1.5), P.add_n([x, x])",
    "F.relu(x), F.relu6(9 * x), F.sigmoid(x), x.tanh(), x.exp(), F.silu(x)",
    "F.hardswish(5 * x), F.hardsigmoid(5 * x), F.swish(x), c.sqrt()",
    "F.leaky_relu(x, 0.3), F.gelu(x), F.gelu(x, True), F.prelu(x, c)",
    "F.softmax(x, 1), F.log_softmax(x), P.clip(x, -1, s), P.clip(x, max=0)",
    "P.scale(x, s, 2.0), P.scale(x, 3, 2, False), P.increment(s * 2)",
    "[F.dropout(x, 0.2, training=False, mode=m) for m in"
    " ('downscale_in_infer', 'upscale_in_train')]",
    "[x.abs().cast(t).cast('float32') for t in"
    " ('float16', 'float64', 'int8', 'int16', 'uint8', 'int64', 'bool')]",
    "P.where((x > s).logical_and((x >= 1).logical_not()), x, -x)",
    "(x < 0).logical_or(x == 1), x <= 0, x != s, k % 2",
    "F.conv2d(x, w, stride=2, padding=[0, 1, 2, 3]), F.conv2d(x, w,"
    " padding='SAME')",
    "F.conv2d_transpose(x, up, c[:3], 2, output_padding=1)",
    "F.conv2d_transpose(x, up, stride=2, output_size=[16, 13])",
    "F.conv2d_transpose(x, up[:, :1], groups=4)",
    "F.max_pool2d(x, 2), F.avg_pool2d(x, 3, 2, 1, True, False)",
    "F.adaptive_avg_pool2d(x, [3, 4]), F.adaptive_max_pool2d(x, 2)",
    "F.batch_norm(x, c / 3, c, c - 1, -c), F.batch_norm(x, c, c, None, None)",
    "F.layer_norm(x, [6], w[:, 0, 0, 0]), F.layer_norm(x, [6])",
    "P.matmul(x, x, True, False), P.matmul(x, x, False, True)",
    "x.mean([1, -1]), x.sum(2, keepdim=True), x.max(), x.min(0), x.prod(1)",
    "(x > 0).sum(1), x.sum(dtype='float64'), x.argmax(1), x.argmin()",
    "x.reshape([0, -1, i]), x.transpose([3, 0, -2, 1]), x.flatten(1, 2)",
    "x.reshape([P.shape(x)[2] - 7, -1]), P.gather(x, k[:, None], 1)",
    "x.unsqueeze([2, 0, -1]), x[:1].unsqueeze(2).squeeze([1, 2])",
    "P.concat([x, x], -1), P.stack([x, -x], 2), P.shape(x)",
    "P.split(x, 2, 1)",
    "P.split(x, [1, -1, 2], -1)",
    "P.split(x, [-1, i], 2)",
    "x[:, 1:i], x[0, -1, 2, 3], x[..., ::2], x[:, ::-1]",
    "P.full([i, 2], s), P.full([], 3, 'int32'), P.ones_like(x)",
    "x[0, 0, 0, :2] + P.to_tensor([1.5, 2.0]), k +"
    " P.assign(np.int64([[1, 2]]))",
    "F.interpolate(x, scale_factor=1.5), F.interpolate(x, [i, i],"
    " mode='bilinear')",
    "F.interpolate(x, [5, 9], mode='bilinear', align_corners=True)",
    "F.interpolate(x, scale_factor=[0.7, 2.2], mode='bilinear')",
    "F.pad(x, [1, 2, 0, 3], 'reflect'), F.pad(x, [0, 1, 0, 0, 1, 1, 2,"
    " 0], value=3.0)",
    "c.expand([i, -1]), x.tile([2, 1]), P.gather(x, k, 1), P.gather(x,"
    " k[0], 2)",
    "F.pixel_shuffle(x, 2), F.embedding(k, w[:, 0, 0], padding_idx=0)",
    "P.arange(i[0]), P.arange(s, 4, 0.75), P.arange(7, i[0], -2), x.numel()",
    "P.gather_nd(x, k[None, ::-1]), c[:, None, None].expand_as(x)",
    "x.masked_fill(x > s, 2.0), x.masked_fill(c[:, None, None] > 1, s)",
    "x.roll(5), x.roll([1, -9], [0, 2]), x.flip([1, -1]), x.tril(1), x.triu()",
    "k & k[::-1], k | k + 1, k ^ k + 6, ~k, k << k, -k >> k, (x > 0) ^ (x > 1)",
    "(x > 1).any(1), (x > 1).any(), (x > -2).all([0, -1], keepdim=True)",
    "x.topk(2), x.topk(i[0], 2, largest=False), x.cumsum(2), x.cumsum()",
    "[P.linalg.vector_norm(x, p, 2) for p in (0, 1, 2, 2.5, np.inf, -np.inf)]",
    "F.normalize(x), P.linalg.vector_norm(x), x.round(), P.round(9 * x, 1)",
    "F.softplus(9 * x), F.softplus(x, 2, 1), F.mish(9 * x), F.elu(x, 0.3)",
    "F.group_norm(x, 2, 1e-3, c, -c), F.instance_norm(x, weight=c, bias=-c)",
    "F.group_norm(x, 3, data_format='NHWC'), F.instance_norm(x)",
    "F.channel_shuffle(x, 2), F.channel_shuffle(x, 3, 'NHWC')",
    "F.conv3d(x[None], w[:, :2, :, None], padding=1, stride=[1, 2, 1])",
    "F.conv3d(x[None], w[:, :2, :, None], padding='SAME', stride=2)",
    "[F.grid_sample(x, x[..., :2], *how) for how in (('bilinear', 'zeros'),"
    " ('nearest', 'border', False), ('bilinear', 'reflection', False))]",
    "F.interpolate(x, [9, 4], mode='bicubic'), F.interpolate(x[0], [9],"
    " mode='linear', data_format='NCW')",
    "F.interpolate(x[None], scale_factor=1.5, mode='trilinear',"
    " data_format='NCDHW')",
    "[P.static.setitem(x + 0, at, 2.5) for at in"
    " (0, np.s_[:, 1:3], np.s_[..., ::-2], np.s_[:, None, -1])]",
    "P.static.setitem(x + 0, np.s_[1, :, 2, 3], c),"
    " P.static.setitem(x + 0, np.s_[:, :, :i[0]], s)",
    "P.nn.LSTM(6, 5, 2, 'bidirect')(x[0])",
    "P.nn.GRU(6, 5, 2, time_major=True)(x[0])",
    "P.nn.GRU(6, 5, 1, 'bidirect')(x[:, :, 0].reshape([2, 4, 6]),"
    " sequence_length=k + 1)",
    "P.nn.SimpleRNN(6, 5, activation='relu')(x[0])",
    "P.static.nn.cond(s > 0, lambda: (x + 1, s * 2), lambda: (x * 2, s + 2))",
    "P.static.nn.cond(s < 0, lambda: x + 1, lambda: x * s)",
    "P.static.nn.while_loop(lambda n, y: n < 3, lambda n, y: [n + 1, y"
    " * s + x], [s + 0.25, x * 2])",
]
