"""Data types as users give them."""

import numpy as np
from numpy.typing import DTypeLike

from gearshift._native import Error


def dtype_name(dtype: DTypeLike) -> str:
    """A str is left to the library, which knows more spellings than NumPy."""
    if isinstance(dtype, str):
        return dtype
    try:
        known = np.dtype(dtype)
    except TypeError as error:
        raise Error(f"expected a data type, got {dtype!r}") from error
    return "string" if known.kind in "OSTU" else known.name
