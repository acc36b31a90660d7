"""Resize and Upsample, against ONNX Runtime."""

import itertools

import numpy as np
import pytest
from onnx_nodes import Fixed, check, floats, integers, node_model
from onnx_testing import assert_gives, load, onnx_runtime_session

each = pytest.mark.parametrize
f32 = np.float32
COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
NOTHING = Fixed([], f32)
SAMPLERS = [
    *({"nearest_mode": rounding} for rounding in ROUNDINGS),
    {"mode": "linear"},
    {"mode": "linear", "antialias": 1},
    {"mode": "cubic"},
    {"mode": "cubic", "exclude_outside": 1, "cubic_coeff_a": -0.5},
    {"mode": "cubic", "antialias": 1},
]


@each("coordinates", COORDINATES)
@each("sampler", SAMPLERS, ids=str)
def test_resize_in_every_mode(coordinates, sampler):
    x = floats(1, 2, 10, 14)
    options = {**sampler, "coordinate_transformation_mode": coordinates}
    options["version"] = 19 if coordinates == "half_pixel_symmetric" else 18
    for scales in ([0.7, 2.0], [1.35, 0.6]):
        check("Resize", [x, None, Fixed([1, 1, *scales], f32)], **options)
    if coordinates == "half_pixel_symmetric":
        return  # With sizes it is half_pixel, plus noise in ONNX Runtime.
    for sizes in ([6, 21], [1, 46]):
        check("Resize", [x, None, None, Fixed([1, 2, *sizes])], **options)


@each("mode", ["nearest", "linear"])
def test_resize_in_its_old_forms(mode):
    x = floats(1, 2, 7, 5)
    check("Upsample", [x], version=7, mode=mode, scales=[1.0, 1.0, 2.0, 1.5])
    check("Upsample", [x, f32([1, 1, 2.5, 3])], version=9, mode=mode)
    check("Resize", [x, Fixed([1, 1, 0.6, 1.7], f32)], version=10, mode=mode)
    sizes = Fixed([1, 2, 9, 3])
    check("Resize", [x, NOTHING, NOTHING, sizes], version=11, mode=mode)


def test_resize_crops_keeps_aspect_and_takes_integers():
    x = floats(1, 2, 7, 5)
    region = f32([0, 0, -0.2, 0.3, 1, 1, 0.9, 1.4])
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize"}
    inputs = [x, region, None, Fixed([1, 2, 6, 8])]
    check("Resize", inputs, mode="linear", extrapolation_value=7.0, **crop)
    for policy in ("not_larger", "not_smaller"):
        options = {"axes": [3, 2], "keep_aspect_ratio_policy": policy}
        inputs = [x, None, None, Fixed([8, 9])]
        check("Resize", inputs, version=18, mode="linear", **options)
    doubled = [integers(np.uint8, 1, 2, 4, 4), None, Fixed([1, 1, 2, 2], f32)]
    check("Resize", doubled, mode="linear")


def test_constant_scales_keep_the_result_symbolic(cli, tmp_path):
    inputs = [floats(1, 1, 4, 4), None, Fixed([1, 1, 2, 0.5], f32)]
    model, _ = node_model("Resize", inputs, dynamic=True)
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    assert "[d0,d1,2*d2,div(d3,2)]" in cli("info", tmp_path / "m.onnx").stdout


@each("version", [11, 13, 18, 19, 21])
def test_aligned_corners_span_the_whole_length(version):
    inputs = [f32([[[[0, 1, 2, 3, 4]]]]), None, Fixed([1, 1, 1, 0.5], f32)]
    model, feeds = node_model(
        "Resize",
        inputs,
        version=version,
        mode="linear",
        coordinate_transformation_mode="align_corners",
    )
    assert_gives(model, feeds, [f32([[[[0, 4]]]])])


@each("coordinates", COORDINATES)
@each("sampler", SAMPLERS, ids=str)
@each(
    "scales",
    [(0.5, 1.7), (1.1, 1.1), (2, 1.1), (1, 2), (0.25, 0.15)],
    ids=["fractional", "same shape", "same width", "scale 1", "length 1"],
)
def test_lengths_that_a_scale_does_not_give_exactly(
    coordinates, sampler, scales
):
    inputs = [floats(2, 2, 5, 7), None, Fixed([1, 1, *scales], f32)]
    options = {**sampler, "coordinate_transformation_mode": coordinates}
    check("Resize", inputs, version=19, **options)


@each("coordinates", COORDINATES)
@each("rounding", ROUNDINGS)
def test_nearest_picks_the_same_cells_at_every_size(coordinates, rounding):
    model, _ = node_model(
        "Resize",
        [floats(1), None, None, np.int64([1])],
        version=19,
        dynamic=True,
        nearest_mode=rounding,
        coordinate_transformation_mode=coordinates,
    )
    ours, theirs = load(model).compile(threads=1), onnx_runtime_session(model)
    sizes = [*range(1, 16), 22, 26, 46, 100, 333, 640, 1500]
    for size, to in itertools.product(sizes, sizes):
        feeds = {"x0": np.arange(size, dtype=f32), "x3": np.int64([to])}
        want = theirs.run(None, feeds)[0]
        np.testing.assert_array_equal(
            ours.run(feeds)["y0"], want, f"{size} to {to}"
        )


@each("scales", [[1, 1, 0.7, 10 / 3], [1, 1, 0.5, 1.1]])
@each("given", [f32, lambda scales: Fixed(scales, f32)], ids=["fed", "fixed"])
def test_lengths_are_float32_products(scales, given):
    x = floats(1, 1, 10, 3)
    check("Resize", [x, given(scales)], version=10)
    check("Resize", [x, None, given(scales)])


@each("policy", ["not_larger", "not_smaller"])
@each("coordinates", ["half_pixel", "align_corners"])
@each("sizes", [(4, 4), (1, 9), (11, 3)])
def test_keeping_the_aspect_ratio(policy, coordinates, sizes):
    check(
        "Resize",
        [floats(1, 2, 7, 5), None, None, Fixed(sizes)],
        version=19,
        mode="linear",
        axes=[2, 3],
        keep_aspect_ratio_policy=policy,
        coordinate_transformation_mode=coordinates,
    )


@each("mode", ["linear", "cubic"])
def test_a_sample_on_a_cell_reads_no_neighbour(mode):
    row = np.full((1, 1, 1, 13), np.nan, f32)
    row[..., 6] = 5
    inputs = [row, None, None, Fixed([1, 1, 1, 7])]
    want = np.full((1, 1, 1, 7), np.nan, f32)
    want[..., 3] = 5
    assert_gives(*node_model("Resize", inputs, mode=mode), [want])


def test_an_empty_batch_may_have_an_empty_axis_grow():
    inputs = [np.zeros((0, 1, 2, 0), f32), None, None, Fixed([0, 1, 2, 16])]
    want = np.zeros((0, 1, 2, 16), f32)
    assert_gives(*node_model("Resize", inputs), [want])
