"""The GPU from Python, with the emulator in place of the CUDA module."""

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
import small_decoders
from prerequisites import require_samples, skip_if_unreachable

from tools.models.compare import TOLERANCE, relative_error
from tools.models.decoders.catalogue import ANSWERS, folder_of, path_of
from tools.models.decoders.fetch import fetch
from tools.paths import BUILD, ROOT, SAMPLES

EMULATOR = BUILD / "unittest/engine/cuda/libgearshift_emulated_cuda.so"
MODULE = "libgearshift_cuda.so"
WRONG_CASES = SAMPLES.parent / "cases/wrong"
ALL_ON_GPU = {"device": "cuda", "pin_ops": {"*": "cuda"}}
# Enough work for the placer to choose the GPU.
MODEL = b"x: f32[256,256]; p = MatMul(x, x); y = Neg(p); return y"
X = np.diag(np.arange(256, dtype=np.float32) % 7)


def emulator():
    return ctypes.CDLL(str(Path(gearshift.__file__).with_name(MODULE)))


class Stream:
    """Plays another library, which reads DeviceTensors on its own stream."""

    def __init__(self):
        self.cuda_stream = emulator().EmulatorCreateStream()
        self._handle = ctypes.c_void_p(self.cuda_stream)

    def read_later(self, tensor):
        pointer = ctypes.pythonapi.PyCapsule_GetPointer
        pointer.restype = ctypes.POINTER(ctypes.c_void_p)
        capsule = tensor.__dlpack__(stream=self.cuda_stream)
        source = pointer(ctypes.py_object(capsule), b"dltensor")[0]
        copy = np.empty(tensor.shape, tensor.dtype)
        assert (
            emulator().EmulatorCopy(
                self._handle,
                ctypes.c_void_p(copy.ctypes.data),
                ctypes.c_void_p(source),
                ctypes.c_int64(copy.nbytes),
            )
            & 1
        )
        return copy

    def synchronize(self):
        assert emulator().EmulatorSynchronize(self._handle) & 1

    def destroy(self):
        emulator().EmulatorDestroyStream(self._handle)


def check_outputs_stay_and_return():
    model = gearshift.load(MODEL).compile(device="cuda")
    y = model.run({"x": X}, outputs_on_device=True)["y"]
    assert isinstance(y, gearshift.DeviceTensor)
    assert (y.shape, y.dtype) == (X.shape, "float32")
    assert y.__dlpack_device__() == (2, 0)
    other = gearshift.load(MODEL).compile(device="cuda")
    del model
    gc.collect()
    np.testing.assert_array_equal(other.run({"x": y})["y"], -(X**4))
    other.run({"x": X}, out={"y": y})
    reader = Stream()
    stored = reader.read_later(y)
    reader.synchronize()
    np.testing.assert_array_equal(stored, -(X**2))
    with pytest.raises(BufferError):
        y.__dlpack__(dl_device=(1, 0))
    with pytest.raises(gearshift.Error, match="on a device"):
        gearshift.load(MODEL).compile().run({"x": y})


def check_any_stream_can_take_an_output():
    model, other = (gearshift.load(MODEL).compile(device="cuda") for _ in "ab")
    producer, consumer = Stream(), Stream()

    def run(x):
        return model.run({"x": x}, stream=producer, outputs_on_device=True)["y"]

    np.testing.assert_array_equal(other.run({"x": run(X)})["y"], -(X**4))
    first = consumer.read_later(run(2 * X))
    consumer.synchronize()
    np.testing.assert_array_equal(first, -4 * X**2)
    # Each output is released before the consumer has read it.
    copies = [consumer.read_later(run(i * X)) for i in range(3)]
    producer.synchronize()
    consumer.synchronize()
    for i, copy in enumerate(copies):
        np.testing.assert_array_equal(copy, -((i * X) ** 2))
    last = run(X)
    producer.destroy()
    del last
    model = None
    gc.collect()
    consumer.synchronize()


def check_wrong_cases():
    for path in sorted(WRONG_CASES.glob("*.onnx")):
        arrays = np.load(path.with_suffix(".npz"))
        inputs = {k[3:]: arrays[k] for k in arrays if k.startswith("in/")}
        for passes in ([], ["all"]):
            model = gearshift.load(path).compile(
                disabled_passes=passes, **ALL_ON_GPU
            )
            for i, output in enumerate(model.run(inputs).values()):
                tolerance = 5e-3 if output.dtype == np.float16 else 1e-4
                np.testing.assert_allclose(
                    output,
                    arrays[f"out/{i}"],
                    rtol=tolerance,
                    atol=tolerance,
                    strict=True,
                    err_msg=f"{path.name} without {passes}",
                )


def check_decoder(name):
    answers = np.load(folder_of(name) / ANSWERS)
    model = gearshift.load(path_of(name)).compile(**ALL_ON_GPU)
    generator = gearshift.Generator(model)
    logits = [
        generator.logits(answers["ids"][:n].tolist()) for n in range(21, 27)
    ]
    assert (
        relative_error([np.array(logits)], [answers["logits"][20:26]])
        < TOLERANCE
    )
    # State that is not a cache takes turns between two blocks.
    assert emulator().EmulatorRecordings() == (2 if "lfm2" in name else 1)


