"""Execution providers, which are Gearshift's devices."""

import functools
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import gearshift

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"

Options = Mapping[str, Any]
Providers = Sequence[str | tuple[str, Options]]


@functools.cache
def _has_gpu() -> bool:
    try:
        gearshift.load(b"x: f32[1]; return x").compile("cuda", threads=1)
    except gearshift.Error:
        return False
    return True


def get_all_providers() -> list[str]:
    return [CUDA, CPU]


def get_available_providers() -> list[str]:
    return [CUDA, CPU] if _has_gpu() else [CPU]


def get_device() -> str:
    return "GPU" if _has_gpu() else "CPU"


def paired(
    providers: Providers | None, options: Sequence[Options] | None
) -> list[tuple[str, Options]]:
    """Each name with its options. Anything malformed is a ValueError."""
    if providers is None:
        return []
    if isinstance(providers, str) or not isinstance(providers, Collection):
        raise ValueError("'providers' should be a sequence.")
    if options and len(options) != len(providers):
        raise ValueError(
            "'providers' and 'provider_options' should be the same length."
        )
    pairs = []
    for each, given in zip(
        providers, options or [{}] * len(providers), strict=True
    ):
        match (each, given) if isinstance(each, str) else each:
            case [str(name), Mapping() as settings]:
                pairs.append((name, settings))
            case _:
                raise ValueError(
                    "'providers' values must be either strings or "
                    "(string, dict) tuples."
                )
    return pairs


def choose(pairs: list[tuple[str, Options]]) -> dict[str, dict[str, str]]:
    """The providers that a session gets, by priority, with their options."""
    chosen: dict[str, dict[str, str]] = {}
    for name, given in pairs:
        if name == CPU:
            chosen.setdefault(CPU, {})
        elif name == CUDA and _has_gpu():
            settings = {key: str(value) for key, value in given.items()}
            chosen.setdefault(CUDA, {"device_id": "0"} | settings)
        else:
            available = ", ".join(get_available_providers())
            warnings.warn(
                f"Specified provider '{name}' is not in available provider "
                f"names. Available providers: '{available}'",
                stacklevel=4,
            )
    chosen.setdefault(CPU, {})
    return chosen


def device_of(chosen: Mapping[str, Mapping[str, str]]) -> str:
    is_cuda = next(iter(chosen)) == CUDA
    return f"cuda:{chosen[CUDA]['device_id']}" if is_cuda else "cpu"
