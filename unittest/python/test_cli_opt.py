"""gearshift opt, and what the passes make of a published model."""

import re
from collections import Counter

import pytest
from prerequisites import require_model

SILU = """
x: f32[batch,2]
one = Mul(x, f32[] {1})
gate = Sigmoid(one)
y = Mul(one, gate)
"""


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "m.getxt"
    path.write_text(SILU)
    return path


def ops(text):
    return re.findall(r"= (\w+)\(", text)


def test_runs_every_pass_by_default(cli, model):
    assert ops(cli("opt", model).stdout) == ["Silu"]


def test_runs_the_named_passes_in_order(cli, model):
    done = cli("opt", model, "--passes", "simplify-algebra,OpFusionPass")
    assert ops(done.stdout) == ["Fused", "Sigmoid", "Mul"]


def test_saves_a_graph_that_loads_again(cli, model, tmp_path):
    saved = tmp_path / "out.ge"
    assert cli("opt", model, "-o", saved).stdout == ""
    assert ops(cli("opt", saved, "--passes", "DeadCode").stdout) == ["Silu"]


def test_an_unknown_pass_gets_the_nearest(cli, model):
    done = cli("opt", model, "--passes", "Fuse", status=1)
    assert '"Fuse"' in done.stderr
    assert "OpFusionPass" in done.stderr


def test_minilm_comes_down_to_its_composites(cli):
    path = require_model("minilm").path
    counts = Counter(ops(cli("opt", path).stdout))
    expected = {"Attention": 6, "Gelu": 6, "LayerNorm": 13, "MatMul": 36}
    assert {op: counts[op] for op in expected} == expected
    assert counts["Transpose"] == counts["Shape"] == 0
