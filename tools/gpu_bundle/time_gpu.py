"""Checks and times one model on the GPU.

A network runs in fp16, beside PyTorch: eager, or with torch.compile in its
fastest mode. Inputs and outputs stay on the GPU, and each run is waited for.
"""

import argparse
import copy
import functools
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import gearshift
import numpy as np
import torch

from tools.gpu_bundle.networks import make_network
from tools.gpu_bundle.stages import report
from tools.gpu_bundle.suite import DECODER, describe, make_inputs, time_in_turns

_MAX_ERROR = 2e-2  # Relative, in the L2 norm, against PyTorch in fp32.
_TOKENS = 32


class _Recordings:
    """Counts the CUDA graphs that Gearshift says it has recorded."""

    def __init__(self) -> None:
        self.count = 0
        gearshift.set_log_level("info")
        gearshift.set_log_callback(self._hear)

    def _hear(self, _: object, message: str) -> None:
        print(message)
        self.count += message.startswith("recorded a CUDA graph")


def _finished(work: Callable[[], object], device: str) -> Callable[[], None]:
    def run() -> None:
        work()
        if device == "cuda":
            torch.cuda.synchronize()

    return run


def _time_network(options: argparse.Namespace) -> None:
    name, device, on_gpu = (
        options.name,
        options.device,
        options.device == "cuda",
    )
    recordings = _Recordings()
    model = gearshift.load(options.folder / f"{name}.onnx").compile(
        device=device, precision="fp16" if on_gpu else "fp32"
    )
    exact = make_network(name).to(device)
    network = copy.deepcopy(exact)
    if on_gpu:
        network.half().to(memory_format=torch.channels_last)
    peer = "torch.compile" if options.compile else "PyTorch eager"
    if options.compile:
        network = torch.compile(network, mode="max-autotune", dynamic=False)

    for batch in (1,) if options.brief else (1, 32):
        inputs = {
            k: torch.from_numpy(v).to(device)
            for k, v in make_inputs(name, batch).items()
        }
        y = torch.empty_like(exact(**inputs))
        run = functools.partial(model.run, inputs, out={"y": y})
        before = recordings.count
        # The third run is a replay, and must not give what the second has left.
        for seed in range(3):
            for key, fresh in make_inputs(name, batch, seed).items():
                inputs[key].copy_(torch.from_numpy(fresh))
            run()
            expected = exact(**inputs)
            error = float((y - expected).norm() / expected.norm())
            if not error <= _MAX_ERROR:
                sys.exit(f"run {seed} at batch {batch} is off by {error:.1e}")
        if on_gpu and recordings.count == before:
            sys.exit(f"nothing was recorded at batch {batch}")

        fed = dict(inputs)
        if on_gpu and fed["x"].is_floating_point():
            fed["x"] = (
                fed["x"].half().contiguous(memory_format=torch.channels_last)
            )
        engines = {"Gearshift": run, peer: functools.partial(network, **fed)}
        finished = {
            each: _finished(work, device) for each, work in engines.items()
        }
        for _ in range(3):
            finished[peer]()
        report(
            f"batch {batch}",
            f"{describe(time_in_turns(finished, 1.0))}; error {error:.1e}",
        )


def _time_decoder(options: argparse.Namespace) -> None:
    graph = gearshift.load(options.folder / DECODER)
    prompt = list(range(100, 164))
    cpu = gearshift.Generator(graph.compile(weights="int4"))
    recordings = _Recordings()
    generator = gearshift.Generator(
        graph.compile(weights="int4", device=options.device)
    )
    tokens, stamps = [], []
    for token in generator.generate(prompt, _TOKENS, stop_tokens=[]):
        tokens.append(token)
        stamps.append(time.perf_counter())
    if options.device == "cuda" and recordings.count != 1:
        sys.exit(f"{recordings.count} graphs were recorded")
    # Seeded logits lie close together, so a token may be the CPU's near second.
    same = 0
    for i, token in enumerate(tokens):
        logits = cpu.logits(prompt + tokens[:i])
        same += logits.argmax() == token
        if not logits.max() - logits[token] <= 0.1 * logits.std():
            sys.exit(
                f"token {i} is {token}, where the CPU gives {logits.argmax()}"
            )
    milliseconds = 1e3 * statistics.median(np.diff(stamps))
    report(
        f"{_TOKENS} tokens",
        f"{milliseconds:.3f} ms each; {same} are the CPU's first choice",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("name")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--brief", action="store_true")
    options = parser.parse_args()
    if options.device == "cuda":
        report(
            "machine",
            f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}",
        )
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = False
    with torch.no_grad():
        (_time_decoder if options.name == DECODER else _time_network)(options)


if __name__ == "__main__":
    main()
