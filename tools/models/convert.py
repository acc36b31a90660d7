"""Makes a model smaller with ONNX Runtime's own tools, as its users do."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import onnx
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from tools.models.model import Calibrated, Dynamic, Float16, FourBit, Model

# The first in which DequantizeLinear takes a scale for each channel.
_PER_CHANNEL_OPSET = 13


def convert(model: Model, original: Path, output: Path) -> None:
    """Writes `model`, given the file of its original."""
    match model.source:
        case Calibrated():
            _calibrate(model, model.source, original, output)
        case Dynamic(weights):
            with _prepared(original) as prepared:
                quantization.quantize_dynamic(
                    prepared, output, weight_type=QuantType[weights]
                )
        case FourBit():
            output.write_bytes(_to_four_bits(original).SerializeToString())
        case Float16():
            output.write_bytes(_to_float16(original).SerializeToString())


@contextmanager
def _prepared(original: Path) -> Iterator[Path]:
    """The model with its batch norms folded, as the quantisers ask."""
    model = onnx.load(original)
    if model.opset_import[0].version < _PER_CHANNEL_OPSET:
        model = onnx.version_converter.convert_version(
            model, _PER_CHANNEL_OPSET
        )
    with TemporaryDirectory() as folder:
        path, folded = Path(folder) / "a.onnx", Path(folder) / "b.onnx"
        onnx.save(model, path)
        quantization.quant_pre_process(path, folded, skip_symbolic_shape=True)
        yield folded


def _calibrate(
    model: Model, how: Calibrated, original: Path, output: Path
) -> None:
    """Takes the ranges of activations from one batch of seeded inputs."""
    batches = iter([model.feeds({**model.sizes[0], "batch": 8})])
    with _prepared(original) as prepared:
        quantization.quantize_static(
            prepared,
            output,
            SimpleNamespace(get_next=lambda: next(batches, None)),
            quant_format=QuantFormat[how.form],
            op_types_to_quantize=how.op_types and list(how.op_types),
            per_channel=how.per_channel,
            activation_type=QuantType[how.activations],
            weight_type=QuantType.QInt8,
        )


def _to_four_bits(original: Path) -> onnx.ModelProto:
    from onnxruntime.quantization import matmul_nbits_quantizer

    quantizer = matmul_nbits_quantizer.MatMulNBitsQuantizer(
        onnx.load(original), block_size=32, is_symmetric=True
    )
    quantizer.process()
    model: onnx.ModelProto = quantizer.model.model
    return model


def _to_float16(original: Path) -> onnx.ModelProto:
    from onnxruntime.transformers.float16 import convert_float_to_float16

    model: onnx.ModelProto = convert_float_to_float16(
        onnx.load(original), keep_io_types=True
    )
    return model
