"""Generating tokens with a language model."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, SupportsIndex, cast

import numpy as np
from numpy.typing import NDArray

from gearshift import _native
from gearshift._graph import Model

_Ids = Iterable[SupportsIndex]


class Generator:
    """Continues prompts of token ids. It serves one generation at a time.

    A prompt reuses the start that it shares with the tokens in the cache, so
    each turn of a conversation costs only its new tokens.
    """

    def __init__(
        self,
        model: Model,
        encoder: Model | None = None,
        capacity: int | None = None,
        cache_dtype: Literal["float16", "float32"] | None = None,
    ) -> None:
        """Starts with an empty cache.

        Args:
            model: a decoder with input_ids, logits and a cache.
            encoder: the other half of an encoder-decoder model.
            capacity: the most tokens that the cache holds for a sequence. None
                is the metadata's "context_length", or 4096 without that.
            cache_dtype: "float16" halves the memory of a float32 cache.
        """
        self._handle = _native.Generator(model, encoder, capacity, cache_dtype)

    @property
    def capacity(self) -> int:
        """The longest prompt. A sequence ends when its cache is this full."""
        return self._handle.capacity()

    def generate(
        self,
        prompt_ids: _Ids,
        max_new_tokens: int | None = None,
        *,
        temperature: float = 0.0,
        top_k: int = 0,
        top_p: float = 1.0,
        repetition_penalty: float = 1.0,
        seed: int | None = None,
        stop_tokens: _Ids | None = None,
        suppress_tokens: _Ids = (),
        encoder_inputs: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        cancelled: Callable[[], object] | None = None,
    ) -> Iterator[int]:
        """The tokens after a prompt, each computed when it is asked for.

        They end with a stop token, after `max_new_tokens`, or when the cache is
        full. Another call of this generator ends them with an Error.

        Args:
            prompt_ids: a sequence of ints, or a NumPy vector.
            max_new_tokens: None is no limit.
            temperature: 0 takes the likeliest token, and more samples.
            top_k: samples from so many of the likeliest tokens; 0 is all.
            top_p: samples from the fewest tokens that are together so likely.
            repetition_penalty: above 1, it makes the tokens that have appeared
                less likely.
            seed: makes sampling repeatable.
            stop_tokens: None is the model's own, and [] never stops.
            suppress_tokens: these are never chosen.
            encoder_inputs: by name. None keeps the last ones.
            timeout: the seconds from this call until the last token.
            cancelled: once it gives true, the tokens end with an Error.
        """
        steps = self._start([prompt_ids], locals())
        return (cast(int, token) for (token,) in steps)

    def generate_batch(
        self,
        prompts: Iterable[_Ids],
        max_new_tokens: int | None = None,
        *,
        temperature: float = 0.0,
        top_k: int = 0,
        top_p: float = 1.0,
        repetition_penalty: float = 1.0,
        seed: int | None = None,
        stop_tokens: _Ids | None = None,
        suppress_tokens: _Ids = (),
        encoder_inputs: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        cancelled: Callable[[], object] | None = None,
    ) -> Iterator[list[int | None]]:
        """As `generate`, for several prompts of any lengths at once.

        Each step is a list with a token for each prompt, or None for one that
        has ended. `encoder_inputs` have a sample for each prompt, or one for
        all. A prompt samples as it would alone, but its first repeat in the
        batch takes `seed + 1`, and so on.
        """
        return self._start(list(prompts), locals())

    def logits(
        self, ids: _Ids, encoder_inputs: Mapping[str, Any] | None = None
    ) -> NDArray[np.float32]:
        """The model's score for each token that may follow `ids`."""
        return self._handle.logits(ids, encoder_inputs)

    def reset(self) -> None:
        """Forgets the cached tokens and the encoder's inputs."""
        self._handle.reset()

    def _start(
        self, prompts: list[_Ids], arguments: dict[str, Any]
    ) -> Iterator[list[int | None]]:
        generation = self._handle.start(prompts, dict(arguments))
        return self._steps(generation, arguments["cancelled"])

    def _steps(
        self, generation: int | None, cancelled: Callable[[], object] | None
    ) -> Iterator[list[int | None]]:
        if generation is None:
            return
        done = False
        while not done:
            tokens, done = self._handle.next(generation, cancelled)
            yield tokens
