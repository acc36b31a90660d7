"""Extents that turn out to be 0 or 1, or to differ, when the model runs."""

import gearshift
import numpy as np
import pytest
from onnx_nodes import Fixed, check, floats, node_model
from onnx_testing import (
    PASSES_ON_AND_OFF,
    assert_gives,
    assert_matches_onnx_runtime,
    load,
    parse,
    random_feeds,
    run,
)

each = pytest.mark.parametrize
f32 = np.float32


def reshape_model(shape, entries, allowzero=0):
    """Reshapes x to `entries`, among which are the extents a, b and c."""
    return parse(f"""g (float[a,b,c] other, float[{shape}] x) => (y)
        <int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] rest = {{-1}}> {{
        s = Shape(other)
        a, b, c = Split(s)
        ab = Mul(a, b)
        less = Sub(a, one)
        half = Div(a, two)
        target = Concat<axis=0>({entries})
        r = Reshape<allowzero={allowzero}>(x, target)
        y = Relu(r) }}""")


@each(
    ("shape", "entries", "extents"),
    [
        ("m,2", "a, rest", {"a": 0, "m": 6}),
        ("m,2", "a, two", {"a": 0, "m": 6}),
        ("6,2", "rest, a", {"a": 0}),
        ("m,k", "a, b", {"a": 0, "b": 0, "m": 4}),
        ("m,2", "ab, rest", {"b": 0, "m": 6}),
        ("a,4", "less, rest", {"a": 1}),
        ("a,4", "half, two, rest", {"a": 1}),
        ("a,4", "rest, a", {"a": 0}),
        ("a,b,c", "ab, rest", {"b": 0}),
        ("a,b,4", "a, rest, b", {"b": 0}),
    ],
    ids=str,
)
def test_a_zero_that_only_the_run_knows_copies_the_extent(
    shape, entries, extents
):
    model = reshape_model(shape, entries)
    assert_matches_onnx_runtime(model, random_feeds(model, **extents))


@each("entries", ["a, two", "a, rest", "two, a, rest"])
def test_with_allowzero_a_zero_stays(entries):
    model = reshape_model("m,4", entries, allowzero=1)
    assert_matches_onnx_runtime(model, random_feeds(model, a=0, m=0))


@each(
    ("shape", "entries", "result"),
    [
        ("a,b,4", "a, b, two, rest", "[a,b,2,2]"),
        ("a,b,2", "ab, two", "[a*b,2]"),
        ("a,2,b,c", "rest, b, c", "[2*a,b,c]"),
        ("a,4,b,c", "a, two, rest, b, c", "[a,2,2,b,c]"),
    ],
)
def test_regrouping_axes_keeps_the_shape_symbolic(
    cli, tmp_path, shape, entries, result
):
    path = tmp_path / "m.onnx"
    path.write_bytes(reshape_model(shape, entries).SerializeToString())
    assert result in cli("info", path).stdout


@each(
    "shapes",
    [[(2, 1, 3), (3, 1, 4)], [(2, 3, 1), (1, 3, 4)], [(2, 1, 1), (3, 3, 4)]],
)
def test_einsum_broadcasts_a_summed_axis_of_one(shapes):
    a, b = (floats(*shape) for shape in shapes)
    want = np.einsum("ijk,jkl->il", a, b)
    for dynamic in (False, "all"):
        model, feeds = node_model(
            "Einsum", [a, b], dynamic=dynamic, equation="ijk,jkl->il"
        )
        assert_gives(model, feeds, [want])


@each("shape", [(2, 3, 5, 7), (2, 3, 4, 5), (2, 3, 4, 6)])
def test_unpooling_restores_an_image_of_odd_size(shape):
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    pooled = run(*node_model("MaxPool", [floats(*shape)], outputs=2, **window))
    check("MaxUnpool", [*pooled, Fixed(shape)], **window)


def test_a_condition_may_be_longer_than_the_axis():
    check("Compress", [floats(2, 3), np.array([False, True, True])], axis=0)


@each("disabled_passes", PASSES_ON_AND_OFF)
def test_sizes_of_parts_must_add_up(disabled_passes):
    model = """g (float[n] x, int64[k] sizes) => (y) {
        y = SplitToSequence(x, sizes) }"""
    with pytest.raises(gearshift.Error, match="must add up"):
        run(model, {"x": floats(5), "sizes": np.int64([1, 2])}, disabled_passes)


def test_a_state_must_fit_the_causal_filter():
    inputs = [floats(1, 2, 5), Fixed(floats(2, 1, 3)), None, floats(1, 2, 3)]
    model, _ = node_model("CausalConvWithState", inputs, outputs=2, version=27)
    with pytest.raises(gearshift.Error, match="one shorter than the filter"):
        load(model).compile()


def test_a_grid_of_one_row_lies_in_the_middle():
    inputs = [f32([[[1, 0, 0], [0, 1, 0]]]), Fixed([1, 1, 1, 2])]
    model, feeds = node_model("AffineGrid", inputs, version=20, align_corners=1)
    assert_gives(model, feeds, [f32([[[[-1, 0], [1, 0]]]])])
