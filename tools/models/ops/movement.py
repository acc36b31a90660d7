"""Ops that rearrange values, and those that make them from nothing."""

import numpy as np

from tools.models.compare import SAME_DISTRIBUTION
from tools.models.ops.spec import (
    DEEP_FEATURES,
    FEATURES,
    FRAME,
    HIDDEN,
    TABLE,
    Op,
    Tensor,
    f32,
    fed,
    i64,
    indices,
    of_types,
    u8,
    uniform,
)

_BORDER = [0, 0, 3, 3, 0, 0, 3, 3]
_END = 1 << 30

MOVEMENT = [
    Op("Transpose matrix", f32((1024, 1024))),
    Op("Transpose heads", f32((1, 512, 12, 64)), perm=[0, 2, 1, 3]),
    Op("Transpose to NHWC", f32(FEATURES), perm=[0, 2, 3, 1]),
    Op("Transpose u8 to NCHW", u8((1, 720, 1280, 3)), perm=[0, 3, 1, 2]),
    Op("Transpose i64", i64(TABLE)),
    Op("Concat channels", f32(FEATURES), f32(FEATURES), axis=1),
    Op("Concat cache", f32((1, 12, 511, 64)), f32((1, 12, 1, 64)), axis=2),
    Op("Concat columns", *[f32((100_000, 1))] * 4, axis=1),
    Op("Split in three", f32((1, 512, 2304)), axis=2, num_outputs=3, outputs=3),
    Op("Slice crop", f32(FRAME), [100, 200], [612, 712], [2, 3]),
    Op("Slice strided", f32(FRAME), [0, 0], [_END, _END], [2, 3], [2, 2]),
    Op("Slice reversed", f32(TABLE), [-1], [-_END], [1], [-1]),
    Op("Expand heads", f32((1, 4, 1, 512, 64)), [1, 4, 8, 512, 64]),
    *(
        Op(f"Tile {name}", x((256, 256)), [4, 4])
        for name, x in of_types("f32 i64 bool")
    ),
    Op("Pad f32", f32(FEATURES), _BORDER),
    Op("Pad i64", i64(TABLE), [0, 0, 0, 16]),
    *(
        Op(f"Pad {mode}", f32(FEATURES), _BORDER, mode=mode)
        for mode in ("reflect", "edge", "wrap")
    ),
    Op("Pad reflect audio", f32((1, 480_000)), [0, 200] * 2, mode="reflect"),
    *(
        Op(f"Trilu {name}", x((1024, 1024)), upper=0)
        for name, x in of_types("f32 i64 bool")
    ),
    Op("DepthToSpace", f32(DEEP_FEATURES), blocksize=2, mode="CRD"),
    Op("SpaceToDepth", f32(FRAME), blocksize=2),
    Op(
        "ReverseSequence",
        f32((128, 16, 512)),
        uniform(np.int64, 64, 129, (16,)),
    ),
    Op("Col2Im", f32((1, 32 * 9, 64 * 64)), [64, 64], [3, 3], pads=[1] * 4),
]

GENERATORS = [
    Op("Range i64", 0, fed(np.int64(500_000)), 1),
    Op("Range f32", 0.0, fed(np.float32(500_000)), 1.0),
    Op("ConstantOfShape", Tensor(lambda _: np.array(FEATURES))),
    Op("OneHot", indices(256, (4096,)), 256, [0.0, 1.0]),
    Op("RandomNormalLike", f32(HIDDEN), check=SAME_DISTRIBUTION),
    Op("RandomUniformLike", f32(HIDDEN), check=SAME_DISTRIBUTION),
    # Symmetric, because ONNX Runtime draws a 1 with the probability 1 - p.
    Op("Bernoulli", uniform(np.float32, 0, 1, HIDDEN), check=SAME_DISTRIBUTION),
    Op(
        "Multinomial",
        f32((64, 1000)),
        sample_size=2000,
        check=SAME_DISTRIBUTION,
    ),
]
