"""Repeats a use, and times its calls to whatever `onnxruntime` is.

Usage: python -m bench.packages.script REPORT ROUNDS USE [FILE...]
"""

import importlib
import pickle
import sys
import time
from pathlib import Path
from typing import Any

from bench.packages import uses


def main(report: str, rounds: str, name: str, *files: str) -> None:
    # After NumPy, which loads the C++ library that conda's PyTorch needs.
    onnxruntime = importlib.import_module("onnxruntime")
    plain_run = onnxruntime.InferenceSession.run
    seconds = [0.0]

    def timed_run(*arguments: Any, **keywords: Any) -> Any:
        start = time.perf_counter()
        outputs = plain_run(*arguments, **keywords)
        seconds[-1] += time.perf_counter() - start
        return outputs

    onnxruntime.InferenceSession.run = timed_run
    use = getattr(uses, name)(*map(Path, files))
    results = use()
    for _ in range(int(rounds)):
        seconds.append(0)
        use()
    Path(report).write_bytes(
        pickle.dumps((onnxruntime.__name__, results, seconds))
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
