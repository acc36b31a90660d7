"""Gearshift and its peers behind one call, each set up for low latency."""

import ctypes
import importlib
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from tools.models.inputs import Array
from tools.paths import BUILD

US = "Gearshift"
ORT = "ONNX Runtime"
OV = "OpenVINO"

Feeds = dict[str, Array]
# Returns the outputs in graph order. They are valid until the next call.
Runner = Callable[[Feeds], Iterable[Array]]
# Given the engine's module, a model, a thread count and typical inputs,
# returns the compiled model.
Loader = Callable[[Any, Path, int, Feeds], Runner]


@dataclass(frozen=True)
class Setup:
    """One way to run a model on one engine."""

    engine: str
    name: str
    module: str
    load: Loader
    # These two take effect before the module is imported.
    environment: Mapping[str, str] = field(default_factory=dict)
    prepare: Callable[[], None] | None = None

    def __str__(self) -> str:
        return f"{self.engine} ({self.name})"

    def varied(self, name: str, **options: object) -> Self:
        return replace(self, name=name, load=partial(self.load, **options))

    def import_module(self) -> Any:
        os.environ.update(self.environment)
        if self.prepare:
            self.prepare()
        # Keeps OpenVINO's converter from loading a module that reports usage.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        return importlib.import_module(self.module)


def _gearshift(
    gearshift: Any,
    path: Path,
    threads: int,
    _: Feeds,
    precision: str = "fp32",
) -> Runner:
    cap = os.environ.get("GEARSHIFT_MAX_ISA")
    if cap and gearshift.instruction_set() != cap:
        raise RuntimeError(f"runs on {gearshift.instruction_set()}, not {cap}")
    graph = gearshift.load(path)
    run = graph.compile("cpu", threads=threads, precision=precision).run
    return lambda feeds: run(feeds).values()


def _onnxruntime(
    ort: Any,
    path: Path,
    threads: int,
    example: Feeds,
    fixed: bool = False,
    layouts: bool = True,
) -> Runner:
    """If `fixed`, accepts the example's shapes alone and folds their sums.

    Without `layouts` it converts no tensor to its blocked or NHWC layout.
    """
    ort.disable_telemetry_events()
    # The defaults are every optimisation, and workers that spin between runs.
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if not layouts:
        levels = ort.GraphOptimizationLevel
        options.graph_optimization_level = levels.ORT_ENABLE_EXTENDED
    if fixed:
        for name, extent in _dimensions(path, example).items():
            options.add_free_dimension_override_by_name(name, extent)
    session = ort.InferenceSession(path, options, ["CPUExecutionProvider"])
    return partial(session.run, [each.name for each in session.get_outputs()])


def _dimensions(path: Path, example: Feeds) -> dict[str, int]:
    # Unlike onnx.load, this reads no weights.
    import gearshift

    return {
        dim: extent
        for value in gearshift.load(path).inputs
        if value.name in example and value.shape is not None
        for dim, extent in zip(
            value.shape, example[value.name].shape, strict=True
        )
        if isinstance(dim, str)
    }


def _openvino(
    ov: Any,
    path: Path,
    threads: int,
    example: Feeds,
    precision: str = "f32",
    fixed: bool = True,
) -> Runner:
    """If `fixed`, accepts the example's shapes alone, as its manual advises."""
    core = ov.Core()
    model = core.read_model(path)
    if fixed:
        model.reshape({name: list(a.shape) for name, a in example.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        # Left alone, it computes in bf16 where the processor can.
        "INFERENCE_PRECISION_HINT": precision,
        "INFERENCE_NUM_THREADS": threads,
        # Or it would use fewer threads than asked where they share a core.
        "ENABLE_HYPER_THREADING": threads > _physical_cores(),
    }
    compiled = core.compile_model(model, "CPU", settings)
    if "ONEDNN_MAX_CPU_ISA" in os.environ:
        _require_avx2(compiled)
    # With changing shapes, outputs come back as inputs, so they are copied.
    infer = partial(
        compiled.create_infer_request().infer,
        share_inputs=True,
        share_outputs=fixed,
    )
    return lambda feeds: infer(feeds).to_tuple()


def _hide_avx512() -> None:
    hide = ctypes.CDLL(str(BUILD / "bench" / "libhide_avx512.so")).HideAvx512
    hide.restype = ctypes.c_bool
    if not hide():
        raise RuntimeError("cannot be capped: this machine cannot trap CPUID")


def _require_avx2(compiled: Any) -> None:
    kernels = {
        op.get_rt_info()["primitiveType"].astype(str)
        for op in compiled.get_runtime_model().get_ops()
    }
    wider = [name for name in kernels if "avx512" in name or "amx" in name]
    if wider or not any("avx2" in name for name in kernels):
        raise RuntimeError(f"is not capped to AVX2: runs {sorted(kernels)}")


def _physical_cores() -> int:
    topology = Path("/sys/devices/system/cpu")
    siblings = topology.glob("cpu*/topology/thread_siblings_list")
    return len({path.read_text() for path in siblings})


GEARSHIFT = Setup(US, "dynamic shapes", "gearshift", _gearshift)
GEARSHIFT_BF16 = GEARSHIFT.varied("bf16", precision="bf16")
GEARSHIFT_AVX2 = replace(
    GEARSHIFT, name="AVX2", environment={"GEARSHIFT_MAX_ISA": "avx2"}
)

ONNXRUNTIME = Setup(ORT, "dynamic shapes", "onnxruntime", _onnxruntime)
ONNXRUNTIME_FIXED = ONNXRUNTIME.varied("fixed shapes", fixed=True)
ONNXRUNTIME_PLAIN = ONNXRUNTIME.varied("plain layouts", layouts=False)

OPENVINO = Setup(OV, "fixed shapes", "openvino", _openvino)
OPENVINO_DYNAMIC = OPENVINO.varied("dynamic shapes", fixed=False)
OPENVINO_BF16 = OPENVINO.varied("bf16", precision="bf16")
OPENVINO_AVX2 = replace(
    OPENVINO,
    name="AVX2",
    environment={"ONEDNN_MAX_CPU_ISA": "AVX2"},
    prepare=_hide_avx512,
)
