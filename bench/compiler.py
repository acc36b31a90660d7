"""Measures what the compiler promises: fusion, planning and compile time."""

import argparse
import ctypes
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass

import gearshift
import numpy as np

from bench import cases, report
from bench.engines import ORT, US
from bench.frozen import EngineError
from bench.measure import Trial, latency
from bench.results import Row
from bench.workloads import ModelWorkload, run_built
from tools.models.compare import TOLERANCE, relative_error
from tools.models.inputs import Array, Input, normal
from tools.models.model import Model, OnnxText
from tools.process import DevError, say

_FLOATS_IN_64_MB = 1 << 24
_CHAIN: tuple[tuple[str, float, np.ufunc], ...] = (
    ("Add", 0.5, np.add),
    ("Mul", 1.5, np.multiply),
    ("Max", -1, np.maximum),
    ("Sub", 0.25, np.subtract),
    ("Min", 3, np.minimum),
) * 2
_REDUCTION = Model(
    "reduce-sum-64x14x14x256",
    OnnxText(
        """sum (float[64,14,14,256] x) => (float[256] y)
        <int64[3] axes = {0, 1, 2}> { y = ReduceSum <keepdims = 0> (x, axes) }
        """
    ),
    (Input("x", (64, 14, 14, 256), normal),),
    ({}, {}),
)


@dataclass(frozen=True)
class Finding:
    what: str
    measured: float
    against: float
    unit: str
    # The most that `measured` may be, as a multiple of `against`.
    limit: float

    @property
    def ratio(self) -> float:
        return self.measured / self.against


def _milliseconds(work: Callable[..., object], *arguments: object) -> float:
    begin = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - begin) * 1e3


def _medians_in_turns(
    works: Mapping[str, Callable[[], object]], seconds: float
) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in works}
    deadline = time.perf_counter() + seconds * len(works)
    while True:
        for name, work in works.items():
            times[name].append(_milliseconds(work))
        if time.perf_counter() > deadline:
            return {name: statistics.median(t) for name, t in times.items()}


def _checked_chain(x: Array, length: int) -> Callable[[], object]:
    builder = gearshift.Builder()
    value, expected = builder.input("x", "float32", x.shape), x
    for op, operand, function in _CHAIN[:length]:
        value = builder.op(op, value, np.float32(operand))
        expected = function(expected, np.float32(operand))
    builder.output("y", value)
    model = builder.build().compile(threads=1)
    if relative_error([model.run({"x": x})["y"]], [expected]) > TOLERANCE:
        raise DevError(f"a chain of {length} ops gives a wrong answer")
    return lambda: model.run({"x": x})


def chain(seconds: float) -> Iterator[Finding]:
    x = normal(np.random.default_rng(0), (_FLOATS_IN_64_MB,))
    target = x.copy()
    addresses = target.ctypes.data, x.ctypes.data
    works = {
        "ten": _checked_chain(x, len(_CHAIN)),
        "one": _checked_chain(x, 1),
        "new": x.copy,
        "resident": lambda: ctypes.memmove(*addresses, x.nbytes),
    }
    ms = _medians_in_turns(works, seconds / 2)
    for what, ours, other in (
        ("Ten elementwise ops on 64 MB, against one", "ten", "one"),
        ("One op, against memcpy to a new array", "one", "new"),
        ("One op, against memcpy to resident memory", "one", "resident"),
    ):
        yield Finding(what, ms[ours], ms[other], "ms", 1.5)


def _reduction_ms(threads: int, seconds: float) -> tuple[float, float]:
    row = Row("reduction", _REDUCTION.name, threads)
    setups = cases.AGAINST_ONNXRUNTIME[:2]
    latency(Trial(row, ModelWorkload(_REDUCTION), setups, seconds))
    ours, theirs = row.best(US), row.best(ORT)
    if not (ours and theirs):
        raise DevError(row.fault or "; ".join(row.notes))
    return ours.figure.median, theirs.figure.median


def reduction(seconds: float) -> Iterator[Finding]:
    one, two = (_reduction_ms(threads, seconds / 2) for threads in (1, 2))
    what = "Sum of [64,14,14,256] over axes 0, 1, 2"
    yield Finding(f"{what}, against {ORT}", *one, "ms", 1)
    yield Finding(f"The same on 2 threads, against {ORT}", *two, "ms", 1)
    yield Finding("The same on 2 threads, against 1", two[0], one[0], "ms", 1)


