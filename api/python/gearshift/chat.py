"""Chats with a language model: `python -m gearshift.chat MODEL`."""

import argparse
import contextlib
import io
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import gearshift

if TYPE_CHECKING:
    from gearshift._conversation import Conversation

_INSTALL = 'pip install "tokenizers>=1" huggingface_hub jinja2'
_MODEL_FILES = ["*.json", "*.jinja", "*.safetensors", "*.onnx", "*.onnx?data"]


def _parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m gearshift.chat",
        description="Chats with a language model. Ctrl-C stops an answer, and "
        "Ctrl-D leaves.",
    )
    add = parser.add_argument
    add("model", help="a folder, or a name on the Hugging Face hub")
    add(
        "--prompt",
        action="append",
        metavar="TEXT",
        help="answer this and leave; repeat it for further turns",
    )
    add("--system", metavar="TEXT", help="the system message")
    add("--weights", choices=["int8", "int4"], help="quantise the weights")
    add(
        "--threads", type=int, default=0, metavar="N", help="default: all cores"
    )
    add("--capacity", type=int, metavar="N", help="the most tokens to remember")
    add(
        "--cache-dtype", choices=["float16", "float32"], help="the cache's type"
    )
    add(
        "--max-new-tokens",
        type=int,
        default=1024,
        metavar="N",
        help="the longest answer (default: %(default)s)",
    )
    add = parser.add_argument_group("sampling").add_argument
    add(
        "--temperature",
        type=float,
        default=0.0,
        metavar="T",
        help="the default, 0, always takes the likeliest token",
    )
    add("--top-k", type=int, default=0, metavar="K")
    add("--top-p", type=float, default=1.0, metavar="P")
    add("--repetition-penalty", type=float, default=1.0, metavar="R")
    add("--seed", type=int, metavar="N")
    return parser.parse_args(words)


def _folder_of(name: str) -> Path:
    path = Path(name).expanduser()
    if path.is_dir():
        return path
    if path.exists() or path.is_absolute() or name.startswith("."):
        raise NotADirectoryError(f"expected a model's folder, got {name}")
    import huggingface_hub

    try:
        # Subfolders hold the same model in other forms.
        return Path(
            huggingface_hub.snapshot_download(
                name, allow_patterns=_MODEL_FILES, ignore_patterns=["*/*"]
            )
        )
    except Exception as error:  # The hub's errors have no common base.
        raise OSError(
            f"{name} is no folder, and the hub did not give it: {error}"
        ) from error


def _typed_questions() -> Iterator[str]:
    with contextlib.suppress(EOFError):
        while True:
            question = input("> " if sys.stdin.isatty() else "")
            if question.strip():
                yield question


def _answer(
    conversation: "Conversation", question: str, options: argparse.Namespace
) -> None:
    pieces = conversation.answer(
        question,
        options.max_new_tokens,
        temperature=options.temperature,
        top_k=options.top_k,
        top_p=options.top_p,
        repetition_penalty=options.repetition_penalty,
        seed=options.seed,
    )
    try:
        for piece in pieces:
            print(piece, end="", flush=True)
    finally:
        print(flush=True)
    print(f"[{conversation.pace}]", file=sys.stderr)


def _chat(options: argparse.Namespace) -> None:
    from gearshift._conversation import ChatFormat, Conversation

    folder = _folder_of(options.model)
    chat_format = ChatFormat(folder)
    model = gearshift.load(folder).compile(
        threads=options.threads, weights=options.weights
    )
    generator = gearshift.Generator(
        model, capacity=options.capacity, cache_dtype=options.cache_dtype
    )
    conversation = Conversation(model, generator, chat_format, options.system)
    is_interactive = not options.prompt and sys.stdin.isatty()
    for question in options.prompt or _typed_questions():
        try:
            _answer(conversation, question, options)
        except (KeyboardInterrupt, gearshift.Error) as error:
            if not is_interactive:
                raise
            print(f"[{str(error) or conversation.pace}]", file=sys.stderr)


def main(words: Sequence[str] | None = None) -> int:
    """Gives the exit status."""
    options = _parse(words)
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        _chat(options)
    except ImportError as error:
        print(f"error: {error}. Chat needs: {_INSTALL}", file=sys.stderr)
        return 1
    except (gearshift.Error, OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
