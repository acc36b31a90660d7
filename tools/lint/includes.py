"""Checks that folders include each other in one direction only."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

# A folder may include itself, those named here, and whatever those may.
_MAY_INCLUDE: dict[str, tuple[str, ...]] = {
    "base": (),
    "proto": (),
    "graph": ("base",),
    "formats": ("graph",),
    "ir": ("formats", "proto"),
    "adapters/tensor": ("formats", "proto"),
    # What all bridges share, and the list of them.
    "adapters": ("ir", "adapters/tensor"),
    "engine/kernel": ("ir", "adapters/tensor"),
    "engine/runtime": ("engine/kernel",),
    "engine/cpu": ("engine/runtime",),
    "engine/cuda": ("engine/runtime",),
    "engine/compile": ("engine/cpu", "engine/cuda"),
    "engine/state": ("engine/compile",),
    "engine/generate": ("engine/state",),
    "engine/inspect": ("engine/compile",),
    "engine/parallel": ("engine/compile",),
    "api": ("adapters", "engine/inspect", "engine/parallel", "engine/generate"),
}
# The compiler reaches the devices through this one file.
_DEVICES = ("engine/cpu", "engine/cuda")
_DEVICE_LIST = "engine/compile/devices.cc"
# These use the library from outside: they may include all, and nobody them.
_USERS = ("unittest", "bench", "examples")
# Installed under the name that users of GraphEngine know.
_FORWARDING_HEADERS = (
    "graph/utils/tensor_adapter.h",
    "graph/utils/tensor_utils.h",
)

_INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def included_names(text: str) -> Iterator[tuple[int, str]]:
    """The line number and the name of each #include."""
    for number, line in enumerate(text.splitlines(), start=1):
        if match := _INCLUDE.match(line):
            yield number, match[1]


def _folder_of(path: str) -> str | None:
    if path.startswith("gearshift/"):  # Found in api/include.
        return "api"
    parents = map(str, PurePosixPath(path).parents)
    return next((p for p in parents if p in _MAY_INCLUDE or p in _USERS), None)


def _reachable(folder: str) -> set[str]:
    return {folder}.union(*map(_reachable, _MAY_INCLUDE[folder]))


def include_faults(path: str, text: str) -> Iterator[str]:
    """The faults of the file at `path`, counted from the checkout's root."""
    folder = _folder_of(path)
    if folder in _USERS or path in _FORWARDING_HEADERS:
        return
    if folder is None:
        yield f"{path}: its folder has no place in tools/lint/includes.py"
        return
    allowed = _reachable(folder)
    if folder == "engine/compile" and path != _DEVICE_LIST:
        allowed.difference_update(_DEVICES)
    for number, name in included_names(text):
        target = _folder_of(name)
        if ".." in PurePosixPath(name).parts:
            yield f"{path}:{number}: name {name} from the repository's root"
        elif target is not None and target not in allowed:
            yield f"{path}:{number}: {folder}/ may not include {name}"
