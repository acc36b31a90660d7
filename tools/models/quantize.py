"""Quantises a model statically to int8, with ONNX Runtime's own tool."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from onnxruntime import quantization

from tools.models.inputs import Array


def quantize(source: Path, output: Path, feeds: Mapping[str, Array]) -> None:
    """Writes the QDQ form, with the ranges that `feeds` give activations.

    Unsigned activations and signed weights with a scale for each channel are
    what ONNX Runtime runs fastest on x86.
    """
    batches = iter([feeds])
    with TemporaryDirectory() as folder:
        folded = Path(folder) / "folded.onnx"
        quantization.quant_pre_process(source, folded, skip_symbolic_shape=True)
        quantization.quantize_static(
            folded,
            output,
            SimpleNamespace(get_next=lambda: next(batches, None)),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
