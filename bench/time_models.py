"""Times Gearshift beside ONNX Runtime and OpenVINO, in turns."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench import cases, report, tables
from bench.cases import CASES, Case
from bench.engines import US
from bench.measure import Trial, Workload, run_built
from bench.results import Row, Run
from bench.worker import EngineError
from tools.models import catalogue
from tools.models.catalogue import Model
from tools.process import DevError, say

_DEFAULT_MODELS = ("resnet50", "minilm")
# A step with this share of a model's arithmetic is heavy.
_HEAVY = 0.005


@dataclass(frozen=True)
class Job:
    case: Case
    workload: Workload


def select(words: Sequence[str]) -> list[Job]:
    """What the names of cases and models on the command line ask for."""
    by_name = {case.name: case for case in CASES}
    named = [by_name[word] for word in words if word in by_name]
    models = [
        catalogue.find(word)
        for word in words or _DEFAULT_MODELS
        if word not in (*by_name, "all")
    ]
    chosen = CASES if "all" in words else named
    if not models:
        return [Job(case, each) for case in chosen for each in case.workloads]
    if not chosen:
        homes = [(_home(model) or by_name["others"], model) for model in models]
        return [job for pair in homes for job in _jobs(*pair, strict=True)]
    return [
        job
        for case in chosen
        for model in models
        for job in _jobs(case, model, strict=len(chosen) == 1)
    ]


def _home(model: Model) -> Case | None:
    return next((case for case in CASES if case.workloads_of(model)), None)


def _jobs(case: Case, model: Model, strict: bool) -> Iterator[Job]:
    """Unless `strict`, a case passes over a model that is not its own."""
    workloads = case.workloads_of(model)
    if strict and not workloads:
        if not case.takes_any_model or model.original:
            raise DevError(f"the case {case.name} cannot run {model.name}")
        workloads = [cases.workload(model.name)]
    return (Job(case, each) for each in workloads)


def _peak(run: Run, case: Case, threads: int) -> float:
    """GFLOP/s on the instruction set that the case lets Gearshift use."""
    environment = case.setups[0].environment
    key = ", ".join([tables.threads_text(threads), *environment.values()])
    if key not in run.peaks:
        output = run_built("bench/peak_flops", threads, env=environment)
        run.peaks[key] = float(output)
    return run.peaks[key]


def _add_arithmetic(run: Run, job: Job, row: Row) -> None:
    ours = row.best(US)
    if ours is None:
        return
    explanation = job.workload.explanation
    steps = explanation["steps"]
    flops = sum(step["flops"] for step in steps)
    slow = {
        step["kernel"]
        for step in steps
        if step["reference"] and step["flops"] > _HEAVY * flops
    }
    if slow:
        row.notes.append(f"on the reference: {', '.join(sorted(slow))}")
    # Where shapes depend on data, the count is incomplete.
    if explanation["arena_bytes"] is not None:
        gigaflops = flops / ours.figure.median / 1e6
        row.peak_share = gigaflops / _peak(run, job.case, row.threads)


def measure(run: Run, job: Job, threads: int, seconds: float) -> Row:
    case = job.case
    row = Row(case.name, str(job.workload), threads)
    try:
        case.method(
            Trial(row, job.workload, case.setups, seconds, case.error_factor)
        )
        if case.counts_flops:
            _add_arithmetic(run, job, row)
    except (DevError, EngineError) as error:
        row.fault = " ".join(str(error).split())
    return row


def _parse_arguments() -> argparse.Namespace:
    listing = (f"  {case.name:15}{case.title}" for case in CASES)
    parser = argparse.ArgumentParser(
        "./dev bench",
        description=__doc__,
        epilog="\n".join(["cases:", *listing, f"  {'all':15}Every case"]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "words",
        nargs="*",
        metavar="CASE|MODEL",
        help="cases run their own models, unless some are named; default: "
        + " ".join(_DEFAULT_MODELS),
    )
    parser.add_argument(
        "--threads",
        action="append",
        type=report.positive_argument,
        metavar="N",
        help="may be repeated; default: 1 and 2 in most cases",
    )
    parser.add_argument(
        "--seconds",
        type=report.seconds_argument,
        default=2,
        metavar="S",
        help="timed for each set-up and row; default: 2",
    )
    parser.add_argument(
        "--json",
        action="store_true",
        help="print JSON, for ./dev bench report; the tables go to stderr",
    )
    options = parser.parse_intermixed_args()
    try:
        options.jobs = select(options.words)
    except DevError as error:
        parser.error(str(error))
    if not options.jobs:
        parser.error("none of these cases has one of these models")
    return options


def main() -> int:
    """Fails on a wrong or missing answer, but not on a missed target."""
    options = _parse_arguments()
    run = Run(report.describe_machine())
    failed = False
    try:
        for job in options.jobs:
            for threads in options.threads or job.case.threads:
                row = measure(run, job, threads, options.seconds)
                run.rows.append(row)
                say(tables.progress_line(row))
                failed |= bool(row.fault)
    except KeyboardInterrupt:
        say("interrupted; these rows were finished")
        failed = True
    print(tables.markdown(run), file=sys.stderr if options.json else None)
    if options.json:
        print(run.to_json())
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
