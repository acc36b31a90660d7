"""Tests and times Gearshift on a machine with a GPU, in up to four parts.

tests    the GPU tests, compute-sanitizer, and the Python package with PyTorch
gpu      ResNet-50 and BERT-base beside eager PyTorch, and a 4-bit decoder
compile  ResNet-50 and BERT-base beside torch.compile, which takes minutes
cpu      the benchmark suite on 1 to 16 threads, beside ONNX Runtime

Each part is meant to end within ten minutes. Whatever is timed runs alone.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import gearshift

from tools.gpu_bundle.stages import (
    PASSED,
    Outcome,
    Stage,
    run_side_by_side,
    table,
)
from tools.gpu_bundle.suite import DECODER, GPU_MODELS, SUITE

_PARTS = ("tests", "gpu", "compile", "cpu")
_NO_GPU = 77
_SHARDS = 8
_ON_GPU = "Cuda/*:*/cuda:*/cuda_*:CudaDeviceTest.*"
_SANITIZED = {
    "memcheck": "*/cuda_fp32_*:*/cuda_fp16_*:*Decod*/cuda",
    "racecheck": "*/cuda_fp32_Sweep*:*/cuda_fp16_Layer_1?:*/cuda_fp32_Packed*",
}


def _script(name: str, *arguments: str | Path) -> list[str | Path]:
    return [sys.executable, "-m", f"tools.gpu_bundle.{name}", *arguments]


def _test_stages() -> Iterator[Stage]:
    tests = Path(gearshift.__file__).with_name("cuda_test")
    nccl = "CudaDeviceTest.Nccl*"
    for shard in range(_SHARDS):
        yield Stage(
            f"tests {shard + 1} of {_SHARDS}",
            [tests, f"--gtest_filter={_ON_GPU}-{nccl}"],
            seconds=240,
            variables={
                "GTEST_TOTAL_SHARDS": str(_SHARDS),
                "GTEST_SHARD_INDEX": str(shard),
            },
        )
    yield Stage("NCCL on one rank", [tests, f"--gtest_filter={nccl}"], 120)
    for tool, cases in _SANITIZED.items():
        sanitizer = [
            "compute-sanitizer",
            f"--tool={tool}",
            "--error-exitcode=1",
        ]
        checked: list[str | Path] = [tests, f"--gtest_filter={cases}"]
        yield Stage(tool, [*sanitizer, "--report-api-errors=no", *checked], 240)
    yield Stage("Python with PyTorch", _script("with_torch"), 120)


def _rounds(options: argparse.Namespace, models: Path) -> Iterator[list[Stage]]:
    """The stages of each round run side by side."""
    needed = {*SUITE} if "cpu" in options.parts else set()
    if "gpu" in options.parts:
        needed |= {*GPU_MODELS, DECODER}
    if "compile" in options.parts:
        needed |= {*GPU_MODELS}
    brief = ["--brief"] if options.brief else []
    yield [
        *(_test_stages() if "tests" in options.parts else ()),
        *(
            Stage(
                f"making {name}", _script("networks", name, models, *brief), 150
            )
            for name in sorted(needed)
        ),
    ]
    timing = _script("time_gpu", "--device", options.device, *brief, models)
    if "gpu" in options.parts:
        for name in (*GPU_MODELS, DECODER):
            yield [Stage(f"timing {name}", [*timing, name], 145)]
    if "compile" in options.parts:
        for name in GPU_MODELS:
            yield [
                Stage(f"compiling {name}", [*timing, name, "--compile"], 260)
            ]
    if "cpu" in options.parts:
        yield [
            Stage("timing the CPU", _script("time_cpu", models, *brief), 420)
        ]


def _why_no_gpu() -> str | None:
    try:
        gearshift.load(b"x: f32[4]; y = Neg(x)").compile(device="cuda")
    except gearshift.Error as error:
        return str(error)
    return None


def main() -> int:
    parser = argparse.ArgumentParser(
        "run.sh",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("results", type=Path, help="a folder for the logs")
    parser.add_argument("parts", nargs="*", default=_PARTS, metavar="PART")
    parser.add_argument(
        "--device",
        choices=("cuda", "cpu"),
        default="cuda",
        help="cpu checks the scripts that time a GPU",
    )
    parser.add_argument(
        "--brief", action="store_true", help="small sizes, to check the scripts"
    )
    options = parser.parse_args()
    if not set(options.parts) <= set(_PARTS):
        parser.error(f"the parts are {', '.join(_PARTS)}")
    if str(options.results) in _PARTS:
        parser.error("name a folder for the results before the parts")
    times_gpu = options.device == "cuda" and {"gpu", "compile"} & {
        *options.parts
    }
    needs_gpu = "tests" in options.parts or times_gpu
    if needs_gpu and (reason := _why_no_gpu()):
        print(f"There is no usable GPU, so nothing was tested.\n{reason}")
        return _NO_GPU

    options.results.mkdir(parents=True, exist_ok=True)
    outcomes: list[Outcome] = []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GEARSHIFT_CUDA_CACHE"] = f"{scratch}/kernels"
        for stages in _rounds(options, Path(scratch)):
            outcomes += run_side_by_side(stages)
            # What is done survives if the machine is taken away.
            logs = (
                f"=== {outcome.name}\n{outcome.log}\n" for outcome in outcomes
            )
            (options.results / "stages.log").write_text("".join(logs))
            (options.results / "table.txt").write_text(table(outcomes) + "\n")
    print(table(outcomes))
    return 0 if all(outcome.verdict == PASSED for outcome in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