def new_shape(_: float) -> Iterator[Finding]:
    """Lengths come longest first, so that the arena need not grow."""
    minilm = cases.workload("minilm")
    model = gearshift.load(minilm.path).compile(threads=1)
    first, again = [], []
    for tokens in range(144, 112, -1):
        feeds = minilm.model.feeds({"batch": 1, "tokens": tokens})
        first.append(_milliseconds(model.run, feeds))
        again.append(_milliseconds(model.run, feeds))
    seen = statistics.median(again)
    extra = float(np.median(np.subtract(first, again)))
    what = "MiniLM at a new length near 128, against a length seen"
    yield Finding(what, seen + extra, seen, "ms", 1.05)


def arena(_: float) -> Iterator[Finding]:
    for name in ("resnet50", "minilm"):
        plan = cases.workload(name).explanation
        sizes = plan["arena_bytes"] / 1e6, plan["peak_live_bytes"] / 1e6
        what = f"Arena of {name}, against the peak of live bytes"
        yield Finding(what, *sizes, "MB", 1.1)


def compile_time(_: float) -> Iterator[Finding]:
    output = run_built("bench/compile_bench", "--benchmark_format=json")
    ms = {}
    for each in json.loads(output)["benchmarks"]:
        if each.get("error_occurred"):
            raise DevError(f"{each['name']}: {each['error_message']}")
        ms[each["name"]] = each["real_time"]
    for graph in ("chain", "wide"):
        times = ms[f"Compile/{graph}/100000"], ms[f"Compile/{graph}/10000"]
        what = f"Compiling 100,000 nodes ({graph}), against 10,000"
        yield Finding(what, *times, "ms", 15)


def _edit_a_tenth(graph: gearshift.Graph) -> None:
    """Replaces, inserts after, changes and removes nodes in a random order."""
    nodes = graph.nodes
    editor = gearshift.Editor(graph)
    order = np.random.default_rng(0).permutation(range(0, len(nodes), 10))
    for turn, node in enumerate(nodes[i] for i in order):
        if turn % 4 == 0:
            editor.replace(node, editor.op("Gelu", *node.inputs))
        elif turn % 4 == 1:
            editor.replace(node, editor.op("Abs", *node.outputs))
        elif turn % 4 == 2:
            editor.set_attribute(node, "slope", 0.5)
        else:
            editor.remove(node)
    editor.build()


def _editing_ms(size: int) -> float:
    builder = gearshift.Builder()
    value = builder.input("x", "float32", ["batch", 64])
    for _ in range(size // 2):
        value = builder.op("Add", value, builder.op("LeakyRelu", value))
    builder.output("y", value)
    times = [_milliseconds(_edit_a_tenth, builder.build()) for _ in range(3)]
    return statistics.median(times)


def editing(_: float) -> Iterator[Finding]:
    what = "10,000 edits of 100,000 nodes in Python, against a tenth of both"
    yield Finding(what, _editing_ms(100_000), _editing_ms(10_000), "ms", 15)


_PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (chain, reduction, new_shape, arena, compile_time, editing)
}


def _table(findings: list[Finding]) -> str:
    return report.table(
        ("What", "Measured", "Against", "Ratio", "At most", "Verdict"),
        [
            (
                each.what,
                f"{each.measured:.2f} {each.unit}",
                f"{each.against:.2f} {each.unit}",
                *(f"{each.ratio:.2f}", each.limit),
                "met" if each.ratio <= each.limit else "missed",
            )
            for each in findings
        ],
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        "./dev bench compiler", description=__doc__
    )
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"default: {' '.join(_PARTS)}"
    )
    parser.add_argument(
        "--seconds",
        type=report.seconds_argument,
        default=2,
        metavar="S",
        help="default: 2",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_intermixed_args()
    if unknown := set(options.parts) - set(_PARTS):
        parser.error(f"no part '{min(unknown)}'; there are {' '.join(_PARTS)}")
    findings: list[Finding] = []
    failed = False
    for name in options.parts or _PARTS:
        say(f"measuring {name}")
        try:
            findings += _PARTS[name](options.seconds)
        except (DevError, EngineError, gearshift.Error) as error:
            say(f"{name}: {error}")
            failed = True
    if options.json:
        rows = [asdict(each) | {"ratio": each.ratio} for each in findings]
        document = {"machine": report.describe_machine(), "rows": rows}
        print(json.dumps(document, indent=2))
    else:
        print(_table(findings))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
