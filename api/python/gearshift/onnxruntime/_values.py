"""OrtValue: a tensor on the host or a GPU, or any other result of a run."""

import contextlib
import functools
import importlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import gearshift
from gearshift.onnxruntime import _errors
from gearshift.onnxruntime._options import OrtMemoryInfo
from gearshift.onnxruntime._signature import tensor_type

# By ONNX's number, from 1.
_ELEMENT_TYPES = (
    "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "object",
    "bool", "float16", "float64", "uint32", "uint64", "complex64",
    "complex128", "bfloat16",
)  # fmt: skip


def dtype_of(element_type: DTypeLike | int) -> np.dtype[Any]:
    """From NumPy's type, or ONNX's number for one."""
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    if element_type not in range(1, len(_ELEMENT_TYPES) + 1):
        raise _errors.InvalidArgument.of(
            f"the element type {element_type} is not supported"
        )
    name = _ELEMENT_TYPES[element_type - 1]
    if name == "bfloat16":
        importlib.import_module("ml_dtypes")  # It teaches NumPy the name.
    return np.dtype(name)


# The types to which ONNX Runtime casts a list of whatever it holds.
_CAST_TO = {tensor_type(n): n for n in _ELEMENT_TYPES[:13] if n != "object"}


def from_list(values: list[Any], wanted: str) -> Any:
    """An array of the type `wanted`, or else `values` as they are."""
    if wanted in _CAST_TO:
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            return np.array(values, _CAST_TO[wanted])
    return values


@functools.lru_cache(maxsize=16)
def _copier(dtype: str, device_id: int) -> gearshift.Model:
    graph = gearshift.load(f"x: {dtype}[*]; return y = x".encode())
    return graph.compile(f"cuda:{device_id}", threads=1)


def placed(value: Any, device_type: str, device_id: int = 0) -> Any:
    """`value` on that device. It is copied only if it is elsewhere."""
    if device_type not in ("cpu", "cuda"):
        raise _errors.refusal_of(
            f"the device {device_type!r}", "use 'cpu' or 'cuda'"
        )
    is_on_gpu = isinstance(value, gearshift.DeviceTensor)
    if is_on_gpu == (device_type == "cuda"):
        return value
    gpu = value.__dlpack_device__()[1] if is_on_gpu else device_id
    try:
        copier = _copier(str(value.dtype), gpu)
        return copier.run({"x": value}, outputs_on_device=not is_on_gpu)["y"]
    except gearshift.Error as error:
        raise _errors.Fail.of(error) from None


class OrtValue:
    """On the host, a tensor shares the memory of its NumPy array."""

    def __init__(self, value: Any) -> None:
        self._value = value

    @classmethod
    def ortvalue_from_numpy(
        cls,
        numpy_obj: NDArray[Any],
        /,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> "OrtValue":
        return cls(
            placed(np.asarray(numpy_obj, order="C"), device_type, device_id)
        )

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: NDArray[Any], /, onnx_element_type: int
    ) -> "OrtValue":
        return cls(
            np.asarray(data, order="C").view(dtype_of(onnx_element_type))
        )

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
        memory_info: OrtMemoryInfo | None = None,
    ) -> "OrtValue":
        if memory_info:
            device_type = memory_info.name.lower()
            device_id = memory_info.device_id
        return cls(
            placed(
                np.zeros(shape, dtype_of(element_type)), device_type, device_id
            )
        )

    @classmethod
    def from_dlpack(cls, data: Any, /) -> "OrtValue":
        return cls(np.from_dlpack(data))

    def numpy(self) -> NDArray[Any]:
        array: NDArray[Any] = placed(self._value, "cpu")
        return array

    def shape(self) -> list[int]:
        return list(self._value.shape)

    def _dtype_name(self) -> str:
        name = str(self._value.dtype)
        return (
            name
            if name in _ELEMENT_TYPES or self._value.dtype.kind not in "SU"
            else "object"
        )

    def data_type(self) -> str:
        if self.is_tensor():
            return tensor_type(self._dtype_name().replace("object", "string"))
        first = self._value[0] if self._value else None
        return (
            f"seq({OrtValue(first).data_type()})"
            if isinstance(first, np.ndarray)
            else "seq"
        )

    def element_type(self) -> int:
        return _ELEMENT_TYPES.index(self._dtype_name()) + 1

    def device_name(self) -> str:
        return (
            "cuda" if isinstance(self._value, gearshift.DeviceTensor) else "cpu"
        )

    def data_ptr(self) -> int:
        if self.device_name() != "cpu":
            raise _errors.refusal_of(
                "data_ptr on a GPU", "share the tensor through DLPack"
            )
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return math.prod(self.shape()) * dtype_of(self._value.dtype).itemsize

    def has_value(self) -> bool:
        return self._value is not None

    def is_tensor(self) -> bool:
        return isinstance(self._value, np.ndarray | gearshift.DeviceTensor)

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._value, list) and all(
            isinstance(each, np.ndarray) for each in self._value
        )

    def update_inplace(self, data: Any) -> None:
        """Copies an array or OrtValue of the same shape and type."""
        new = unwrapped(data)
        if (tuple(new.shape), str(new.dtype)) != (
            tuple(self._value.shape),
            str(self._value.dtype),
        ):
            raise _errors.InvalidArgument.of(
                f"expected {self._value.dtype} {self.shape()}, "
                f"got {new.dtype} {list(new.shape)}"
            )
        if self.device_name() == "cpu":
            self._value[...] = placed(new, "cpu")
        else:
            self._value = placed(
                new, "cuda", self._value.__dlpack_device__()[1]
            )

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]:
        return (
            np.array(self.numpy(), dtype)
            if copy
            else np.asarray(self.numpy(), dtype)
        )

    def __dlpack__(self, **options: Any) -> Any:
        return self._value.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        device: tuple[int, int] = self._value.__dlpack_device__()
        return device


def unwrapped(value: Any) -> Any:
    return value._value if isinstance(value, OrtValue) else value
