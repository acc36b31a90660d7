"""Models with external weights, as huggingface_hub lays them out."""

import hashlib
import os

import gearshift
import numpy as np
import onnx
import pytest
from onnx_testing import parse

W = np.arange(64, dtype=np.float32)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def move(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def build_cache(folder, shared):
    """Gives the model's path. Files in `shared` go to the common store."""
    model = parse("g (float[64] x) => (float[64] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(W, "w"))
    onnx.save(
        model,
        folder / "model.onnx",
        save_as_external_data=True,
        location="model.onnx_data",
        size_threshold=0,
    )
    repository = folder / "hub/models--owner--name"
    snapshot = repository / "snapshots/0123abcd/onnx"
    for name in ("model.onnx", "model.onnx_data"):
        digest = hashlib.sha256(name.encode()).hexdigest()
        blob = repository / "blobs" / digest
        if name in shared:
            stored = folder / "hub/blobs" / digest[:2] / digest
            move(folder / name, stored)
            link(blob, stored)
        else:
            move(folder / name, blob)
        link(snapshot / name, blob)
    return snapshot / "model.onnx"


@pytest.mark.parametrize(
    "shared",
    [
        [],
        ["model.onnx"],
        ["model.onnx_data"],
        ["model.onnx", "model.onnx_data"],
    ],
)
def test_weights_are_found_in_either_store(tmp_path, shared):
    model = gearshift.load(build_cache(tmp_path, shared)).compile()
    np.testing.assert_array_equal(model.run({"x": W})["y"], 2 * W)


@pytest.mark.parametrize(
    "elsewhere",
    [
        "token",
        "hub/token",
        "hub/blobs/abcd",
        "hub/blobs/zz/abcd",
        "hub/blobs/ab/abcd.refs",
        "hub/blobs/ab/cd/abcd",
        "hub/models--other--name/blobs/abcd",
        "other/blobs/ab/abcd",
    ],
)
def test_a_link_to_anywhere_else_is_refused(tmp_path, elsewhere):
    path = build_cache(tmp_path, ["model.onnx", "model.onnx_data"])
    data = path.with_name("model.onnx_data")
    stored = data.resolve()
    move(stored, tmp_path / elsewhere)
    link(stored, tmp_path / elsewhere)
    with pytest.raises(gearshift.Error, match="outside the model's folder"):
        gearshift.load(path).compile()
