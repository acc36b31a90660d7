"""A conversation in text, on top of a Generator and a model's tokenizer."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import jinja2
import jinja2.sandbox
from tokenizers import CompiledTokenizer, Tokenizer

import gearshift


def _read_text(path: Path) -> str | None:
    return path.read_text(encoding="utf-8") if path.is_file() else None


@contextmanager
def _template_errors() -> Iterator[None]:
    try:
        yield
    except jinja2.TemplateError as error:
        raise ValueError(f"the chat template: {error}") from error


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _to_json(value: object, **options: Any) -> str:
    return json.dumps(value, **{"ensure_ascii": False, **options})


class ChatFormat:
    """A model's tokenizer, and the template that lays out its conversations."""

    def __init__(self, folder: Path) -> None:
        vocabulary = _read_text(folder / "tokenizer.json")
        if vocabulary is None:
            raise ValueError(f"{folder} has no tokenizer.json")
        tokenizer = Tokenizer.from_str(vocabulary)
        tokenizer.padding = tokenizer.truncation = None
        self.tokenizer: CompiledTokenizer = tokenizer.compile()

        config = json.loads(
            _read_text(folder / "tokenizer_config.json") or "{}"
        )
        self._special_tokens = {
            name: token["content"] if isinstance(token, dict) else token
            for name, token in config.items()
            if name.endswith("_token") and isinstance(token, str | dict)
        }
        source = _read_text(folder / "chat_template.jinja")
        source = source or config.get("chat_template")
        if isinstance(source, list):
            source = {t["name"]: t["template"] for t in source}.get("default")
        if not source:
            raise ValueError(
                f"{folder} has no chat template; expected a model that is "
                "tuned for chat, as those with Instruct in their name are"
            )
        # This tag of transformers only marks what a model is trained on.
        source = re.sub(
            r"(\{%-?\s*)(end)?generation(\s*-?%\})", r"\1\2with\3", source
        )
        # The template comes with the model, so it may not reach into Python.
        environment = jinja2.sandbox.ImmutableSandboxedEnvironment(
            trim_blocks=True,
            lstrip_blocks=True,
            extensions=["jinja2.ext.loopcontrols"],
        )
        environment.filters["tojson"] = _to_json
        environment.globals.update(
            raise_exception=_refuse, strftime_now=time.strftime
        )
        with _template_errors():
            self._template = environment.from_string(source)

    @property
    def end_token(self) -> int | None:
        text = self._special_tokens.get("eos_token")
        return self.tokenizer.token_to_id(text) if text else None

    def encode(self, messages: list[dict[str, str]]) -> list[int]:
        """The prompt that asks for the answer to `messages`."""
        with _template_errors():
            text = self._template.render(
                messages=messages,
                add_generation_prompt=True,
                **self._special_tokens,
            )
        return self.tokenizer.encode(text, add_special_tokens=False).ids


@dataclass
class Pace:
    """How quickly an answer came."""

    tokens: int = 0
    first_seconds: float = 0.0
    last_seconds: float = 0.0

    def __str__(self) -> str:
        text = (
            f"{self.tokens} tokens, the first after {self.first_seconds:.2f} s"
        )
        if self.tokens < 2:
            return text
        rate = (self.tokens - 1) / (self.last_seconds - self.first_seconds)
        return f"{text}, then {rate:.1f} tokens a second"


class Conversation:
    """Keeps the messages so far, and answers the next."""

    def __init__(
        self,
        model: gearshift.Model,
        generator: gearshift.Generator,
        chat_format: ChatFormat,
        system: str | None = None,
    ) -> None:
        self._generator = generator
        self._format = chat_format
        self._system = [{"role": "system", "content": system}] if system else []
        self._turns: list[dict[str, str]] = []
        stops = model.metadata.get("stop_tokens", "").split(",")
        self._stop_tokens = {int(text) for text in stops if text.strip()}
        if chat_format.end_token is not None:
            self._stop_tokens.add(chat_format.end_token)
        self.pace = Pace()

    def _prompt(self, turns: list[dict[str, str]], room: int) -> list[int]:
        """Drops the oldest of `turns` until an answer has `room` tokens."""
        capacity = self._generator.capacity
        while True:
            prompt = self._format.encode(self._system + turns)
            fits = len(prompt) + min(room, capacity // 2) <= capacity
            if fits or len(turns) == 1:
                return prompt
            del turns[:2]

    def answer(
        self, question: str, max_new_tokens: int, **options: Any
    ) -> Iterator[str]:
        """The answer in pieces, each of whole characters.

        An answer that is cut short stays in the conversation as far as it came.
        """
        turns = [*self._turns, {"role": "user", "content": question}]
        start = time.perf_counter()
        tokens = self._generator.generate(
            self._prompt(turns, max_new_tokens),
            max_new_tokens,
            stop_tokens=self._stop_tokens,
            **options,
        )
        reply = {"role": "assistant", "content": ""}
        self._turns = [*turns, reply]
        self.pace = pace = Pace()
        stream = self._format.tokenizer.decode_stream(skip_special_tokens=True)
        for token in tokens:
            pace.tokens += 1
            pace.last_seconds = time.perf_counter() - start
            pace.first_seconds = pace.first_seconds or pace.last_seconds
            if token not in self._stop_tokens and (piece := stream.step(token)):
                reply["content"] += piece
                yield piece
