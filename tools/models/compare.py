"""How far one engine's answer is from another's."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tools.models.inputs import Array

# The largest relative L2 error that is a match.
TOLERANCE = 1e-4
# How much further than a peer's our answer to a quantised model may be from
# that of its fp32 original.
QUANTIZED_ERROR_FACTOR = 1.25


Distance = Callable[[Array, Array], float]


@dataclass(frozen=True)
class Check:
    """How an answer is compared with the expected one."""

    distance: Distance
    tolerance: float = TOLERANCE

    def error(
        self, actual: Sequence[Array], expected: Sequence[Array]
    ) -> float:
        """The largest distance among the outputs.

        Infinite where counts, shapes or types differ, or a value is not finite.
        """
        if len(actual) != len(expected):
            return math.inf
        return max(map(self._output_error, actual, expected))

    def _output_error(self, actual: Array, expected: Array) -> float:
        if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            return math.inf
        if not (np.isfinite(actual).all() and np.isfinite(expected).all()):
            return math.inf
        return self.distance(actual, expected)


def _relative_l2(actual: Array, expected: Array, steps: int = 0) -> float:
    """Infinite if integers are more than `steps` apart, and otherwise 0."""
    if expected.dtype.kind in "biu":
        apart = np.abs(actual.astype(np.int64) - expected.astype(np.int64))
        return 0.0 if (apart <= steps).all() else math.inf
    exact = expected.astype(np.float64)
    # Not np.linalg.norm, whose BLAS threads spin on into the next timing.
    difference = math.sqrt(np.square(actual - exact).sum())
    return difference / (math.sqrt(np.square(exact).sum()) or 1.0)


def _relative_l2_when_sorted(actual: Array, expected: Array) -> float:
    return _relative_l2(np.sort(actual, axis=0), np.sort(expected, axis=0))


def _kolmogorov_smirnov(actual: Array, expected: Array) -> float:
    """The largest gap between two samples' cumulative distributions."""
    samples = np.sort(actual, axis=None), np.sort(expected, axis=None)
    points = np.concatenate(samples)
    first, second = (np.searchsorted(s, points, "right") for s in samples)
    return float(np.abs(first - second).max() / expected.size)


CLOSE = Check(_relative_l2)
# For the results of one op in float16, which has 11 bits.
HALF = Check(_relative_l2, 1e-3)
# ONNX Runtime rounds to float16 between some nodes, and Gearshift does not.
HALF_NETWORK = Check(_relative_l2, 1e-2)
# For detections, which swap places where their scores are nearly equal.
IN_ANY_ORDER = Check(_relative_l2_when_sorted)
# For integers that were rounded from floats.
WITHIN_ONE = Check(partial(_relative_l2, steps=1))
# For an answer whose values are checked in another way.
SAME_SHAPE = Check(lambda *_: 0.0)
# For 100,000 random numbers or more, which exceed it less than once in 10^9.
SAME_DISTRIBUTION = Check(_kolmogorov_smirnov, 0.015)

# The largest relative L2 error among the outputs. Integers must be equal.
relative_error = CLOSE.error
