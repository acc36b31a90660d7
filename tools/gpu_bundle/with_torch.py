"""Checks the Python package against PyTorch's tensors, streams and graphs."""

import gc

import gearshift
import torch
from torch import Tensor

from tools.gpu_bundle.stages import PASSED, report

_MODEL = b"x: f32[n,n]; p = MatMul(x, x); y = Relu(p); z = Softmax(y); return z"
_BUSY_CYCLES = 200_000_000  # About a tenth of a second.


def _compile() -> gearshift.Model:
    return gearshift.load(_MODEL).compile(device="cuda", pin_ops={"*": "cuda"})


def _new_input() -> Tensor:
    return torch.randn(512, 512, device="cuda") / 8


def _expect(x: Tensor, z: Tensor) -> None:
    torch.cuda.synchronize()
    torch.testing.assert_close(
        z, (x @ x).relu().softmax(-1), rtol=1e-3, atol=1e-6
    )


def _run(model: gearshift.Model, x: Tensor, stream: object = None) -> object:
    return model.run({"x": x}, stream=stream, outputs_on_device=True)["z"]


def outputs_pass_to_pytorch() -> None:
    model, x = _compile(), _new_input()
    _expect(x, torch.from_dlpack(_run(model, x)))
    target = torch.empty_like(x)
    model.run({"x": x}, out={"z": target})
    _expect(x, target)


def another_stream_waits_for_an_output() -> None:
    model, x = _compile(), _new_input()
    producer, consumer = torch.cuda.Stream(), torch.cuda.Stream()
    _run(model, -2 * x, producer)
    with torch.cuda.stream(producer):
        torch.cuda._sleep(_BUSY_CYCLES)
    output = _run(model, x, producer)
    with torch.cuda.stream(consumer):
        copy = torch.from_dlpack(output).clone()
    _expect(x, copy)


def a_released_output_lasts_while_it_is_read() -> None:
    model, inputs = _compile(), [_new_input() for _ in range(6)]
    producer, consumer = torch.cuda.Stream(), torch.cuda.Stream()
    copies = []
    for x in inputs:
        with torch.cuda.stream(consumer):
            z = torch.from_dlpack(_run(model, x, producer))
            torch.cuda._sleep(_BUSY_CYCLES)
            copies.append(z.clone())
            del z
    for x, copy in zip(inputs, copies, strict=True):
        _expect(x, copy)


def pytorch_captures_a_run() -> None:
    model, bystander, x = _compile(), _compile(), _new_input()
    for each in (model, bystander):
        _run(each, x)
    del each
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        z = torch.from_dlpack(_run(model, x, torch.cuda.current_stream()))
        # Freeing a model must not ruin the capture.
        del bystander
        gc.collect()
    for _ in range(2):
        x.copy_(_new_input())
        graph.replay()
        _expect(x, z)


def main() -> None:
    for check in (
        outputs_pass_to_pytorch,
        another_stream_waits_for_an_output,
        a_released_output_lasts_while_it_is_read,
        pytorch_captures_a_run,
    ):
        check()
        report(check.__name__.replace("_", " "), PASSED)


if __name__ == "__main__":
    main()
