"""How far one engine's answer is from another's."""

import math
from collections.abc import Sequence

import numpy as np

from tools.models.inputs import Array

# The largest relative L2 error that is a match.
TOLERANCE = 1e-4
# How much further than a peer's our answer to a quantised model may be from
# that of its fp32 original.
QUANTIZED_ERROR_FACTOR = 1.25


def relative_error(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    """The largest relative L2 error among the outputs.

    Infinite where counts, shapes, types or integers differ, or a value is not
    finite.
    """
    if len(actual) != len(expected):
        return math.inf
    return max(map(_output_error, actual, expected))


def _output_error(actual: Array, expected: Array) -> float:
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return math.inf
    if expected.dtype.kind in "biu":
        return 0.0 if np.array_equal(actual, expected) else math.inf
    if not (np.isfinite(actual).all() and np.isfinite(expected).all()):
        return math.inf
    exact = expected.astype(np.float64)
    # Not np.linalg.norm, whose BLAS threads spin on into the next timing.
    difference = math.sqrt(np.square(actual - exact).sum())
    return difference / (math.sqrt(np.square(exact).sum()) or 1.0)
