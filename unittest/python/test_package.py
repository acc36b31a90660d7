"""The Python package, as users call it."""

import gc
import os
import pickle
import subprocess
import sys
import sysconfig
import threading
import time
import tracemalloc
import types
from concurrent.futures import ThreadPoolExecutor

import gearshift
import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from prerequisites import skip_if_unreachable

from tools.python_envs import export_python

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def compiled(text, **options):
    return gearshift.load(text.encode()).compile(**options)


def run_script(build_dir, script, *arguments, python=sys.executable):
    done = subprocess.run(
        [python, "-c", script, *arguments],
        env={**os.environ, "PYTHONPATH": str(build_dir / "python")},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def negate():
    return compiled("x: f32[*]; y = Neg(x)")


class Producer:
    """A tensor of some other library."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)


class OldProducer(Producer):
    def __dlpack__(self):
        return self._array.__dlpack__()


def test_a_saved_model_matches_onnx_runtime(source_dir, tmp_path):
    path = source_dir / "examples/digits/digits.onnx"
    gearshift.load(path.read_bytes()).optimize().save(tmp_path / "模型.ge")
    model = gearshift.load(tmp_path / "模型.ge").compile(
        device="cpu", threads=2
    )
    reference = onnxruntime.InferenceSession(path)
    for batch in 1, 5:
        image = np.random.default_rng(batch).random(
            (batch, 1, 8, 8), np.float32
        )
        (want,) = reference.run(None, {"image": image})
        np.testing.assert_allclose(
            model.run({"image": image})["logits"], want, atol=1e-4
        )


def test_a_graph_describes_itself():
    graph = gearshift.load(
        b'x: bf16["seq len",?,3]; k: i64[] default 1; y = Relu(x) @first\n'
        b'z = Opaque(y, type="Foo", reason="unknown")'
    )
    x, k = graph.inputs
    assert (x.name, x.dtype, x.shape) == ("x", "bfloat16", ("seq len", None, 3))
    assert k.has_default
    assert graph.outputs[0].shape is None
    assert (graph.nodes[0].name, graph.nodes[0].op) == ("first", "Relu")
    assert graph.unsupported == [gearshift.UnsupportedOp("Foo", "unknown", 1)]
    assert "Relu(x)" in str(graph)
    with pytest.raises(gearshift.Error, match="Foo") as raised:
        graph.compile()
    assert pickle.loads(pickle.dumps(raised.value)).code == "unimplemented"


def misaligned(array):
    return np.frombuffer(b"_" + array.tobytes(), array.dtype, offset=1)


@pytest.mark.parametrize(
    "x",
    [
        X,
        X.T,
        X[::-1, ::2],
        X.astype(">f4"),
        np.broadcast_to(X, (2, 2, 3)),
        np.frombuffer(X.tobytes(), np.float32),
        misaligned(X),
        np.array(2, np.float32),
        np.float32(2),
        np.zeros((0, 3), np.float32),
        [[1, 2.5]],
        2.5,
    ],
)
def test_any_array_goes_in(negate, x):
    y = negate.run({"x": x})["y"]
    np.testing.assert_array_equal(y, -np.array(x, np.float32), strict=True)
    assert y.flags.writeable


@pytest.mark.parametrize("x", [Producer(X), Producer(X.T), OldProducer(X)])
def test_dlpack_tensors_go_in_and_are_let_go(negate, x):
    array = x._array
    references = sys.getrefcount(array)
    y = negate.run({"x": x})["y"]
    assert sys.getrefcount(array) == references
    assert np.array_equal(np.from_dlpack(y), -array)


def test_contiguous_arrays_are_not_copied(negate):
    x = np.ones(1 << 20, np.float32)
    references = sys.getrefcount(x)
    tracemalloc.start()
    y = negate.run({"x": x})["y"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 10
    assert not y.flags.owndata
    assert sys.getrefcount(x) == references


@pytest.mark.parametrize(
    "dtype",
    [
        *(np.bool_, np.int8, np.uint16, np.longlong, np.uint64, np.float16),
        *(np.float64, np.complex64, ml_dtypes.bfloat16, ml_dtypes.int4),
        *(ml_dtypes.uint2, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2fnuz),
        ml_dtypes.float4_e2m1fn,
    ],
)
def test_every_type_goes_in_and_out(dtype):
    b = gearshift.Builder()
    wide = b.op("Cast", b.input("x", dtype, [None]), to="float32")
    b.output("wide", wide)
    b.output("y", b.op("Cast", wide, to=dtype))
    x = (
        np.array([0, 1, 3, -2])
        .astype(np.int8)
        .clip(-2 * (dtype is ml_dtypes.int4))
    )
    x = x.astype(dtype)
    outputs = b.build().compile().run({"x": x})
    assert outputs["wide"].tolist() == [complex(v).real for v in x.tolist()]
    np.testing.assert_array_equal(outputs["y"], x, strict=True)


def test_outputs_come_in_order_and_share_nothing():
    model = compiled("x: f32[2,3]; c = f32[1] {7}; return z = x, c, a = x")
    first = model.run({"x": X})
    assert list(first) == ["z", "c", "a"]
    first["z"][:] = first["c"][:] = -1
    second = model.run({"x": X})
    del model
    gc.collect()
    assert second["c"] == 7
    assert first["a"][0, 0] == X[0, 0] == 0


def test_defaults_may_be_left_out():
    model = compiled(
        "x: f32[1]; w: f32[1] default f32[1] {2}; s = Mul(w, w); y = Add(x, s)",
        fetch=["s"],
    )
    assert [value.name for value in model.outputs] == ["y", "s"]
    assert model.run({"x": [1]})["y"] == 5
    assert model.run(types.MappingProxyType({"x": [1], "w": [3]}))["y"] == 10


def test_sequences_are_lists_and_empty_optionals_none():
    model = compiled("s: sequence<f32[*]>; o: optional<f32[*]>; return s, o")
    assert model.run({"s": [], "o": None}) == {"s": [], "o": None}
    outputs = model.run({"s": [X, X.T], "o": X})
    assert [item.tolist() for item in outputs["s"]] == [
        X.tolist(),
        X.T.tolist(),
    ]
    assert np.array_equal(outputs["o"], X)
    with pytest.raises(gearshift.Error, match="expected a list"):
        model.run({"s": X})


def test_names_may_hold_any_bytes():
    model = compiled(r'"\377": f32[]; return "\377"')
    name = model.inputs[0].name
    assert model.run({name: 1}) == {name: 1}


@pytest.mark.parametrize(
    ("feeds", "cause"),
    [
        ({}, '"x"'),
        ({"x": None}, '"x"'),
        ({"z": X}, 'no input "z"; expected "x"'),
        ({0: X}, "expected a str"),
        ({"x": np.zeros(2, np.int32)}, "32"),
        ({"x": np.zeros(3, np.int8)}, r"\[2\].*\[3\]"),
        ({"x": [1.5, 2]}, "64"),
        ({"x": [1, 300]}, "300"),
        ({"x": [[1], [2, 3]]}, 'input "x"'),
        ({"x": "text"}, r"got string \[\]"),
        ({"x": np.zeros(2, object)}, "array of numbers"),
        ({"x": Producer(np.zeros(2, object))}, "DLPack"),
        ([X], "expected a dict"),
    ],
)
def test_wrong_inputs_raise_an_error(feeds, cause):
    with pytest.raises(gearshift.Error, match=cause):
        compiled("x: i8[2]; y = Neg(x)").run(feeds)


def test_wrong_files_and_options_raise_an_error(tmp_path):
    graph = gearshift.load(b"x: f32[]; y = Neg(x)")
    for call, cause in (
        (lambda: gearshift.load(tmp_path / "absent"), "absent"),
        (lambda: gearshift.load("a\0b"), "null"),
        (lambda: gearshift.load(b""), "empty"),
        (lambda: graph.save(tmp_path / "absent/m.ge"), "absent"),
        (lambda: graph.optimize(["ReduceSplat"]), "ReduceSplit"),
        (lambda: graph.compile(threads=2**32), "threads"),
        (lambda: graph.compile(fetch="nope"), '"nope"'),
        (lambda: graph.compile().arena_bytes({"x": [2]}), r"\[2\]"),
        (lambda: gearshift.set_log_level("loud"), "loud"),
    ):
        with pytest.raises(gearshift.Error, match=cause):
            call()


def test_one_model_serves_many_threads(negate):
    def work(seed):
        for size in range(200):
            x = np.full(size, seed, np.float32)
            assert np.array_equal(negate.run({"x": x})["y"], -x)
            if size % 50 == 0:
                negate.trim()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_other_threads_run_during_work(negate):
    x = np.ones(1 << 22, np.float32)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    other.start()
    # With this interval, only a release of the GIL lets the other thread in.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.set()
        deadline = time.monotonic() + 20
        while not ran and time.monotonic() < deadline:
            negate.run({"x": x})
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_built_reduction_survives_named_passes():
    b = gearshift.Builder()
    x = b.input("x", np.float32, [64, 14, 14, 256])
    b.output("sum", b.op("ReduceSum", x, axes=(0, 1, 2)))
    graph = b.build().optimize(["ReduceSplit"])
    assert [node.op for node in graph.nodes].count("ReduceSum") == 2
    data = np.random.default_rng(0).random(graph.inputs[0].shape, np.float32)
    got = graph.compile().run({"x": data})["sum"]
    np.testing.assert_allclose(got, data.sum((0, 1, 2), float), rtol=1e-4)


def test_a_builder_goes_on_after_an_error():
    b = gearshift.Builder()
    x = b.input("x", "f32", ["n", 2])
    for call, cause in (
        (lambda: b.input("x", "f32", []), "name of its own"),
        (lambda: b.input("z", "f33", []), "f33"),
        (lambda: b.input("z", "f32", [-5]), "negative"),
        (lambda: b.op("Nope", x), "Nope"),
        (lambda: b.op("Relu", x, slope=0.5), "slope"),
        (lambda: b.op("ReduceSum", x, axes=[0, "a"]), "axes"),
        (lambda: b.op("Add", x, X), r"\[2,3\]"),
        (lambda: b.op("Add", x, None), "Add"),
        (lambda: b.op("Add", x, 1), "got int"),
        (lambda: b.result_of(x, 1), "an input"),
        (lambda: gearshift.Builder().output("y", x), "this builder"),
        (b.build, "needs an output"),
    ):
        with pytest.raises(gearshift.Error, match=cause):
            call()
    offset = np.ones(1, np.float32)
    left = b.op("Split", b.op("Add", x, offset), axis=np.int64(1), parts=2)
    offset[0] = 100
    b.output("right", b.result_of(left, 1))
    assert b.build().compile().run({"x": [[1, 2]]})["right"] == 3


@pytest.mark.parametrize("threads", [1, 2])
def test_layouts_follow_their_index_formula(threads):
    x = np.random.default_rng(0).random((2, 17, 90, 91), np.float32)
    padded = np.pad(x, [(0, 0), (0, 15), (0, 0), (0, 0)]).astype(np.float16)
    want = padded.reshape(2, 2, 16, 90, 91).transpose(0, 1, 3, 4, 2)
    packed = gearshift.convert_layout(
        x, "NCHW", "5hd", dtype=np.float16, threads=threads
    )
    np.testing.assert_array_equal(packed, want, strict=True)
    assert gearshift.storage_shape(x.shape, "NCHW", "NC1HWC0") == want.shape
    back = gearshift.convert_layout(packed, "NC1HWC0", "NCHW", x.shape)
    assert np.array_equal(back, x.astype(np.float16))


def test_a_layout_is_written_to_out_even_in_place():
    x = np.arange(24, dtype=np.int16).reshape(1, 2, 3, 4)
    want = x.transpose(0, 2, 3, 1).copy()
    out = x.reshape(want.shape)
    assert gearshift.convert_layout(x, "NCHW", "NHWC", out=out) is out
    assert np.array_equal(out, want)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dst": "NC1C0HWPAD"}, "NC1C0HWPAD"),
        ({"dst": "sideways"}, "sideways"),
        ({"src": "NC1HWC0"}, "logical shape"),
        ({"groups": 0}, "group"),
        ({"dtype": object}, "float32 to string"),
        ({"threads": -1}, "threads"),
        ({"out": np.zeros((1, 2, 3, 4), np.float32)}, r"\[1,3,4,2\]"),
        ({"out": np.zeros((2, 4, 3, 1), np.float32).T}, "contiguous"),
    ],
)
def test_wrong_conversions_raise_an_error(options, cause):
    x = np.zeros((1, 2, 3, 4), np.float32)
    with pytest.raises(gearshift.Error, match=cause):
        gearshift.convert_layout(x, **{"src": "NCHW", "dst": "NHWC", **options})


_NEIGHBOURS = """
import sys
for name in sys.argv[2:]:
    globals()[name] = __import__(name)
import numpy as np

path, image = sys.argv[1], np.ones((1, 1, 8, 8), np.float32)
model = gearshift.load(path).compile()
got = model.run({"image": image})["logits"]
if "onnx" in sys.argv:
    content = onnx.load(path).SerializeToString()
    (want,) = onnxruntime.InferenceSession(content).run(None, {"image": image})
    assert np.allclose(got, want, atol=1e-4)
else:
    assert "ml_dtypes" not in sys.modules
if "torch" in sys.argv:
    fed = model.run({"image": torch.ones(1, 1, 8, 8)})["logits"]
    assert torch.equal(torch.from_dlpack(fed), torch.from_numpy(got))
    half = torch.tensor([[1, 2], [3, 4]], dtype=torch.bfloat16).T
    wide = gearshift.convert_layout(half, "ND", "ND", dtype="float32")
    assert wide.tolist() == [[1, 3], [2, 4]]
"""


@pytest.mark.parametrize(
    "order",
    [
        "gearshift",
        "gearshift onnx onnxruntime",
        "onnxruntime onnx gearshift",
        "torch onnx gearshift onnxruntime",
        "gearshift onnxruntime torch onnx",
    ],
)
def test_it_shares_a_process(order, build_dir, source_dir):
    python, script = sys.executable, _NEIGHBOURS
    if "torch" in order:
        if "GEARSHIFT_SANITIZED" in os.environ:
            pytest.skip("PyTorch is not loaded under a sanitizer")
        with skip_if_unreachable():
            python = export_python()
        # PyTorch's environment borrows ONNX Runtime from this one.
        packages = sysconfig.get_path("platlib")
        script = f"import sys; sys.path.append({packages!r})\n{script}"
    model = source_dir / "examples/digits/digits.onnx"
    run_script(build_dir, script, model, *order.split(), python=python)


_FORK_AND_EXIT = """
import os, threading, time
import numpy as np
import gearshift

model = gearshift.load(b"x: f32[*]; y = Neg(x)").compile(threads=2)
feeds = {"x": np.ones(1 << 18, np.float32)}
model.run(feeds)
if os.fork() == 0:
    os._exit(int(model.run(feeds)["y"][-1] != -1))
assert os.wait()[1] == 0

def serve():
    while True:
        model.run(feeds)

for _ in range(3):
    threading.Thread(target=serve, daemon=True).start()
time.sleep(0.05)
"""


def test_a_server_can_fork_and_exit_while_its_threads_run(build_dir):
    run_script(build_dir, _FORK_AND_EXIT)
