"""The language models that the tests and the benchmark know."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from tools.paths import CACHE
from tools.process import DevError

FOLDER = CACHE / "models" / "decoders"
# The file in a model's folder that holds transformers' answers.
ANSWERS = "answers.npz"
# The two files of an encoder-decoder model, as optimum names them.
ENCODER = "encoder_model.onnx"
MERGED = "decoder_model_merged.onnx"


@dataclass(frozen=True)
class Hub:
    """A trained model's folder. The digest is that of model.safetensors."""

    repository: str
    sha256: str
    extra_files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Seeded:
    """A Hugging Face folder with random weights from a fixed seed."""

    model_type: str
    config: dict[str, Any] = field(hash=False)
    shard_size: str = "50GB"
    dtype: str = "float32"
    has_answers: bool = True


@dataclass(frozen=True)
class Built:
    """What ONNX Runtime GenAI's builder makes of another folder."""

    original: str
    precision: str = "fp32"
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Exported:
    """A decoder in standard ops, with optimum's inputs and outputs."""

    original: str
    exporter: Literal["torchscript", "dynamo"] = "torchscript"
    opset: int = 17


@dataclass(frozen=True)
class Merged:
    """An encoder and a decoder whose first step is the other arm of an If."""

    original: str


Source = Hub | Seeded | Built | Exported | Merged

_SMOLLM2_FILES = ("tokenizer_config.json", "special_tokens_map.json")
_TINY = {
    "vocab_size": 320,
    "hidden_size": 64,
    "intermediate_size": 160,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    # The default is so small that attention would be almost uniform.
    "initializer_range": 0.15,
    "tie_word_embeddings": True,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
_LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500000.0,
    "factor": 32.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 8192,
}
# The shape of Llama-3.2-1B, with a shorter context to keep its tables small.
_LLAMA_1B = {
    "vocab_size": 128256,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "max_position_embeddings": 8192,
    "rms_norm_eps": 1e-5,
    "rope_parameters": {"rope_type": "default", "rope_theta": 500000.0},
    "tie_word_embeddings": True,
}


def _tiny(model_type: str, shard_size: str = "50GB", **config: Any) -> Seeded:
    return Seeded(model_type, _TINY | config, shard_size)


_TRAINED: dict[str, Source] = {
    "smollm2-135m": Hub(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
        _SMOLLM2_FILES,
    ),
    "smollm2-360m": Hub(
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
        _SMOLLM2_FILES,
    ),
    "gpt2": Hub(
        "openai-community/gpt2",
        "248dfc3911869ec493c76e65bf2fcf7f615828b0254c12b473182f0f81d3a707",
    ),
    "t5-small": Hub(
        "google-t5/t5-small",
        "bd944e5f1b3ad9b70dd9d00010a517059e19265671076b8b0a4a58d9491842bc",
    ),
    "whisper-tiny": Hub(
        "openai/whisper-tiny",
        "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
    ),
    "smollm2-135m-genai-fp32": Built("smollm2-135m"),
    "smollm2-135m-genai-int4": Built("smollm2-135m", "int4"),
    "smollm2-135m-genai-int8": Built("smollm2-135m", "int8"),
    "smollm2-360m-genai-fp32": Built("smollm2-360m"),
    "smollm2-135m-onnx": Exported("smollm2-135m"),
    "gpt2-onnx": Exported("gpt2"),
    "t5-small-onnx": Merged("t5-small"),
    "whisper-tiny-onnx": Merged("whisper-tiny"),
}

# The folders that Gearshift reads without an exporter.
TINY_FOLDERS: dict[str, Source] = {
    "tiny-llama": _tiny("llama", attention_bias=True, mlp_bias=True),
    "tiny-llama3": _tiny(
        "llama",
        shard_size="150KB",
        tie_word_embeddings=False,
        # So short an original context puts frequencies into all three bands.
        rope_parameters=_LLAMA3_ROPE
        | {"rope_theta": 10000.0, "original_max_position_embeddings": 32},
    ),
    "tiny-mistral": _tiny("mistral", sliding_window=8),
    "tiny-qwen2": _tiny("qwen2"),
    "tiny-qwen3": _tiny("qwen3", head_dim=32),
}

_TINY_ORIGINALS: dict[str, Source] = {
    "tiny-gemma2": _tiny(
        "gemma2",
        head_dim=16,
        sliding_window=8,
        query_pre_attn_scalar=24,
        attn_logit_softcapping=2.0,
        final_logit_softcapping=3.0,
    ),
    # The builder takes any product as wide as the vocabulary for the head, and
    # Phi-3's joined gate and up projections are 320 wide.
    "tiny-phi3": _tiny(
        "phi3", vocab_size=352, original_max_position_embeddings=256
    ),
    "tiny-lfm2": _tiny(
        "lfm2",
        num_hidden_layers=3,
        layer_types=["conv", "full_attention", "conv"],
        block_auto_adjust_ff_dim=False,
    ),
}

TINY_EXPORTS: dict[str, Source] = {
    **{f"{name}-genai": Built(name) for name in _TINY_ORIGINALS},
    "tiny-llama-torchscript": Exported("tiny-llama"),
    "tiny-llama-dynamo": Exported("tiny-llama", "dynamo", 18),
    "tiny-llama-opset23": Exported("tiny-llama", "dynamo", 23),
}

# The benchmark's models.
TIMED = ("smollm2-135m", "smollm2-360m", "llama-1b")

SOURCES: dict[str, Source] = {
    **_TRAINED,
    "llama-1b": Seeded("llama", _LLAMA_1B, dtype="bfloat16", has_answers=False),
    # These compute the last position's logits alone, which is GenAI's fastest.
    **{
        f"{name}-genai-{precision}-pruned": Built(
            name, precision, ("prune_lm_head=true",)
        )
        for name in TIMED
        for precision in ("int4", "int8")
    },
    **TINY_FOLDERS,
    **_TINY_ORIGINALS,
    **TINY_EXPORTS,
}


def source_of(name: str) -> Source:
    if name not in SOURCES:
        raise DevError(
            f"expected one of the decoders {', '.join(SOURCES)}, got {name}"
        )
    return SOURCES[name]


def folder_of(name: str) -> Path:
    """The model's folder, which exists only once it is complete."""
    return FOLDER / name


def draft_of(name: str) -> Path:
    """Where the folder is while it is being made."""
    return FOLDER / f"{name}.partial"


def path_of(name: str) -> Path:
    """What to give to gearshift.load. Of two files, this is the decoder."""
    match source_of(name):
        case Exported():
            return folder_of(name) / "model.onnx"
        case Merged():
            return folder_of(name) / MERGED
        case _:
            return folder_of(name)