def check_a_decoder_with_branches():
    encoder = gearshift.load(small_decoders.encoder().SerializeToString())
    decoder = gearshift.load(
        small_decoders.merged_decoder().SerializeToString()
    )
    source = {"input_ids": np.array([[5, 9, 200, 31]])}

    def tokens(**options):
        generator = gearshift.Generator(
            decoder.compile(**options), encoder=encoder.compile(**options)
        )
        return list(generator.generate([1], 8, encoder_inputs=source))

    assert tokens(**ALL_ON_GPU) == tokens()
    assert emulator().EmulatorRecordings() == 1


def check_caches_stay_beside_the_hosts_steps():
    long_rope = small_decoders.grouped_decoder(
        longest_short=5
    ).SerializeToString()
    tied = path_of("tiny-qwen3")
    for source, pins in (
        (long_rope, {"Attention": "cuda"}),
        (long_rope, {"*": "cuda"}),
        (tied, {"*": "cuda", "Gather": "cpu", "Rotary": "cpu"}),
    ):
        graph = gearshift.load(source)
        model = graph.compile(device="cuda", pin_ops=pins)
        before = emulator().EmulatorRecordings()
        with small_decoders.slow_paths() as said:
            generator = gearshift.Generator(model)
        assert not any("copy the caches" in message for message in said)
        expected = gearshift.Generator(graph.compile()).generate([3, 9], 8)
        assert list(generator.generate([3, 9], 8)) == list(expected)
        # Only the pins divide the GPU's steps.
        recordings = emulator().EmulatorRecordings() - before
        assert (recordings > 1) == ("*" in pins)
        # The cached tokens were rotated as those of a short sequence.
        longer = [3, 9, *range(6)]
        np.testing.assert_allclose(
            generator.logits(longer),
            gearshift.Generator(graph.compile()).logits(longer),
            atol=1e-4,
        )


@pytest.fixture
def site(tmp_path):
    """A folder of packages, with a Gearshift whose module is the emulator."""
    if not EMULATOR.exists():
        pytest.skip(f"{EMULATOR.name} has not been built")
    shutil.copytree(Path(gearshift.__file__).parent, tmp_path / "gearshift")
    shutil.copy(EMULATOR, tmp_path / "gearshift" / MODULE)
    return tmp_path


def run_in(site, check, *arguments):
    search = os.pathsep.join(map(str, (site, ROOT, Path(__file__).parent)))
    subprocess.run(
        [sys.executable, "-P", __file__, check.__name__, *arguments],
        env={
            **os.environ,
            "PYTHONPATH": search,
            "GEARSHIFT_CUDA_CACHE": str(site / "kernels"),
        },
        check=True,
    )
    assert list((site / "kernels").iterdir())


@pytest.mark.parametrize(
    "check",
    [
        check_outputs_stay_and_return,
        check_any_stream_can_take_an_output,
        check_a_decoder_with_branches,
    ],
)
def test_with_the_emulator(check, site):
    run_in(site, check)


def test_caches_stay_on_the_gpu_beside_the_hosts_steps(site):
    with skip_if_unreachable():
        fetch("tiny-qwen3")
    run_in(site, check_caches_stay_beside_the_hosts_steps)


def test_cases_that_engines_get_wrong(site):
    require_samples(WRONG_CASES)
    run_in(site, check_wrong_cases)


@pytest.mark.parametrize(
    "name",
    ["tiny-qwen3", "tiny-gemma2-genai", "tiny-lfm2-genai", "tiny-llama-dynamo"],
)
def test_a_decoder_replays_its_steps_and_gives_the_logits(name, site):
    with skip_if_unreachable():
        fetch(name)
    run_in(site, check_decoder, name)


def test_the_module_finds_libraries_in_nvidias_wheels(site):
    # The module is a shell that needs one library from each of two wheels.
    needed = []
    for wheel in ("cu13", "cudnn"):
        library = site / "nvidia" / wheel / "lib" / f"lib{wheel}_for_test.so.1"
        library.parent.mkdir(parents=True)
        link = ["cc", "-shared", "-Wl,--no-as-needed", "-o"]
        subprocess.run(
            [*link, library, f"-Wl,-soname,{library.name}", "-lc"], check=True
        )
        needed.append(library)
    search = f"-Wl,-rpath,{EMULATOR.parent}"
    subprocess.run(
        [*link, site / "gearshift" / MODULE, *needed, EMULATOR, search],
        check=True,
    )
    run_in(site, check_outputs_stay_and_return)


def test_a_model_on_the_cpu_keeps_no_output_on_a_device():
    model = gearshift.load(MODEL).compile()
    with pytest.raises(gearshift.Error, match="compiled for the CPU"):
        model.run({"x": X}, outputs_on_device=True)
    with pytest.raises(gearshift.Error, match="expected a stream"):
        model.run({"x": X}, stream=-3)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
