"""Trained models, converted to .ge and run through the C API."""

import ctypes
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p

import numpy as np
import onnxruntime
import pytest
from prerequisites import require_model

from tools.models.compare import relative_error

GS_FLOAT32, GS_INT64 = 0, 9
GS_MAX_RANK = 32


class GsShape(ctypes.Structure):
    _fields_ = (("rank", c_int32), ("dims", c_int64 * GS_MAX_RANK))


class GsTensorDesc(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("dtype", c_int32),
        ("format", c_int32),
        ("shape", GsShape),
        ("has_origin", c_int32),
        ("origin_format", c_int32),
        ("origin_shape", GsShape),
        ("size", c_int64),
    )


class GsInput(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("tensor", c_void_p))


class CSession(ExitStack):
    """A model with one float32 output, driven as a C program drives it."""

    def __init__(self, library_path, model_path):
        super().__init__()
        self._library = ctypes.CDLL(library_path)
        graph = self._make("GsGraph", "GsGraphLoad", bytes(model_path))
        model = self._make("GsModel", "GsGraphCompile", graph, None)
        self._session = self._make("GsSession", "GsSessionCreate", model)

    def run(self, feeds):
        inputs = (GsInput * len(feeds))(
            *((name.encode(), self._tensor(a)) for name, a in feeds.items())
        )
        output = c_void_p()
        self._call(
            "GsSessionRun",
            *(self._session, inputs, c_size_t(len(inputs))),
            *(None, byref(output), c_size_t(1)),
        )
        self.callback(self._library.GsTensorDestroy, output)
        return [self._array(output)]

    def _call(self, name, *arguments):
        function = getattr(self._library, name)
        function.restype = c_void_p
        if status := c_void_p(function(*arguments)):
            self._library.GsStatusMessage.restype = c_char_p
            message = self._library.GsStatusMessage(status).decode()
            self._library.GsStatusDestroy(status)
            pytest.fail(f"{name}: {message}")

    def _make(self, kind, function, *arguments):
        handle = c_void_p()
        self._call(function, *arguments, byref(handle))
        self.callback(getattr(self._library, f"{kind}Destroy"), handle)
        return handle

    def _tensor(self, array):
        return self._make(
            "GsTensor",
            "GsTensorCreate",
            {"float32": GS_FLOAT32, "int64": GS_INT64}[array.dtype.name],
            *((c_int64 * array.ndim)(*array.shape), c_size_t(array.ndim)),
            *(c_void_p(array.ctypes.data), c_size_t(array.nbytes)),
        )

    def _array(self, tensor):
        desc = GsTensorDesc(struct_size=ctypes.sizeof(GsTensorDesc))
        data, size = c_void_p(), c_size_t()
        self._call("GsTensorGetDesc", tensor, byref(desc))
        self._call("GsTensorGetData", tensor, byref(data), byref(size))
        assert desc.dtype == GS_FLOAT32
        values = np.frombuffer(ctypes.string_at(data, size.value), np.float32)
        return values.reshape(desc.shape.dims[: desc.shape.rank])


@pytest.fixture
def assert_matches(cli, library_path, tmp_path):
    """Checks one compiled model against ONNX Runtime at each size in turn."""

    def check(model, sizes):
        converted = tmp_path / "model.ge"
        cli("convert", model.path, "-o", converted)
        reference = onnxruntime.InferenceSession(model.path)
        with CSession(library_path, converted) as session:
            for size in sizes:
                feeds = model.feeds(size)
                expected = reference.run(None, feeds)
                assert relative_error(session.run(feeds), expected) < 1e-4, size
        converted.unlink()

    return check


def test_minilm_matches_onnx_runtime_at_any_batch_and_length(assert_matches):
    model = require_model("minilm")
    # The last size returns to one that the session has seen.
    sizes = [(1, 128), (1, 1), (3, 17), (8, 5), (2, 300), (1, 128)]
    assert_matches(model, [{"batch": b, "tokens": t} for b, t in sizes])


def test_resnet50_matches_onnx_runtime(assert_matches):
    model = require_model("resnet50")
    assert_matches(model, [{"batch": 1}, {"batch": 3}])
