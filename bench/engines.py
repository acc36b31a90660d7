"""Gearshift and its peers behind one call, each set up for low latency."""

import sys
from collections.abc import Callable
from pathlib import Path

from tools.models.inputs import Array

Feeds = dict[str, Array]
# Returns the outputs in graph order. They are valid until the next call.
Runner = Callable[[Feeds], list[Array]]
# Given a model, a thread count and typical inputs, returns the engine's
# version and the compiled model.
Engine = Callable[[Path, int, Feeds], tuple[str, Runner]]


def gearshift(path: Path, threads: int, _: Feeds) -> tuple[str, Runner]:
    import gearshift

    model = gearshift.load(path).compile(device="cpu", threads=threads)
    return gearshift.__version__, lambda feeds: list(model.run(feeds).values())


def onnxruntime(path: Path, threads: int, _: Feeds) -> tuple[str, Runner]:
    return _onnxruntime(path, threads, {})


def onnxruntime_fixed(
    path: Path, threads: int, example: Feeds
) -> tuple[str, Runner]:
    """Accepts the example's shapes alone, and so folds their arithmetic."""
    import onnx

    dimensions = {
        dim.dim_param: extent
        for value in onnx.load(path).graph.input
        if value.name in example
        for dim, extent in zip(
            value.type.tensor_type.shape.dim,
            example[value.name].shape,
            strict=True,
        )
        if dim.dim_param
    }
    return _onnxruntime(path, threads, dimensions)


def _onnxruntime(
    path: Path, threads: int, dimensions: dict[str, int]
) -> tuple[str, Runner]:
    import onnxruntime as ort

    ort.disable_telemetry_events()
    # The defaults are every optimisation, and workers that spin between runs.
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    for name, extent in dimensions.items():
        options.add_free_dimension_override_by_name(name, extent)
    session = ort.InferenceSession(path, options, ["CPUExecutionProvider"])
    return ort.__version__, lambda feeds: session.run(None, feeds)


def openvino(path: Path, threads: int, example: Feeds) -> tuple[str, Runner]:
    """Accepts the example's shapes alone, as its manual advises for speed."""
    # Keeps its converter from loading a module that reports usage.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino as ov

    core = ov.Core()
    model = core.read_model(path)
    model.reshape({name: list(array.shape) for name, array in example.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        # Left alone, it computes in bf16 where the processor can.
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        # Or it would use fewer threads than asked where they share a core.
        "ENABLE_HYPER_THREADING": threads > _physical_cores(),
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()

    def run(feeds: Feeds) -> list[Array]:
        outputs = request.infer(feeds, share_inputs=True, share_outputs=True)
        return list(outputs.to_tuple())

    return ov.__version__.partition("-")[0], run


def _physical_cores() -> int:
    topology = Path("/sys/devices/system/cpu")
    siblings = topology.glob("cpu*/topology/thread_siblings_list")
    return len({path.read_text() for path in siblings})
