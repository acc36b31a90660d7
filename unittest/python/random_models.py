"""Seeded ONNX models: short chains of layers on an image [n, C, h, w].

One seed gives a model in several editions. The plain one is what Gearshift
runs. In the corrected one, each operator that ONNX Runtime is known to get
wrong is spelled so that it gets it right. A jittered one also has its weights
moved by a rounding error or so, which shows how well an answer is determined.
"""

import enum
import math

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

JITTER = 2e-6
NOISE_COUNT = 101


class Difference(enum.Enum):
    """Where ONNX Runtime's answer is not ours, and why ours is right."""

    HALF = (
        "It rounds float16 around the operators that have a float16 kernel and "
        "at the borders of subgraphs, and drops some of the model's own casts. "
        "We round at every Cast and output, and nowhere else."
    )
    MAXIMUM_OF_NAN = (
        "Its MaxPool and ReduceMax lose NaN, depending on where it lies, and "
        "MaxPool gives the lowest float for -inf. PyTorch and NumPy keep both."
    )
    HIDDEN_KEY = (
        "Its attention operators add the mask and multiply by a weight of 0, "
        "so NaN in a hidden key or value reaches the result. A key that is "
        "hidden is by definition not attended to."
    )
    EMPTY_POOL = (
        "Its pools make one row or column out of none, since it rounds a "
        "negative quotient towards zero. The standard's formula rounds down."
    )
    ROUNDED_WEIGHT = (
        "Its Resize computes weights in float32, so one near 0 is off by some "
        "1e-7, which shows beside an outlier. Ours are computed in float64."
    )
    ZERO_WEIGHT = (
        "Its Resize multiplies a neighbour by a weight of 0, so NaN or an "
        "infinity spoils an output that lies exactly on another pixel. We read "
        "only the pixels that count. Outputs next to such a pixel go unchecked."
    )


