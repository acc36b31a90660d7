"""llama.cpp through its C functions, since its Python class copies logits."""

import ctypes
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bench.decoders.engines import Prompt
from tools.models.inputs import Array

_IGNORE_LOG = ctypes.CFUNCTYPE(
    None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p
)(lambda *_: None)


def start(llama: Any) -> None:
    llama.llama_log_set(_IGNORE_LOG, None)
    llama.llama_backend_init()


class LlamaCpp:
    def __init__(
        self,
        llama: Any,
        path: Path,
        threads: int,
        capacity: int,
        flash: bool = True,
        mmap: bool = True,
    ) -> None:
        """Loads a GGUF file. The cache is float16, which is the default.

        Args:
            llama: the module.
            path: the file.
            threads: for the prompt and for decoding.
            capacity: the most positions that the cache holds.
            flash: whether to use flash attention.
            mmap: whether to map the file. Weights that it repacks are then
                resident twice.
        """
        start(llama)
        self._llama = llama
        loading = llama.llama_model_default_params()
        if not mmap:
            loading.load_mode = llama.LLAMA_LOAD_MODE_NONE
        model = llama.llama_model_load_from_file(bytes(path), loading)
        if not model:
            raise RuntimeError(f"cannot load {path}")
        options = llama.llama_context_default_params()
        options.n_ctx = options.n_batch = capacity
        options.n_threads = options.n_threads_batch = threads
        options.flash_attn_type = int(flash)
        options.no_perf = True
        self._context = llama.llama_init_from_model(model, options)
        if not self._context:
            raise RuntimeError(f"cannot make a context for {path}")
        vocabulary = llama.llama_model_get_vocab(model)
        self._vocabulary_size = llama.llama_vocab_n_tokens(vocabulary)

    def reset(self) -> None:
        memory = self._llama.llama_get_memory(self._context)
        self._llama.llama_memory_clear(memory, False)

    def generate(self, prompts: Sequence[Prompt]) -> Iterator[int]:
        self._first = logits = self._step(prompts[0]).copy()
        while True:
            yield (token := int(logits.argmax()))
            logits = self._step([token])

    def first_logits(self) -> Array:
        return self._first.ravel()

    def all_logits(self, ids: Prompt) -> Array:
        self.reset()
        return self._step(ids, every_row=True).copy()

    def _step(self, ids: Prompt, every_row: bool = False) -> Array:
        """A view of llama.cpp's own logits, which the next step overwrites."""
        tokens = (ctypes.c_int32 * len(ids))(*ids)
        batch = self._llama.llama_batch_get_one(tokens, len(ids))
        if every_row:
            batch.logits = (ctypes.c_int8 * len(ids))(*[1] * len(ids))
        if status := self._llama.llama_decode(self._context, batch):
            raise RuntimeError(f"llama_decode returned {status}")
        shape = (len(ids) if every_row else 1, self._vocabulary_size)
        logits = self._llama.llama_get_logits(self._context)
        return np.ctypeslib.as_array(logits, shape)


class ResumedLlamaCpp(LlamaCpp):
    """Has no flash attention, and reads a prompt's cache from a saved file.

    After a long prompt this decodes fastest. It would take longer than any
    other set-up over the prompt itself, so it does that only once.
    """

    def __init__(
        self, llama: Any, path: Path, threads: int, capacity: int
    ) -> None:
        super().__init__(llama, path, threads, capacity, flash=False)
        self._path = path

    def generate(self, prompts: Sequence[Prompt]) -> Iterator[int]:
        known, last = prompts[0][:-1], prompts[0][-1:]
        tokens = (ctypes.c_int32 * len(known))(*known)
        saved = self._path.with_suffix(f".{zlib.crc32(tokens):08x}.state")
        arguments = (self._context, bytes(saved), 0, tokens, len(known))
        count = ctypes.byref(ctypes.c_size_t())
        if not self._llama.llama_state_seq_load_file(*arguments, count):
            self.reset()
            self._step(known)
            self._llama.llama_state_seq_save_file(*arguments)
        return super().generate([last])
