"""Times Gearshift beside ONNX Runtime and OpenVINO, in turns."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from bench import cases, report, tables
from bench.cases import CASES, Case
from bench.engines import US
from bench.frozen import EngineError
from bench.measure import Trial
from bench.results import Row, Run
from bench.workloads import Workload, run_built
from tools.models import catalogue
from tools.models.fetch import MissingSampleError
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
    chosen = CASES if "all" in words else named
    names = [w for w in words or _DEFAULT_MODELS if w not in (*by_name, "all")]
    if not names:
        return [Job(case, each) for case in chosen for each in case.workloads]
    if len(chosen) > 1:
        for name in names:
            if _home(name) is None:
                catalogue.find(name)
        return [
            Job(case, each)
            for case in chosen
            for name in names
            for each in case.workloads_of(name)
        ]
    jobs = []
    for name in names:
        case = chosen[0] if chosen else _home(name) or by_name["others"]
        jobs += [Job(case, each) for each in _asked_of(case, name)]
    return list(dict.fromkeys(jobs))


def _home(name: str) -> Case | None:
    return next((case for case in CASES if case.workloads_of(name)), None)


def _asked_of(case: Case, word: str) -> list[Workload]:
    """A whole name is preferred to a part of one."""
    if own := case.workloads_of(word):
        return own
    is_model = word in catalogue.BY_NAME
    if is_model and case.takes_any_model and not catalogue.find(word).original:
        return [cases.workload(word)]
    if similar := case.workloads_like(word):
        return similar
    if case.takes_any_model:
        catalogue.find(word)
    raise DevError(f"the case {case.name} cannot run {word}")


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


def measure(run: Run, job: Job, threads: int, seconds: float | None) -> Row:
    case = job.case
    seconds = case.seconds if seconds is None else seconds
    row = Row(case.name, str(job.workload), threads)
    error_factor = case.error_factor or job.workload.error_factor
    try:
        if fault := job.workload.hidden_fault:
            raise DevError(fault)
        case.method(
            Trial(row, job.workload, case.setups, seconds, error_factor)
        )
        if case.counts_flops:
            _add_arithmetic(run, job, row)
    except (DevError, EngineError) as error:
        row.fault = " ".join(str(error).split())
    return row


def _is_at_hand(job: Job) -> bool:
    try:
        _ = job.workload.path
    except MissingSampleError as error:
        say(f"skipped {job.workload}: {error}")
        return False
    except DevError:
        pass  # Its row reports the failure.
    return True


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
        help="cases run their own models, unless some are named; after one case"
        " a part of a name will do; default: " + " ".join(_DEFAULT_MODELS),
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
        metavar="S",
        help="timed for each set-up and row; default: 2 in most cases",
    )
    parser.add_argument(
        "--json",
        action="store_true",
        help="print JSON, for ./dev bench report; the tables go to stderr",
    )
    report.add_full_argument(parser)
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
        for job in filter(_is_at_hand, options.jobs):
            for threads in options.threads or job.case.threads:
                row = measure(run, job, threads, options.seconds)
                run.rows.append(row)
                say(tables.progress_line(row))
                failed |= bool(row.fault)
            job.workload.forget()
    except KeyboardInterrupt:
        say("interrupted; these rows were finished")
        failed = True
    text = tables.markdown(run, options.full)
    print(text, file=sys.stderr if options.json else None)
    if options.json:
        print(run.to_json())
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
