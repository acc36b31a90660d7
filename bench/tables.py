"""Renders the JSON of ./dev bench as Markdown tables and an SVG chart."""

import argparse
import statistics
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench import report
from bench.cases import CASES, Case
from bench.chart import chart
from bench.engines import ORT, OV, US
from bench.results import Row, Run
from tools.models.compare import SAME_SHAPE
from tools.process import DevError, say

_NONE = "-"
_LONGEST_TABLE = 50


def threads_text(threads: int) -> str:
    return f"{threads} thread{'s' * (threads != 1)}"


def _ratio_text(ratio: float | None) -> str:
    return _NONE if ratio is None else f"{ratio:.2f}x"


def progress_line(row: Row) -> str:
    best = filter(None, map(row.best, (US, ORT, OV)))
    figures = ", ".join(f"{each.engine} {each.figure}" for each in best)
    outcome = row.fault or f"{_ratio_text(row.ratio)} ({figures})"
    return f"{row.case}, {row.workload}, {threads_text(row.threads)}: {outcome}"


def _by_case(run: Run) -> Iterator[tuple[Case, list[Row]]]:
    for case in CASES:
        if rows := [row for row in run.rows if row.case == case.name]:
            yield case, rows


def verdict(case: Case, rows: Sequence[Row]) -> str:
    """For the rows of one thread count. A row without a ratio is a miss."""
    ratios = [row.ratio for row in rows if row.ratio is not None]
    lacking = len(rows) - len(ratios)
    if lacking:
        return f"missed ({lacking} without a result)"
    word = "met" if case.target.is_met(ratios) else "missed"
    wanted = set(map(str, case.workloads))
    done = wanted & {row.workload for row in rows}
    if done == wanted:
        return word
    return f"{word} on {len(done)} of its {len(wanted)} models"


def _summary(run: Run) -> str:
    lines = []
    for case, all_rows in _by_case(run):
        for threads in sorted({row.threads for row in all_rows}):
            rows = [row for row in all_rows if row.threads == threads]
            ratios = [row.ratio for row in rows if row.ratio is not None]
            mean = statistics.geometric_mean(ratios) if ratios else None
            lines.append(
                (
                    *(case.title, threads, _ratio_text(mean)),
                    _ratio_text(min(ratios, default=None)),
                    *(case.target, verdict(case, rows)),
                )
            )
    titles = ("Case", "Threads", "Geometric mean", "Worst", "Target", "Verdict")
    return report.table(titles, lines)


def _cells(case: Case, row: Row) -> dict[str, object]:
    cells: dict[str, object] = {"Model": row.workload, "Threads": row.threads}
    for engine in dict.fromkeys(setup.engine for setup in case.setups):
        best = row.best(engine)
        cells[f"{engine}, {case.unit}"] = best.figure if best else _NONE
    cells["Ratio"] = _ratio_text(row.ratio)
    if case.counts_flops:
        share = row.peak_share
        cells["Share of peak"] = _NONE if share is None else f"{share:.0%}"
    ours = row.best(US)
    work = next((w for w in case.workloads if w.name == row.workload), None)
    is_checked_apart = work is not None and work.check is SAME_SHAPE
    cells["Error"] = (
        f"{ours.error:.1e}" if ours and not is_checked_apart else _NONE
    )
    if case.error_factor or any(w.error_factor for w in case.workloads):
        peers = [each.error for each in row.results if each.engine != US]
        is_inexact = case.error_factor or (work and work.error_factor)
        cells["Peer's error"] = (
            f"{min(peers):.1e}" if peers and is_inexact else _NONE
        )
    return cells


def _row_table(case: Case, rows: Sequence[Row]) -> str:
    lines = [_cells(case, row) for row in rows]
    return report.table(list(lines[0]), [list(line.values()) for line in lines])


def _families(case: Case, rows: Sequence[Row]) -> dict[str, list[Row]]:
    """Empty unless the case's workloads come in families."""
    family_of = {each.name: each.family for each in case.workloads}
    families: dict[str, list[Row]] = {}
    for row in rows:
        if family := family_of.get(row.workload):
            families.setdefault(family, []).append(row)
    return families


def _family_line(family: str, rows: Sequence[Row]) -> Sequence[object]:
    ratios = [row.ratio for row in rows if row.ratio is not None]
    mean = statistics.geometric_mean(ratios) if ratios else None
    worst = min(rows, key=lambda row: row.ratio or 0)
    worst_text = f"{_ratio_text(worst.ratio)} ({worst.workload})"
    return family, len(rows), _ratio_text(mean), worst_text


def _details(case: Case, rows: Sequence[Row], full: bool) -> Iterator[str]:
    yield f"### {case.title}"
    families = _families(case, rows)
    if families and len(rows) > _LONGEST_TABLE and not full:
        yield report.table(
            ("Family", "Models", "Geometric mean", "Worst"),
            [_family_line(*pair) for pair in families.items()],
        )
        if losses := [row for row in rows if (row.ratio or 0) < 1]:
            yield f"These {len(losses)} are slower than in the peer:"
            yield _row_table(case, sorted(losses, key=lambda r: r.ratio or 0))
    else:
        yield _row_table(case, rows)
    notes = dict.fromkeys(
        f"- {row.workload}: {note}"
        for row in rows
        for note in (row.fault, *row.notes)
        if note
    )
    if notes:
        yield "\n".join(notes)


def _legend(run: Run) -> str:
    versions = dict.fromkeys(
        f"{each.engine} {each.version}"
        for row in run.rows
        for each in row.results
    )
    lines = [
        "A ratio is the better peer's figure over Gearshift's. Figures are"
        " medians ± half the interquartile range.",
        f"Error is the relative L2 distance from {ORT}'s fp32 answer.",
        f"{'; '.join([run.machine, *versions])}.",
    ]
    if run.peaks:
        peaks = (f"{rate:.0f} ({on})" for on, rate in run.peaks.items())
        lines.append(
            f"Measured fp32 peak in GFLOP/s: {', '.join(peaks)}. Winograd and"
            " bf16 can pass it, because the count is that of the plain sums."
        )
    return "\n".join(lines)


def markdown(run: Run, full: bool = False) -> str:
    """Unless `full`, a long table gives only its families and its losses."""
    details = (part for pair in _by_case(run) for part in _details(*pair, full))
    return "\n\n".join([_summary(run), _legend(run), *details])


def main() -> int:
    parser = argparse.ArgumentParser("./dev bench report", description=__doc__)
    parser.add_argument(
        "files",
        nargs="+",
        type=Path,
        metavar="JSON",
        help="a later file's rows replace an earlier one's",
    )
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    report.add_full_argument(parser)
    options = parser.parse_args()
    try:
        run = Run.read(options.files)
        if options.chart:
            groups = {
                case.title: rows
                for case, rows in _by_case(run)
                if not _families(case, rows)  # Too many bars.
            }
            options.chart.write_text(chart(groups), encoding="utf-8")
    except (DevError, OSError) as error:
        say(str(error))
        return 1
    print(markdown(run, options.full))
    return 0


if __name__ == "__main__":
    sys.exit(main())
