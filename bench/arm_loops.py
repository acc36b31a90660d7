"""Judges the inner loops for Arm by llvm-mca's models of three cores.

Each loop is taken from the compiled library. A model assumes that all data is
in the L1 cache, so its figure is a bound on the speed, and no measurement.
"""

import argparse
import re
import subprocess
import sys
from collections import deque
from dataclasses import dataclass
from functools import cache

from tools.arm.cross_build import TRIPLE, arm_build
from tools.process import DevError, say

_TARGET = 0.85
_CORES = ("neoverse-n1", "neoverse-v1", "neoverse-v2")
_ITERATIONS = 200


@dataclass(frozen=True)
class Loop:
    name: str
    source: str  # In engine/cpu/.
    function: str  # The start of its name, which all shapes of its tile share.
    shape: str  # What follows for the shape that is simulated.
    instruction: str  # A regular expression for those that multiply.

    @property
    def cores(self) -> tuple[str, ...]:
        return _CORES[1:] if self.instruction in ("bfdot", "smmla") else _CORES


_FLOATS = "gemm/microkernels/float32.cc"
_HALVES = "gemm/microkernels/bfloat16_neon.cc"
_BYTES = "gemm/microkernels/int8_neon.cc"


def _blocks(bits: int, rows: int, groups: str, instruction: str) -> Loop:
    return Loop(
        f"{bits}-bit blocks, {rows} by 8",
        "block_quantized/integer_neon.cc",
        f"IntegerLoop<{groups.format(bits)} >::MultiplyTile<",
        f"{rows}, false>",
        instruction,
    )


_LOOPS = (
    Loop(
        "float32, 6 by 16", _FLOATS, "MultiplyTile<FloatDot", ", 6, 4>", "fmla"
    ),
    Loop("bfloat16, 6 by 16", _HALVES, "MultiplyTile<", ".*, 6, 4>", "bfdot"),
    Loop("int8, 8 by 12", _BYTES, "SumTile<ByteMatrixDot", ", 8, 3>", "smmla"),
    Loop("int8, 8 by 12", _BYTES, "SumTile<ByteLaneDot", ", 8, 3>", "sdot"),
    Loop("int8, 4 by 12", _BYTES, "SumTile<ByteLongDot", ", 4, 3>", "smull2?"),
    Loop(
        "Attention, 6 by 16",
        "attention/streamed_simd.cc",
        "MultiplyQueries<",
        "6>",
        "fmla",
    ),
    Loop(
        "Products in place, 6 by 16",
        "products/loops_simd.cc",
        "CoverWithTiles<float",
        ", 6, 4>",
        "fmla",
    ),
    Loop(
        "Depthwise 3x3, 14 pixels",
        "conv/window_simd.cc",
        "SlideInPlace<.*Mode.0",
        ", 3, 1, 14>",
        "fmla",
    ),
    Loop(
        "Depthwise int8, 8 pixels",
        "quantized/bytes_simd.cc",
        "DepthwiseInBytes",
        "",
        "sdot",
    ),
    _blocks(4, 6, "PairGroups<{}>", "smmla"),
    _blocks(8, 6, "PairGroups<{}>", "smmla"),
    _blocks(4, 6, "RowGroups<{}, LaneDot>", "sdot"),
    _blocks(8, 6, "RowGroups<{}, LaneDot>", "sdot"),
    _blocks(4, 1, "RowGroups<{}, LaneDot>", "sdot"),
    _blocks(4, 4, "RowGroups<{}, LongDot>", "sm(ull|lal)2?"),
)

# An instruction, by its address.
Code = dict[int, str]
_BRANCH = re.compile(r"(b(\.\w+)?|[ct]bn?z)\s.*?([0-9a-f]+) <")


