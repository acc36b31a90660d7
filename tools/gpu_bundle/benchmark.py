"""Times Gearshift beside PyTorch, eager and under CUDA graphs, in fp16.

Inputs and outputs stay on the GPU, and each run is waited for. Gearshift is
called through its C API, so that any Python with PyTorch will do.
"""

import argparse
import contextlib
import ctypes
import functools
import importlib.util
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

import torch

from tools.gpu_bundle import networks

_DATA_TYPES = {torch.float32: 0, torch.int64: 9}
_MAX_ERROR = 2e-2  # Relative, in the L2 norm, against PyTorch in fp32.
_TURNS = 5


class _CompileOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("device", c_char_p),
        ("precision", c_char_p),
        ("threads", c_int32),
        ("winograd", c_int32),
        ("lists", c_size_t * 4),
    )


class _RunOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("stream", c_void_p),
        ("outputs_on_device", c_int32),
    )


class _Session:
    """Runs a model whose one input is called x. It lasts for the process."""

    def __init__(self, library: Path, model: Path, on_gpu: bool) -> None:
        self._library = ctypes.CDLL(str(library))
        self._library.GsStatusMessage.restype = c_char_p
        self._on_gpu = on_gpu
        self._handle = c_void_p()
        choice = (b"cuda", b"fp16") if on_gpu else (b"cpu", b"fp32")
        options = _CompileOptions(ctypes.sizeof(_CompileOptions), *choice)
        graph, compiled = c_void_p(), c_void_p()
        self._call("GsGraphLoad", bytes(model), byref(graph))
        self._call("GsGraphCompile", graph, byref(options), byref(compiled))
        self._call("GsSessionCreate", compiled, byref(self._handle))
        self._configure(outputs_on_device=False)

    def _call(self, name: str, *arguments: object) -> None:
        function = getattr(self._library, name)
        function.restype = c_void_p
        if status := function(*arguments):
            message = self._library.GsStatusMessage(c_void_p(status))
            raise RuntimeError(f"{name}: {message.decode()}")

    def _configure(self, outputs_on_device: bool) -> None:
        size = _RunOptions.outputs_on_device.offset + ctypes.sizeof(c_int32)
        options = _RunOptions(size, None, outputs_on_device)
        self._call("GsSessionSetRunOptions", self._handle, byref(options))

    def _runner(self, x: torch.Tensor) -> Callable[[], c_void_p]:
        tensor = c_void_p()
        self._call(
            "GsTensorBorrowCuda" if self._on_gpu else "GsTensorBorrow",
            *([0] if self._on_gpu else []),
            _DATA_TYPES[x.dtype],
            (c_int64 * x.dim())(*x.shape),
            c_size_t(x.dim()),
            c_void_p(x.data_ptr()),
            c_size_t(x.numel() * x.element_size()),
            None,
            None,
            byref(tensor),
        )

        class Input(ctypes.Structure):
            _fields_ = (("name", c_char_p), ("tensor", c_void_p))

        inputs, one = byref(Input(b"x", tensor)), c_size_t(1)

        def run() -> c_void_p:
            y = c_void_p()
            self._call(
                "GsSessionRun", self._handle, inputs, one, None, byref(y), one
            )
            return y

        return run

    def answer(self, x: torch.Tensor) -> torch.Tensor:
        """The output, flat and on the host."""
        self._configure(outputs_on_device=False)
        y, data, size = self._runner(x)(), c_void_p(), c_size_t()
        self._call("GsTensorGetData", y, byref(data), byref(size))
        content = bytearray(ctypes.string_at(data, size.value))
        self._library.GsTensorDestroy(y)
        return torch.frombuffer(content, dtype=torch.float32)

    def work(self, x: torch.Tensor) -> Callable[[], object]:
        self._configure(outputs_on_device=self._on_gpu)
        run = self._runner(x)
        return lambda: self._library.GsTensorDestroy(run())


def _export(network: torch.nn.Module, x: torch.Tensor, path: Path) -> None:
    if importlib.util.find_spec("onnx") is None:
        # The exporter imports it only to append functions that we do not have.
        for package in ("_internal.torchscript_exporter", "_internal"):
            with contextlib.suppress(ImportError):
                helpers = importlib.import_module(
                    f"torch.onnx.{package}.onnx_proto_utils"
                )
                vars(helpers)["_add_onnxscript_fn"] = lambda model, _: model
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (x,),
            str(path),
            input_names=["x"],
            dynamic_axes={"x": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )


def _recorded(work: Callable[[], object]) -> Callable[[], object]:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    replay: Callable[[], object] = graph.replay
    return replay


def _time_in_turns(
    engines: dict[str, Callable[[], object]], seconds: float, on_gpu: bool
) -> dict[str, float]:
    """The median of each, in milliseconds."""

    def once(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        if on_gpu:
            torch.cuda.synchronize()
        return time.perf_counter() - start

    times: dict[str, list[float]] = {name: [] for name in engines}
    for _ in range(_TURNS):
        for name, work in engines.items():
            once(work)
            end = time.perf_counter() + seconds / _TURNS
            times[name].append(once(work))
            while time.perf_counter() < end:
                times[name].append(once(work))
    return {name: 1e3 * statistics.median(t) for name, t in times.items()}


def _measure(name: str, options: argparse.Namespace) -> bool:
    on_gpu = options.device == "cuda"
    network = networks.make_network(name)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        _export(network, networks.make_input(name, 2), path)
        session = _Session(options.library, path, on_gpu)
    network.to(options.device)
    inputs = [
        networks.make_input(name, batch).to(options.device)
        for batch in options.batches
    ]
    answers = [network(x).flatten().cpu() for x in inputs]
    if on_gpu:
        network.half().to(memory_format=torch.channels_last)

    for x, expected in zip(inputs, answers, strict=True):
        title = f"{name}, batch {len(x)}"
        error = float((session.answer(x) - expected).norm() / expected.norm())
        if not error <= _MAX_ERROR:
            print(f"{title}: WRONG, off by {error:.1e}")
            return False
        fed = x
        if on_gpu and x.is_floating_point():
            fed = x.half().contiguous(memory_format=torch.channels_last)
        eager: Callable[[], object] = functools.partial(network, fed)
        engines = {"Gearshift": session.work(x), "PyTorch eager": eager}
        if on_gpu:
            engines["PyTorch graph"] = _recorded(eager)
        times = _time_in_turns(engines, options.seconds, on_gpu)
        columns = (
            f"{engine} {ms:.3f} ms ({ms / times['Gearshift']:.2f}x)"
            for engine, ms in times.items()
        )
        print(f"{title}: error {error:.1e};", "; ".join(columns), flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, required=True)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 32])
    parser.add_argument("--seconds", type=float, default=1.5)
    parser.add_argument(
        "--device",
        choices=("cuda", "cpu"),
        default="cuda",
        help="cpu checks this script, in fp32",
    )
    options = parser.parse_args()
    if options.device == "cuda":
        print(torch.cuda.get_device_name(), "and PyTorch", torch.__version__)
        torch.backends.cudnn.benchmark = True
    with torch.no_grad():
        passed = [_measure(n, options) for n in ("resnet50", "bert-base")]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
