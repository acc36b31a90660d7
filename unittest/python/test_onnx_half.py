"""Inside one operator on float16, only the result is rounded."""

import numpy as np
import pytest
from onnx_nodes import floats, node_model
from onnx_testing import assert_gives, run

f16, f32 = np.float16, np.float32
LARGE = np.full((8, 8), 200, f16)  # Its square is out of range.
SMALL = floats(8, 8).astype(f16)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"),
    [
        ("Gemm", [LARGE, LARGE], {"alpha": 0.01}),
        ("Gemm", [LARGE, LARGE], {"alpha": 1e-8}),
        ("Gemm", [LARGE, -LARGE, LARGE], {"beta": 1601.0}),
        ("com.microsoft.FusedMatMul", [LARGE, LARGE], {"alpha": 1e-7}),
        ("com.microsoft.QuickGelu", [SMALL], {}),
        ("Celu", [SMALL], {"alpha": 1e5}),
        ("Selu", [SMALL / 1024], {"gamma": 1e5}),
        ("ThresholdedRelu", [f16([0.3])], {"alpha": 0.3}),
        ("Shrink", [f16([1000.5])], {"bias": 1000.4}),
    ],
)
def test_attributes_keep_their_precision(op, inputs, attributes):
    wide = [x.astype(f32) for x in inputs]
    (want,) = run(*node_model(op, wide, **attributes))
    model, feeds = node_model(op, inputs, **attributes)
    assert_gives(model, feeds, [want.astype(f16)], tolerance=5e-4)
