"""Tensors on a GPU, in a copy of the package whose module is the emulator."""

import ctypes
import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import gearshift
import numpy as np
import pytest

BUILD = Path(__file__).resolve().parents[2] / "build"
EMULATOR = BUILD / "unittest/engine/cuda/libgearshift_emulated_cuda.so"
# Enough work for the placer to choose the GPU.
MODEL = b"x: f32[256,256]; p = MatMul(x, x); y = Neg(p); return y"
X = np.diag(np.arange(256, dtype=np.float32) % 7)


class Producer:
    """Passes on a DeviceTensor, and notes the stream that it is asked for."""

    def __init__(self, tensor):
        self.tensor = tensor
        self.__dlpack_device__ = tensor.__dlpack_device__

    def __dlpack__(self, *, stream):
        self.stream = stream
        return self.tensor.__dlpack__(stream=stream)


def address_of(tensor):
    pointer = ctypes.pythonapi.PyCapsule_GetPointer
    pointer.restype = ctypes.POINTER(ctypes.c_void_p)
    capsule = tensor.__dlpack__(stream=-1)
    return pointer(ctypes.py_object(capsule), b"dltensor")[0]


def check_outputs_stay_and_return():
    model = gearshift.load(MODEL).compile(device="cuda")
    y = model.run({"x": X}, outputs_on_device=True)["y"]
    assert isinstance(y, gearshift.DeviceTensor)
    assert (y.shape, y.dtype) == (X.shape, "float32")
    assert y.__dlpack_device__() == (2, 0)
    other = gearshift.load(MODEL).compile(device="cuda")
    del model
    gc.collect()
    # The emulator's memory is the host's.
    stored = np.frombuffer(ctypes.string_at(address_of(y), X.nbytes), X.dtype)
    np.testing.assert_array_equal(stored.reshape(X.shape), -(X**2))
    np.testing.assert_array_equal(other.run({"x": y})["y"], -(X**4))
    with pytest.raises(BufferError):
        y.__dlpack__(dl_device=(1, 0))
    with pytest.raises(gearshift.Error, match="on a device"):
        gearshift.load(MODEL).compile().run({"x": y})


def check_streams_reach_both_sides():
    class Stream:
        cuda_stream = 4096

    model = gearshift.load(MODEL).compile(device="cuda")
    y = model.run({"x": X}, stream=Stream(), outputs_on_device=True)["y"]
    producer = Producer(y)
    back = model.run({"x": producer}, stream=4096)["y"]
    assert producer.stream == 4096
    np.testing.assert_array_equal(back, -(X**4))
    with pytest.raises(gearshift.Error, match="on the stream"):
        model.run({"x": producer})
    assert producer.stream == 1


@pytest.mark.parametrize(
    "check", [check_outputs_stay_and_return, check_streams_reach_both_sides]
)
def test_with_the_emulator(check, tmp_path):
    if not EMULATOR.exists():
        pytest.skip(f"{EMULATOR.name} has not been built")
    package = tmp_path / "gearshift"
    shutil.copytree(Path(gearshift.__file__).parent, package)
    shutil.copy(EMULATOR, package / "libgearshift_cuda.so")
    subprocess.run(
        [sys.executable, "-P", __file__, check.__name__],
        env={
            **os.environ,
            "PYTHONPATH": str(tmp_path),
            "GEARSHIFT_CUDA_CACHE": str(tmp_path / "kernels"),
        },
        check=True,
    )
    assert list((tmp_path / "kernels").iterdir())


def test_a_model_on_the_cpu_keeps_no_output_on_a_device():
    model = gearshift.load(MODEL).compile()
    with pytest.raises(gearshift.Error, match="compiled for the CPU"):
        model.run({"x": X}, outputs_on_device=True)
    with pytest.raises(gearshift.Error, match="expected a stream"):
        model.run({"x": X}, stream=-3)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
