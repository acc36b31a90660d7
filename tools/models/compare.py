"""How far one engine's answer is from another's."""

import math
from collections.abc import Sequence

import numpy as np

from tools.models.inputs import Array


def relative_error(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    """The largest relative L2 error among the outputs.

    Infinite where counts, shapes or types differ or a value is not finite.
    """
    if len(actual) != len(expected):
        return math.inf
    return max(map(_output_error, actual, expected))


def _output_error(actual: Array, expected: Array) -> float:
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return math.inf
    if not (np.isfinite(actual).all() and np.isfinite(expected).all()):
        return math.inf
    exact = expected.astype(np.float64)
    # Not np.linalg.norm, whose BLAS threads spin on into the next timing.
    difference = math.sqrt(np.square(actual - exact).sum())
    return difference / (math.sqrt(np.square(exact).sum()) or 1.0)
