"""Gearshift and its peers behind one call, each set up for low latency."""

import importlib
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from bench.capping import cap_by_trapping, cap_onnxruntime
from tools.models.inputs import Array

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
    cap: str = "",
) -> Runner:
    """Fails unless it runs on the instruction set `cap`, if one is given."""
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
    tuned: bool = False,
    layouts: bool = True,
    exact: bool = False,
    capped: bool = False,
) -> Runner:
    """Loads a model with the settings that ONNX Runtime's manual offers.

    Args:
        fixed: accepts the example's shapes alone, and folds their sums.
        tuned: takes subnormals as zero, and inputs with defaults as constants.
        layouts: lets it convert tensors to its blocked or NHWC layout.
        exact: keeps int8 sums from saturating without VNNI, which is slower.
        capped: fails if it uses VNNI.
    """
    ort.disable_telemetry_events()
    # The defaults are every optimisation, and workers that spin between runs.
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if tuned:
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
    if exact:
        options.add_session_config_entry("session.x64quantprecision", "1")
    if not layouts:
        levels = ort.GraphOptimizationLevel
        options.graph_optimization_level = levels.ORT_ENABLE_EXTENDED
    model = _narrowed(path, example, fixed) if fixed or tuned else path
    session = ort.InferenceSession(model, options, ["CPUExecutionProvider"])
    # Only now, because a process's first session decides about subnormals.
    if capped and not saturates(ort):
        raise RuntimeError("is not capped: its int8 sums do not saturate")
    return partial(session.run, [each.name for each in session.get_outputs()])


def _narrowed(path: Path, example: Feeds, fixed: bool) -> bytes:
    """The model with no inputs but the example's, and if `fixed` its shapes."""
    import onnx

    model = onnx.load(path)
    for value in list(model.graph.input):
        if value.name not in example:
            model.graph.input.remove(value)
            # Earlier versions must list every weight as an input.
            model.ir_version = max(model.ir_version, 4)
        elif fixed:
            dims = value.type.tensor_type.shape.dim
            for dim, extent in zip(
                dims, example[value.name].shape, strict=False
            ):
                dim.dim_value = extent
    return bytes(model.SerializeToString())


def saturates(ort: Any) -> bool:
    """Whether ONNX Runtime adds int8 products in 16 bits, as without VNNI."""
    import onnx.parser

    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        probe (uint8[16, 64] a, int8[64, 16] b) => (int32[16, 16] y) {
            y = MatMulInteger(a, b)
        }""")
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(model.SerializeToString(), options)
    a, b = np.full((16, 64), 255, np.uint8), np.full((64, 16), 127, np.int8)
    (sums,) = session.run(None, {"a": a, "b": b})
    return bool((sums < 64 * 255 * 127).all())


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


def without_vnni(setup: Setup) -> Setup:
    """Gearshift or ONNX Runtime, on a processor that seems to end at AVX2."""
    name = f"{setup.name}, AVX2 without VNNI"
    if setup.engine == US:
        limit = {"GEARSHIFT_MAX_ISA": "avx2"}
        return replace(setup.varied(name, cap="avx2"), environment=limit)
    return replace(setup.varied(name, capped=True), prepare=cap_onnxruntime)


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
    GEARSHIFT.varied("AVX2", cap="avx2"),
    environment={"GEARSHIFT_MAX_ISA": "avx2"},
)

ONNXRUNTIME = Setup(ORT, "dynamic shapes", "onnxruntime", _onnxruntime)
ONNXRUNTIME_FIXED = ONNXRUNTIME.varied("fixed shapes", fixed=True)
ONNXRUNTIME_PLAIN = ONNXRUNTIME.varied("plain layouts", layouts=False)
ONNXRUNTIME_EXACT = ONNXRUNTIME.varied("exact int8", exact=True)
# Which of these is fastest depends on the model.
ONNXRUNTIME_AT_ITS_BEST = (
    ONNXRUNTIME,
    ONNXRUNTIME.varied("tuned", tuned=True),
    ONNXRUNTIME.varied("tuned, fixed shapes", tuned=True, fixed=True),
    ONNXRUNTIME.varied(
        "tuned, fixed shapes, plain layouts",
        tuned=True,
        fixed=True,
        layouts=False,
    ),
)

OPENVINO = Setup(OV, "fixed shapes", "openvino", _openvino)
OPENVINO_DYNAMIC = OPENVINO.varied("dynamic shapes", fixed=False)
OPENVINO_BF16 = OPENVINO.varied("bf16", precision="bf16")
OPENVINO_AVX2 = replace(
    OPENVINO,
    name="AVX2",
    environment={"ONEDNN_MAX_CPU_ISA": "AVX2"},
    prepare=cap_by_trapping,
)
