"""Arrays of the types of ml_dtypes that other libraries can take."""

from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from gearshift import _native


class DLPackArray(np.ndarray[Any, np.dtype[Any]]):
    """A NumPy array that can export bfloat16 and its kin through DLPack.

    In all else it stands back: it prints and pickles as a plain array, and what
    is computed from it is a plain array.
    """

    def __dlpack__(self, /, **options: Any) -> Any:
        plain = np.asarray(self)
        if self.dtype.type.__module__ != "ml_dtypes":
            return plain.__dlpack__(**options)
        capsule = plain.view(f"u{self.itemsize}").__dlpack__(**options)
        _native.set_capsule_type(capsule, self.dtype.name)
        return capsule

    def __array_wrap__(
        self,
        array: NDArray[Any],
        context: object = None,
        return_scalar: bool | None = None,
        /,
    ) -> Any:
        # NumPy 1 does not pass `return_scalar`.
        if return_scalar is None:
            return_scalar = array.ndim == 0 and array is not self
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: SupportsIndex, /) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)
