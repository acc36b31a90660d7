"""Exporters save over the old file, while a graph or a model of it lives."""

import os
import resource
import threading

import gearshift
import numpy as np
import onnx
import pytest
from ascend_files import Graph, air, desc, tensor
from onnx_testing import assert_close, parse, run_onnx_runtime
from paddle_files import Pir
from paddle_testing import normal

X = normal(2, 64)
W = normal(64)

# A weight in each place where a model can hold one.
EVERY_PLACE = """
g (float[2,64] x, float[64] fallback, bool flag)
  => (float[2,64] y, float[64] given) {
  product = MatMul(x, matrix)
  shifted = Add(product, bias)
  ids = ArgMax<axis=1, keepdims=0>(shifted)
  rows = Gather(table, ids)
  normed = LayerNormalization(rows, scale)
  view = Reshape(square, flat)
  sum = Sum(normed, shifted, view, fallback)
  y = If(flag) <
    then_branch = a () => (float[2,64] t) { t = Mul(sum, inner) },
    else_branch = b () => (float[2,64] e) { e = Neg(sum) }>
}
"""
SHAPES = {
    "matrix": (64, 64),
    "bias": (64,),
    "table": (1 << 16, 64),
    "scale": (64,),
    "square": (8, 8),
    "fallback": (64,),
    "inner": (64,),
    "given": (64,),
}


def every_place():
    model = parse(EVERY_PLACE)
    weights = {name: normal(*shape) for name, shape in SHAPES.items()}
    for name, array in (weights | {"flat": np.int64([64])}).items():
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(array, name)
        )
    return model


def overwrite(folder, *, keep_size=False):
    for path in folder.iterdir():
        path.write_bytes(bytes(path.stat().st_size if keep_size else 1))


@pytest.mark.parametrize("disabled", [(), ("all",)])
@pytest.mark.parametrize("external", [False, True])
def test_an_onnx_model_outlives_its_files(tmp_path, external, disabled):
    source, feeds = every_place(), {"x": X, "flag": np.array(True)}
    want = run_onnx_runtime(source, feeds)
    path = tmp_path / "model.onnx"
    onnx.save(source, path, save_as_external_data=external, size_threshold=0)
    model = gearshift.load(path).compile(threads=1, disabled_passes=disabled)
    overwrite(tmp_path, keep_size=True)
    assert_close(list(model.run(feeds).values()), want, 1e-4)


def test_so_it_does_where_one_branch_packs_a_weight(tmp_path):
    source = parse("""
    g (float[2,128] x, int64[2] i, bool c) => (float[2,128] y) {
      y = If(c) <
        then_branch = a () => (float[2,128] t) { t = MatMul(x, w) },
        else_branch = b () => (float[2,128] e) { e = Gather(w, i) }> }""")
    w = normal(128, 128)
    source.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
    onnx.save(source, tmp_path / "model.onnx")
    model = gearshift.load(tmp_path / "model.onnx").compile(threads=1)
    overwrite(tmp_path)
    feeds = {"x": w[:2], "i": np.int64([5, 6]), "c": np.array(False)}
    assert (model.run(feeds)["y"] == w[5:7]).all()


def save_onnx(folder):
    model = parse("g (float[2,64] x) => (float[2,64] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(W, "w"))
    path = folder / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, size_threshold=0)
    return path


def save_paddle(folder):
    program = Pir()
    x = program.data("x", [2, 64])
    program.fetch(program.op("1.add", x, program.parameter("w", W)))
    return program.save(folder)


def save_ascend(folder):
    (folder / "w").write_bytes(W.tobytes())
    graph = Graph()
    stored = {"value": tensor(desc([64])), "location": "w"}
    w = graph.op("Const", name="w", outs=[desc([64])], **stored)
    graph.returns(graph.op("Add", graph.data("x", desc([2, 64])), w))
    (folder / "model.air").write_bytes(air(graph))
    return folder / "model.air"


FOREIGN = [save_onnx, save_paddle, save_ascend]


@pytest.mark.parametrize("save", FOREIGN)
def test_a_model_keeps_its_answers(tmp_path, save):
    model = gearshift.load(save(tmp_path)).compile(threads=1)
    overwrite(tmp_path, keep_size=True)
    assert_close(list(model.run({"x": X}).values()), [X + W])


@pytest.mark.parametrize("save", FOREIGN)
def test_a_graph_says_that_its_file_has_changed(tmp_path, save):
    graph = gearshift.load(save(tmp_path))
    overwrite(tmp_path)
    with pytest.raises(gearshift.Error, match="has been written to"):
        graph.compile()
    with pytest.raises(gearshift.Error, match="has been written to"):
        graph.save(tmp_path / "saved.ge")


@pytest.mark.parametrize("how", ["onnx", "save", "save_compiled"])
def test_a_default_can_still_be_fed(tmp_path, how):
    source = every_place()
    path = tmp_path / ("model.onnx" if how == "onnx" else "model.ge")
    if how == "onnx":
        onnx.save(source, path)
    else:
        getattr(gearshift.load(source.SerializeToString()), how)(path)
    model = gearshift.load(path).compile()
    overwrite(tmp_path)
    feeds = {"x": X, "fallback": W, "flag": np.array(True)}
    assert_close(model.run(feeds)["y"], run_onnx_runtime(source, feeds)[0])


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("used", [False, True])
@pytest.mark.parametrize("how", ["save", "save_compiled"])
def test_so_does_one_of_our_own_files(tmp_path, how, used, mmap):
    source = gearshift.load(every_place().SerializeToString())
    getattr(source, how)(tmp_path / "model.ge")
    graph = gearshift.load(tmp_path / "model.ge", mmap=mmap)
    if used:
        # With its defaults frozen, a model would keep all weights in memory.
        graph.compile(disabled_passes=["FreezeDefaults"])
    overwrite(tmp_path)
    with pytest.raises(gearshift.Error, match="has been written to"):
        graph.compile()
    for name in ("saved.ge", "saved.getxt", "saved.npz"):
        with pytest.raises(gearshift.Error, match="has been written to"):
            graph.save(tmp_path / name)


