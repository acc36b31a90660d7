"""Puts language models into the cache.

python -m tools.models.decoders.fetch NAME...
"""

import shutil
import sys
from pathlib import Path

from tools.models.decoders.catalogue import (
    Hub,
    Seeded,
    draft_of,
    folder_of,
    source_of,
)
from tools.models.fetch import check_digest, hub_file
from tools.process import DevError, cache_lock, capture, say
from tools.python_envs import export_python

_HUB_FILES = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "model.safetensors",
)


def fetch(*names: str) -> None:
    """Makes the folders that are missing.

    Ask for several at once, since they then share one start of PyTorch.
    Raises UnreachableError if the model hub or a package index is out of
    reach, and DevError for any other failure.
    """
    if not missing(*names):
        return
    with cache_lock("decoders"):
        if not (wanted := missing(*names)):
            return
        for name in wanted:
            shutil.rmtree(draft_of(name), ignore_errors=True)
            draft_of(name).mkdir(parents=True)
            if isinstance(source := source_of(name), Hub):
                _download(source, draft_of(name))
        python = export_python()
        say(f"making {', '.join(wanted)}")
        done = capture(python, "-m", "tools.models.decoders.make", *wanted)
        if done.returncode != 0:
            reason = "\n".join(done.stderr.splitlines()[-8:])
            raise DevError(f"cannot make {missing(*names)[0]}:\n{reason}")


def missing(*names: str) -> list[str]:
    """The folders to make for `names`, each after the one it is made from."""
    needed = []
    for name in names:
        source = source_of(name)
        if not folder_of(name).exists():
            if not isinstance(source, Hub | Seeded):
                needed += missing(source.original)
            needed.append(name)
    return list(dict.fromkeys(needed))


def _download(source: Hub, folder: Path) -> None:
    for name in (*_HUB_FILES, *source.extra_files):
        shutil.copyfile(hub_file(source.repository, name), folder / name)
    weights = folder / "model.safetensors"
    check_digest(weights, source.sha256, f"the weights of {source.repository}")


if __name__ == "__main__":
    try:
        fetch(*sys.argv[1:])
    except DevError as error:
        sys.exit(str(error))
    print(*map(folder_of, sys.argv[1:]), sep="\n")
