"""Ops that combine, normalise or search the values along axes."""

from functools import partial

import numpy as np

from tools.models.compare import HALF
from tools.models.inputs import Array
from tools.models.ops.spec import (
    DEEP_FEATURES,
    FEATURES,
    HIDDEN,
    LOGITS,
    MASK,
    SCORES,
    TABLE,
    Op,
    Tensor,
    boolean,
    f16,
    f32,
    i64,
    indices,
    of_types,
    positive,
    uniform,
    weights,
)

_CUBE = (64, 128, 128)

REDUCTIONS = [
    *(
        Op(f"{op} f32 axis {axis}", f32(_CUBE), [axis])
        for op in ("ReduceSum", "ReduceMax")
        for axis in range(3)
    ),
    *(
        Op(f"{op} {name}", x(TABLE), [1])
        for op in ("ReduceSum", "ReduceMax")
        for name, x in of_types("f64 i32 i64")
    ),
    Op("ReduceSum of all", positive(FEATURES)),
    Op("ReduceMax bool", boolean(MASK, share=0.002), [3]),
    Op("ReduceMax of rows of 4", f32((200_000, 4)), [1]),
    Op("ReduceMin of columns", f32((200_000, 4)), [0]),
    Op("ReduceMean of rows", f32(HIDDEN), [2]),
    Op("ReduceMean of images", f32(DEEP_FEATURES), [2, 3]),
    Op("ReduceMean of channels", f32(FEATURES), [1]),
    Op("ReduceL2", f32(HIDDEN), [2]),
    Op("ReduceProd", uniform(np.float32, 0.9, 1.1, TABLE), [1]),
    Op("ReduceLogSumExp", f32(LOGITS), [1]),
    *(
        Op(f"CumSum {name}", x(TABLE), 1)
        for name, x in of_types("f32 f64 i32 i64")
    ),
    Op("CumSum of columns", f32(TABLE), 0),
    Op("CumSum of one row", indices(2, (1_000_000,)), 0),
]

NORMALISATIONS = [
    Op("Softmax of scores", f32(SCORES)),
    Op("Softmax of a vocabulary", f32(LOGITS)),
    Op("Softmax of channels", f32((1, 21, 256, 256)), axis=1),
    Op("Softmax of rows of 2", f32((1, 200_000, 2))),
    Op("LogSoftmax", f32(LOGITS)),
    Op("LayerNormalization", f32(HIDDEN), weights(768), weights(768)),
    Op("LayerNormalization of 96", f32((3136, 96)), weights(96), weights(96)),
    Op("LayerNormalization f16", f16(HIDDEN), f16((768,)).weight, check=HALF),
    Op("RMSNormalization", f32(HIDDEN), weights(768), opset=23),
    Op(
        "BatchNormalization",
        *(f32(FEATURES), *[weights(64)] * 3, positive((64,)).weight),
    ),
    Op("InstanceNormalization", f32(FEATURES), weights(64), weights(64)),
    Op(
        "GroupNormalization",
        *(f32((1, 320, 64, 64)), weights(320), weights(320)),
        num_groups=32,
    ),
    Op("LpNormalization", f32(TABLE)),
    Op("LRN", f32((1, 96, 55, 55)), size=5),
]


def _distinct(dtype: type, *shape: int) -> Tensor:
    """Without ties, whose order is each engine's own."""
    ranks = Tensor(lambda rng: rng.permutation(np.prod(shape)))
    return ranks.then(lambda values: values.reshape(shape).astype(dtype))


def _boxes(count: int) -> Tensor:
    """The corners of boxes of 20 to 120 pixels in an image of 640."""

    def make(rng: np.random.Generator) -> Array:
        corners = rng.uniform(0, 520, (1, count, 2))
        opposite = corners + rng.uniform(20, 120, corners.shape)
        return np.concatenate([corners, opposite], -1, dtype=np.float32)

    return Tensor(make)


def _confidences(classes: int, count: int) -> Tensor:
    """Few are high, as in a detector."""
    evenly = _distinct(np.float64, 1, classes, count)
    return evenly.then(lambda s: ((s / s.size) ** 100).astype(np.float32))


_top_k = partial(Op, outputs=2)

SEARCHES = [
    Op("ArgMax of a vocabulary", f32(LOGITS), axis=1),
    Op("ArgMax of channels", f32((1, 21, 256, 256)), axis=1),
    Op("ArgMax i64", i64(TABLE), axis=1),
    Op("ArgMin of rows of 16", f32((50_000, 16)), axis=1),
    Op("Hardmax", f32(TABLE)),
    _top_k("TopK 1", f32(TABLE), [1]),
    _top_k("TopK 2 of 64 experts", f32((4096, 64)), [2]),
    _top_k("TopK 50 of a vocabulary", f32(LOGITS), [50]),
    _top_k("TopK 100 of a million", f32((1, 1_000_000)), [100]),
    _top_k("TopK as a sort", _distinct(np.float32, 4, 25_000), [25_000]),
    _top_k("TopK i64", _distinct(np.int64, *TABLE), [10]),
    _top_k("TopK of columns", f32(TABLE), [5], axis=0),
    Op(
        "NonMaxSuppression of 80 classes",
        *(_boxes(8400), _confidences(80, 8400), [100], [0.45], [0.25]),
    ),
    Op(
        "NonMaxSuppression of proposals",
        *(_boxes(6000), _distinct(np.float32, 1, 1, 6000), [1000], [0.7]),
    ),
    Op("NonZero", boolean((1024, 1024), share=0.1)),
    Op("Unique", indices(5000, (100_000,)), outputs=4),
]
