"""Times the benchmark suite at batch 1 on the CPU, beside ONNX Runtime."""

import argparse
import functools
import os
import re
import sys
from pathlib import Path

import gearshift
import numpy as np
import onnxruntime

from tools.gpu_bundle.stages import report
from tools.gpu_bundle.suite import SUITE, describe, make_inputs, time_in_turns

_THREADS = (1, 2, 4, 8, 16)
_MAX_ERROR = 1e-3  # Relative, in the L2 norm.


def _measure(path: Path, threads: int, seconds: float) -> str:
    model = gearshift.load(path).compile(threads=threads)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    peer = onnxruntime.InferenceSession(
        path, settings, providers=["CPUExecutionProvider"]
    )
    inputs = make_inputs(path.stem, 1)
    (expected,) = peer.run(None, inputs)
    error = np.linalg.norm(model.run(inputs)["y"] - expected) / np.linalg.norm(
        expected
    )
    if not error <= _MAX_ERROR:
        sys.exit(f"{path.stem} on {threads} threads is off by {error:.1e}")
    engines = {
        "Gearshift": functools.partial(model.run, inputs),
        "ONNX Runtime": functools.partial(peer.run, None, inputs),
    }
    return describe(time_in_turns(engines, seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--brief", action="store_true")
    options = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    names = re.findall(
        r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()
    )
    processor = ", ".join(set(names))
    peer = f"ONNX Runtime {onnxruntime.__version__}"
    report("machine", f"{cores} of {processor}, {peer}")
    for name in SUITE:
        for threads in (count for count in _THREADS if count <= cores):
            result = _measure(
                options.folder / f"{name}.onnx",
                threads,
                0.1 if options.brief else 1.2,
            )
            report(f"{name} on {threads}", result)


if __name__ == "__main__":
    main()
