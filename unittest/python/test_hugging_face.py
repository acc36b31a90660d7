"""Folders of the Llama family, against a decoder in NumPy."""

import json
import re

import gearshift
import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx_nodes import floats
from weights_testing import model_of, node

each = pytest.mark.parametrize
ARCHITECTURES = {
    "llama": "LlamaForCausalLM",
    "mistral": "MistralForCausalLM",
    "qwen2": "Qwen2ForCausalLM",
    "qwen3": "Qwen3ForCausalLM",
}
IDS = np.random.default_rng(0).integers(0, 50, 12)
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 100,
}


def config_of(model_type="llama", **changes):
    return {
        "architectures": [ARCHITECTURES.get(model_type, "GemmaForCausalLM")],
        "model_type": model_type,
        "vocab_size": 50,
        "hidden_size": 24,
        "intermediate_size": 40,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 8,
        "max_position_embeddings": 200,
        "eos_token_id": 2,
        **changes,
    }


def tensors_of(config, dtype=np.float32):
    shapes = {"model.embed_tokens.weight": (50, 24), "model.norm.weight": (24,)}
    if not config.get("tie_word_embeddings"):
        shapes["lm_head.weight"] = (50, 24)
    biased = config.get("attention_bias")
    qkv = biased or config["model_type"] == "qwen2"
    for i in range(2):
        layer = f"model.layers.{i}"
        for name, shape, has_bias in [
            ("self_attn.q_proj", (32, 24), qkv),
            ("self_attn.k_proj", (16, 24), qkv),
            ("self_attn.v_proj", (16, 24), qkv),
            ("self_attn.o_proj", (24, 32), biased),
            ("mlp.gate_proj", (40, 24), config.get("mlp_bias")),
            ("mlp.up_proj", (40, 24), config.get("mlp_bias")),
            ("mlp.down_proj", (24, 40), config.get("mlp_bias")),
            ("input_layernorm", (24,), False),
            ("post_attention_layernorm", (24,), False),
        ]:
            shapes[f"{layer}.{name}.weight"] = shape
            if has_bias:
                shapes[f"{layer}.{name}.bias"] = shape[:1]
        for name in "qk" * (config["model_type"] == "qwen3"):
            shapes[f"{layer}.self_attn.{name}_norm.weight"] = (8,)
    return {
        name: (floats(*shape, seed=i) / len(shape) ** 2).astype(dtype)
        for i, (name, shape) in enumerate(shapes.items())
    }


def write_safetensors(path, tensors):
    names = {"float32": "F32", "float16": "F16", "bfloat16": "BF16"}
    header, data = {}, b""
    for name, x in tensors.items():
        header[name] = {
            "dtype": names.get(x.dtype.name, "I8"),
            "shape": x.shape,
            "data_offsets": [len(data), len(data) + x.nbytes],
        }
        data += x.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def write(folder, config, tensors=None):
    (folder / "config.json").write_text(json.dumps(config))
    tensors = tensors or tensors_of(config_of())
    write_safetensors(folder / "model.safetensors", tensors)
    return folder


def frequencies_of(config):
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    theta = rope.get("rope_theta", config.get("rope_theta", 1e4))
    plain = theta ** -(np.arange(0, 8, 2) / 8)
    slow = plain / rope.get("factor", 1)
    if rope.get("rope_type") != "llama3":
        return slow
    kept = np.clip((100 * plain / (2 * np.pi) - 1) / 3, 0, 1)
    return kept * plain + (1 - kept) * slow


