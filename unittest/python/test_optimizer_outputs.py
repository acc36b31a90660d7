"""Models that ONNX Runtime's optimiser and quantiser have saved."""

import onnx
import onnxruntime
import pytest
from onnx_testing import load, run, run_onnx_runtime
from prerequisites import require_model

from tools.models.compare import relative_error


def saved_at(level, source, path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(
        onnxruntime.GraphOptimizationLevel, level
    )
    options.optimized_model_filepath = str(path)
    options.log_severity_level = 3
    onnxruntime.InferenceSession(source, options)
    return onnx.load(path)


@pytest.mark.parametrize(
    "name",
    [
        "magika",
        "minilm",
        "rapidocr-classifier",
        "silero-vad",
        "faster-whisper-vad",
    ],
)
def test_the_extended_level_gives_the_same_answer(name, tmp_path):
    entry = require_model(name)
    model = saved_at("ORT_ENABLE_EXTENDED", entry.path, tmp_path / "m.onnx")
    assert model.graph.node != onnx.load(entry.path).graph.node
    feeds = entry.feeds(entry.sizes[1])
    assert (
        relative_error(run(model, feeds), run_onnx_runtime(model, feeds)) < 1e-4
    )


def test_the_blocked_layout_is_refused_with_the_remedy():
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["": 17, "com.microsoft.nchwc": 1]>
        g (float[1,16,2,2] x) => (y) {
          y = com.microsoft.nchwc.ReorderInput(x) }"""
    )
    (gap,) = load(model).unsupported
    assert "ORT_ENABLE_EXTENDED" in gap.reason
