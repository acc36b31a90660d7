"""Checks models against ONNX Runtime at two input sizes, with both times."""

import argparse
import sys
from functools import partial

from bench import engines, report
from bench.engines import Feeds
from bench.frozen import EngineError
from bench.results import Figure
from bench.worker import Worker, answer_once, time_in_turns
from bench.workloads import error_past_unstable_value
from tools.models import catalogue
from tools.models.compare import (
    QUANTIZED_ERROR_FACTOR,
    relative_error,
)
from tools.models.fetch import fetch
from tools.models.inputs import Array
from tools.models.model import Model
from tools.process import DevError, say

_ROUNDS = 2
_SECONDS = 0.3


def _judge(
    model: Model, feeds: Feeds, ours: list[Array], theirs: list[Array]
) -> tuple[bool, str]:
    """Whether the answers match, and the figures that say so."""
    error = model.check.error(ours, theirs)
    if model.unstable_value:
        error = error_past_unstable_value(model, feeds)
    if not model.is_int8:
        return error <= model.check.tolerance, f"{error:.1e}"
    # Imported late, so that the engines' processes need not load onnx.
    from tools.models.stepwise import compare_stepwise

    reference = partial(answer_once, engines.ONNXRUNTIME_EXACT)
    steps = compare_stepwise(
        model.path, feeds, partial(answer_once, engines.GEARSHIFT), reference
    )
    exact = reference(fetch(catalogue.find(model.original)), feeds)
    our_loss, their_loss = (relative_error(a, exact) for a in (ours, theirs))
    figures = (
        f"{steps.error:.1e} in {steps.cuts} steps, where up to"
        f" {steps.flipped:.1e} of the integers are off by one;"
        f" {error:.1e} end to end; from fp32 {our_loss:.1e},"
        f" and ONNX Runtime {their_loss:.1e}"
    )
    if steps.mismatch:
        return False, f"{figures}; first differs at {steps.mismatch}"
    return our_loss <= QUANTIZED_ERROR_FACTOR * their_loss, figures


def check(model: Model, threads: int, timed: bool) -> bool:
    """Prints a row for each size. Each engine compiles the model once."""
    path, example = fetch(model), model.feeds(model.sizes[0])
    verdicts = []
    with (
        Worker(engines.GEARSHIFT, path, threads, example) as ours,
        Worker(engines.ONNXRUNTIME, path, threads, example) as theirs,
    ):
        for size in model.sizes:
            feeds = model.feeds(size)
            answers = ours.answer(feeds), theirs.answer(feeds)
            matches, figures = _judge(model, feeds, *answers)
            times: list[object] = ["", ""]
            if timed:
                turns = time_in_turns([ours, theirs], _ROUNDS, _SECONDS)
                times = [f"{Figure.of(each).median:.2f}" for each in turns]
            report.print_row(
                model.name,
                report.describe_size(size),
                *("matches" if matches else "DIFFERS", figures, *times),
            )
            verdicts.append(matches)
    return all(verdicts)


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
    parser.add_argument(
        "--export",
        action="store_true",
        help="check the models as they are saved as ONNX instead",
    )
    return parser.parse_args()


def main() -> int:
    options = _parse_arguments()
    families = catalogue.FAMILIES if options.families else ()
    models = (*options.models, *families) or catalogue.PUBLISHED
    titles: tuple[str, ...] = (
        *("Model", "Size", "Answer", "Relative L2 error"),
        *("Gearshift, ms", "ONNX Runtime, ms"),
    )
    check_one = check
    if options.export:
        # Imported late, so that the engines' processes need not load onnx.
        from bench import check_exports

        titles, check_one = check_exports.TITLES, check_exports.check
    print(report.table(titles))
    matching = 0
    for model in models:
        try:
            matching += check_one(model, options.threads, not options.no_times)
        except (DevError, EngineError) as error:
            report.print_row(model.name, "", "FAILED", *[""] * len(titles[3:]))
            say(f"{model.name}: {error}")
    print(f"\n{matching} of {len(models)} models match ONNX Runtime")
    return 0 if matching == len(models) else 1


if __name__ == "__main__":
    sys.exit(main())
