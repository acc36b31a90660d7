"""Runs packages on ONNX Runtime and under the launcher, with their defaults."""

import argparse
import statistics
import sys

from bench import report
from bench.packages.trial import PACKAGES, Outcome, Package
from tools.process import DevError, say

_TURNS = 2
_ROUNDS = 3


def _milliseconds(outcomes: list[Outcome]) -> tuple[float, float]:
    """The medians of the first uses and of the later ones."""
    first = statistics.median(each.seconds[0] for each in outcomes)
    later = statistics.median(s for each in outcomes for s in each.seconds[1:])
    return 1e3 * first, 1e3 * later


def _compare(package: Package) -> bool:
    ours, theirs = [], []
    for _ in range(_TURNS):
        ours.append(package.run(launched=True, rounds=_ROUNDS))
        theirs.append(package.run(launched=False, rounds=_ROUNDS))
    distance = ours[0].distance(theirs[0])
    our_first, our_later = _milliseconds(ours)
    their_first, their_later = _milliseconds(theirs)
    matches = distance <= package.tolerance
    report.print_row(
        package.name,
        f"{distance:.0e}" if matches else f"DIFFERS by {distance:.0e}",
        f"{our_later:.1f}",
        f"{their_later:.1f}",
        f"{their_later / our_later:.2f}x",
        f"{their_first / our_first:.2f}x",
    )
    return matches


def main() -> int:
    names = [package.name for package in PACKAGES]
    parser = argparse.ArgumentParser(
        "./dev bench packages", description=__doc__
    )
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"default: {', '.join(names)}"
    )
    chosen = parser.parse_args().names or names
    if unknown := set(chosen) - set(names):
        parser.error(f"there is no package {', '.join(unknown)}")
    print(f"{report.describe_machine()}\n")
    times = (
        "Gearshift, ms",
        "ONNX Runtime, ms",
        "Speed-up",
        "In the first use",
    )
    print(report.table(("Package", "Relative L2 error", *times)))
    try:
        verdicts = [_compare(each) for each in PACKAGES if each.name in chosen]
    except DevError as error:
        say(str(error))
        return 1
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
