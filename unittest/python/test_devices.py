"""Devices and pins from the command line and from Python, without a GPU."""

import json

import gearshift
import pytest
from prerequisites import without_gpu

TEXT = """
    x: f32[256,512]
    a = MatMul(x, f32[512,512] {0.5}) @"a=1"
    b = Tanh(a) @squash
    y = MatMul(b, f32[512,512] {0.25}) @last
"""


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "model.getxt"
    path.write_text(TEXT)
    return path


@pytest.fixture
def plan(cli, model):
    def explain(*flags):
        return cli("explain", model, "--device", "cuda", *flags).stdout

    return explain


def test_explain_plans_for_cuda(plan):
    report = json.loads(plan("--json", "--threads", 2))
    first, *inner, last = report["steps"]
    assert (first["device"], last["device"]) == ("cpu->cuda", "cuda->cpu")
    assert {(s["device"], s["partition"]) for s in inner} == {("cuda", 0)}
    assert all("faster" in step["reason"] for step in inner)
    assert first["copied_bytes"] == last["copied_bytes"] == 256 * 512 * 4
    assert (report["copies"], report["copied_bytes"]) == (2, 2**20)


def test_explain_shows_the_types_that_a_precision_gives(plan):
    def first_product(precision):
        steps = json.loads(plan("--json", "--precision", precision))["steps"]
        return next(s for s in steps if s["kernel"].startswith("MatMul"))

    wide, narrow = first_product("fp32"), first_product("fp16")
    assert "float16" in str(narrow) and "float16" not in str(wide)
    assert narrow["flops"] == wide["flops"]
    assert 2 * narrow["read_bytes"] == wide["read_bytes"]


def test_explain_shows_what_pins_do(plan):
    flags = ("--pin-op", "*=cuda", "--pin", "squash=cpu", "--pin", "a=1=cuda")
    text = plan(*flags)
    (tanh,) = (line for line in text.splitlines() if "Tanh" in line)
    assert tanh.split()[2] == "cpu"
    assert "pinned" in tanh
    assert "partitions: 2, copies: 4, copied in a run: 2.0 MiB" in text


def test_draw_shows_devices_reasons_and_copies(cli, model):
    flags = ("--compiled", "--device", "cuda", "--pin-op", "*=cuda")
    drawing = cli("draw", model, *flags).stdout
    for part in ("cuda: MatMul", "pinned", "cuda: 512.0 KiB"):
        assert part in drawing


@without_gpu
def test_a_missing_gpu_is_named_and_auto_says_so(cli, model):
    refusal = cli("bench", model, "--device", "cuda", status=1).stderr
    assert 'device "cuda" is not available: ' in refusal
    done = cli("bench", model, "--device", "auto", "--runs", 1)
    assert done.stderr.count("running on the CPU") == 1

    with pytest.warns(RuntimeWarning, match="running on the CPU"):
        compiled = gearshift.load(model).compile("auto")
    assert compiled.placement == []
    assert "running on the CPU" in compiled.notes[0]
    assert gearshift.load(model).compile().notes == []


@pytest.mark.parametrize(
    ("flag", "pin", "status", "message"),
    [
        ("--pin", "squash=cpu", 0, ""),
        ("--pin", "a=1=cpu", 0, ""),
        ("--pin-op", "MatMul=cpu", 0, ""),
        ("--pin", "squash", 2, "NODE=DEVICE"),
        ("--pin-op", "=cpu", 2, "OP=DEVICE"),
        ("--pin", "nobody=cpu", 1, "no node of that name"),
        ("--pin-op", "Gemm=cpu", 1, "ops are MatMul, Tanh"),
        ("--pin", "squash=tpu", 1, "unknown device"),
    ],
)
def test_pins_are_checked(cli, model, flag, pin, status, message):
    assert message in cli("explain", model, flag, pin, status=status).stderr


def test_python_passes_its_pins_on(model):
    graph = gearshift.load(model)
    graph.compile(pin_nodes={"squash": "cpu"}, pin_ops={"*": "cpu"})
    with pytest.raises(gearshift.Error, match="no node of that name"):
        graph.compile(pin_nodes={"Tanh": "cpu"})
    with pytest.raises(gearshift.Error, match="unknown op"):
        graph.compile(pin_ops={"squash": "cpu"})
