"""Loads, simplifies and saves a model as ONNX, beside onnxslim."""

import argparse
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxruntime

from bench import report
from tools.models.fetch import fetch
from tools.models.model import Model

# For each tool, the module that it imports and the work that is timed.
_TOOLS = {
    "Gearshift": (
        "gearshift",
        "gearshift.load(source).optimize().save(target)",
    ),
    "onnxslim": ("onnxslim", "onnxslim.slim(source, target)"),
}
_SCRIPT = """
import re, sys, time, {module}
source, target = sys.argv[1:]
begin = time.perf_counter()
{work}
seconds = time.perf_counter() - begin
peak = re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0]
print(seconds, peak)
"""


@dataclass(frozen=True)
class _Run:
    seconds: float
    megabytes: float


def _run_once(tool: str, source: Path, target: Path) -> _Run:
    module, work = _TOOLS[tool]
    target.unlink(missing_ok=True)
    os.sync()  # So that no run waits for the disk to take an earlier file.
    script = _SCRIPT.format(module=module, work=work)
    output = subprocess.check_output(
        [sys.executable, "-c", script, source, target], text=True
    )
    seconds, kibibytes = map(float, output.split()[-2:])
    return _Run(seconds, kibibytes * 1024 / 1e6)


def _error(model: Model, path: Path) -> float:
    feeds = model.feeds(model.sizes[1])
    return model.check.error(
        *(
            onnxruntime.InferenceSession(each).run(None, feeds)
            for each in (path, model.path)
        )
    )


def _measure(model: Model, rounds: int) -> None:
    source = fetch(model)
    runs: dict[str, list[_Run]] = {tool: [] for tool in _TOOLS}
    with TemporaryDirectory() as folder:
        targets = {tool: Path(folder) / f"{tool}.onnx" for tool in _TOOLS}
        for _ in range(rounds):
            for tool, target in targets.items():
                runs[tool].append(_run_once(tool, source, target))
        for tool, target in targets.items():
            report.print_row(
                *(model.name, tool),
                f"{statistics.median(run.seconds for run in runs[tool]):.2f}",
                f"{max(run.megabytes for run in runs[tool]):.0f}",
                len(onnx.load(target).graph.node),
                f"{_error(model, target):.1e}",
            )


def main() -> int:
    parser = argparse.ArgumentParser("./dev bench export", description=__doc__)
    parser.add_argument(
        "models",
        nargs="*",
        type=report.model_argument,
        metavar="MODEL",
        help="default: bert-base",
    )
    parser.add_argument(
        "--rounds",
        type=report.positive_argument,
        default=5,
        metavar="N",
        help="default: 5",
    )
    options = parser.parse_args()
    titles = ("Model", "Tool", "Time, s", "Peak memory, MB", "Nodes", "Error")
    print(report.table(titles))
    for model in options.models or [report.model_argument("bert-base")]:
        _measure(model, options.rounds)
    return 0


if __name__ == "__main__":
    sys.exit(main())
