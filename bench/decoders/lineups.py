"""Which set-ups meet in a row of each part of the benchmark."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bench.decoders import engines, files, text
from bench.decoders.entry import Entry
from bench.decoders.llama import LlamaCpp, ResumedLlamaCpp
from bench.decoders.results import Row
from bench.engines import ORT, US
from tools.models.decoders.catalogue import path_of

GENAI = "ONNX Runtime GenAI"
LLAMA = "llama.cpp"
# Beyond this, a prompt takes too long to give it to every set-up.
LONGEST_SHORT_PROMPT = 512


def ours(model: str, bits: int) -> Entry:
    path = files.compiled(model, bits)
    return Entry(
        *(US, f"int{bits}", "subject", "gearshift", engines.Gearshift, path),
        weight_bytes=files.quantized_bytes(model, bits),
        cache_bytes=2 * files.cache_values(model),
    )


def llama_cpp(model: str, bits: int) -> Entry:
    path = files.gguf(model, bits)
    return Entry(
        *(LLAMA, f"Q{bits}_0", "peer", "llama_cpp", LlamaCpp, path),
        weight_bytes=path.stat().st_size,
        cache_bytes=2 * files.cache_values(model),
    )


def peers(row: Row) -> list[Entry]:
    """GenAI, and the two set-ups of llama.cpp that share its best figures.

    Flash attention is faster over a prompt and can be slower after it. A
    mapped file starts sooner and takes more memory.
    """
    folder = files.fetched(files.genai_name(row.model, row.bits))
    genai = Entry(
        *(GENAI, f"int{row.bits}", "peer", "onnxruntime_genai"),
        *(engines.GenAi, folder),
        weight_bytes=files.product_bytes(folder / "model.onnx"),
        cache_bytes=4 * files.cache_values(row.model),
    )
    llama = llama_cpp(row.model, row.bits)
    flash = replace(llama, setup=f"{llama.setup}, flash")
    if row.prompt <= LONGEST_SHORT_PROMPT:
        flash = replace(flash, setup=f"{flash.setup}, mapped")
        other = replace(llama, load=partial(LlamaCpp, flash=False, mmap=False))
    else:
        flash = replace(flash, load=partial(LlamaCpp, mmap=False))
        other = replace(llama, load=ResumedLlamaCpp, decode_only=True)
    return _prompted([genai, flash, other], row)


def _speed(row: Row) -> list[Entry]:
    own, others = ours(row.model, row.bits), peers(row)
    entries = [own]
    if row.prompt <= LONGEST_SHORT_PROMPT:
        genai = others[0]
        aside = replace(own, path=genai.path, weight_bytes=genai.weight_bytes)
        entries.append(replace(aside, setup="GenAI's file", role="aside"))
    return _prompted(entries, row) + others


def _batch(row: Row) -> list[Entry]:
    """The four lengths differ, and their mean is that of the one."""
    own = replace(ours(row.model, row.bits), weight_bytes=0)
    quarters = (4, 1, 5, 6)
    prompts = text.passages(*(max(row.prompt * n // 4, 1) for n in quarters))
    return [
        replace(own, setup="4 sequences", prompts=prompts),
        replace(own, setup="1 sequence", prompts=prompts[:1], role="peer"),
    ]


def _plain(row: Row) -> list[Entry]:
    """The row's model names an export, and not what it was made from."""
    files.fetched(row.model)
    path = path_of(row.model)
    path = path / "model.onnx" if path.is_dir() else path
    entries = [
        Entry(US, "run", "subject", "gearshift", engines.plain_gearshift, path),
        Entry(
            ORT, "run", "peer", "onnxruntime", engines.plain_onnxruntime, path
        ),
    ]
    return _prompted(entries, row)


def _prompted(entries: list[Entry], row: Row) -> list[Entry]:
    prompts = text.passages(row.prompt)
    return [replace(entry, prompts=prompts) for entry in entries]


LINEUPS: dict[str, Callable[[Row], list[Entry]]] = {
    "speed": _speed,
    "batch": _batch,
    "plain": _plain,
}
