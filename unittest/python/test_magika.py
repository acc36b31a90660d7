"""Magika, a trained model whose float16 form overflows if every node rounds."""

from importlib import metadata

import numpy as np
import onnx
from onnx_testing import load, run_onnx_runtime
from onnxruntime.transformers.float16 import convert_float_to_float16

MODEL = "magika/models/standard_v3_3/model.onnx"
END_BYTES = 1024
PADDING = 256


def features_of(path):
    """The first and the last bytes of a file, with padding between them."""
    content = np.frombuffer(path.read_bytes().strip(), np.uint8)
    count = min(len(content), END_BYTES)
    features = np.full(2 * END_BYTES, PADDING, np.int32)
    features[:count] = content[:count]
    features[-count:] = content[-count:]
    return features


def test_float16_gives_the_labels_of_float32(source_dir):
    patterns = ("docs/*.md", "docs/*/*.svg", "base/*.cc", "tools/*.*", "*.toml")
    paths = sorted(p for each in patterns for p in source_dir.glob(each))
    feeds = {"bytes": np.stack([features_of(path) for path in paths])}
    model = onnx.load(metadata.distribution("magika").locate_file(MODEL))
    (wanted,) = run_onnx_runtime(model, feeds)
    assert len(set(wanted.argmax(axis=1))) >= 5

    half = load(convert_float_to_float16(model)).compile()
    (got,) = half.run(feeds).values()
    assert got.dtype == np.float16
    np.testing.assert_array_equal(got.argmax(axis=1), wanted.argmax(axis=1))
    np.testing.assert_allclose(got, wanted, atol=0.02)
