"""Times Gearshift beside ONNX Runtime and OpenVINO, in fp32 and in turns."""

import argparse
import json
import statistics
import sys
from contextlib import ExitStack
from dataclasses import asdict, dataclass

from bench import engines, report
from bench.report import Timing
from bench.worker import EngineError, Worker, time_in_turns
from tools.models import catalogue
from tools.models.catalogue import Model
from tools.models.compare import relative_error
from tools.models.fetch import fetch
from tools.process import DevError, say

_US = "Gearshift"
_REFERENCE = "ONNX Runtime"
_PEERS = (_REFERENCE, "OpenVINO")
# An engine with several set-ups is reported at the fastest of them.
_SETUPS = (
    (_US, engines.gearshift),
    (_REFERENCE, engines.onnxruntime),
    (_REFERENCE, engines.onnxruntime_fixed),
    ("OpenVINO", engines.openvino),
)
_DEFAULT_MODELS = ("resnet50", "minilm")
_TURNS_A_SECOND = 4


@dataclass(frozen=True)
class Result:
    version: str
    setup: str
    timing: Timing
    error: float


@dataclass(frozen=True)
class Row:
    model: str
    size: dict[str, int]
    threads: int
    results: dict[str, Result]

    def speedup(self, peer: str) -> float:
        ours = self.results[_US].timing.median_ms
        return self.results[peer].timing.median_ms / ours


def measure(model: Model, threads: int, seconds: int) -> Row:
    path, feeds = fetch(model), model.feeds(model.sizes[0])
    with ExitStack() as stack:
        workers = [
            stack.enter_context(Worker(engine, path, threads, feeds))
            for _, engine in _SETUPS
        ]
        answers = [worker.answer(feeds) for worker in workers]
        expected = answers[_SETUPS.index((_REFERENCE, engines.onnxruntime))]
        errors = [relative_error(answer, expected) for answer in answers]
        for (name, _), error in zip(_SETUPS, errors, strict=True):
            if error > model.tolerance:
                raise EngineError(f"{name}'s answer is off by {error:.1e}")
        times = time_in_turns(workers, seconds * _TURNS_A_SECOND, seconds)

    best: dict[str, Result] = {}
    for i, (name, engine) in enumerate(_SETUPS):
        timing = Timing.of(times[i])
        if name not in best or timing.median_ms < best[name].timing.median_ms:
            version = workers[i].version
            best[name] = Result(version, engine.__name__, timing, errors[i])
    return Row(model.name, dict(model.sizes[0]), threads, best)


def print_table(rows: list[Row]) -> None:
    report.print_header(
        "Model",
        "Threads",
        *(f"{name}, ms" for name in (_US, *_PEERS)),
        *(f"Speed-up over {peer}" for peer in _PEERS),
        "Error",
    )
    for row in rows:
        report.print_row(
            f"{row.model} ({report.describe_size(row.size)})",
            row.threads,
            *(row.results[name].timing for name in (_US, *_PEERS)),
            *(f"{row.speedup(peer):.2f}" for peer in _PEERS),
            f"{row.results[_US].error:.1e}",
        )
    lead = statistics.geometric_mean(
        min(map(row.speedup, _PEERS)) for row in rows
    )
    versions = (f"{n} {r.version}" for n, r in rows[0].results.items())
    print(
        f"\nGeometric mean of the speed-up over the faster peer: {lead:.2f}.\n"
        "Times are medians ± half the interquartile range. Error is"
        f" Gearshift's relative L2 distance from {_REFERENCE}.\n"
        f"{report.describe_machine()}; {', '.join(versions)}."
    )


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev bench", description=__doc__)
    suite = ", ".join(model.name for model in catalogue.SUITE)
    parser.add_argument(
        "models",
        nargs="*",
        type=report.model_argument,
        metavar="MODEL",
        help=f"default: {' and '.join(_DEFAULT_MODELS)}",
    )
    parser.add_argument("--suite", action="store_true", help=f"adds {suite}")
    parser.add_argument(
        "--threads",
        action="append",
        type=report.positive_argument,
        metavar="N",
        help="may be repeated; default: 1 and 2",
    )
    parser.add_argument(
        "--seconds",
        type=report.positive_argument,
        default=2,
        metavar="N",
        help="timed for each engine and row; default: 2",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    return parser.parse_args()


def main() -> int:
    options = _parse_arguments()
    models = [*options.models, *(catalogue.SUITE if options.suite else ())]
    rows, failures = [], []
    for model in models or map(catalogue.find, _DEFAULT_MODELS):
        for threads in options.threads or (1, 2):
            case = f"{model.name} with --threads {threads}"
            say(f"timing {case}")
            try:
                rows.append(measure(model, threads, options.seconds))
            except (DevError, EngineError) as error:
                failures.append(f"{case}: {error}")
                say(failures[-1])
    if options.json:
        document = {
            "machine": report.describe_machine(),
            "rows": [asdict(row) for row in rows],
            "failures": failures,
        }
        print(json.dumps(document, indent=2))
    elif rows:
        print_table(rows)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
