"""The models that the bundle times, and how it times them."""

import statistics
import time
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

# The benchmark suite, with torchvision's names for the image models.
IMAGE_MODELS = (
    "resnet18",
    "resnet50",
    "mobilenet_v2",
    "efficientnet_b0",
    "convnext_tiny",
    "vit_b_16",
)
SUITE = (*IMAGE_MODELS, "minilm", "bert-base")
GPU_MODELS = ("resnet50", "bert-base")
DECODER = "llama-1b"
_TURNS = 3
_PAUSE_SECONDS = 0.15


def make_inputs(
    name: str, batch: int, seed: int = 0
) -> dict[str, NDArray[np.generic]]:
    """Images of 224 pixels, or sentences of 128 tokens that end in padding."""
    random = np.random.default_rng(seed)
    if name in IMAGE_MODELS:
        return {"x": random.standard_normal((batch, 3, 224, 224), np.float32)}
    lengths = random.integers(100, 128, (batch, 1))
    return {
        "x": random.integers(30522, size=(batch, 128)),
        "mask": (np.arange(128) < lengths).astype(np.int64),
    }


def time_in_turns(
    engines: Mapping[str, Callable[[], object]], seconds: float
) -> dict[str, float]:
    """The median of each, in milliseconds. Each gets about `seconds` in all."""

    def once(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    times: dict[str, list[float]] = {name: [] for name in engines}
    for _ in range(_TURNS):
        for name, work in engines.items():
            # The last engine's threads stop spinning, and this one warms up.
            time.sleep(_PAUSE_SECONDS)
            once(work)
            end = time.perf_counter() + seconds / _TURNS
            times[name].append(once(work))
            while time.perf_counter() < end:
                times[name].append(once(work))
    return {name: 1e3 * statistics.median(t) for name, t in times.items()}


def describe(times: Mapping[str, float]) -> str:
    """Each time, and for a peer how many times as fast Gearshift is."""
    own = times["Gearshift"]
    peers = (
        f"{name} {ms:.3f} ms ({ms / own:.2f}x)"
        for name, ms in times.items()
        if name != "Gearshift"
    )
    return ", ".join((f"Gearshift {own:.3f} ms", *peers))
