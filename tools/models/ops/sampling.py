"""Ops that interpolate between samples."""

from typing import Any

import numpy as np

from tools.models.compare import WITHIN_ONE
from tools.models.inputs import Array
from tools.models.ops.spec import FRAME, Op, Tensor, f32, indices, u8

_MAP = (1, 64, 80, 80)


def _resize(title: str, x: Tensor, sizes: list[int], **options: Any) -> Op:
    options = {"mode": "linear", **options}
    return Op(f"Resize {title}", x, None, None, sizes, **options)


def _flow(height: int, width: int) -> Tensor:
    """A grid that moves each pixel a little."""

    def make(rng: np.random.Generator) -> Array:
        axes = np.linspace(-1, 1, width), np.linspace(-1, 1, height)
        grid = np.stack(np.meshgrid(*axes), -1)[None]
        return (grid + rng.normal(0, 0.02, grid.shape)).astype(np.float32)

    return Tensor(make)


def _regions(rng: np.random.Generator) -> Array:
    corners = rng.uniform(0, 500, (100, 2))
    opposite = corners + rng.uniform(30, 300, corners.shape)
    return np.concatenate([corners, opposite], 1, dtype=np.float32)


RESAMPLING = [
    _resize("nearest up", f32(_MAP), [1, 64, 160, 160], mode="nearest"),
    _resize("linear up", f32(_MAP), [1, 64, 160, 160]),
    _resize("cubic up", f32((1, 3, 256, 256)), [1, 3, 512, 512], mode="cubic"),
    _resize("logits up 8 times", f32((1, 21, 64, 64)), [1, 21, 512, 512]),
    _resize("frame down", f32((1, 3, 1080, 1920)), [1, 3, 360, 640]),
    _resize("frame antialiased", f32(FRAME), [1, 3, 224, 224], antialias=1),
    _resize("u8 linear", u8(FRAME), [1, 3, 384, 640], check=WITHIN_ONE),
    _resize("u8 nearest", u8(FRAME), [1, 3, 360, 640], mode="nearest"),
    _resize(
        "u8 NHWC", u8((1, 720, 1280, 3)), [1, 384, 640, 3], check=WITHIN_ONE
    ),
    _resize("NHWC", f32((1, 80, 80, 64)), [1, 160, 160, 64]),
    _resize("1-D", f32((1, 128, 2000)), [1, 128, 8000]),
    _resize("3-D", f32((1, 8, 16, 32, 32)), [1, 8, 32, 64, 64]),
    Op("GridSample features", f32((1, 32, 128, 128)), _flow(128, 128)),
    Op(
        "GridSample frame",
        *(f32((1, 3, 360, 640)), _flow(360, 640)),
        padding_mode="border",
        align_corners=1,
    ),
    Op("GridSample nearest", f32(_MAP), _flow(80, 80), mode="nearest"),
    Op(
        "RoiAlign",
        *(f32((1, 256, 50, 50)), Tensor(_regions), indices(1, (100,))),
        output_height=7,
        output_width=7,
        sampling_ratio=2,
        spatial_scale=1 / 16,
    ),
]
