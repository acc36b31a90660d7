"""Runs that write into the caller's arrays, and arrays that leave by DLPack."""

import os
import pickle
import subprocess

import gearshift
import ml_dtypes
import numpy as np
import pytest
import small_decoders
from installation import output_of
from prerequisites import skip_if_unreachable

from tools.python_envs import export_python

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def compiled(text):
    return gearshift.load(text.encode()).compile()


@pytest.fixture(scope="module")
def model():
    return compiled("x: f32[n,3]; y = Neg(x); z = Exp(x); return y, z")


class Foreign:
    """An array of another library."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__


def test_a_run_returns_the_given_arrays_among_its_outputs(model):
    z = np.empty_like(X)
    outputs = model.run({"x": X}, out={"z": z})
    assert list(outputs) == ["y", "z"]
    assert outputs["z"] is z
    model.run({"x": X + 1})
    np.testing.assert_allclose(z, np.exp(X), rtol=1e-6)
    np.testing.assert_array_equal(outputs["y"], -X)


def test_a_target_may_be_an_input_or_a_dlpack_tensor(model):
    rows = np.concatenate([X, X])
    model.run({"x": rows[:2]}, out={"y": Foreign(rows[1:3])})
    np.testing.assert_array_equal(rows, [X[0], -X[0], -X[1], X[1]])


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ({"y": np.empty((3, 2), "f")}, r"room for float32 \[2,3\], got"),
        ({"y": np.empty((2, 3))}, "got float64"),
        ({"y": np.empty((3, 2), "f").T}, 'output "y": expected a writable'),
        ({"y": np.empty((2, 3), ">f4")}, "byte order"),
        ({"y": np.broadcast_to(X, X.shape)}, "writable"),
        ({"y": Foreign(np.empty((3, 2), "f").T)}, "copy of strided memory"),
        ({"y": [[0.0] * 3] * 2}, "NumPy array"),
        (dict.fromkeys("yz", np.empty_like(X)), 'that of output "y"'),
        ({"w": X}, 'no output "w"'),
        ([X], "dict of output names"),
    ],
)
def test_a_wrong_target_is_refused(model, out, message):
    with pytest.raises(gearshift.Error, match=message):
        model.run({"x": X}, out=out)
    np.testing.assert_array_equal(model.run({"x": X})["y"], -X)


def test_a_shape_that_depends_on_data_must_be_met():
    model = compiled("x: f32[3]; y = NonZero(x)")
    y = np.empty((1, 2), np.int64)
    model.run({"x": X[0]}, out={"y": y})
    assert y.tolist() == [[1, 2]]
    with pytest.raises(gearshift.Error, match=r"room for int64 \[1,3\]"):
        model.run({"x": X[1]}, out={"y": y})


def test_a_decoder_writes_its_logits_and_survives_a_wrong_target():
    decoder = small_decoders.compiled(small_decoders.grouped_decoder())
    session, twin = gearshift.Session(decoder), gearshift.Session(decoder)
    for token in (5, 17, 200):
        feeds = {"input_ids": [[token]]}
        want = twin.run(feeds)["logits"]
        with pytest.raises(gearshift.Error, match="expected room for"):
            session.run(feeds, out={"logits": np.empty_like(want[0])})
        logits = np.empty_like(want)
        assert session.run(feeds, out={"logits": logits})["logits"] is logits
        np.testing.assert_array_equal(logits, want)
    assert session.length == 3


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e5m2", "int4"])
def test_the_types_of_ml_dtypes_leave_through_dlpack(dtype):
    y = compiled(f"x: f32[2,3]; y = Cast(x, to={dtype})").run({"x": X})["y"]
    back = compiled(f"x: {dtype}[3,2]; y = Cast(x, to=f32)")
    np.testing.assert_array_equal(back.run({"x": Foreign(y.T)})["y"], X.T)
    np.testing.assert_array_equal(np.from_dlpack(y.astype(np.float32)), X)


def test_such_an_array_is_otherwise_a_plain_one():
    y = compiled("x: f32[2,3]; y = Cast(x, to=bf16)").run({"x": X})["y"]
    assert repr(y) == repr(X.astype(ml_dtypes.bfloat16))
    assert type(y + y) is np.ndarray
    assert type(y.max()) is ml_dtypes.bfloat16
    assert type(pickle.loads(pickle.dumps(y))) is np.ndarray


_WITH_PYTORCH = """
import sys
import numpy as np
import torch
sys.path.append(sys.argv[1])
import gearshift

model = gearshift.load(b"x: bf16[3]; y = Neg(x)").compile()
x = torch.tensor([1, 2.5, -3], dtype=torch.bfloat16)
y = model.run({"x": x})["y"]
shared = torch.from_dlpack(y)
assert shared.dtype == torch.bfloat16 and torch.equal(shared, -x)
assert shared.data_ptr() == y.ctypes.data
target = torch.empty_like(x)
assert model.run({"x": x}, out={"y": target})["y"] is target
assert torch.equal(target, -x)
"""


def test_bfloat16_goes_to_and_from_pytorch(build_dir):
    if "GEARSHIFT_SANITIZED" in os.environ:
        pytest.skip("PyTorch is not loaded under a sanitizer")
    with skip_if_unreachable():
        python = export_python()
    # PyTorch's environment borrows ml_dtypes from this one, if it must.
    packages = os.path.dirname(ml_dtypes.__path__[0])
    subprocess.run(
        [python, "-c", _WITH_PYTORCH, packages],
        env={**os.environ, "PYTHONPATH": str(build_dir / "python")},
        check=True,
        timeout=300,
    )


def test_the_camera_example_classifies_its_frames(build_dir, source_dir):
    folder = source_dir / "examples/digits"
    files = folder / "digits.onnx", folder / "samples.txt"
    printed = output_of(build_dir / "examples/camera_frames", *files)
    assert "10 of 10 correct" in printed