class Chain:
    """Builds one graph or subgraph. Values are names."""

    def __init__(self, seed, corrected=False, jitter=None):
        self.random = np.random.default_rng(seed)
        self.corrected = corrected
        self.jitter = None if jitter is None else np.random.default_rng(jitter)
        self.nodes = []
        self.initializers = []
        self.count = 0
        self.opset = self.pick(17, 19, 21, 24, 24)
        self.is_half = self.chance(0.25)
        self.dtype = np.float32
        if self.is_half and not self.corrects(Difference.HALF):
            self.dtype = np.float16
        self.channels = self.pick(1, 3, 4, 6, 16, 16, 24, 32)
        self.peers = []  # Earlier values with the shape of the current one.

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, probability):
        return self.random.random() < probability

    def corrects(self, _difference):
        """Whether to spell a layer so that this difference does not show."""
        return self.corrected

    @property
    def element_type(self):
        return helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def op(self, op_type, *inputs, results=1, **attributes):
        names = [self.name() for _ in range(results)]
        self.nodes.append(
            helper.make_node(op_type, inputs, names, **attributes)
        )
        return names[0] if results == 1 else names

    def constant(self, array):
        name = self.name()
        self.initializers.append(numpy_helper.from_array(array, name))
        return name

    def ints(self, values):
        return self.constant(np.array(values, np.int64))

    def floats(self, values):
        stored = np.array(values, np.float16 if self.is_half else np.float32)
        return self.constant(stored.astype(self.dtype))

    def weights(self, *shape, fan_in=1, offset=0):
        values = self.random.normal(size=shape) / math.sqrt(fan_in) + offset
        values = values.astype(np.float16 if self.is_half else np.float32)
        if self.jitter:
            values = values * self.jitter.normal(1, JITTER, shape)
        return self.constant(values.astype(self.dtype))

    def noise(self, like, mean, scale):
        """Of the shape of `like`: random numbers, in turn."""
        values = self.jitter.normal(mean, scale, NOISE_COUNT).astype(np.float32)
        size = self.op("Size", like)
        positions = self.op("Range", self.ints(0), size, self.ints(1))
        indices = self.op("Mod", positions, self.ints(NOISE_COUNT))
        flat = self.op("Gather", self.constant(values), indices)
        return self.reshape(flat, self.op("Shape", like))

    def extents(self, x, *axes):
        return self.op("Gather", self.op("Shape", x), self.ints(axes))

    def reshape(self, x, *parts):
        """Each part is a value or a list of numbers."""
        names = [p if isinstance(p, str) else self.ints(p) for p in parts]
        shape = self.op("Concat", *names, axis=0)
        return self.op("Reshape", x, shape, allowzero=1)

    def reduce(self, op_type, x, axes, keepdims=1):
        if op_type == "ReduceSum" or self.opset >= 18:
            return self.op(op_type, x, self.ints(axes), keepdims=keepdims)
        return self.op(op_type, x, axes=axes, keepdims=keepdims)

    def cast(self, x, to=None):
        return self.op("Cast", x, to=to or self.element_type)

    def subgraph(self, inputs, build):
        """`inputs` are types. `build` maps their names to (name, type)s."""
        outer, peers, self.nodes = self.nodes, self.peers, []
        self.peers = list(peers)
        names = [self.name() for _ in inputs]
        outputs = [(self.op("Identity", y), t) for y, t in build(*names)]
        graph = helper.make_graph(
            self.nodes,
            self.name(),
            [_declare(*pair) for pair in zip(names, inputs, strict=True)],
            [_declare(*pair) for pair in outputs],
        )
        self.nodes, self.peers = outer, peers
        return graph

    def model(self, x_channels, outputs):
        x = helper.make_tensor_value_info(
            "x", self.element_type, ["n", x_channels, "h", "w"]
        )
        graph = helper.make_graph(
            self.nodes,
            "chain",
            [x],
            [_declare(y, (self.element_type, None)) for y in outputs],
            self.initializers,
        )
        opsets = [("", self.opset), ("com.microsoft", 1)]
        return helper.make_model(
            graph,
            ir_version=onnx.IR_VERSION_2024_3_25,
            opset_imports=[helper.make_opsetid(*opset) for opset in opsets],
        )


def _declare(name, value_type):
    return helper.make_tensor_value_info(name, *value_type)


# Layers that keep the shape.


def activation(g, x):
    kind = g.pick(
        *("Relu", "LeakyRelu", "Tanh", "Sigmoid", "HardSwish", "Softplus"),
        *("Elu", "Abs", "Clip", "Silu", "Gelu"),
    )
    if kind == "Clip":
        return g.op("Clip", x, g.floats(-1), g.floats(6))
    if kind == "Silu":
        return g.op("Mul", x, g.op("Sigmoid", x))
    if kind == "Gelu":
        gate = g.op("Erf", g.op("Div", x, g.floats(math.sqrt(2))))
        whole = g.op("Mul", x, g.op("Add", gate, g.floats(1)))
        return g.op("Mul", whole, g.floats(0.5))
    return g.op(kind, x)


def arithmetic(g, x):
    if g.peers and g.chance(0.6):
        other = g.pick(*g.peers)
    else:
        other = g.weights(*g.pick((), (g.channels, 1, 1)))
    return g.op(g.pick("Add", "Add", "Sub", "Mul", "Max", "Min"), x, other)


def batch_norm(g, x):
    parameters = [g.weights(g.channels) for _ in range(3)]
    variance = g.weights(g.channels, fan_in=100, offset=1)
    return g.op("BatchNormalization", x, *parameters, variance)


