"""Times Paddle models beside Paddle's engine and OpenVINO, in turns."""

import argparse
import importlib
import json
import sys
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bench import engines, report
from bench.engines import OV, US, Feeds, Runner, Setup
from bench.frozen import EngineError
from bench.results import Figure, Result, Row
from bench.worker import Worker, time_in_turns
from tools.models.compare import TOLERANCE, relative_error
from tools.paddle_models import predictor, program_in, sample
from tools.process import DevError, run, say
from tools.python_envs import paddle_python

_PADDLE = "Paddle"
# Each sample's input and its shape.
_MODELS = {
    "ppocr_v3_det": ("x", (1, 3, 640, 640)),
    "ppocr_v2_cls": ("x", (1, 3, 48, 192)),
    "shufflenet_v2": ("image", (1, 3, 224, 224)),
}
# The least speed-up over each peer.
_TARGETS = {_PADDLE: 1.2, OV: 1.0}
_TURNS_A_SECOND = 4


def _load_paddle(
    _: Any, path: Path, threads: int, example: Feeds, **options: bool
) -> Runner:
    inference = importlib.import_module("paddle.inference")
    return predictor(inference, path, threads, **options)


def _load_openvino(ov: Any, path: Path, threads: int, example: Feeds) -> Runner:
    """Converts at the example's shape.

    `read_model` would fit pooling windows to the recorded shape, which gives
    wrong answers at another, and it does not take a folder.
    """
    manager = importlib.import_module("openvino.frontend").FrontEndManager()
    frontend = manager.load_by_framework("paddle")
    with TemporaryDirectory() as folder:
        if path.name == "__model__":
            upgrade = ("-m", "bench.paddle_upgrade", path.parent, folder)
            run(paddle_python(), *upgrade)
            path = Path(folder)
        model = frontend.load(str(path))
        for place, x in zip(model.get_inputs(), example.values(), strict=True):
            model.set_partial_shape(place, ov.PartialShape(list(x.shape)))
        converted = Path(folder) / "model.xml"
        ov.save_model(
            frontend.convert(model), converted, compress_to_fp16=False
        )
        return engines.OPENVINO.load(ov, converted, threads, example)


def _use_packages_of(python: Path) -> None:
    packages = python.parents[1].glob("lib/python*/site-packages")
    sys.path[:0] = map(str, packages)


def _paddle_setup() -> Setup:
    prepare = partial(_use_packages_of, paddle_python())
    return Setup(_PADDLE, "oneDNN", "paddle", _load_paddle, prepare=prepare)


def _feeds(name: str) -> Feeds:
    """Dark strokes on a light page, to which each model has an answer."""
    image, shape = _MODELS[name]
    generator = np.random.default_rng(0)
    is_line = np.arange(shape[2]) % 48 // 16 == 1
    is_ink = is_line[:, None] & (generator.random(shape[2:]) < 0.4)
    page = np.where(is_ink, -1, 1) + generator.normal(0, 0.05, shape)
    return {image: page.astype(np.float32)}


def measure(name: str, threads: int, seconds: float) -> Row:
    """An engine that fails or answers wrongly is left out, with a note."""
    row = Row("paddle", name, threads)
    path, feeds, paddle = (
        program_in(sample(name)),
        _feeds(name),
        _paddle_setup(),
    )
    plain = paddle.varied("plain kernels", optimized=False)
    with Worker(plain, path, 1, feeds) as worker:
        expected = worker.start.answer
    setups = (
        engines.GEARSHIFT,
        paddle,
        paddle.varied("oneDNN, new executor", new_executor=True),
        replace(engines.OPENVINO, load=_load_openvino),
    )
    with ExitStack() as stack:
        errors = {}
        for setup in setups:
            worker = stack.enter_context(Worker(setup, path, threads, feeds))
            try:
                error = relative_error(worker.start.answer, expected)
                if error > TOLERANCE:
                    raise EngineError(f"{setup} is off by {error:.1e}")
                errors[worker] = error
            except EngineError as failure:
                row.notes.append(" ".join(str(failure).split())[:600])
        rounds = max(round(seconds * _TURNS_A_SECOND), 1)
        times = time_in_turns(list(errors), rounds, seconds)
    for (worker, error), samples in zip(errors.items(), times, strict=True):
        setup, version = worker.setup, worker.start.version
        row.results.append(
            Result(setup.engine, version, setup.name, Figure.of(samples), error)
        )
    return row


def _cells(row: Row) -> dict[str, object]:
    shape = "x".join(map(str, _MODELS[row.workload][1]))
    cells: dict[str, object] = {
        "Model": f"{row.workload} ({shape})",
        "Threads": row.threads,
    }
    for engine in (US, *_TARGETS):
        result = row.best(engine)
        cells[f"{engine}, ms"] = result.figure if result else "-"
    ours = row.best(US)
    for peer, target in _TARGETS.items():
        title = f"Over {peer} (target {target:g}x)"
        cells[title] = "-"
        if ours and (theirs := row.best(peer)):
            cells[title] = f"{theirs.figure.median / ours.figure.median:.2f}x"
    cells["Error"] = f"{ours.error:.1e}" if ours else "-"
    return cells


def _markdown(rows: list[Row]) -> str:
    lines = [_cells(row) for row in rows]
    table = report.table(list(lines[0]), [list(x.values()) for x in lines])
    versions = dict.fromkeys(
        f"{each.engine} {each.version}" for row in rows for each in row.results
    )
    notes = dict.fromkeys(
        f"- {row.workload}: left out: {note}"
        for row in rows
        for note in row.notes
    )
    legend = (
        "Error is the relative L2 distance from Paddle's plain kernels.\n"
        f"{'; '.join([report.describe_machine(), *versions])}."
    )
    return "\n".join([table, "", legend, *notes])


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev bench paddle", description=__doc__)
    parser.add_argument(
        "models", nargs="*", metavar="MODEL", help=", ".join(_MODELS)
    )
    parser.add_argument(
        "--threads",
        action="append",
        type=report.positive_argument,
        metavar="N",
        help="may be repeated; default: 1 and 2",
    )
    parser.add_argument(
        "--seconds",
        type=report.seconds_argument,
        default=2,
        metavar="S",
        help="timed for each engine and row; default: 2",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args()
    if unknown := set(options.models) - set(_MODELS):
        parser.error(f"there is no model {', '.join(sorted(unknown))}")
    return options


def main() -> int:
    """Fails where Gearshift has no right answer, but not on a missed target."""
    options = _parse_arguments()
    rows = []
    try:
        for name in options.models or _MODELS:
            for threads in options.threads or (1, 2):
                say(f"timing {name} with --threads {threads}")
                rows.append(measure(name, threads, options.seconds))
    except (DevError, EngineError) as error:
        say(str(error))
        return 1
    if options.json:
        machine = report.describe_machine()
        document = {"machine": machine, "rows": list(map(asdict, rows))}
        print(json.dumps(document, indent=2))
    else:
        print(_markdown(rows))
    return 0 if all(row.best(US) for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
