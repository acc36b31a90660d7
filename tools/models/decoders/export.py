"""Exports language models in standard ops, by optimum's conventions."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import torch
import transformers

from tools.models.decoders.catalogue import ENCODER, MERGED, Exported
from tools.models.decoders.merge import merge_decoders
from tools.models.export import CachedCall

Tensors = dict[str, torch.Tensor]

# Exporters take a dimension of 1 for a constant, so the examples have none.
_BATCH, _TOKENS, _PAST = 2, 3, 5
_PAST_PREFIX = "past_key_values"


class _Call(torch.nn.Module):
    """Calls a function of `inner` that takes and returns named tensors."""

    def __init__(
        self,
        inner: torch.nn.Module,
        function: Callable[[torch.nn.Module, Tensors], Tensors],
        names: list[str],
    ) -> None:
        super().__init__()
        self.inner = inner
        self.function = function
        self.names = names

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        inputs = dict(zip(self.names, tensors, strict=True))
        return tuple(self.function(self.inner, inputs).values())


def export_decoder(
    model: torch.nn.Module, source: Exported, folder: Path
) -> None:
    """Writes model.onnx, whose caches grow by Concat."""
    inputs = {
        "input_ids": _ones(_TOKENS),
        "attention_mask": _ones(_PAST + _TOKENS),
        "position_ids": _ones(_TOKENS).cumsum(1) + _PAST - 1,
    }
    cache = model(_ones(_PAST), use_cache=True).past_key_values
    inputs |= _named(cache, f"{_PAST_PREFIX}.{{}}")
    outputs = ["logits", *_named(cache, "present.{}")]
    axes = {name: _decoder_axes(name) for name in (*inputs, *outputs)}
    options: dict[str, Any] = {"dynamic_axes": axes}
    if source.exporter == "dynamo":
        shapes = [axes[name] for name in inputs]
        options = {
            "dynamic_shapes": (*shapes[:3], tuple(shapes[3:])),
            "external_data": False,
        }
    torch.onnx.export(
        CachedCall(model).eval(),
        tuple(inputs.values()),
        folder / "model.onnx",
        input_names=list(inputs),
        output_names=outputs,
        opset_version=source.opset,
        dynamo=source.exporter == "dynamo",
        verbose=False,
        **options,
    )


def export_pair(model: torch.nn.Module, folder: Path) -> None:
    """Writes the encoder and the merged decoder of T5 or Whisper."""
    if model.config.model_type == "whisper":
        frames = 2 * model.config.max_source_positions
        shape = (_BATCH, model.config.num_mel_bins, frames)
        heard, first = {"input_features": torch.zeros(shape)}, {}
    else:
        heard = {"input_ids": _ones(7), "attention_mask": _ones(7)}
        first = {"encoder_attention_mask": _ones(7)}
    encoded = _trace(model, _encode, heard, folder / ENCODER)
    first["input_ids"] = _ones(_PAST)
    first["encoder_hidden_states"] = encoded["last_hidden_state"]
    path = folder / MERGED
    present = _trace(model, _decode, first, path)
    without_past = onnx.load(path)
    later = first | {"input_ids": _ones(_TOKENS)}
    for name, tensor in present.items():
        if name != "logits":
            later[name.replace("present", _PAST_PREFIX)] = tensor
    _trace(model, _decode, later, path)
    onnx.save(merge_decoders(without_past, onnx.load(path)), path)


def _encode(model: torch.nn.Module, inputs: Tensors) -> Tensors:
    return {"last_hidden_state": model.get_encoder()(**inputs)[0]}


def _decode(model: torch.nn.Module, inputs: Tensors) -> Tensors:
    """A step with a past does not return the encoder's keys and values."""
    own, cross = _cache(inputs, "decoder"), _cache(inputs, "encoder")
    has_past = bool(own.layers)
    mask = inputs.get("encoder_attention_mask")
    logits = model(
        attention_mask=mask,
        encoder_outputs=(inputs["encoder_hidden_states"],),
        decoder_input_ids=inputs["input_ids"],
        past_key_values=transformers.EncoderDecoderCache(own, cross),
        use_cache=True,
    ).logits
    present = _named(own, "present.{}.decoder")
    if not has_past:
        present |= _named(cross, "present.{}.encoder")
    by_layer = sorted(present, key=lambda name: int(name.split(".")[1]))
    return {"logits": logits} | {name: present[name] for name in by_layer}


def _cache(inputs: Tensors, side: str) -> Any:
    keys = [x for name, x in inputs.items() if name.endswith(f"{side}.key")]
    values = [x for name, x in inputs.items() if name.endswith(f"{side}.value")]
    pairs = list(zip(keys, values, strict=True))
    cache = transformers.DynamicCache(pairs or None)
    # The constructor's copies would be traced too.
    for layer, pair in zip(cache.layers, pairs, strict=True):
        layer.keys, layer.values = pair
    return cache


def _trace(
    model: torch.nn.Module,
    function: Callable[[torch.nn.Module, Tensors], Tensors],
    inputs: Tensors,
    path: Path,
) -> Tensors:
    """Exports `function`, and returns its outputs for `inputs`."""
    outputs = function(model, inputs)
    is_encoder = function is _encode
    torch.onnx.export(
        _Call(model, function, list(inputs)).eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=list(outputs),
        dynamic_axes={n: _pair_axes(n, is_encoder) for n in inputs | outputs},
        opset_version=17,
        dynamo=False,
    )
    return outputs


def _ones(length: int) -> torch.Tensor:
    return torch.ones(_BATCH, length, dtype=torch.int64)


def _named(cache: Any, pattern: str) -> Tensors:
    return {
        f"{pattern.format(index)}.{part}": tensor
        for index, layer in enumerate(cache.layers)
        for part, tensor in (("key", layer.keys), ("value", layer.values))
    }


def _decoder_axes(name: str) -> dict[int, str]:
    total = "past_sequence_length + sequence_length"
    if name.startswith(_PAST_PREFIX):
        return {0: "batch_size", 2: "past_sequence_length"}
    if name.startswith("present"):
        return {0: "batch_size", 2: total}
    length = total if name == "attention_mask" else "sequence_length"
    return {0: "batch_size", 1: length}


def _pair_axes(name: str, is_encoder: bool) -> dict[int, str]:
    if name == "input_features":
        return {0: "batch_size"}
    if is_encoder or name.startswith("encoder_"):
        return {0: "batch_size", 1: "encoder_sequence_length"}
    if ".encoder." in name:
        return {0: "batch_size", 2: "encoder_sequence_length_out"}
    past, new = "past_decoder_sequence_length", "decoder_sequence_length"
    if name.startswith(_PAST_PREFIX):
        return {0: "batch_size", 2: past}
    if name.startswith("present"):
        return {0: "batch_size", 2: f"{past} + {new}"}
    return {0: "batch_size", 1: new}
