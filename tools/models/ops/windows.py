"""Ops that slide a window: pools and convolutions."""

from typing import Any

import numpy as np

from tools.models.compare import WITHIN_ONE
from tools.models.inputs import Shape
from tools.models.ops.spec import (
    DEEP_FEATURES,
    FEATURES,
    VOLUME,
    Op,
    f32,
    int8_weights,
    u7,
    u8,
    weights,
)


def _window(*kernel: int, stride: int = 1) -> dict[str, Any]:
    """The attributes of a window that is centred where it can be."""
    return {
        "kernel_shape": kernel,
        "strides": [stride] * len(kernel),
        "pads": [(extent - 1) // 2 for extent in kernel] * 2,
    }


POOLS = [
    Op("MaxPool 3x3 stride 2", f32(FEATURES), **_window(3, 3, stride=2)),
    Op("MaxPool 2x2", f32(FEATURES), **_window(2, 2, stride=2)),
    Op("MaxPool 5x5", f32((1, 256, 20, 20)), **_window(5, 5)),
    Op("MaxPool u8", u8(FEATURES), **_window(3, 3, stride=2)),
    Op("MaxPool indices", f32(FEATURES), outputs=2, **_window(2, 2, stride=2)),
    Op("MaxPool 1-D", f32((1, 128, 8000)), **_window(3, stride=3)),
    Op("MaxPool 3-D", f32(VOLUME), **_window(2, 2, 2, stride=2)),
    Op("AveragePool 3x3", f32((1, 192, 35, 35)), **_window(3, 3)),
    Op("AveragePool 2x2", f32(DEEP_FEATURES), **_window(2, 2, stride=2)),
    Op("AveragePool 3-D", f32(VOLUME), **_window(2, 2, 2, stride=2)),
    Op("LpPool", f32(FEATURES), **_window(2, 2, stride=2)),
    Op("GlobalAveragePool", f32(DEEP_FEATURES)),
    Op("GlobalAveragePool 7x7", f32((8, 2048, 7, 7))),
    Op("GlobalMaxPool", f32(DEEP_FEATURES)),
]


def _conv(title: str, x: Shape, w: Shape, stride: int = 1) -> Op:
    window = _window(*w[2:], stride=stride)
    operands = f32(x), weights(*w), weights(w[0])
    return Op(f"Conv {title}", *operands, group=x[1] // w[1], **window)


def _transposed(title: str, x: Shape, w: Shape, stride: int, **more: Any) -> Op:
    window = _window(*w[2:], stride=stride) | more
    return Op(f"ConvTranspose {title}", f32(x), weights(*w), **window)


def _quantized(title: str, x: Shape, w: Shape, scale: float) -> Op:
    return Op(
        f"QLinearConv {title}",
        *(u7(x), 0.02, np.uint8(64), int8_weights(*w), 0.002, np.int8(0)),
        *(scale, np.uint8(128)),
        group=x[1] // w[1],
        check=WITHIN_ONE,
        **_window(*w[2:]),
    )


CONVOLUTIONS = [
    _conv("3x3", (1, 64, 56, 56), (64, 64, 3, 3)),
    _conv("3x3 deep", (1, 512, 7, 7), (512, 512, 3, 3)),
    _conv("3x3 stride 2", (1, 64, 56, 56), (128, 64, 3, 3), stride=2),
    _conv("1x1", DEEP_FEATURES, (64, 256, 1, 1)),
    _conv("7x7 stem", (1, 3, 224, 224), (64, 3, 7, 7), stride=2),
    _conv("to 3 channels", (1, 32, 256, 256), (3, 32, 3, 3)),
    _conv("depthwise 3x3", (1, 144, 56, 56), (144, 1, 3, 3)),
    _conv("depthwise 7x7", (1, 96, 56, 56), (96, 1, 7, 7)),
    _conv("groups of 4", (1, 128, 56, 56), (128, 4, 3, 3)),
    _conv("groups of 24", (1, 120, 28, 28), (120, 24, 3, 3)),
    _conv("blur of one channel", (1, 1, 720, 1280), (1, 1, 5, 5)),
    _conv("1-D", (1, 128, 2000), (128, 128, 7)),
    _conv("3-D", (1, 16, 16, 32, 32), (32, 16, 3, 3, 3)),
    Op(
        "Conv run-time filter",
        *(f32((1, 64, 56, 56)), f32((64, 64, 3, 3))),
        **_window(3, 3),
    ),
    Op(
        "Conv run-time depthwise",
        *(f32((1, 256, 31, 31)), f32((256, 1, 7, 7))),
        group=256,
    ),
    _transposed("2x2", (1, 128, 56, 56), (128, 64, 2, 2), 2),
    _transposed("4x4", (1, 128, 32, 32), (128, 64, 4, 4), 2),
    _transposed("depthwise", (1, 64, 64, 64), (64, 1, 4, 4), 2, group=64),
    _transposed("1-D", (1, 256, 200), (256, 128, 16), 8),
    _transposed("3-D", (1, 32, 16, 16, 16), (32, 16, 2, 2, 2), 2),
    Op(
        "DeformConv",
        *(f32((1, 64, 40, 40)), weights(64, 64, 3, 3), f32((1, 18, 40, 40))),
        **_window(3, 3),
    ),
    _quantized("3x3", (1, 64, 56, 56), (64, 64, 3, 3), scale=0.04),
    _quantized("depthwise", (1, 144, 56, 56), (144, 1, 3, 3), scale=0.005),
    Op(
        "ConvInteger",
        *(u7((1, 64, 56, 56)), int8_weights(64, 64, 3, 3), np.uint8(64)),
        **_window(3, 3),
    ),
]