def expected_logits(config, tensors, ids, windows=(0, 0)):
    w = {name: x.astype(np.float64) for name, x in tensors.items()}
    places = np.arange(len(ids))
    turns = np.exp(1j * places[:, None] * frequencies_of(config))

    def norm(x, name):
        x = x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6)
        return x * w[f"{name}.weight"]

    def linear(x, name):
        return x @ w[f"{name}.weight"].T + w.get(f"{name}.bias", 0)

    def heads(x, name):
        x = linear(x, f"{name}_proj").reshape(len(ids), -1, 8).swapaxes(0, 1)
        if f"{name}_norm.weight" in w:
            x = norm(x, f"{name}_norm")
        if not name.endswith("v"):
            pairs = (x[..., :4] + 1j * x[..., 4:]) * turns
            x = np.concatenate([pairs.real, pairs.imag], -1)
        return x.repeat(4 // len(x), 0)

    table = w["model.embed_tokens.weight"]
    x = table[ids]
    for i, window in enumerate(windows):
        layer = f"model.layers.{i}"
        y = norm(x, f"{layer}.input_layernorm")
        q, k, v = (heads(y, f"{layer}.self_attn.{name}") for name in "qkv")
        back = places[:, None] - places
        seen = (back >= 0) & (back < (window or len(ids)))
        scores = np.exp(q @ k.swapaxes(1, 2) / np.sqrt(8)) * seen
        y = (scores / scores.sum(-1, keepdims=True) @ v).swapaxes(0, 1)
        x = x + linear(y.reshape(len(ids), -1), f"{layer}.self_attn.o_proj")
        y = norm(x, f"{layer}.post_attention_layernorm")
        gate = linear(y, f"{layer}.mlp.gate_proj")
        y = gate / (1 + np.exp(-gate)) * linear(y, f"{layer}.mlp.up_proj")
        x = x + linear(y, f"{layer}.mlp.down_proj")
    return norm(x, "model.norm") @ w.get("lm_head.weight", table).T


def logits_of(folder, ids=IDS[None], mask=None):
    """Feeds a prompt of 9 tokens, and then the rest one at a time."""
    model = gearshift.load(folder).compile(threads=1)
    mask = np.ones_like(ids) if mask is None else mask
    names = [each.name for each in model.inputs[2:]]
    cache = [np.zeros((len(ids), 2, 0, 8), np.float32)] * 4
    rows = []
    for start, end in [(0, 9), (9, 10), (10, 11), (11, 12)]:
        feeds = dict(zip(names, cache, strict=True))
        feeds["input_ids"] = ids[:, start:end]
        feeds["attention_mask"] = mask[:, :end]
        logits, *cache = model.run(feeds).values()
        rows.append(logits)
    return np.concatenate(rows, 1)


def assert_near(got, want):
    np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4)


SLIDING = {"use_sliding_window": True, "sliding_window": 3}


@each(
    ("config", "windows"),
    [
        (config_of(), (0, 0)),
        (config_of(tie_word_embeddings=True, rope_theta=50), (0, 0)),
        (config_of(attention_bias=True, mlp_bias=True), (0, 0)),
        (config_of(rope_scaling={"type": "linear", "factor": 2}), (0, 0)),
        (config_of(rope_scaling=LLAMA3, rope_theta=300), (0, 0)),
        (config_of(rope_parameters={**LLAMA3, "rope_theta": 300}), (0, 0)),
        (config_of("mistral", sliding_window=4), (4, 4)),
        (config_of("mistral", sliding_window=None), (0, 0)),
        (config_of("qwen2", sliding_window=3, max_window_layers=0), (0, 0)),
        (config_of("qwen2", **SLIDING, max_window_layers=1), (0, 3)),
        (
            config_of(
                "qwen3",
                **SLIDING,
                layer_types=["sliding_attention", "full_attention"],
            ),
            (3, 0),
        ),
    ],
)
def test_settings(tmp_path, config, windows):
    tensors = tensors_of(config)
    (got,) = logits_of(write(tmp_path, config, tensors))
    assert_near(got, expected_logits(config, tensors, IDS, windows))


@each("dtype", [np.float16, ml_dtypes.bfloat16])
def test_shards_of_halves_in_the_cache_of_the_hub(tmp_path, dtype):
    blobs = tmp_path / "models--a--b" / "blobs"
    folder = blobs.parent / "snapshots" / "0123"
    blobs.mkdir(parents=True)
    folder.mkdir(parents=True)
    tensors = tensors_of(config_of(), dtype)
    files = {name: f"{i % 2}.safetensors" for i, name in enumerate(tensors)}
    for shard in set(files.values()):
        part = {name: x for name, x in tensors.items() if files[name] == shard}
        write_safetensors(blobs / shard, part)
    (blobs / "config.json").write_text(json.dumps(config_of()))
    index = json.dumps({"weight_map": files})
    (blobs / "model.safetensors.index.json").write_text(index)
    for blob in blobs.iterdir():
        (folder / blob.name).symlink_to(f"../../blobs/{blob.name}")
    (got,) = logits_of(folder)
    assert_near(got, expected_logits(config_of(), tensors, IDS))


def test_padding_on_either_side(tmp_path):
    ids = np.stack([IDS, np.roll(IDS, 4), IDS])
    mask = np.ones_like(ids)
    mask[1, :4] = mask[2, 8:] = 0
    got = logits_of(write(tmp_path, config_of()), ids, mask)
    want = expected_logits(config_of(), tensors_of(config_of()), IDS)
    assert np.isfinite(got).all()
    assert_near(got[0], want)
    assert_near(got[1, 4:], want[:8])
    assert_near(got[2, :8], want[:8])


def assert_refused(folder, message):
    with pytest.raises(gearshift.Error, match=re.escape(message)):
        gearshift.load(folder)