def same_conv(g, x):
    size = g.pick(1, 3, 3)
    groups = _groups(g, g.channels)
    inputs = g.channels // groups
    w = g.weights(g.channels, inputs, size, size, fan_in=inputs * size**2)
    return g.op("Conv", x, w, group=groups, pads=[size // 2] * 4)


def norm(g, x):
    """Over the channels, which go last for it."""
    x = g.op("Transpose", x, perm=[0, 2, 3, 1])
    if g.chance(0.5):
        x = g.op("Sub", x, g.reduce("ReduceMean", x, [-1]))
    square = g.reduce("ReduceMean", g.op("Pow", x, g.floats(2)), [-1])
    y = g.op("Div", x, g.op("Sqrt", g.op("Add", square, g.floats(0.01))))
    y = g.op("Mul", y, g.weights(g.channels))
    return g.op("Transpose", y, perm=[0, 3, 1, 2])


def softmax(g, x):
    if g.jitter:  # Rounding decides between huge values that tie.
        x = g.op("Mul", x, g.noise(x, 1, JITTER))
    return g.op(g.pick("Softmax", "LogSoftmax"), x, axis=g.pick(1, -1))


def gate(g, x):
    axes = g.pick([2, 3], [1], [3], [0, 2, 3])
    kind = g.pick("ReduceMean", "ReduceMean", "ReduceMax", "ReduceL2")
    summary = g.reduce(kind, x, axes)
    if kind == "ReduceMax" and g.corrects(Difference.MAXIMUM_OF_NAN):
        summary = _true_maximum(g, x, lambda v: g.reduce(kind, v, axes))
    return g.op("Mul", x, g.op("Tanh", summary))


def _true_maximum(g, x, maximum):
    def anywhere(condition):
        return g.op("Greater", maximum(g.cast(condition)), g.floats(0))

    is_bounded = anywhere(g.op("Greater", x, g.floats(-math.inf)))
    y = g.op("Where", is_bounded, maximum(x), g.floats(-math.inf))
    return g.op("Where", anywhere(g.op("IsNaN", x)), g.floats(math.nan), y)


def cast_around(g, x):
    """A stretch in float32, as converters leave around what may overflow."""
    y = g.op("Tanh", g.cast(x, TensorProto.FLOAT))
    return g.cast(g.cast(y, TensorProto.FLOAT16) if g.is_half else y)


def _groups(g, channels):
    divisors = [d for d in range(1, channels + 1) if channels % d == 0]
    return g.pick(1, 1, channels, g.pick(*divisors))


# Attention along each row of the image.


def attention(g, x):
    heads = g.pick(*(d for d in (1, 2, 3, 4) if g.channels % d == 0))
    width = g.channels // heads
    rows = g.op("Mul", g.extents(x, 0), g.extents(x, 2))
    length = g.extents(x, 3)
    pixels = g.op("Transpose", x, perm=[0, 2, 3, 1])
    tokens = g.reshape(pixels, rows, length, [g.channels])
    # Bounded queries let an outlier's key and value show alone.
    sources = (g.op("Tanh", tokens), tokens, tokens)
    joined = [
        g.op("MatMul", t, g.weights(g.channels, g.channels, fan_in=g.channels))
        for t in sources
    ]
    q, k, v = (
        g.op(
            "Transpose",
            g.reshape(t, rows, length, [heads, width]),
            perm=[0, 2, 1, 3],
        )
        for t in joined
    )
    spell = _attention_operator if g.opset >= 24 else _spelled_attention
    y = g.pick(spell, spell, _spelled_attention)(g, q, k, v, width**-0.5)
    y = g.op("Transpose", y, perm=[0, 2, 1, 3])
    y = g.op("Reshape", y, g.op("Shape", pixels), allowzero=1)
    return g.op("Transpose", y, perm=[0, 3, 1, 2])


def _visible(g, k, kind):
    """Which keys each query sees, [length, length], and how many are valid."""
    length = g.op("Squeeze", g.extents(k, 2))
    keys = g.op("Range", g.ints(0), length, g.ints(1))
    queries = g.op("Unsqueeze", keys, g.ints([1]))
    valid = g.op("Div", g.op("Add", length, g.ints(1)), g.ints(2))
    last = {
        "causal": queries,
        "padded": g.op("Sub", valid, g.ints(1)),
        "past": g.op("Sub", queries, g.ints(1)),  # The first query sees none.
    }[kind]
    visible = g.op("LessOrEqual", keys, last)
    return g.op("Expand", visible, g.extents(k, 2, 2)), valid


def _scores(g, q, k, scale):
    keys = g.op("Transpose", k, perm=[0, 1, 3, 2])
    return g.op("Mul", g.op("MatMul", q, keys), g.floats(scale))


def _spelled_attention(g, q, k, v, scale):
    scores = _scores(g, q, k, scale)
    for _ in range(g.pick(0, 1, 1, 1, 2)):
        visible, _ = _visible(g, k, g.pick("causal", "padded", "past"))
        fill = g.pick(-math.inf, -math.inf, -6e4 if g.is_half else -1e30)
        spelling = g.pick("add", "where", "masked_fill")
        if spelling == "add":
            mask = g.op("Where", visible, g.floats(0), g.floats(fill))
            scores = g.op("Add", scores, mask)
        elif spelling == "where":
            scores = g.op("Where", visible, scores, g.floats(fill))
        else:
            hidden = g.op("Not", visible)
            scores = g.op("Where", hidden, g.floats(fill), scores)
    weights = g.op("Softmax", scores, axis=-1)
    if g.chance(0.3):
        weights = g.op("Where", g.op("IsNaN", weights), g.floats(0), weights)
    return g.op("MatMul", weights, v)


def _attention_operator(g, q, k, v, scale):
    kind = g.pick("causal", "padded", "past")
    by_mask = kind == "past" or g.chance(0.5)
    mask_is_bool = g.chance(0.5)
    visible, valid = _visible(g, k, kind)
    scale = float(np.float16(scale))
    if g.corrects(Difference.HIDDEN_KEY):
        scores = _scores(g, q, k, scale)
        scores = g.op("Where", visible, scores, g.floats(-math.inf))
        weights = g.op("Unsqueeze", g.op("Softmax", scores), g.ints([-1]))
        terms = g.op("Mul", weights, g.op("Unsqueeze", v, g.ints([2])))
        visible = g.op("Unsqueeze", visible, g.ints([-1]))
        terms = g.op("Where", visible, terms, g.floats(0))
        return g.reduce("ReduceSum", terms, [3], keepdims=0)
    if by_mask:
        additive = g.op("Where", visible, g.floats(0), g.floats(-math.inf))
        mask = visible if mask_is_bool else additive
        return g.op("Attention", q, k, v, mask, scale=scale)
    if kind == "causal":
        return g.op("Attention", q, k, v, is_causal=1, scale=scale)
    lengths = g.op("Expand", valid, g.extents(k, 0))
    return g.op("Attention", q, k, v, "", "", "", lengths, scale=scale)


# Control flow, around layers that keep the shape.

STEADY_LAYERS = (
    *(activation, activation, arithmetic, arithmetic, same_conv, same_conv),
    *(batch_norm, norm, softmax, gate, cast_around, attention, attention),
)


def _image_type(g):
    return g.element_type, [None, g.channels, None, None]


def _inner_layers(g, x):
    for _ in range(g.pick(1, 2)):
        x = g.pick(*STEADY_LAYERS)(g, x)
    return x, _image_type(g)


def branch(g, x):
    is_wide = g.op("Greater", g.extents(x, 3), g.ints([4]))
    return g.op(
        "If",
        is_wide,
        then_branch=g.subgraph([], lambda: [_inner_layers(g, x)]),
        else_branch=g.subgraph([], lambda: [_inner_layers(g, x)]),
    )


def loop(g, x):
    """As many iterations as images, so also none."""
    counter = TensorProto.INT64, g.pick([], [1])
    condition = TensorProto.BOOL, []

    def body(i, goes_on, state):
        y, image = _inner_layers(g, g.op("Tanh", state))
        step = g.op("Mul", g.cast(i), g.floats(0.25))
        return [(goes_on, condition), (g.op("Add", y, step), image)]

    return g.op(
        "Loop",
        g.op("Squeeze", g.extents(x, 0)),
        g.constant(np.array(True)),
        x,
        body=g.subgraph([counter, condition, _image_type(g)], body),
    )


def scan(g, x):
    """A decaying sum over the channels."""
    plane = g.element_type, [None] * 3

    def body(state, item):
        total = g.op("Add", g.op("Mul", state, g.floats(0.5)), item)
        return [(total, plane), (total, plane)]

    # ONNX Runtime divides by zero on an empty tensor, so this one never is.
    x = g.op("Pad", x, g.ints([1, 0, 1, 1, 0, 0, 0, 0]))
    _, y = g.op(
        "Scan",
        g.reduce("ReduceMean", x, [1], keepdims=0),
        x,
        results=2,
        body=g.subgraph([plane, plane], body),
        num_scan_inputs=1,
        scan_input_axes=[1],
        scan_output_axes=[1],
        scan_input_directions=[g.pick(0, 1)],
    )
    return g.op("Slice", y, g.ints([1, 0, 1, 1]), g.ints([2**31] * 4))


# Layers that change the shape.


def conv(g, x):
    size, stride = g.pick((1, 1), (3, 1), (3, 1), (3, 2), (5, 2), (2, 1))
    groups = _groups(g, g.channels)
    inputs = g.channels // groups
    g.channels = groups * g.pick(1, 2, max(20 // groups, 1))
    return g.op(
        "Conv",
        x,
        g.weights(g.channels, inputs, size, size, fan_in=inputs * size**2),
        g.weights(g.channels),
        group=groups,
        strides=[stride] * 2,
        pads=[size // 2, size // 2, g.pick(size // 2, size - 1), size // 2],
    )


def conv_transpose(g, x):
    size, stride = g.pick((2, 2), (3, 2), (3, 2), (4, 2), (3, 1), (4, 3))
    groups = _groups(g, g.channels)
    inputs, outputs = g.channels, g.pick(1, 2, max(12 // groups, 1))
    g.channels = groups * outputs
    return g.op(
        "ConvTranspose",
        x,
        g.weights(inputs, outputs, size, size, fan_in=inputs // groups * size),
        group=groups,
        strides=[stride] * 2,
        pads=[g.pick(0, 1), 0, 0, g.pick(0, 1)],
        output_padding=[g.pick(0, stride - 1), 0],
    )


def pool(g, x):
    stride = g.pick(1, 2)
    window = {"kernel_shape": [3, 3], "pads": [1] * 4, "strides": [stride] * 2}
    if g.chance(0.5):
        y = g.op("AveragePool", x, count_include_pad=g.pick(0, 1), **window)
    elif g.corrects(Difference.MAXIMUM_OF_NAN):
        y = _true_maximum(g, x, lambda v: g.op("MaxPool", v, **window))
    else:
        y = g.op("MaxPool", x, **window)
    if g.corrects(Difference.EMPTY_POOL):
        y = g.op("Slice", y, g.ints([0] * 4), g.op("Shape", x))
    return y


def resize(g, x):
    attributes = {
        "mode": g.pick("nearest", "linear", "linear", "cubic"),
        "nearest_mode": g.pick("floor", "ceil", "round_prefer_floor"),
        "coordinate_transformation_mode": g.pick(
            "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"
        ),
    }
    if g.chance(0.6):
        factors = [g.pick(0.5, 0.6, 1, 1.3, 1.5, 2) for _ in range(2)]
        target = (g.constant(np.array([1, 1, *factors], np.float32)),)
    else:
        size = g.ints([g.pick(1, 4, 7), g.pick(1, 5, 16)])
        target = "", g.op("Concat", g.extents(x, 0, 1), size, axis=0)
    if attributes["mode"] != "nearest" and g.corrected:
        x = _input_of_interpolation(g, x)
    return g.op("Resize", x, "", *target, **attributes)


def _input_of_interpolation(g, x):
    """Editions that disagree on an output leave it open by that much."""
    is_finite = g.op("Less", g.op("Abs", x), g.floats(math.inf))
    finite = g.op("Where", is_finite, x, g.floats(0))
    if g.corrects(Difference.ZERO_WEIGHT) and not g.jitter:
        return finite
    # For ROUNDED_WEIGHT, a little of each pixel leaks to its neighbours.
    window = {"kernel_shape": [5, 5], "pads": [2] * 4, "count_include_pad": 1}
    neighbours = g.op("AveragePool", g.op("Abs", finite), **window)
    return g.op("Add", x, g.op("Mul", neighbours, g.noise(x, 0, 5 * JITTER)))


def rearrange(g, x):
    kind = g.pick("pad", "slice", "concat", "transpose")
    if kind == "pad":
        return g.op("Pad", x, g.ints([0, 0, 1, 0, 0, 0, 2, 1]))
    if kind == "slice":
        bounds = g.pick(([1], [99]), ([0], [-1]), ([0], [5]))
        return g.op("Slice", x, *map(g.ints, bounds), g.ints([g.pick(2, 3)]))
    if kind == "transpose":
        return g.op("Transpose", x, perm=[0, 1, 3, 2])
    g.channels *= 2
    return g.op("Concat", x, g.op("Mul", x, g.weights()), axis=1)


def quantized(g, x):
    """A QDQ layer, on the input. Its scales are powers of two and its sums
    exact, so that no rounding error decides on which side of a tie it falls."""

    def fake_quantize(x, scale):
        dtype = g.pick(np.uint8, np.int8)
        zero = np.array(g.pick(0, 3, 128 if dtype == np.uint8 else -5), dtype)
        grid = g.floats(scale), g.constant(zero)
        return g.op("DequantizeLinear", g.op("QuantizeLinear", x, *grid), *grid)

    def weights(shape, axis):
        codes = g.random.integers(-127, 128, shape).astype(np.int8)
        scales = 2.0 ** g.random.integers(-11, -8, g.pick((), shape[axis]))
        operands = g.constant(codes), g.floats(scales)
        return g.op("DequantizeLinear", *operands, axis=axis)

    x = fake_quantize(x, 2**-5)
    inputs, g.channels = g.channels, g.pick(4, 16, 20)
    if g.chance(0.5):
        size = g.pick(1, 3)
        w = weights((g.channels, inputs, size, size), 0)
        y = g.op("Conv", x, w, pads=[size // 2] * 4)
    else:
        x = g.op("Transpose", x, perm=[0, 2, 3, 1])
        y = g.op("MatMul", x, weights((inputs, g.channels), 1))
        y = g.op("Transpose", y, perm=[0, 3, 1, 2])
    y = g.op("Relu", y) if g.chance(0.5) else y
    return fake_quantize(y, 2**-4) if g.chance(0.7) else y


KEEPING_LAYERS = (*STEADY_LAYERS, branch, loop, scan)
CHANGING_LAYERS = (conv, conv, conv_transpose, pool, resize, resize, rearrange)


def make_model(seed, corrected=False, jitter=None):
    g = Chain(seed, corrected, jitter)
    x, x_channels = "x", g.channels
    if g.chance(0.15) and (g.opset >= 19 or not g.is_half):
        x = quantized(g, x)
    outputs = []
    for _ in range(g.pick(1, 2, 3, 4, 5)):
        if g.chance(0.35):
            x, g.peers = g.pick(*CHANGING_LAYERS)(g, x), []
        else:
            y = g.pick(*KEEPING_LAYERS)(g, x)
            g.peers.append(x)
            x = y
        if g.chance(0.1):
            outputs.append(x)
    return g.model(x_channels, dict.fromkeys([*outputs, x]))
