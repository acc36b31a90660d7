"""Records what transformers answers in float32, for others to be held to."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from tools.models.decoders.catalogue import ANSWERS
from tools.models.decoders.speech import spoken_features

_NEW_TOKENS = 64
# Each is chosen so that the model has more than 64 tokens to say.
_PROMPTS = {
    "llama": (
        "<|im_start|>user\nExplain in detail why the sky is blue.<|im_end|>\n"
        "<|im_start|>assistant\n"
    ),
    "gpt2": "In 1969, after a journey of four days, the astronauts",
    "t5": (
        "translate English to German: The old bridge over the river was "
        "closed last winter, because the engineers had found cracks in two of "
        "its pillars. Since then, the people of the village have taken a small "
        "ferry to the market, and the children have come late to school. The "
        "mayor has promised that a new bridge will be ready next summer."
    ),
    "whisper": "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>",
}


def save_greedy(model: torch.nn.Module, folder: Path) -> None:
    """Saves a `prompt`, the 64 `tokens` after it, and the first `logits`.

    No token stops the answer and none is suppressed. `margins` has the lead of
    each token over the second best, and `encoder.NAME` an encoder's input.
    """
    kind = model.config.model_type
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json")
    )
    prompt = tokenizer.encode(_PROMPTS[kind], add_special_tokens=kind == "t5")
    encoder_inputs = {}
    if kind == "t5":
        ids = torch.tensor([prompt])
        encoder_inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1}
        prompt = [model.config.decoder_start_token_id]
    elif kind == "whisper":
        encoder_inputs = {"input_features": spoken_features()}
    logits = _greedy_logits(model, prompt, encoder_inputs)
    best = logits.topk(2)
    np.savez(
        folder / ANSWERS,
        prompt=prompt,
        tokens=best.indices[:, 0],
        logits=logits[0],
        margins=best.values[:, 0] - best.values[:, 1],
        **{f"encoder.{name}": x for name, x in encoder_inputs.items()},
    )


def _greedy_logits(
    model: torch.nn.Module, prompt: list[int], encoder_inputs: dict[str, Any]
) -> torch.Tensor:
    name, fixed = "input_ids", {}
    if encoder_inputs:
        name = "decoder_input_ids"
        fixed = {"encoder_outputs": model.get_encoder()(**encoder_inputs)}
    rows, cache, ids = [], None, prompt
    for _ in range(_NEW_TOKENS):
        step = {name: torch.tensor([ids]), "past_key_values": cache}
        result = model(**step, **fixed, use_cache=True)
        rows.append(result.logits[0, -1])
        cache, ids = result.past_key_values, [int(rows[-1].argmax())]
    return torch.stack(rows)


def save_logits(model: torch.nn.Module, folder: Path) -> None:
    """Saves 32 `ids` and the `logits` after each of them.

    The first `prompt_length` go in together, and the rest one at a time.
    """
    prompt_length = 21
    ids = np.random.default_rng(0).integers(3, model.config.vocab_size, 32)
    rows, cache = [], None
    for step in np.split(ids, range(prompt_length, len(ids))):
        result = model(
            torch.from_numpy(step[None]), past_key_values=cache, use_cache=True
        )
        rows.append(result.logits[0])
        cache = result.past_key_values
    np.savez(
        folder / ANSWERS,
        ids=ids,
        prompt_length=prompt_length,
        logits=torch.cat(rows),
    )
