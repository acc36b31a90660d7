"""Descriptions of model inputs, and seeded values for them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
Fill = Callable[[np.random.Generator, Shape], Array]
# The value of each symbolic dimension, such as {"batch": 1, "tokens": 128}.
Size = Mapping[str, int]


@dataclass(frozen=True)
class Input:
    """One input of a model. A dimension given as a name is dynamic."""

    name: str
    dims: tuple[int | str, ...]
    fill: Fill

    def make(self, size: Size, rng: np.random.Generator) -> Array:
        shape = tuple(size[d] if isinstance(d, str) else d for d in self.dims)
        return self.fill(rng, shape)


def normal(rng: np.random.Generator, shape: Shape) -> Array:
    return rng.standard_normal(shape, dtype=np.float32)


def uniform(low: float, high: float) -> Fill:
    return lambda rng, shape: rng.uniform(low, high, shape).astype(np.float32)


def scaled(fill: Fill, factor: float) -> Fill:
    return lambda rng, shape: factor * fill(rng, shape)


def print_on_paper(rng: np.random.Generator, shape: Shape) -> Array:
    """Lines of dark strokes, which a text detector takes for writing."""
    batch, _, height, width = shape
    strokes = rng.random((batch, 1, height // 6 + 1, width // 2 + 1)) < 0.4
    ink = strokes.repeat(6, axis=2).repeat(2, axis=3)[..., :height, :width]
    ink &= (np.arange(height) % 48 // 12 % 3 > 0)[:, None]
    return (0.9 - 1.8 * ink + rng.normal(0, 0.03, shape)).astype(np.float32)


def ids(low: int, high: int, dtype: Any = np.int64) -> Fill:
    """Token numbers from `low` up to, but without, `high`."""
    return lambda rng, shape: rng.integers(low, high, shape, dtype)


def constant(*values: float) -> Fill:
    return lambda _, shape: np.array(values, np.float32).reshape(shape)


def padding_mask(_: np.random.Generator, shape: Shape) -> Array:
    """An attention mask whose first row is full and later rows are shorter."""
    batch, tokens = shape
    lengths = np.maximum(tokens - 3 * np.arange(batch), 1)
    return (np.arange(tokens) < lengths[:, None]).astype(np.int64)
