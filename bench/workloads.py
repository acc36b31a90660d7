"""What a row of a benchmark runs: a model's file, inputs and right answer."""

import json
import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bench import engines
from bench.engines import Feeds
from bench.worker import answer_once
from tools.models import catalogue
from tools.models.compare import (
    CLOSE,
    QUANTIZED_ERROR_FACTOR,
    SAME_SHAPE,
    Check,
)
from tools.models.fetch import fetch
from tools.models.inputs import Array, Size
from tools.models.model import Model
from tools.models.ops.spec import Op
from tools.paths import BUILD
from tools.process import DevError


def run_built(
    program: str, *arguments: object, env: Mapping[str, str] | None = None
) -> str:
    """The output of a program in the build folder."""
    done = subprocess.run(
        [BUILD / program, *map(str, arguments)],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        reason = done.stderr.partition("\n")[0]
        raise DevError(f"{program} failed: {reason}")
    return done.stdout


def error_past_unstable_value(model: Model, feeds: Feeds) -> float:
    # Imported late, so that the engines' processes need not load onnx.
    from tools.models.stepwise import answers_past

    ours = partial(answer_once, engines.GEARSHIFT)
    theirs = partial(answer_once, engines.ONNXRUNTIME)
    value = model.unstable_value
    return model.check.error(
        *answers_past(fetch(model), feeds, value, ours, theirs)
    )


class Workload(ABC):
    """It makes what it needs on first use, and keeps it until `forget`."""

    name: str
    family = ""
    check: Check = CLOSE
    # See Trial.
    error_factor: float | None = None

    def __str__(self) -> str:
        return self.name

    @cached_property
    def path(self) -> Path:
        return self._make_file()

    @property
    def original_path(self) -> Path:
        """That of the fp32 model, if this one is in int8."""
        return self.path

    @cached_property
    def feeds(self) -> Feeds:
        return self._make_feeds()

    @cached_property
    def fp32_answer(self) -> list[Array]:
        """ONNX Runtime's, from the original of an int8 model."""
        return answer_once(engines.ONNXRUNTIME, self.original_path, self.feeds)

    @cached_property
    def quantization_error(self) -> float:
        """How far the exact answer of an int8 model is from `fp32_answer`."""
        answer = answer_once(engines.ONNXRUNTIME_EXACT, self.path, self.feeds)
        return self.check.error(answer, self.fp32_answer)

    @cached_property
    def explanation(self) -> Any:
        """What `gearshift explain --json` prints."""
        shapes = (
            f"--shape={name}={'x'.join(map(str, array.shape))}"
            for name, array in self.feeds.items()
        )
        command = ("explain", self.path, *shapes, "--json")
        return json.loads(run_built("gearshift", *command))

    @cached_property
    def hidden_fault(self) -> str:
        """What is wrong with Gearshift's answer that `check` cannot see."""
        return self._find_hidden_fault()

    def steps_taken(self) -> list[Any]:
        """The profile of a run, which has the steps in If and Loop too."""
        with TemporaryDirectory() as folder:
            inputs = []
            for i, (name, array) in enumerate(self.feeds.items()):
                file = Path(folder) / f"{i}.npy"
                np.save(file, array)
                inputs.append(f"--input={name}={file}")
            options = ("--profile", "--runs=1", "--threads=1", "--json")
            text = run_built("gearshift", "bench", self.path, *inputs, *options)
        return list(json.loads(text)["steps"])

    def forget(self) -> None:
        """Frees the tensors."""
        for name in ("feeds", "fp32_answer"):
            vars(self).pop(name, None)

    @abstractmethod
    def _make_file(self) -> Path: ...

    @abstractmethod
    def _make_feeds(self) -> Feeds: ...

    def _find_hidden_fault(self) -> str:
        return ""


class ModelWorkload(Workload):
    """A model at its first size, but for `changes`."""

    def __init__(self, model: Model, changes: Size | None = None) -> None:
        self.model = model
        self._changes = changes or {}
        changed = (f"{name} {extent}" for name, extent in self._changes.items())
        self.name = ", ".join([model.name, *changed])
        self.check = SAME_SHAPE if model.unstable_value else model.check
        if model.is_int8:
            self.error_factor = QUANTIZED_ERROR_FACTOR

    @property
    def original_path(self) -> Path:
        if not self.model.is_int8:
            return self.path
        return fetch(catalogue.find(self.model.original))

    def _make_file(self) -> Path:
        return fetch(self.model)

    def _make_feeds(self) -> Feeds:
        return self.model.feeds({**self.model.sizes[0], **self._changes})

    def _find_hidden_fault(self) -> str:
        if not self.model.unstable_value:
            return ""
        error = error_past_unstable_value(self.model, self.feeds)
        limit = self.model.check.tolerance
        return "" if error <= limit else f"off by {error:.1e}, over {limit:.1e}"


class OpWorkload(Workload):
    """A one-op model, whose file is written afresh in each process."""

    def __init__(self, op: Op, family: str) -> None:
        self._op = op
        self.name, self.family, self.check = op.name, family, op.check

    def _make_file(self) -> Path:
        path = self._op.path
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        self._op.write(draft, self.feeds)
        return draft.replace(path)

    def _make_feeds(self) -> Feeds:
        return self._op.feeds()