@pytest.mark.parametrize("how", ["save", "save_compiled"])
def test_new_attributes_are_no_write(tmp_path, how):
    source, feeds = every_place(), {"x": X, "flag": np.array(True)}
    path = tmp_path / "model.ge"
    getattr(gearshift.load(source.SerializeToString()), how)(path)
    graph = gearshift.load(path)
    os.chown(path, os.getuid(), -1)
    got = graph.compile(threads=1).run(feeds)
    assert_close(list(got.values()), run_onnx_runtime(source, feeds), 1e-4)


def test_checksums_notice_a_write_that_keeps_size_and_time(tmp_path):
    path = tmp_path / "model.ge"
    gearshift.load(every_place().SerializeToString()).save(path)
    graph, before = gearshift.load(path), path.stat()
    overwrite(tmp_path, keep_size=True)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(gearshift.Error, match="checksum"):
        graph.compile()


OUR_FILES = [("save", "m.ge"), ("save_compiled", "m.ge"), ("save", "m.getxt")]


@pytest.mark.parametrize("keep_size", [False, True])
@pytest.mark.parametrize("how", ["save", "save_compiled"])
def test_a_model_outlives_one_of_our_own_files(tmp_path, how, keep_size):
    source, feeds = every_place(), {"x": X, "flag": np.array(True)}
    getattr(gearshift.load(source.SerializeToString()), how)(tmp_path / "m.ge")
    model = gearshift.load(tmp_path / "m.ge").compile(threads=1)
    overwrite(tmp_path, keep_size=keep_size)
    want = run_onnx_runtime(source, feeds)
    assert_close(list(model.run(feeds).values()), want, 1e-4)


def test_so_it_does_where_a_packed_weight_is_also_read_as_it_is(tmp_path):
    source = parse("""
    g (int64[2] i) => (float[2,256] y) {
      rows = Gather(w, i)
      y = MatMul(rows, w) }""")
    w = normal(256, 256)
    source.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
    gearshift.load(source.SerializeToString()).save_compiled(tmp_path / "m.ge")
    model = gearshift.load(tmp_path / "m.ge").compile(threads=1)
    overwrite(tmp_path)
    y = model.run({"i": np.int64([5, 6])})["y"]
    assert_close([y], [w[5:7] @ w], 1e-4)


def chain(value, layers=4, width=256):
    """Each output is x + layers * value."""
    names = ["x", *(f"y{i}" for i in range(layers))]
    body = "\n".join(f"y{i} = Add({names[i]}, w{i})" for i in range(layers))
    kind = f"float[{width},{width}]"
    model = parse(f"g ({kind} x) => ({kind} {names[-1]}) {{ {body} }}")
    for i in range(layers):
        weight = np.full((width, width), value, np.float32)
        weight[0, 0] = i
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(weight, f"w{i}")
        )
    return model


def sums(graph, width=256):
    x = np.zeros((width, width), np.float32)
    (y,) = graph.compile(threads=1).run({"x": x}).values()
    return set(y.ravel()[1:].tolist())


@pytest.mark.parametrize(("how", "name"), OUR_FILES)
def test_a_graph_outlives_being_saved_over(tmp_path, how, name):
    def save(value):
        graph = gearshift.load(chain(value).SerializeToString())
        getattr(graph, how)(tmp_path / name)

    save(1)
    graph = gearshift.load(tmp_path / name)
    save(2)
    assert sums(graph) == {4}
    assert sums(gearshift.load(tmp_path / name)) == {8}


@pytest.mark.parametrize("mode", ["wb", "r+b"])
@pytest.mark.parametrize("how", ["onnx", "save", "save_compiled"])
def test_a_file_written_while_it_is_read_gives_no_mixture(tmp_path, how, mode):
    path = tmp_path / "m.ge"
    versions = [chain(value).SerializeToString() for value in (1, 10)]
    if how != "onnx":
        for i, version in enumerate(versions):
            getattr(gearshift.load(version), how)(path)
            versions[i] = path.read_bytes()
    path.write_bytes(versions[0])

    def write(version):
        with path.open(mode, buffering=0) as file:
            file.write(version)

    for i in range(60):
        writer = threading.Timer(i * 1e-4, write, [versions[1 - i % 2]])
        writer.start()
        try:
            assert sums(gearshift.load(path)) in ({4}, {40})
        except gearshift.Error:
            pass
        finally:
            writer.join()
    assert sums(gearshift.load(path)) == {4}


def test_a_model_may_have_more_weight_files_than_descriptors(tmp_path):
    onnx.save(
        chain(1, layers=200, width=130),
        tmp_path / "m.onnx",
        save_as_external_data=True,
        all_tensors_to_one_file=False,
    )
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    few = len(os.listdir("/proc/self/fd")) + 40
    resource.setrlimit(resource.RLIMIT_NOFILE, (few, usual[1]))
    try:
        assert sums(gearshift.load(tmp_path / "m.onnx"), 130) == {200}
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, usual)
