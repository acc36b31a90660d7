"""What the catalogue says about a model: its source, inputs and sizes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from tools.models.compare import CLOSE, Check
from tools.models.inputs import Array, Input, Size
from tools.paths import CACHE


@dataclass(frozen=True)
class HubFile:
    """An ONNX file as published on the Hugging Face hub."""

    repository: str
    filename: str
    sha256: str


@dataclass(frozen=True)
class WheelFile:
    """An ONNX file in a wheel on PyPI. The digest is that of the ONNX file."""

    package: str
    version: str
    member: str
    sha256: str


@dataclass(frozen=True)
class Sample:
    """A file among the ONNX samples, which are not part of the repository."""

    filename: str


@dataclass(frozen=True)
class Export:
    """A PyTorch module that tools/models/export.py turns into ONNX."""

    # "timm" and "transformers" download trained weights; the others make
    # seeded ones.
    library: Literal[
        "timm", "torchvision", "transformers", "transformers-seeded", "u-net"
    ]
    # A hub repository, a torchvision builder, a transformers model type or the
    # U-Net's kind of padding.
    name: str
    outputs: tuple[str, ...]
    # TorchScript tracing writes opset 17, torch.export its default opset.
    exporter: Literal["torchscript", "dynamo"] = "torchscript"
    auto_class: str = "AutoModel"
    submodule: str = ""
    config: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Trained:
    """Trees that tools/models/trees.py fits to seeded data."""

    library: Literal["sklearn", "xgboost", "lightgbm"]
    estimator: str
    # 0 for a regression.
    classes: int
    settings: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Calibrated:
    """The model's `original`, quantised statically with int8 weights.

    The defaults are what ONNX Runtime runs fastest on x86.
    """

    form: Literal["QDQ", "QOperator"] = "QDQ"
    activations: Literal["QUInt8", "QInt8"] = "QUInt8"
    per_channel: bool = True
    # The operators to quantise. None is all that the quantiser knows.
    op_types: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Dynamic:
    """The model's `original` in int8, with scales found during each run."""

    weights: Literal["QUInt8", "QInt8"] = "QInt8"


@dataclass(frozen=True)
class FourBit:
    """The model's `original`, with the weights of its MatMuls in 4 bits."""


@dataclass(frozen=True)
class Float16:
    """The model's `original` in float16, but for its inputs and outputs."""


Conversion = Calibrated | Dynamic | FourBit | Float16


@dataclass(frozen=True)
class OnnxText:
    """A graph of opset 17 in ONNX's textual syntax."""

    graph: str


@dataclass(frozen=True)
class Model:
    name: str
    source: (
        HubFile | WheelFile | Sample | Export | Trained | Conversion | OnnxText
    )
    inputs: tuple[Input, ...]
    # Benchmarks use the first size; checks use both.
    sizes: tuple[Size, Size]
    # The name of the fp32 model that this one stands for, if it is not one.
    original: str = ""
    check: Check = CLOSE
    # An inner value that rounding noise decides, so that no two engines agree
    # on it. The `check` then holds only if both are given the same one.
    unstable_value: str = ""

    @property
    def is_int8(self) -> bool:
        """Whether it rounds activations, so that no two engines quite agree."""
        keeps_floats = isinstance(self.source, FourBit | Float16)
        return bool(self.original) and not keeps_floats

    @property
    def path(self) -> Path:
        """Where tools.models.fetch keeps the ONNX file."""
        return CACHE / "models" / f"{self.name}.onnx"

    def feeds(self, size: Size) -> dict[str, Array]:
        """Seeded input values, the same on every call."""
        rng = np.random.default_rng(0)
        return {each.name: each.make(size, rng) for each in self.inputs}
