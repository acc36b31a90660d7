"""Writes a Llama folder as GGUF, and has llama.cpp's quantiser shrink it."""

import ctypes
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gguf
import llama_cpp
import ml_dtypes
import numpy as np
from safetensors.numpy import load_file

from bench.decoders import llama
from tools.models.inputs import Array
from tools.process import DevError


def write_quantized(folder: Path, kind: str, output: Path) -> None:
    """`kind` is one of llama.cpp's file types, such as Q4_0."""
    llama.start(llama_cpp)
    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
    with TemporaryDirectory(dir=output.parent) as scratch:
        exact, small = Path(scratch, "exact.gguf"), Path(scratch, "small.gguf")
        _write_exact(folder, exact)
        if llama_cpp.llama_model_quantize(
            bytes(exact), bytes(small), ctypes.byref(options)
        ):
            raise DevError(f"llama.cpp cannot quantise {folder} to {kind}")
        small.replace(output)


def _write_exact(folder: Path, output: Path) -> None:
    """The file has no tokenizer, since the benchmark works on ids."""
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(output, "llama")
    _describe(config, writer)
    names = gguf.get_tensor_name_map(
        gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"]
    )
    for name, weight in load_file(folder / "model.safetensors").items():
        if "q_proj" in name:
            weight = _pair_halves(weight, config["num_attention_heads"])
        elif "k_proj" in name:
            weight = _pair_halves(weight, config["num_key_value_heads"])
        theirs = names.get_name(name, try_suffixes=(".weight",))
        if weight.ndim == 2 and weight.dtype == ml_dtypes.bfloat16:
            kind = gguf.GGMLQuantizationType.BF16
            writer.add_tensor(theirs, weight.view(np.uint8), raw_dtype=kind)
        else:
            writer.add_tensor(theirs, weight.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe(config: dict[str, Any], writer: Any) -> None:
    heads = config["num_attention_heads"]
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    rope = config.get("rope_parameters", config)
    writer.add_rope_freq_base(rope["rope_theta"])
    writer.add_tokenizer_model("none")


def _pair_halves(weight: Array, heads: int) -> Array:
    """llama.cpp rotates neighbours in a head, and transformers its halves."""
    halves = weight.reshape(heads, 2, -1, weight.shape[1])
    return halves.swapaxes(1, 2).reshape(weight.shape)
