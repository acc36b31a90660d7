"""Set-ups whose one timed call is a loop of runs."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bench.engines import Feeds, Loader, Runner, Setup
from tools.models.inputs import Array

CALLS = 1000
NEW_TOKENS = 32
# "In the middle of the night, the old ship", in GPT-2's vocabulary.
PROMPT = (818, 262, 3504, 286, 262, 1755, 11, 262, 1468, 4074)

Loop = Callable[[Runner, Feeds], Iterable[Array]]


def looping(loop: Loop, setup: Setup) -> Setup:
    return replace(setup, load=partial(_load, loop, setup.load))


def _load(loop: Loop, load: Loader, *arguments: Any) -> Runner:
    return partial(loop, load(*arguments))


def repeat(run: Runner, feeds: Feeds) -> Iterable[Array]:
    """Makes CALLS runs, where one would be too short for the clock."""
    for _ in range(CALLS - 1):
        run(feeds)
    return run(feeds)


def generate(run: Runner, example: Feeds) -> list[Array]:
    """Continues PROMPT greedily, feeding the decoder's cache back to it.

    Returns the NEW_TOKENS tokens and the logits of the last.
    """
    cache = {
        name: np.empty_like(array[:, :, :0])
        for name, array in example.items()
        if name.startswith("past_key_values")
    }
    tokens, seen = list(PROMPT), 0
    for _ in range(NEW_TOKENS):
        step = {
            "input_ids": np.array([tokens[seen:]], np.int64),
            "attention_mask": np.ones((1, len(tokens)), np.int64),
            "position_ids": np.arange(seen, len(tokens), dtype=np.int64)[None],
        }
        logits, *present = run(step | cache)
        cache = dict(zip(cache, present, strict=True))
        seen = len(tokens)
        tokens.append(int(logits[0, -1].argmax()))
    return [np.array(tokens[len(PROMPT) :]), logits]
