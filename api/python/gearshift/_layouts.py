"""Converting arrays between layouts."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike, NDArray

from gearshift import _native
from gearshift._dtypes import dtype_name


def convert_layout(
    array: Any,
    src: str,
    dst: str,
    shape: Sequence[int] | None = None,
    *,
    groups: int = 1,
    c0: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    threads: int = 0,
) -> NDArray[Any]:
    """Gives a NumPy array or a DLPack tensor in another layout.

    Args:
        src, dst: formats, such as "NCHW", "NC1HWC0" or "nz".
        shape: the logical shape, in the axis order of `dst` where that is
            plain. Needed to leave a padded layout.
        groups: those of a convolution's filter.
        c0: the size of a block, where it is not the type's usual one.
        dtype: the result's type. The cast is fused with the conversion.
        out: a contiguous array or DLPack tensor of the result's shape and
            type, to write to.
        threads: 0 means one for each physical core.
    """
    name = None if dtype is None else dtype_name(dtype)
    request = _native.conversion_request(src, dst, shape, groups, c0, name)
    return _native.convert_layout(array, request, out, threads)


def storage_shape(
    shape: Sequence[int],
    src: str,
    dst: str,
    *,
    groups: int = 1,
    c0: int | None = None,
    dtype: DTypeLike = "float32",
) -> tuple[int, ...]:
    """The shape in `dst` of an array that has `shape` in the plain `src`."""
    name = dtype_name(dtype)
    request = _native.conversion_request(src, dst, None, groups, c0, name)
    return _native.converted_shape(shape, request)
