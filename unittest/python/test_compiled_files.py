"""gearshift compile, and loading what it writes."""

import json
import os
import resource
import subprocess
import sys

import gearshift
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

RNG = np.random.default_rng(7)
FILTER = RNG.standard_normal((32, 32, 3, 3), np.float32) / 16
DENSE = RNG.standard_normal((32, 300), np.float32)
FEEDS = {"x": RNG.standard_normal((2, 32, 12, 12), np.float32)}


def save_onnx(path, nodes, shape, **weights):
    graph = helper.make_graph(
        [helper.make_node(op, inputs, [out]) for out, op, inputs in nodes],
        "g",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [helper.make_empty_tensor_value_info(nodes[-1][0])],
        [numpy_helper.from_array(w, name) for name, w in weights.items()],
    )
    onnx.save(helper.make_model(graph), path)


@pytest.fixture(autouse=True)
def folder(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes = [
        ("c", "Conv", ["x", "filter"]),
        ("r", "Relu", ["c"]),
        ("p", "GlobalAveragePool", ["r"]),
        ("f", "Flatten", ["p"]),
        ("y", "MatMul", ["f", "dense"]),
    ]
    save_onnx("m.onnx", nodes, ["n", 32, 12, 12], filter=FILTER, dense=DENSE)
    np.save("x.npy", FEEDS["x"])
    cli("compile", "m.onnx", "-o", "m.bin")
    return tmp_path


def answer(source, **options):
    return gearshift.load(source).compile(**options).run(FEEDS)["y"]


def damaged(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize("threads", [1, 2])
def test_answers_are_those_of_the_model(threads):
    expected = answer("m.onnx", threads=threads)
    np.testing.assert_array_equal(answer("m.bin", threads=threads), expected)


def test_the_originals_are_read_only_to_compile_afresh(folder):
    data = (folder / "m.bin").read_bytes()
    for weight in FILTER, DENSE:
        data = damaged(data, data.index(weight.tobytes()))
    np.testing.assert_array_equal(answer(data), answer("m.onnx"))
    with pytest.raises(gearshift.Error, match="checksum"):
        answer(data, winograd=False)


@pytest.mark.parametrize(
    "options",
    [{"winograd": False}, {"disabled_passes": ["all"]}, {"fetch": ["c"]}],
)
def test_other_options_compile_afresh(options):
    expected = gearshift.load("m.onnx").compile(**options).run(FEEDS)
    actual = gearshift.load("m.bin").compile(**options).run(FEEDS)
    np.testing.assert_equal(actual, expected)


def test_bfloat16_weights_are_stored_too(folder):
    gearshift.load("m.onnx").save_compiled("half.bin", precision="bf16")
    data = (folder / "half.bin").read_bytes()
    np.testing.assert_array_equal(answer(data), answer("m.onnx"))
    data = damaged(data, data.index(DENSE.tobytes()))
    expected = answer("m.onnx", precision="bf16")
    np.testing.assert_array_equal(answer(data, precision="bf16"), expected)


def test_integer_weights_are_stored_too():
    x = np.arange(64, dtype=np.uint8).reshape(2, 32)
    w = (DENSE * 20).astype(np.int8)
    save_onnx("q.onnx", [("y", "MatMulInteger", ["x", "w"])], x.shape, w=w)
    model = onnx.load("q.onnx")
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    gearshift.load(model.SerializeToString()).save_compiled("q.bin")
    y = gearshift.load("q.bin").compile().run({"x": x})["y"]
    np.testing.assert_array_equal(y, x.astype(np.int32) @ w)


@pytest.mark.parametrize("groups", [1, 8])
def test_integer_filters_are_stored_too(groups):
    x = np.arange(72, dtype=np.uint8).reshape(1, 8, 3, 3)
    w = np.full((8, 8 // groups, 3, 3), 3, np.int8)
    node = onnx.helper.make_node("ConvInteger", ["x", "w"], ["y"], group=groups)
    info = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(
        [node],
        "conv",
        [info("x", onnx.TensorProto.UINT8, x.shape)],
        [info("y", onnx.TensorProto.INT32, None)],
        [onnx.numpy_helper.from_array(w, "w")],
    )
    model = onnx.helper.make_model(graph).SerializeToString()
    gearshift.load(model).save_compiled("q.bin")
    y = gearshift.load("q.bin").compile().run({"x": x})["y"]
    sums = 3 * x.reshape(groups, -1).sum(axis=1)
    np.testing.assert_array_equal(y.ravel(), np.repeat(sums, 8 // groups))


def test_another_instruction_set_compiles_afresh(cli):
    portable = {**os.environ, "GEARSHIFT_MAX_ISA": "portable"}
    cli("compile", "m.bin", "-o", "portable.bin", env=portable)
    for name, env in ("m.bin", portable), ("portable.bin", None):
        done = cli("run", name, "-i", "x.npy", "-o", "out", env=env)
        assert "compiling afresh" in done.stderr
        np.testing.assert_allclose(
            np.load("out/output_0.npy"), answer("m.onnx"), atol=1e-4
        )


def test_every_command_takes_it(cli, folder):
    assert not cli("run", "m.bin", "-i", "x.npy", "-o", "out").stderr
    assert (
        "fp32"
        in json.loads(cli("info", "m.bin", "--json").stdout)["compiled_for"]
    )
    for words in "explain", "opt --passes default":
        command, *flags = words.split()
        assert (
            cli(command, "m.bin", *flags).stdout
            == cli(command, "m.onnx", *flags).stdout
        )
    cli("verify", "m.bin")
    cli("bench", "m.bin", "--runs", 1)
    cli("draw", "m.bin", "-o", "m.dot")
    cli("convert", "m.bin", "-o", "a.ge")
    cli("convert", "m.onnx", "-o", "b.ge")
    assert (folder / "a.ge").read_bytes() == (folder / "b.ge").read_bytes()


def test_the_same_model_gives_the_same_bytes(folder):
    gearshift.load("m.bin").save_compiled("again.bin")
    assert (folder / "again.bin").read_bytes() == (
        folder / "m.bin"
    ).read_bytes()


def test_damage_is_refused_or_has_no_effect(folder):
    data = (folder / "m.bin").read_bytes()
    expected = answer(data)
    refused = []
    for at in *range(0, 1024, 7), *range(1024, len(data), 4001), len(data) - 1:
        try:
            actual = answer(damaged(data, at))
        except gearshift.Error:
            refused.append(at)
        else:
            np.testing.assert_array_equal(actual, expected)
    assert len(data) - 1 in refused
    with pytest.raises(gearshift.Error, match="cut short"):
        answer(data[:-1])


def test_a_newer_version_is_refused_by_name(folder):
    data = (folder / "m.bin").read_bytes()
    with pytest.raises(gearshift.Error, match="format version 9"):
        gearshift.load(data[:12] + b"\x09" + data[13:])


@pytest.mark.parametrize("name", ["c.getxt", "c.NPZ", "c.safetensors"])
def test_the_name_of_another_format_is_refused(cli, folder, name):
    done = cli("compile", "m.onnx", "-o", name, status=1)
    assert "another format" in done.stderr
    assert not (folder / name).exists()


def test_a_failure_leaves_the_old_file(cli, folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert (
        "any device can load"
        in cli(
            "compile", "m.onnx", "-o", "m.bin", "--device", "cuda", status=1
        ).stderr
    )
    cli(
        "compile",
        "m.onnx",
        "-o",
        "m.bin",
        status=1,
        preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (9999, 9999)
        ),
    )
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("mmap", [False, True])
def test_a_model_in_use_survives_being_replaced(cli, mmap):
    model = gearshift.load("m.bin", mmap=mmap).compile()
    cli("compile", "m.onnx", "-o", "m.bin", "--no-winograd")
    np.testing.assert_array_equal(model.run(FEEDS)["y"], answer("m.onnx"))


MEASURE = """
import re, sys, gearshift, numpy
def mib(name):
    status = open("/proc/self/status").read()
    return int(re.search(name + r":\\s*(\\d+)", status)[1]) / 1024
peak, own = mib("VmHWM"), mib("RssAnon")
graph = gearshift.load(sys.argv[1], mmap="mmap" in sys.argv)
model = graph.compile(threads=1)
model.run({"x": numpy.ones((1, 1024), "f")})
print(mib("VmHWM") - peak, mib("RssAnon") - own)
"""


@pytest.mark.skipif(
    "GEARSHIFT_SANITIZED" in os.environ, reason="a sanitizer keeps freed memory"
)
def test_weights_are_in_memory_once_and_a_mapped_file_shares_them(
    cli, build_dir
):
    # Names of several lengths put the weights at every alignment in the file.
    weights = {
        "w" * (i + 1): np.full((1024, 1024), i, np.float32) for i in range(24)
    }
    values = ["x", *(f"y{name}" for name in weights)]
    nodes = [
        (values[i + 1], "MatMul", [values[i], w]) for i, w in enumerate(weights)
    ]
    save_onnx("big.onnx", nodes, [1, 1024], **weights)
    cli("compile", "big.onnx", "-o", "big.bin")

    def growth(*words):
        env = {**os.environ, "PYTHONPATH": str(build_dir / "python")}
        out = subprocess.check_output(
            [sys.executable, "-c", MEASURE, *words], env=env
        )
        return [float(number) / 96 for number in out.split()]

    assert growth("big.onnx")[0] < 1.4
    assert growth("big.bin")[0] < 1.2
    peak, own = growth("big.bin", "mmap")
    assert peak < 1.2
    assert own < 0.1
