"""Exporters save over the old file, while a graph or a model of it lives."""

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


@pytest.mark.parametrize("used", [False, True])
@pytest.mark.parametrize("how", ["save", "save_compiled"])
def test_so_does_one_of_our_own_files(tmp_path, how, used):
    source = gearshift.load(every_place().SerializeToString())
    getattr(source, how)(tmp_path / "model.ge")
    graph = gearshift.load(tmp_path / "model.ge")
    if used:
        graph.compile()
    overwrite(tmp_path)
    with pytest.raises(gearshift.Error, match="has been written to"):
        graph.compile()
    for name in ("saved.ge", "saved.getxt", "saved.npz"):
        with pytest.raises(gearshift.Error, match="has been written to"):
            graph.save(tmp_path / name)
