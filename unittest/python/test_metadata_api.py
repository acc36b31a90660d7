"""How the command and the package show a model's metadata."""

import json

import gearshift
import numpy as np
import onnx
import pytest
import safetensors
from onnx_testing import parse

METADATA = {
    "labels": "猫\ndog\0bird\x1b[2J\x9b",
    "vocabulary": "é" * (1 << 20),
    "": "",
}


def save_model(path, metadata):
    model = parse("g (float[2] x) => (float[2] y) { a = Add(x, w) y = Neg(a) }")
    weight = onnx.numpy_helper.from_array(np.float32([1, 2]), "w")
    model.graph.initializer.append(weight)
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


@pytest.fixture
def path(tmp_path):
    return save_model(tmp_path / "m.onnx", METADATA)


def test_graphs_and_models_have_it(path, tmp_path):
    graph = gearshift.load(path)
    graph.metadata.clear()
    graph.save_compiled(tmp_path / "m.ge")
    compiled = gearshift.load(tmp_path / "m.ge")
    for holder in (
        graph,
        graph.optimize(),
        graph.compile(),
        graph.compile(fetch=["a"]),
        compiled,
        compiled.compile(),
    ):
        assert holder.metadata == METADATA


def test_saved_weights_have_it(path, tmp_path):
    gearshift.load(path).save(tmp_path / "w.safetensors")
    with safetensors.safe_open(tmp_path / "w.safetensors", "numpy") as saved:
        assert saved.metadata() == METADATA


def test_info_shows_it_as_short_and_harmless_lines(cli, path):
    lines = cli("info", path).stdout.split("Metadata:\n")[1].splitlines()
    assert len(lines) == 3
    assert all(line.isprintable() and len(line) < 120 for line in lines)
    assert lines[2].endswith("éé... (2097152 bytes)")
    assert (
        json.loads(cli("info", path, "--json").stdout)["metadata"] == METADATA
    )


def test_bytes_that_are_not_utf8_stay_text(cli, tmp_path):
    path = save_model(tmp_path / "m.onnx", {"key": "a??b"})
    path.write_bytes(path.read_bytes().replace(b"a??b", b"a\xff\xc3b"))
    value = gearshift.load(path).metadata["key"]
    assert value.encode(errors="surrogateescape") == b"a\xff\xc3b"
    assert r'"a\377\303b"' in cli("info", path).stdout
    shown = json.loads(cli("info", path, "--json").stdout)["metadata"]
    assert shown == {"key": "a\ufffd\ufffdb"}
