"""Saves models as ONNX, and checks the files in ONNX Runtime."""

import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import gearshift
import onnx
import onnxruntime

from bench import report
from bench.engines import Feeds
from tools.models import catalogue
from tools.models.compare import QUANTIZED_ERROR_FACTOR, relative_error
from tools.models.fetch import fetch
from tools.models.inputs import Array
from tools.models.model import Model
from tools.models.stepwise import answers_past

TITLES = (
    *("Model", "Passes", "Answer", "Relative L2 error", "Opset", "Nodes"),
    *("Original in Gearshift, ms", "Saved file in Gearshift, ms"),
)
_RUNS = 5

_Runner = Callable[[Feeds], list[Array]]


def _onnx_runtime(path: Path) -> _Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return partial(onnxruntime.InferenceSession(path, options).run, None)


def _save(source: Path, target: Path, passes: bool) -> None:
    graph = gearshift.load(source)
    (graph.optimize() if passes else graph).save(target)


def _error_past_unstable_value(model: Model, passes: bool) -> float:
    def theirs(path: Path, feeds: Feeds) -> list[Array]:
        return _onnx_runtime(path)(feeds)

    def ours(path: Path, feeds: Feeds) -> list[Array]:
        _save(path, path.with_name("saved.onnx"), passes)
        return theirs(path.with_name("saved.onnx"), feeds)

    feeds = model.feeds(model.sizes[1])
    return model.check.error(
        *answers_past(model.path, feeds, model.unstable_value, ours, theirs)
    )


class _Judge:
    """Compares answers with those of the original file, at both sizes."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._feeds = [model.feeds(size) for size in model.sizes]
        self._expected = self._answers(fetch(model))
        self._exact = self._expected
        if model.is_int8:
            self._exact = self._answers(fetch(catalogue.find(model.original)))

    def _answers(self, path: Path) -> list[list[Array]]:
        return list(map(_onnx_runtime(path), self._feeds))

    def __call__(self, path: Path, passes: bool) -> tuple[bool, str]:
        """Whether the file's answers match, and the figures that say so."""
        check, answers = self._model.check, self._answers(path)
        error = max(map(check.error, answers, self._expected))
        if self._model.unstable_value:
            error = _error_past_unstable_value(self._model, passes)
        if not self._model.is_int8:
            return error <= check.tolerance, f"{error:.1e}"
        ours, theirs = (
            max(map(relative_error, each, self._exact))
            for each in (answers, self._expected)
        )
        figures = f"{error:.1e}; from fp32 {ours:.1e}, originally {theirs:.1e}"
        return ours <= QUANTIZED_ERROR_FACTOR * theirs, figures


def _best_times(paths: list[Path], feeds: Feeds, threads: int) -> list[str]:
    models = [gearshift.load(path).compile(threads=threads) for path in paths]
    best = [math.inf] * len(models)
    for _ in range(_RUNS):
        for i, model in enumerate(models):
            begin = time.perf_counter()
            model.run(feeds)
            best[i] = min(best[i], time.perf_counter() - begin)
    return [f"{seconds * 1e3:.2f}" for seconds in best]


def check(model: Model, threads: int, timed: bool) -> bool:
    """Prints a row for the file before the passes, and for that after them."""
    judge = _Judge(model)
    verdicts = []
    with TemporaryDirectory() as folder:
        path = Path(folder) / "saved.onnx"
        for passes in (False, True):
            _save(model.path, path, passes)
            onnx.checker.check_model(path, full_check=True)
            matches, figures = judge(path, passes)
            saved = onnx.load(path)
            times = ["", ""]
            if timed:
                feeds = model.feeds(model.sizes[0])
                times = _best_times([model.path, path], feeds, threads)
            report.print_row(
                *(model.name, "after" if passes else "before"),
                *("matches" if matches else "DIFFERS", figures),
                *(saved.opset_import[0].version, len(saved.graph.node), *times),
            )
            verdicts.append(matches)
    return all(verdicts)
