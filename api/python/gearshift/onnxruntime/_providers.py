"""Execution providers, which are Gearshift's devices."""

import functools
import warnings
from collections.abc import Mapping, Sequence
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


def _paired(
    providers: Providers, options: Sequence[Options] | None
) -> list[tuple[str, Options]]:
    if isinstance(providers, str):
        raise ValueError("'providers' should be a sequence.")
    if options is not None and len(options) != len(providers):
        raise ValueError(
            "'providers' and 'provider_options' should be the same length."
        )
    return [
        (each, options[i] if options else {}) if isinstance(each, str) else each
        for i, each in enumerate(providers)
    ]


def choose(
    providers: Providers | None, options: Sequence[Options] | None
) -> dict[str, dict[str, str]]:
    """The providers that a session gets, by priority, with their options."""
    chosen: dict[str, dict[str, str]] = {}
    for name, given in _paired(providers or [], options):
        if name == CPU or (name == CUDA and _has_gpu()):
            defaults = {"device_id": "0"} if name == CUDA else {}
            chosen.setdefault(
                name, defaults | {k: str(v) for k, v in given.items()}
            )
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
