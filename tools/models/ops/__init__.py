"""One-op models at realistic sizes, for ./dev bench ops."""

from tools.models.ops import (
    elementwise,
    indexing,
    movement,
    products,
    reductions,
    sampling,
    windows,
)
from tools.models.ops.spec import Op

FAMILIES: dict[str, list[Op]] = {
    "Unary functions": elementwise.UNARY,
    "Arithmetic": elementwise.ARITHMETIC,
    "Comparisons and logic": elementwise.LOGIC,
    "Casts and quantisers": elementwise.CASTS,
    "Reductions and scans": reductions.REDUCTIONS,
    "Normalisations": reductions.NORMALISATIONS,
    "Searches": reductions.SEARCHES,
    "Data movement": movement.MOVEMENT,
    "Generators": movement.GENERATORS,
    "Gathers and scatters": indexing.INDEXING,
    "Resampling": sampling.RESAMPLING,
    "Pools": windows.POOLS,
    "Convolutions": windows.CONVOLUTIONS,
    "Products": products.PRODUCTS,
    "Sequence layers": products.SEQUENCE_LAYERS,
}
