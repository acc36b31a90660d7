"""Drawings, text that is easy to edit, and tables that fit."""

import fcntl
import os
import pty
import shutil
import struct
import subprocess
import termios

import gearshift
import numpy as np
import pytest
from editing_testing import answer, graph_of, noise, refused

RESHAPING = """x: f32[n,4]; s = Shape(x); b = Slice(s, [0], [1], axes=[0])
    t = Concat(b, [2,2], axis=0); y = Reshape(x, t)"""


def chain(length):
    steps = (f"v{i + 1} = Relu(v{i}) @node{i}" for i in range(length))
    return graph_of("v0: f32[2];" + ";".join(steps))


def test_shape_arithmetic_is_folded_into_its_reader():
    graph = graph_of(RESHAPING)
    assert "Concat" not in graph.to_dot() and "[n,2,2" in graph.to_dot()
    assert "Concat" in graph.to_dot(shape_arithmetic=True)
    assert "Concat" in graph.to_dot("t")
    assert "Concat" in graph_of(RESHAPING + "; return t").to_dot()


def test_only_the_part_around_a_node_is_drawn(cli, tmp_path):
    chain(200).save(tmp_path / "m.ge")
    dot = cli("draw", tmp_path / "m.ge", "--around", "node99").stdout
    assert dot.count("<b>Relu") == 30 and dot.count("dashed") == 2
    assert ">node99<" in dot and ">input<" not in dot and ">output<" not in dot
    assert chain(200).to_dot("v200", nodes=3).count("<b>Relu") == 3
    done = cli("draw", tmp_path / "m.ge", "--around", "nodd99", status=1)
    assert 'the nearest are "node99"' in done.stderr


def test_a_notebook_gets_a_picture_or_the_text(monkeypatch):
    if shutil.which("dot"):
        assert chain(300)._repr_svg_().count(">Relu<") == 100
    monkeypatch.setenv("PATH", "")
    assert chain(3)._repr_svg_() is None


@pytest.fixture
def saved(tmp_path):
    """A text whose weights lie beside it, and its graph."""
    b = gearshift.Builder()
    x = b.input("x", "float32", ["n", 16])
    w = b.constant(noise(16, 16))
    b.output("y", b.op("Relu", b.op("MatMul", b.op("MatMul", x, w), w)))
    path = tmp_path / "a b.getxt"
    b.build().save(path, side_weights=True, types=False)
    return path, b.build()


def test_text_with_side_weights_is_edited_by_hand(saved):
    path, graph = saved
    text = path.read_text()
    assert len(text) < 250 and "y = Relu(" in text
    x = noise(2, 16)
    assert np.array_equal(answer(gearshift.load(path), x=x), answer(graph, x=x))
    path.write_text(text.replace("Relu", "Neg").replace("[n,", "[2,"))
    edited = gearshift.load(path)
    edited.save(path, side_weights=True)
    for each in (edited, gearshift.load(path)):
        assert np.array_equal(
            answer(each, x=x).clip(max=0), -answer(graph, x=x)
        )


def test_side_weights_that_do_not_fit_are_refused(saved, tmp_path):
    path, graph = saved
    text = path.read_text()
    for old, new, message in (
        ("[16,16]", "[16,8]", r"holds float32 \[16,16\]"),
        (' from "', ' from "z', "has no tensor"),
        ('weights "', 'weights "missing ', "missing a b"),
        ('weights "', 'weights "../', "line 2"),
        ("weights ", "# ", "names no file"),
    ):
        path.write_text(text.replace(old, new))
        with refused(message):
            gearshift.load(path)
    with refused("memory"):
        graph_of(text)
    with refused("only a .getxt file"):
        graph.save(tmp_path / "m.ge", side_weights=True)


def in_a_terminal(columns, *command):
    ours, theirs = pty.openpty()
    size = struct.pack("4H", 24, columns, 0, 0)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, size)
    subprocess.run(command, stdout=theirs, check=True)
    os.write(theirs, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return shown.decode()


def test_the_profile_starts_with_the_sums_and_fits(cli, cli_path, source_dir):
    model = source_dir / "examples/digits/digits.onnx"
    flags = ("bench", model, "--profile", "--runs", "1", "--top", "2")
    wide = cli(*flags).stdout
    assert wide.index("By kernel") < wide.index("The 2 costliest")
    narrow = in_a_terminal(72, cli_path, *flags)
    rows = [line for line in narrow.splitlines() if line.startswith("  ")]
    assert max(map(len, rows)) <= 72 < max(map(len, wide.splitlines()))
