"""Checks models against ONNX Runtime at two input sizes, with both times."""

import argparse
import sys

from bench import engines, report
from bench.report import Timing
from bench.worker import EngineError, Worker, time_in_turns
from tools.models import catalogue
from tools.models.catalogue import Model
from tools.models.compare import relative_error
from tools.models.fetch import fetch
from tools.process import DevError, say

_ROUNDS = 2
_SECONDS = 0.3


def check(model: Model, threads: int, timed: bool) -> bool:
    """Prints a row for each size. Each engine compiles the model once."""
    path, example = fetch(model), model.feeds(model.sizes[0])
    errors = []
    with (
        Worker(engines.gearshift, path, threads, example) as ours,
        Worker(engines.onnxruntime, path, threads, example) as theirs,
    ):
        for size in model.sizes:
            feeds = model.feeds(size)
            error = relative_error(ours.answer(feeds), theirs.answer(feeds))
            times: list[object] = ["", ""]
            if timed:
                turns = time_in_turns([ours, theirs], _ROUNDS, _SECONDS)
                times = [f"{Timing.of(each).median_ms:.2f}" for each in turns]
            verdict = "matches" if error <= model.tolerance else "DIFFERS"
            report.print_row(
                model.name,
                report.describe_size(size),
                *(verdict, f"{error:.1e}", *times),
            )
            errors.append(error)
    return max(errors) <= model.tolerance


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev models", description=__doc__)
    published = ", ".join(model.name for model in catalogue.PUBLISHED)
    parser.add_argument(
        "models",
        nargs="*",
        type=report.model_argument,
        metavar="NAME",
        help=f"default: {published}",
    )
    parser.add_argument(
        "--families",
        action="store_true",
        help="torchvision's classifiers and transformers' encoders, seeded",
    )
    parser.add_argument(
        "--threads",
        type=report.positive_argument,
        default=1,
        metavar="N",
        help="default: 1",
    )
    parser.add_argument(
        "--no-times", action="store_true", help="only compare the answers"
    )
    return parser.parse_args()


def main() -> int:
    options = _parse_arguments()
    families = catalogue.FAMILIES if options.families else ()
    models = (*options.models, *families) or catalogue.PUBLISHED
    report.print_header(
        *("Model", "Size", "Answer", "Relative L2 error"),
        *("Gearshift, ms", "ONNX Runtime, ms"),
    )
    matching = 0
    for model in models:
        try:
            matching += check(model, options.threads, not options.no_times)
        except (DevError, EngineError) as error:
            report.print_row(model.name, "", "FAILED", "", "", "")
            say(f"{model.name}: {error}")
    print(f"\n{matching} of {len(models)} models match ONNX Runtime")
    return 0 if matching == len(models) else 1


if __name__ == "__main__":
    sys.exit(main())
