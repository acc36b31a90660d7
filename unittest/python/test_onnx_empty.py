"""Tensors without elements, whose extent of 0 is fixed or comes in the run."""

import os
import random

import gearshift
import numpy as np
import onnx
import pytest
from onnx_testing import (
    assert_gives,
    parse,
)

CHANNELS = 16
WEIGHTS = {
    "dense": (CHANNELS, CHANNELS, 3, 3),
    "point": (CHANNELS, CHANNELS, 1, 1),
    "depthwise": (CHANNELS, 1, 3, 3),
    "grouped": (CHANNELS, 4, 2, 2),
    "line": (CHANNELS, CHANNELS, 3),
    "volume": (CHANNELS, CHANNELS, 1, 3, 3),
    "vector": (CHANNELS,),
    "planes": (CHANNELS, 1, 1),
    "matrix": (CHANNELS, CHANNELS),
}
CONSTANTS = """<
    float[4] twice = {1,1,2,2}, float[4] half = {1,1,0.5,0.5},
    int64[1] i0 = {0}, int64[1] i1 = {1}, int64[1] i2 = {2}, int64[1] i3 = {3},
    int64[2] space = {2,3}, int64[8] pads = {0,0,1,1,0,0,1,1},
    int64[2] quarters = {4,4}, int64[4] repeats = {1,1,2,1},
    float step = {0.25}, uint8 zero = {128}>"""
SAME = "pads=[1,1,1,1]"
# Each makes the image $y from the image $x.
STEPS = [
    f"$y = Conv<{SAME}>($x, dense, vector)",
    "$y = Conv($x, point)",
    f"$y = Conv<group=16, {SAME}>($x, depthwise)",
    '$y = Conv<group=4, strides=[2,2], auto_pad="SAME_LOWER">($x, grouped)',
    "$y = ConvTranspose<group=4, strides=[2,2]>($x, grouped, vector)",
    f"$y = ConvTranspose<{SAME}>($x, dense)",
    "$a = ReduceSum<keepdims=0>($x, i2); $b = Conv<pads=[1,1]>($a, line);"
    "$y = Unsqueeze($b, i2)",
    "$a = Unsqueeze($x, i2); $b = Conv<pads=[0,1,1,0,1,1]>($a, volume);"
    "$y = Squeeze($b, i2)",
    f"$y = MaxPool<kernel_shape=[3,3], {SAME}>($x)",
    f"$y = AveragePool<kernel_shape=[3,3], {SAME}>($x)",
    "$y = Resize($x, , twice)",
    '$y = Resize<mode="linear">($x, , half)',
    "$y = Relu($x)",
    "$y = Softplus($x)",
    "$y = Mul($x, planes)",
    "$a = Sigmoid($x); $y = Mul($x, $a)",
    "$a = Abs(vector); $y = BatchNormalization($x, vector, vector, vector, $a)",
    "$y = InstanceNormalization($x, vector, vector)",
    "$y = Softmax<axis=0>($x)",
    "$y = Softmax<axis=1>($x)",
    "$y = LogSoftmax($x)",
    "$y = Hardmax($x)",
    "$y = LRN<size=3>($x)",
    "$y = Concat<axis=2>($x, $x)",
    "$a = Concat<axis=1>($x, $x); $y, $b = Split<axis=1, num_outputs=2>($a)",
    "$y = Slice($x, i0, i0, i3)",
    "$y = Slice($x, i1, i3, i2)",
    "$y = Pad($x, pads)",
    "$y = Tile($x, repeats)",
    "$y = Transpose<perm=[0,1,3,2]>($x)",
    "$y = ReduceSum($x, space)",
    "$a = ReduceSum($x, i1); $y = Add($x, $a)",
    "$a = GlobalAveragePool($x); $y = Mul($x, $a)",
    "$y = CumSum($x, i2)",
    "$a = SpaceToDepth<blocksize=1>($x); $y = DepthToSpace<blocksize=1>($a)",
    "$a = QuantizeLinear($x, step, zero);$y = DequantizeLinear($a, step, zero)",
    "$a = Cast<to=10>($x); $b = Neg($a); $y = Cast<to=1>($b)",
    "$a = Transpose<perm=[0,2,3,1]>($x); $b = MatMul($a, matrix);"
    "$c = LayerNormalization($b, vector); $y = Transpose<perm=[0,3,1,2]>($c)",
    "$a = Transpose<perm=[0,1,3,2]>($x); $b = MatMul($x, $a);"
    "$c = Softmax($b); $y = MatMul($c, $x)",
    "$a = Transpose<perm=[0,1,3,2]>($x); $y = MatMul($a, $x)",
    "$n = Shape<end=1>($x); $hw = Shape<start=2>($x); $s = Shape($x);"
    "$t = Concat<axis=0>($n, quarters, $hw); $a = Reshape<allowzero=1>($x, $t);"
    "$b = Transpose<perm=[0,2,1,3,4]>($a); $y = Reshape<allowzero=1>($b, $s)",
]
SHAPES = [(0, 16, 4, 6), (2, 16, 0, 6), (2, 16, 8, 0), (2, 16, 1, 1)]


def chain(steps, shape):
    nodes = [
        step.replace("$x", f"y{i}")
        .replace("$y", f"y{i + 1}")
        .replace("$", f"t{i}")
        for i, step in enumerate(steps)
    ]
    body = ";".join(nodes).replace(";", "\n")
    extents = ",".join(map(str, shape))
    model = parse(
        f"g (float[{extents}] y0) => (y{len(steps)}) {CONSTANTS} {{ {body} }}",
        18,
    )
    generator = np.random.default_rng(0)
    for name, dims in WEIGHTS.items():
        values = generator.normal(0, 0.1, dims).astype(np.float32)
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(values, name)
        )
    return model


def assert_any_declaration_gives_the_same(steps, shape):
    """Whether the steps take that shape at all."""
    feeds = {"y0": np.ones(shape, np.float32)}
    try:
        fixed = gearshift.load(chain(steps, shape).SerializeToString())
    except gearshift.Error as error:
        assert "does not fit" in str(error) or "negative" in str(error)
        return False
    want = list(
        fixed.compile(threads=1, disabled_passes=["all"]).run(feeds).values()
    )
    for declared in (
        shape,
        ("n", *shape[1:]),
        ("n", CHANNELS, "h", "w"),
        [e and f"d{i}" for i, e in enumerate(shape)],
    ):
        assert_gives(chain(steps, declared), feeds, want, tolerance=1e-3)
    return True


@pytest.mark.parametrize("step", STEPS)
def test_each_family_takes_empty_images(step):
    taken = [assert_any_declaration_gives_the_same([step], s) for s in SHAPES]
    assert taken[0]


@pytest.mark.parametrize(
    "seed", range(int(os.environ.get("GEARSHIFT_RANDOM_GRAPHS", "40")))
)
def test_chains_take_empty_images(seed):
    generator = random.Random(seed)
    while not assert_any_declaration_gives_the_same(
        generator.choices(STEPS, k=4), generator.choice(SHAPES)
    ):
        pass