@each(
    ("changes", "message"),
    [
        ({"model_type": "gemma"}, '"GemmaForCausalLM" with model_type "gemma"'),
        ({"architectures": ["LlamaModel"]}, '"LlamaModel"'),
        ({"quantization_config": {"bits": 4}}, '"quantization_config"'),
        ({"rope_scaling": {"rope_type": "yarn"}}, '"rope_type" = "yarn"'),
        ({"hidden_act": "gelu"}, '"hidden_act" = "gelu"'),
        ({"partial_rotary_factor": 0.5}, '"partial_rotary_factor" = 0.5'),
        ({"rope_interleaved": True}, '"rope_interleaved" = true'),
        ({"layer_types": ["conv", "conv"]}, '"layer_types" = "conv"'),
        ({"layer_types": ["full_attention"]}, "must have 2 entries, got 1"),
        ({"hidden_size": None}, '"hidden_size" is missing'),
        ({"hidden_size": "24"}, '"hidden_size" must be an integer, got string'),
        ({"num_attention_heads": 0}, '"num_attention_heads" must be from 1'),
        ({"num_key_value_heads": 3}, "must divide"),
        ({"head_dim": 7}, '"head_dim" must be even'),
        ({"num_hidden_layers": 3}, '"model.layers.2.input_layernorm.weight"'),
        ({"vocab_size": 51}, '"model.embed_tokens.weight" must have the shape'),
    ],
)
def test_refused_settings(tmp_path, changes, message):
    assert_refused(write(tmp_path, config_of(**changes)), message)


def test_refused_tensors(tmp_path):
    tensors = tensors_of(config_of(mlp_bias=True))
    assert_refused(write(tmp_path, config_of(), tensors), 'bias" has no place')
    for name in ("model.layers.7.input_layernorm.weight", "lm_head.bias"):
        tensors = tensors_of(config_of()) | {name: floats(4)}
        assert_refused(write(tmp_path, config_of(), tensors), "has no place")
    tensors = tensors_of(config_of(), np.int8)
    assert_refused(write(tmp_path, config_of(), tensors), "must be float32")


def test_refused_files(tmp_path):
    weights = write(tmp_path, config_of()) / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-10])
    assert_refused(tmp_path, "model.safetensors: ")
    weights.write_text("version https://git-lfs")
    assert_refused(tmp_path, "a Git LFS pointer")
    weights.rename(tmp_path / "pytorch_model.bin")
    assert_refused(tmp_path, "pytorch_model.bin, are not read")
    index = tmp_path / "model.safetensors.index.json"
    index.write_text('{"weight_map": {"a": "../a.safetensors"}}')
    assert_refused(tmp_path, "inside the model's folder")
    index.write_text('{"weight_map": {"a": "a.safetensors"}}')
    assert_refused(tmp_path, '"a.safetensors" is missing')
    (tmp_path / "config.json").write_text("{")
    assert_refused(tmp_path, "config.json is not a JSON object")


def test_metadata_of_a_folder(tmp_path):
    graph = gearshift.load(write(tmp_path, config_of()))
    assert graph.metadata == {"stop_tokens": "2", "context_length": "200"}
    (tmp_path / "generation_config.json").write_text('{"eos_token_id": [7, 2]}')
    assert gearshift.load(tmp_path).metadata["stop_tokens"] == "7,2"


def write_onnx(path, name="past_key_values.0.key", **metadata):
    model = model_of([node("Neg", [name], ["y"])], {name: floats(2)})
    onnx.helper.set_model_props(model, metadata)
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path)
    return path


def test_metadata_beside_an_onnx_file(tmp_path):
    def found(name, *args, **metadata):
        path = write_onnx(tmp_path / name, *args, **metadata)
        return gearshift.load(path).metadata

    config = tmp_path / "config.json"
    config.write_text('{"eos_token_id": 5, "n_positions": 64}')
    both = {"stop_tokens": "5", "context_length": "64"}
    assert found("m.onnx") == found("onnx/m.onnx") == both
    assert found("m.onnx", stop_tokens="9") == {**both, "stop_tokens": "9"}
    assert found("other/m.onnx") == found("m.onnx", "x") == {}
    for text in ("{", "[]", '{"eos_token_id": "a", "n_positions": -1}'):
        config.write_text(text)
        assert found("m.onnx") == {}


def test_a_folder_of_the_genai_builder(tmp_path):
    def name(file):
        model = {"decoder": {"filename": file}, "context_length": 32}
        text = json.dumps({"model": model})
        (tmp_path / "genai_config.json").write_text(text)

    write_onnx(tmp_path / "named.onnx")
    name("named.onnx")
    assert gearshift.load(tmp_path).metadata == {"context_length": "32"}
    for file in (".", "../named.onnx", "absent.onnx"):
        name(file)
        assert_refused(tmp_path, "must name a file inside the folder")
