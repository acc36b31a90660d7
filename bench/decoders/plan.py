"""Turns the command line's filters into rows to measure."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bench.decoders.files import genai_name
from bench.decoders.results import Row
from tools.models.decoders.catalogue import SOURCES, TIMED

PARTS = ("speed", "batch", "plain", "quality")
_SHORT, _LONG = 128, 2048
_SMALLEST = TIMED[0]


@dataclass(frozen=True)
class Plan:
    """An empty filter stands for the default."""

    parts: Sequence[str] = ()
    models: Sequence[str] = ()
    bits: Sequence[int] = ()
    threads: Sequence[int] = ()
    prompts: Sequence[int] = ()

    @property
    def widths(self) -> Sequence[int]:
        return self.bits or (4, 8)

    def rows(self) -> list[Row]:
        return [
            Row(part, name, bits, threads, prompt)
            for part in self.parts or PARTS
            for name, bits in self._files(part)
            for threads in self.threads or (1, 2)
            for prompt in self.prompts or _default_prompts(part, bits)
        ]

    def judged_models(self) -> list[str]:
        """Seeded weights predict nothing, so their quality is not measured."""
        if "quality" not in (self.parts or PARTS):
            return []
        return [m for m in self.models or TIMED if f"{m}-genai-fp32" in SOURCES]

    @property
    def has_minilm(self) -> bool:
        is_asked = "quality" in (self.parts or PARTS)
        return is_asked and 8 in self.widths and not self.models

    def _files(self, part: str) -> Iterator[tuple[str, int]]:
        if part in ("speed", "batch"):
            yield from itertools.product(self.models or TIMED, self.widths)
        elif part == "plain":
            # The larger models' plain runs take minutes, and run on request.
            for model in self.models or (_SMALLEST,):
                yield from ((genai_name(model, b), b) for b in self.widths)
                floats = (f"{model}-genai-fp32", f"{model}-onnx")
                if not self.bits:
                    yield from ((f, 32) for f in floats if f in SOURCES)


def _default_prompts(part: str, bits: int) -> Sequence[int]:
    has_long = part == "speed" or (part == "plain" and bits == 4)
    return (_SHORT, _LONG) if has_long else (_SHORT,)
