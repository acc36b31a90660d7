"""What ./dev bench measures, and its JSON form."""

import json
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from bench.engines import US
from tools.process import DevError


@dataclass(frozen=True)
class Figure:
    """A measurement of which less is better."""

    median: float
    # Half the distance between the quartiles, as a share of the median.
    spread: float
    samples: int

    @classmethod
    def of(cls, samples: Sequence[float]) -> Self:
        low, median, high = map(float, np.percentile(samples, [25, 50, 75]))
        return cls(median, (high - low) / 2 / median, len(samples))

    def __str__(self) -> str:
        decimals = sum(self.median < bound for bound in (100, 10, 1))
        spread = f" ± {self.spread:.0%}" if self.samples > 1 else ""
        return f"{self.median:.{decimals}f}{spread}"


@dataclass(frozen=True)
class Result:
    engine: str
    version: str
    setup: str
    figure: Figure
    # The relative L2 distance from ONNX Runtime's fp32 answer.
    error: float


@dataclass
class Row:
    case: str
    workload: str
    threads: int
    results: list[Result] = field(default_factory=list)
    # The model's FLOPs a second, over the machine's measured fp32 peak.
    peak_share: float | None = None
    # Why Gearshift has no result.
    fault: str = ""
    notes: list[str] = field(default_factory=list)

    def best(self, engine: str) -> Result | None:
        """An engine with several set-ups counts at the best of them."""
        own = (each for each in self.results if each.engine == engine)
        return min(own, key=lambda each: each.figure.median, default=None)

    @property
    def ratio(self) -> float | None:
        """The best peer's figure over Gearshift's: above 1 is a lead."""
        ours = self.best(US)
        peers = [r.figure.median for r in self.results if r.engine != US]
        return min(peers) / ours.figure.median if ours and peers else None


@dataclass(frozen=True)
class Target:
    """Lower bounds on the ratios of a case's rows at one thread count."""

    mean: float | None = None
    each: float | None = None

    def is_met(self, ratios: Sequence[float]) -> bool:
        mean = statistics.geometric_mean(ratios)
        return mean >= (self.mean or 0) and min(ratios) >= (self.each or 0)

    def __str__(self) -> str:
        bounds = {"mean": self.mean, "each": self.each}
        return ", ".join(f"{k} {v:g}x" for k, v in bounds.items() if v)


@dataclass
class Run:
    machine: str
    rows: list[Row] = field(default_factory=list)
    # GFLOP/s, by a description of the threads and the instruction set.
    peaks: dict[str, float] = field(default_factory=dict)

    def to_json(self) -> str:
        rows = [asdict(row) | {"ratio": row.ratio} for row in self.rows]
        return json.dumps(asdict(self) | {"rows": rows}, indent=2)

    @classmethod
    def read(cls, paths: Iterable[Path]) -> Self:
        """Merges files. A later one's row replaces that of an earlier one."""
        merged = cls("")
        rows: dict[tuple[str, str, int], Row] = {}
        for path in paths:
            try:
                document = json.loads(path.read_text())
                machine = document["machine"]
                merged.peaks |= document["peaks"]
                for row in map(_read_row, document["rows"]):
                    rows[row.case, row.workload, row.threads] = row
            except (OSError, ValueError, KeyError, TypeError) as error:
                raise DevError(
                    f"{path} is not the output of ./dev bench --json: {error}"
                ) from error
            if merged.machine not in ("", machine):
                raise DevError(f"{path} is from another machine: {machine}")
            merged.machine = machine
        merged.rows = list(rows.values())
        return merged


def _read_row(fields: dict[str, Any]) -> Row:
    del fields["ratio"]
    fields["results"] = [
        Result(**each | {"figure": Figure(**each["figure"])})
        for each in fields["results"]
    ]
    return Row(**fields)
