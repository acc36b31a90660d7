"""Writes a Hugging Face folder with seeded weights."""

import copy
from pathlib import Path

import tokenizers
import torch
import transformers

from tools.models.decoders.catalogue import Seeded
from tools.models.export import vary_constant_parameters


def save(source: Seeded, folder: Path) -> None:
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        source.model_type, **copy.deepcopy(source.config)
    )
    model = transformers.AutoModelForCausalLM.from_config(
        config, dtype=getattr(torch, source.dtype)
    )
    vary_constant_parameters(model)
    model.save_pretrained(folder, max_shard_size=source.shard_size)
    _save_tokenizer(folder)


def _save_tokenizer(folder: Path) -> None:
    """GenAI's builder needs a tokenizer, though nothing here uses it."""
    vocabulary = {"<pad>": 0, "<s>": 1, "</s>": 2}
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(
            tokenizers.models.BPE(vocabulary, [])
        ),
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
    ).save_pretrained(folder)
