"""Steps a decoder through plain runs, and feeds its cache back by hand."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from tools.models.inputs import Array

Feeds = dict[str, Array]
Shape = Sequence[int | str | None]


class HandFed:
    """One sequence on any engine, for every convention in the catalogue."""

    def __init__(
        self,
        run: Callable[[Feeds], Mapping[str, Array]],
        shapes: Mapping[str, Shape],
        folder: Path,
    ) -> None:
        self._run = run
        self._shapes = shapes
        self._folder = folder
        # Inputs that stay the same at every step, such as an encoder's output.
        self.fixed: Feeds = {}
        self.reset()

    @classmethod
    def on_gearshift(cls, model: Any, folder: Path) -> Self:
        return cls(model.run, {i.name: i.shape for i in model.inputs}, folder)

    @classmethod
    def on_onnxruntime(cls, session: Any, folder: Path) -> Self:
        names = [each.name for each in session.get_outputs()]

        def run(feeds: Feeds) -> Feeds:
            return dict(zip(names, session.run(names, feeds), strict=True))

        return cls(run, {i.name: i.shape for i in session.get_inputs()}, folder)

    def reset(self) -> None:
        self.length = 0
        self.cache = {
            name: np.zeros(self._first_shape(shape), np.float32)
            for name, shape in self._shapes.items()
            if name.startswith("past")
        }

    def step(self, ids: Sequence[int]) -> Array:
        """Appends `ids`. Returns a row of logits for each, or for the last."""
        start, end = self.length, self.length + len(ids)
        offered = {
            "input_ids": np.array([ids], np.int64),
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(start, end)[None],
            "use_cache_branch": np.array([start > 0]),
            **self.fixed,
            **self.cache,
        }
        outputs = self._run({name: offered[name] for name in self._shapes})
        for name in self.cache:
            # Only the first step computes the encoder's keys and values.
            if start == 0 or ".encoder." not in name:
                self.cache[name] = outputs[f"present.{name.partition('.')[2]}"]
        self.length = end
        logits: Array = outputs["logits"][0]
        return logits

    def greedy(self, prompt: Sequence[int], count: int) -> list[int]:
        tokens: list[int] = []
        for _ in range(count):
            tokens.append(int(self.step(tokens[-1:] or prompt)[-1].argmax()))
        return tokens

    def _first_shape(self, shape: Shape) -> list[int]:
        return [1, *map(self._first_extent, shape[1:])]

    def _first_extent(self, dim: int | str | None) -> int:
        match dim:
            case int():
                return dim
            # GenAI's builder leaves the size of a head open.
            case "kv_cache_dim":
                return int(self._genai_config()["head_size"])
            # Its cache for a sliding window is a buffer of a fixed size.
            case "past_sliding_length":
                window = self._genai_config()["sliding_window"]
                return int(window["window_size"])
            case _:
                return 0

    def _genai_config(self) -> Any:
        text = (self._folder / "genai_config.json").read_text()
        return json.loads(text)["model"]["decoder"]
