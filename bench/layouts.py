"""Times layout conversions beside memcpy, NumPy and PyTorch, on one thread.

Prints a Markdown table. A figure is the speed at which a conversion reads and
writes bytes, as a fraction of memcpy's: the median over rounds in which all
take turns. Every one writes to an array that is already in memory.
"""

import argparse
import ctypes
import importlib
import math
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import gearshift
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Work = Callable[[], object]


@dataclass(frozen=True)
class Case:
    """A plain array, and its other layout as a reshape and a transpose."""

    plain: str
    other: str
    shape: tuple[int, ...]
    split: tuple[int, ...]
    order: tuple[int, ...]


def cases(dtype: np.dtype[Any], megabytes: float) -> Iterator[Case]:
    def count(*rest: int) -> int:
        return max(round(megabytes * 1e6 / dtype.itemsize / math.prod(rest)), 1)

    c0 = 32 if dtype.itemsize == 1 else 16
    for c, h, w in [(64, 112, 112), (256, 56, 56), (3, 224, 224)]:
        shape = (count(c, h, w), c, h, w)
        yield Case("NCHW", "NHWC", shape, shape, (0, 2, 3, 1))
        if c % c0 == 0:
            split = (shape[0], c // c0, c0, h, w)
            yield Case("NCHW", "NC1HWC0", shape, split, (0, 1, 3, 4, 2))
    m1, k = count(16, 4096), 4096
    yield Case(
        "ND", "FRACTAL_NZ", (16 * m1, k), (m1, 16, k // c0, c0), (2, 0, 1, 3)
    )


def peers(source: Array, target: Array, with_torch: bool) -> dict[str, Work]:
    """Copies from a transposed view to a contiguous array."""
    addresses = target.ctypes.data, source.ctypes.data
    works: dict[str, Work] = {
        "memcpy": lambda: ctypes.memmove(*addresses, target.nbytes),
        "NumPy": lambda: np.copyto(target, source),
    }
    if with_torch:
        torch = importlib.import_module("torch")
        torch.set_num_threads(1)
        tensors = torch.from_numpy(target), torch.from_numpy(source)
        works["PyTorch"] = lambda: tensors[0].copy_(tensors[1])
    return works


def speeds(works: dict[str, Work], rounds: int) -> dict[str, float]:
    ratios: dict[str, list[float]] = {
        name: [] for name in works if name != "memcpy"
    }
    for _ in range(rounds):
        seconds = {}
        for name, work in works.items():
            start = time.perf_counter()
            work()
            seconds[name] = time.perf_counter() - start
        for name, values in ratios.items():
            values.append(seconds["memcpy"] / seconds[name])
    return {name: statistics.median(values) for name, values in ratios.items()}


def measure(
    case: Case, dtype: np.dtype[Any], back: bool, options: argparse.Namespace
) -> dict[str, float]:
    plain = np.random.default_rng(0).integers(
        100, size=case.shape, dtype=np.int8
    )
    source = plain.astype(dtype)
    view = source.reshape(case.split).transpose(case.order)
    formats = case.plain, case.other
    if back:
        source = np.ascontiguousarray(view)
        view = source.transpose(np.argsort(case.order))
        formats = case.other, case.plain
    shape = case.shape if back else None
    target = gearshift.convert_layout(source, *formats, shape=shape)
    if not np.array_equal(target.reshape(view.shape), view):
        raise SystemExit(f"wrong result for {case}")

    def ours() -> object:
        return gearshift.convert_layout(
            source, *formats, shape=shape, out=target, threads=1
        )

    others = peers(view, target.reshape(view.shape), options.torch)
    return speeds({"Gearshift": ours} | others, options.rounds)


def main() -> None:
    parser = argparse.ArgumentParser("./dev bench layouts", description=__doc__)
    parser.add_argument("--megabytes", type=float, default=50)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--torch", action="store_true", help="install PyTorch and time it too"
    )
    options = parser.parse_args()
    has_header = False
    for dtype in map(np.dtype, ["float32", "float16", "int8"]):
        for case in cases(dtype, options.megabytes):
            for back in (False, True):
                result = measure(case, dtype, back, options)
                if not has_header:
                    print(
                        "| Conversion | Type | Shape |", " | ".join(result), "|"
                    )
                    print("|---|---|---|" + "---:|" * len(result))
                    has_header = True
                formats = (case.plain, case.other)[:: -1 if back else 1]
                cells = [
                    " to ".join(formats),
                    str(dtype),
                    "x".join(map(str, case.shape)),
                ]
                cells += [f"{speed:.2f}" for speed in result.values()]
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