def _output_of(*command: str, given: str = "") -> str:
    done = subprocess.run(
        command, input=given, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise DevError(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


@cache
def _functions(source: str) -> dict[str, Code]:
    build = arm_build()
    name = f"libgearshift_core.a.p/engine_cpu_{source.replace('/', '_')}.o"
    build.compile_targets("--quiet", name)
    flags = ("--disassemble", "--demangle", "--no-show-raw-insn")
    listing = _output_of(f"{TRIPLE}-objdump", *flags, str(build.folder / name))
    functions: dict[str, Code] = {}
    for title, body in re.findall(
        r"(?m)^\w+ <(.*N_NEON.*)>:\n((?:.+\n)+)", listing
    ):
        short = re.sub(
            r"ge::cpu::N_NEON::|\(anonymous namespace\)::", "", title
        )
        lines = re.findall(r"(?m)^ *(\w+):\t(.*?)(?:\s*//.*)?$", body)
        functions[short] = {int(at, 16): text for at, text in lines}
    return functions


def _following(code: Code, at: int) -> list[int]:
    """The instructions that may run after one."""
    branch = _BRANCH.match(code[at])
    goes_on = not re.match(r"(b|br|ret)(\s|$)", code[at])
    return [at + 4] * goes_on + ([int(branch[3], 16)] if branch else [])


def _matching(source: str, pattern: str) -> list[Code]:
    functions = _functions(source).items()
    if found := [code for name, code in functions if re.search(pattern, name)]:
        return found
    raise DevError(f"no function of {source} matches {pattern}")


def _inner_loop(loop: Loop, code: Code | None = None) -> list[str]:
    """One round of the innermost loop that multiplies the most."""
    code = code or _matching(loop.source, loop.function + loop.shape)[0]
    products = {at for at in code if _products(loop, [code[at]])}
    rounds = []
    for start in products:
        # A search by breadth, which ends when it is back at its start.
        ways: deque[tuple[int, ...]] = deque([(start,)])
        seen: set[int] = set()
        while ways and start not in _following(code, ways[0][-1]):
            way = ways.popleft()
            new = {at for at in _following(code, way[-1]) if at in code} - seen
            seen |= new
            ways.extend((*way, at) for at in new)
        if ways:
            rounds.append(ways[0])
    if not rounds:
        return []
    best = max(
        rounds, key=lambda way: (len(products.intersection(way)), -len(way))
    )
    first = best.index(min(best))
    return [code[at] for at in best[first:] + best[:first]]


def _products(loop: Loop, lines: list[str]) -> list[str]:
    return [
        line for line in lines if re.match(rf"({loop.instruction})\s", line)
    ]


def _simulate(lines: list[str], core: str, figure: str) -> float:
    text = "\n".join(re.sub(r"[0-9a-f]+ <.*", ".", line) for line in lines)
    flags = ("-mtriple=aarch64", f"-mcpu={core}", f"-iterations={_ITERATIONS}")
    report = _output_of("llvm-mca-19", *flags, given=text)
    return float(report.partition(f"{figure}:")[2].split()[0])


def _cycles(lines: list[str], core: str) -> float:
    return _simulate(lines, core, "Total Cycles") / _ITERATIONS


def _is_vector_work(line: str) -> bool:
    return re.match(r"(?!ld|st)\w+\s+v\d", line) is not None


def _is_spill(line: str) -> bool:
    return re.match(r"(ld|st)\w+\s+[qdsv{].*\[sp\b", line) is not None


def _row(loop: Loop) -> tuple[list[str], bool]:
    """The cells of a row of the table, and whether it meets the target."""
    lines = _inner_loop(loop)
    products = _products(loop, lines)
    spills = sum(
        _is_spill(line)
        for code in _matching(loop.source, loop.function)
        for line in _inner_loop(loop, code)
    )
    shares = {
        core: _simulate(products, core, "Block RThroughput")
        / _cycles(lines, core)
        for core in loop.cores
    }
    cells = [
        loop.name,
        f"`{products[-1].split()[0].rstrip('2')}`",
        f"{len(products)} of {sum(map(_is_vector_work, lines))}",
        *(f"{shares[core]:.0%}" if core in shares else "" for core in _CORES),
        str(spills),
    ]
    return cells, not spills and min(shares.values()) >= _TARGET


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./dev bench arm", description=__doc__
    )
    parser.add_argument(
        "--show", action="store_true", help="print each loop too"
    )
    show = parser.parse_args().show
    titles = [
        "Loop",
        "Instruction",
        "Among vector instructions",
        "N1",
        "V1",
        "V2",
        "Spills",
    ]
    try:
        rows = [_row(loop) for loop in _LOOPS]
        for loop in _LOOPS if show else ():
            print(f"{loop.name}:", *_inner_loop(loop), sep="\n  ")
    except DevError as error:
        say(str(error))
        return 1
    for cells in (titles, ["---"] * len(titles), *(cells for cells, _ in rows)):
        print(f"| {' | '.join(cells)} |")
    met = sum(is_met for _, is_met in rows)
    print(f"{met} of {len(rows)} reach {_TARGET:.0%} of the peak with no spill")
    return 0


if __name__ == "__main__":
    sys.exit(main())
