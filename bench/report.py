"""What the benchmarks' command lines share: tables and arguments."""

import argparse
import math
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

from tools.models import catalogue
from tools.models.inputs import Size
from tools.models.model import Model
from tools.process import DevError, core_count


def _row(cells: Iterable[object]) -> str:
    texts = (str(cell).replace("|", r"\|") for cell in cells)
    return f"| {' | '.join(texts)} |"


def table(titles: Sequence[str], rows: Iterable[Sequence[object]] = ()) -> str:
    """A Markdown table."""
    return "\n".join(map(_row, [titles, ["---"] * len(titles), *rows]))


def print_row(*cells: object) -> None:
    """Continues a table that has been printed."""
    print(_row(cells), flush=True)


def describe_size(size: Size) -> str:
    return ", ".join(f"{name} {extent}" for name, extent in size.items())


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(": ")[2] for line in lines if "model name" in line)
    return f"{next(names, platform.machine())}, {core_count()} cores"


def add_full_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--full",
        action="store_true",
        help="list every one-op model, and not only families and losses",
    )


def model_argument(name: str) -> Model:
    try:
        return catalogue.find(name)
    except DevError as error:
        raise argparse.ArgumentTypeError(error) from error


def positive_argument(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected 1 or more, got '{text}'")
    return int(text)


def seconds_argument(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"expected 0 or more, got '{text}'")
    return float(text)
