"""Fills the folders that `fetch` has begun. Runs in the PyTorch environment.

python -m tools.models.decoders.make NAME...
"""

import runpy
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import torch
import transformers

from tools.models.decoders import answers, seeded
from tools.models.decoders.catalogue import (
    ANSWERS,
    Built,
    Exported,
    Hub,
    Merged,
    Seeded,
    draft_of,
    folder_of,
    source_of,
)
from tools.models.decoders.export import export_decoder, export_pair

_INHERITED = (
    ANSWERS,
    "config.json",
    "generation_config.json",
    "tokenizer.json",
)


def _load(folder: Path, attention: str) -> torch.nn.Module:
    config = transformers.AutoConfig.from_pretrained(folder)
    auto_class = {
        "t5": transformers.AutoModelForSeq2SeqLM,
        "whisper": transformers.AutoModelForSpeechSeq2Seq,
    }.get(config.model_type, transformers.AutoModelForCausalLM)
    return auto_class.from_pretrained(
        folder, dtype=torch.float32, attn_implementation=attention
    ).eval()


def _build(source: Built, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        arguments = [
            *("builder", "-i", folder_of(source.original), "-o", folder),
            *("-p", source.precision, "-e", "cpu", "-c", scratch),
            *("--extra_options", "hf_token=false", *source.options),
        ]
        with mock.patch.object(sys, "argv", list(map(str, arguments))):
            runpy.run_module(
                "onnxruntime_genai.models.builder", run_name="__main__"
            )


def _fill(name: str, folder: Path) -> None:
    # The answers come from eager attention, since the others ignore soft caps.
    match source := source_of(name):
        case Hub():
            answers.save_greedy(_load(folder, "eager"), folder)
        case Seeded():
            seeded.save(source, folder)
            if source.has_answers:
                answers.save_logits(_load(folder, "eager"), folder)
        case Built():
            _build(source, folder)
        case Exported():
            model = _load(folder_of(source.original), "sdpa")
            export_decoder(model, source, folder)
        case Merged():
            export_pair(_load(folder_of(source.original), "eager"), folder)
    if not isinstance(source, Hub | Seeded):
        for file in _INHERITED:
            original = folder_of(source.original) / file
            if original.exists() and not (folder / file).exists():
                shutil.copyfile(original, folder / file)


def main(names: list[str]) -> None:
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()
    for name in names:
        _fill(name, draft_of(name))
        draft_of(name).rename(folder_of(name))


if __name__ == "__main__":
    main(sys.argv[1:])
