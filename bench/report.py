"""What the model benchmarks print: timings, tables and the machine."""

import argparse
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tools.models import catalogue
from tools.models.catalogue import Model
from tools.models.inputs import Size
from tools.process import DevError, core_count


@dataclass(frozen=True)
class Timing:
    median_ms: float
    # Half the distance between the quartiles, as a share of the median.
    spread: float
    runs: int

    @classmethod
    def of(cls, times_ms: list[float]) -> Self:
        low, median, high = map(float, np.percentile(times_ms, [25, 50, 75]))
        return cls(median, (high - low) / 2 / median, len(times_ms))

    def __str__(self) -> str:
        return f"{self.median_ms:.2f} ± {self.spread:.0%}"


def print_row(*cells: object) -> None:
    """Prints a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def describe_size(size: Size) -> str:
    return ", ".join(f"{name} {extent}" for name, extent in size.items())


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(": ")[2] for line in lines if "model name" in line)
    return f"{next(names, platform.machine())}, {core_count()} cores"


def model_argument(name: str) -> Model:
    try:
        return catalogue.find(name)
    except DevError as error:
        raise argparse.ArgumentTypeError(error) from error


def positive_argument(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected 1 or more, got '{text}'")
    return int(text)
