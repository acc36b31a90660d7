"""Runs the use of a package in its own environment, with either engine."""

import math
import os
import pickle
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from tools.models.compare import TOLERANCE, relative_error
from tools.models.fetch import hub_file
from tools.models.inputs import Array
from tools.paths import BUILD, ROOT
from tools.process import DevError
from tools.python_envs import export_python, packages_python

# A model that falls back to ONNX Runtime then fails the trial.
_LAUNCHER = ("-W", "error::RuntimeWarning", "-m", "gearshift.onnxruntime")


@dataclass(frozen=True)
class Outcome:
    # The name of the module that answered as onnxruntime.
    engine: str
    results: list[Array]
    # The time in the models: in the first use, and in each further one.
    seconds: list[float]

    def distance(self, other: "Outcome") -> float:
        """The relative L2 error. Strings and integers must be equal."""
        if len(self.results) != len(other.results):
            return math.inf
        return max(map(_distance, self.results, other.results))


def _distance(one: Array, other: Array) -> float:
    if other.dtype.kind == "U":
        return 0 if np.array_equal(one, other) else math.inf
    return relative_error([one], [other])


@dataclass(frozen=True)
class Package:
    # That of its function in uses.py.
    name: str
    python: Callable[[], Path]
    repository: str = ""
    files: Sequence[str] = ()
    tolerance: float = TOLERANCE

    def run(self, *, launched: bool, rounds: int = 0) -> Outcome:
        files = [hub_file(self.repository, each) for each in self.files]
        environment = os.environ | {
            "ORT_DISABLE_TELEMETRY": "1",
            "PYTHONPATH": os.pathsep.join([str(BUILD / "python"), str(ROOT)]),
        }
        with tempfile.NamedTemporaryFile() as report:
            done = subprocess.run(
                [
                    self.python(),
                    *(_LAUNCHER if launched else ()),
                    *("-m", "bench.packages.script", report.name, str(rounds)),
                    self.name,
                    *files,
                ],
                env=environment,
                capture_output=True,
                text=True,
                check=False,
            )
            if done.returncode != 0:
                raise DevError(f"{self.name} failed:\n{done.stderr[-2000:]}")
            return Outcome(*pickle.load(report))


_more = partial(packages_python, "more-packages")
_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_TOKENIZER = (
    "config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
)

TESTED = (
    Package("magika", packages_python),
    Package("faster_whisper", packages_python),
)
PACKAGES = (
    *TESTED,
    Package("silero_vad", partial(export_python, "silero")),
    Package("rapidocr", _more),
    Package(
        "fastembed",
        _more,
        "Xenova/all-MiniLM-L6-v2",
        ("onnx/model.onnx", *_TOKENIZER),
    ),
    Package(
        "piper",
        _more,
        "rhasspy/piper-voices",
        (_VOICE, f"{_VOICE}.json"),
        tolerance=1e-3,
    ),
    Package(
        "kokoro_onnx",
        _more,
        "onnx-community/Kokoro-82M-v1.0-ONNX",
        ("onnx/model.onnx",),
    ),
)
