"""Times language models beside ONNX Runtime GenAI and llama.cpp, in turns."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import gearshift

from bench import report
from bench.decoders import files, quality, tables, turns
from bench.decoders.embeddings import minilm_cosines
from bench.decoders.lineups import LINEUPS
from bench.decoders.plan import PARTS, Plan
from bench.decoders.results import Row, Run
from bench.frozen import EngineError
from bench.workloads import run_built
from tools.models.decoders.catalogue import TIMED
from tools.process import DevError, core_count, say


def _make_files(plan: Plan) -> None:
    for row in plan.rows():
        for entry in LINEUPS[row.part](row):
            # Such a set-up saves its cache the first time that it runs.
            if entry.decode_only:
                with entry.launch() as process:
                    process.receive()
                    process.call("load", core_count(), row.prompt + turns.ROOM)
                    process.call("prefill")
    for model in plan.judged_models():
        quality.reference(model)


def _measure(row: Row, seconds: float) -> None:
    try:
        entries = LINEUPS[row.part](row)
    except DevError as error:
        row.fault = str(error)
        return
    for path in {entry.path for entry in entries}:
        files.read_into_page_cache(path)
    if row.part == "speed":
        row.memory_rate = float(run_built("bench/memory_rate", row.threads))
    turns.measure(row, entries, seconds)


@contextmanager
def _noting_faults(run: Run, what: str) -> Iterator[None]:
    say(f"quality, {what}")
    try:
        yield
    except (DevError, EngineError, gearshift.Error) as error:
        run.faults.append(f"{what}: {error}")


def _run(run: Run, plan: Plan, seconds: float) -> None:
    for row in plan.rows():
        _measure(row, seconds)
        run.rows.append(row)
        say(tables.progress_line(row))
    for model in plan.judged_models():
        with _noting_faults(run, model):
            run.divergences += quality.divergences(model, plan.widths)
    if plan.has_minilm:
        with _noting_faults(run, "minilm"):
            run.minilm = minilm_cosines()


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "./dev bench decoders",
        description=__doc__,
        epilog="Each filter may be repeated.",
    )
    number = report.positive_argument
    parser.add_argument("--part", action="append", choices=PARTS)
    parser.add_argument("--model", action="append", choices=TIMED)
    parser.add_argument("--bits", action="append", type=int, choices=(4, 8))
    parser.add_argument(
        "--threads",
        action="append",
        type=number,
        metavar="N",
        help="default: 1 and 2",
    )
    parser.add_argument(
        "--prompt",
        action="append",
        type=number,
        metavar="TOKENS",
        help="default: 128 and 2048",
    )
    parser.add_argument(
        "--seconds",
        type=report.seconds_argument,
        default=0.5,
        metavar="S",
        help="for each set-up to repeat starting, prefill and decoding; "
        "default: 0.5",
    )
    parser.add_argument(
        "--prepare",
        action="store_true",
        help="make the files, and time nothing",
    )
    parser.add_argument(
        "--json",
        action="store_true",
        help="print JSON; the tables go to stderr",
    )
    return parser.parse_args()


def main() -> int:
    """Fails on a wrong or missing answer, but not on a missed target."""
    options = _parse_arguments()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    names = ("part", "model", "bits", "threads", "prompt")
    plan = Plan(*(getattr(options, name) or () for name in names))
    run = Run(report.describe_machine())
    try:
        if options.prepare:
            _make_files(plan)
            return 0
        _run(run, plan, options.seconds)
    except (DevError, EngineError) as error:
        run.faults.append(str(error))
    except KeyboardInterrupt:
        run.faults.append("interrupted")
    print(tables.markdown(run), file=sys.stderr if options.json else None)
    if options.json:
        print(run.to_json())
    return int(bool(run.faults) or any(row.fault for row in run.rows))


if __name__ == "__main__":
    sys.exit(main())
