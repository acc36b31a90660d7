"""Public text that every machine has: Python's language reference."""

import re
from functools import cache
from pydoc_data.topics import topics

from tokenizers import Tokenizer

from tools.models.decoders.catalogue import folder_of
from tools.models.decoders.fetch import fetch

# Both sizes of SmolLM2 have this tokenizer, and its ids fit the seeded model.
_TOKENIZER = "smollm2-135m"


@cache
def paragraphs() -> list[str]:
    """Each paragraph of prose once, without tables, grammar and examples."""
    found = (
        " ".join(paragraph.split())
        for name in sorted(topics)
        for paragraph in topics[name].split("\n\n")
        if re.match(r"[A-Z][a-z ]", paragraph) and paragraph.endswith(".")
    )
    return list(dict.fromkeys(found))


def sentences(count: int) -> list[str]:
    """The first sentences of paragraphs from all over the text."""
    firsts = [each.partition(". ")[0] for each in paragraphs()]
    return firsts[:: len(firsts) // count][:count]


def passages(*lengths: int) -> list[list[int]]:
    """Runs of token ids of these lengths, from places evenly far apart."""
    ids = _ids()
    stride = len(ids) // len(lengths)
    return [ids[i * stride :][:length] for i, length in enumerate(lengths)]


@cache
def _ids() -> list[int]:
    fetch(_TOKENIZER)
    path = folder_of(_TOKENIZER) / "tokenizer.json"
    tokenizer = Tokenizer.from_file(str(path)).compile()
    return list(tokenizer.encode("\n\n".join(paragraphs())).ids)
