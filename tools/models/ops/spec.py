"""The notation in which the one-op models are written."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from tools.models.compare import CLOSE, Check
from tools.models.inputs import Array, Shape
from tools.paths import CACHE

# The shapes that several families share.
FEATURES = (1, 64, 112, 112)  # Early in a CNN.
DEEP_FEATURES = (1, 256, 56, 56)
FRAME = (1, 3, 720, 1280)
HIDDEN = (1, 512, 768)  # The tokens of a transformer.
SCORES = (1, 12, 256, 256)  # Those of its attention.
MASK = (1, 8, 512, 512)
LOGITS = (8, 50257)
TABLE = (1000, 512)
VOLUME = (1, 16, 32, 64, 64)


@dataclass(frozen=True)
class Tensor:
    """An operand whose values are made when they are needed."""

    make: Callable[[np.random.Generator], Array]
    is_weight: bool = False

    @property
    def weight(self) -> Self:
        """The same values as a constant of the model."""
        return replace(self, is_weight=True)

    def then(self, change: Callable[[Array], Array]) -> Self:
        return replace(self, make=lambda rng: change(self.make(rng)))


def uniform(dtype: Any, low: float, high: float, shape: Shape) -> Tensor:
    """From `low` up to, but without, `high`."""
    if np.dtype(dtype).kind in "iu":
        bounds = int(low), int(high)
        return Tensor(lambda rng: rng.integers(*bounds, shape, dtype))
    return Tensor(lambda rng: rng.uniform(low, high, shape).astype(dtype))


def normal(dtype: Any, deviation: float, shape: Shape) -> Tensor:
    unit = Tensor(lambda rng: rng.standard_normal(shape, np.float32))
    return unit.then(lambda values: (deviation * values).astype(dtype))


def boolean(shape: Shape, share: float = 0.5) -> Tensor:
    return Tensor(lambda rng: rng.random(shape, np.float32) < share)


def indices(extent: int, shape: Shape) -> Tensor:
    return uniform(np.int64, 0, extent, shape)


f16 = partial(normal, np.float16, 1)
f32 = partial(normal, np.float32, 1)
f64 = partial(normal, np.float64, 1)
i8 = partial(uniform, np.int8, -128, 128)
i32 = partial(uniform, np.int32, -1000, 1000)
i64 = partial(uniform, np.int64, -1000, 1000)
u8 = partial(uniform, np.uint8, 0, 256)
# The factor of an int8 product. Without VNNI, ONNX Runtime's sums saturate on
# larger values, and there would be no answer to compare with.
u7 = partial(uniform, np.uint8, 0, 128)
positive = partial(uniform, np.float32, 0.1, 4)

BY_TYPE: dict[str, Callable[[Shape], Tensor]] = {
    "f16": f16,
    "f32": f32,
    "f64": f64,
    "i8": i8,
    "i32": i32,
    "i64": i64,
    "u8": u8,
    "bool": boolean,
}


def of_types(names: str) -> list[tuple[str, Callable[[Shape], Tensor]]]:
    return [(name, BY_TYPE[name]) for name in names.split()]


def weights(*shape: int) -> Tensor:
    return normal(np.float32, 0.05, shape).weight


def int8_weights(*shape: int) -> Tensor:
    """Bell-shaped and over the whole range, as a quantiser leaves them."""
    bell = normal(np.float32, 36, shape)
    return bell.then(lambda w: w.round().clip(-127, 127).astype(np.int8)).weight


# None is an absent operand. Anything else but a Tensor is a constant, in which
# Python's floats are float32 and its integers int64.
Operand = Tensor | np.generic | float | list[int] | list[float] | None


class Op:
    """A model of one node. `title` is the op's type and then a description.

    The other keywords are the node's attributes.
    """

    def __init__(
        self,
        title: str,
        *operands: Operand,
        outputs: int = 1,
        opset: int = 21,
        domain: str = "",
        check: Check = CLOSE,
        **attributes: Any,
    ) -> None:
        self.name = title
        self.check = check
        self._operands = operands
        self._outputs = [f"y{i}" for i in range(outputs)]
        self._opset = opset
        self._domain = domain
        self._attributes = attributes

    @property
    def path(self) -> Path:
        stem = re.sub(r"[^\w.]+", "-", self.name)
        return CACHE / "ops" / f"{stem}.onnx"

    def feeds(self) -> dict[str, Array]:
        """Seeded input values, the same on every call."""
        return self._values(constant=False)

    def write(self, path: Path, feeds: dict[str, Array]) -> None:
        """Saves the model, whose inputs have the shapes of `feeds`."""
        # Imported late, so that the engines' processes need not load onnx.
        from onnx import ValueInfoProto, helper, numpy_helper

        node = helper.make_node(
            self.name.partition(" ")[0],
            [
                "" if x is None else f"x{i}"
                for i, x in enumerate(self._operands)
            ],
            self._outputs,
            domain=self._domain,
            **self._attributes,
        )
        inputs = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )
            for name, array in feeds.items()
        ]
        outputs = [ValueInfoProto(name=name) for name in self._outputs]
        constants = [
            numpy_helper.from_array(array, name)
            for name, array in self._values(constant=True).items()
        ]
        versions = {self._domain: 1, "": self._opset}
        model = helper.make_model(
            helper.make_graph([node], self.name, inputs, outputs, constants),
            opset_imports=[helper.make_opsetid(*v) for v in versions.items()],
            ir_version=10,
        )
        path.write_bytes(model.SerializeToString())

    def _values(self, constant: bool) -> dict[str, Array]:
        return {
            f"x{i}": _array(operand, seed=i)
            for i, operand in enumerate(self._operands)
            if operand is not None and _is_constant(operand) == constant
        }


def _is_constant(operand: Operand) -> bool:
    return not isinstance(operand, Tensor) or operand.is_weight


def _array(operand: Operand, seed: int) -> Array:
    if isinstance(operand, Tensor):
        values = operand.make(np.random.default_rng(seed))
        return np.asarray(values, order="C")
    array = np.asarray(operand)
    is_plain_float = array.dtype == float and type(operand) is not np.float64
    return array.astype(np.float32) if is_plain_float else array


def fed(value: np.generic) -> Tensor:
    """A scalar that is an input, so that no engine can fold the op away."""
    return Tensor(lambda _: np.asarray(value))


microsoft = partial(Op, domain="com.microsoft")
