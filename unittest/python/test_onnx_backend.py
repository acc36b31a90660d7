"""ONNX's own test runner, driving gearshift.backend.

onnx_refusals.txt lists the tests that Gearshift refuses, each with a part of
the message. The list may only shrink: a listed test that runs is a failure.
Every test that is not named there or below must pass.
"""

import re
import subprocess
import sys
from pathlib import Path

import gearshift
import numpy as np
import onnx
import onnx.backend.test
import pytest
from gearshift import backend
from onnx.backend.test.loader import load_model_tests

_LINES = (Path(__file__).parent / "onnx_refusals.txt").read_text().splitlines()
REFUSALS = dict(
    line.split(maxsplit=1) for line in _LINES if line and line[0] != "#"
)
# They hold what one generator drew, so only types and shapes can be compared.
RANDOM = (
    "test_bernoulli",
    "test_bernoulli_double",
    "test_bernoulli_double_expanded",
    "test_bernoulli_expanded",
    "test_bernoulli_seed",
    "test_bernoulli_seed_expanded",
    "test_training_dropout",
    "test_training_dropout_default",
    "test_training_dropout_default_mask",
    "test_training_dropout_mask",
)
# Where the exact answer is 0, they hold 2e-7 of float32 rounding noise.
NOISY = ("test_dft_inverse", "test_dft_inverse_opset19")
# They align corners with the fractional length that a scale gives. PyTorch and
# ONNX Runtime use the whole length, and models were trained with that.
DEVIATIONS = (
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
)

_KINDS = ("node", "simple", "real", "pytorch-converted", "pytorch-operator")
NAMES = [test.name for kind in _KINDS for test in load_model_tests(kind=kind)]


class Runner(onnx.backend.test.BackendTest):
    @classmethod
    def download_model(cls, *args, **kwargs):
        pytest.fail("the tests must not need a download")

    @classmethod
    def assert_similar_outputs(cls, expected, outputs, rtol, atol, **kwargs):
        """ONNX's check, which ignores a sequence's length, made whole."""
        assert len(outputs) == len(expected)
        for want, got in zip(expected, outputs, strict=True):
            if isinstance(want, list):
                assert isinstance(got, list)
                cls.assert_similar_outputs(want, got, rtol, atol)
            else:
                super().assert_similar_outputs([want], [got], rtol, atol)


@pytest.fixture(scope="module")
def run_onnx_test(tmp_path_factory):
    tolerances = {name: {"atol": 1e-6} for name in NOISY}
    tolerances |= {name: {"atol": 1e30} for name in RANDOM}
    tests = Runner(backend, __name__, tolerances).tests
    with pytest.MonkeyPatch.context() as patch:
        # The light models' inputs are written there.
        patch.setenv("ONNX_MODELS", str(tmp_path_factory.mktemp("models")))
        yield lambda name, **options: getattr(tests, f"{name}_cpu")(
            None, **options
        )


@pytest.mark.parametrize(
    "name", [n for n in NAMES if n not in REFUSALS and n not in DEVIATIONS]
)
def test_passes(run_onnx_test, name):
    run_onnx_test(name, threads=1)


@pytest.mark.parametrize("name", REFUSALS)
def test_is_refused_with_its_reason(run_onnx_test, name):
    with pytest.raises(gearshift.Error, match=re.escape(REFUSALS[name])):
        run_onnx_test(name)


@pytest.mark.parametrize("name", DEVIATIONS)
def test_deviates_as_onnx_runtime_does(run_onnx_test, name):
    # The other tests also run under QEMU, where importing ONNX Runtime crashes.
    from onnx_testing import assert_matches_onnx_runtime

    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        run_onnx_test(name)
    (test,) = (t for t in load_model_tests(kind="node") if t.name == name)
    folder = Path(test.model_dir)
    model = onnx.load(folder / "model.onnx")
    feeds = {
        value.name: onnx.numpy_helper.to_array(
            onnx.load_tensor(folder / f"test_data_set_0/input_{i}.pb")
        )
        for i, value in enumerate(model.graph.input)
    }
    assert_matches_onnx_runtime(model, feeds)


@pytest.mark.parametrize(
    ("kind", "total", "passing"),
    [
        ("node", 1765, 1735),
        ("simple", 23, 21),
        ("real", 9, 9),
        ("pytorch-converted", 82, 81),
        ("pytorch-operator", 35, 30),
    ],
)
def test_exactly_so_many_pass_outright(kind, total, passing):
    """A test that stops passing cannot quietly be added to an exception."""
    names = {test.name for test in load_model_tests(kind=kind)}
    excused = {*REFUSALS, *RANDOM, *NOISY, *DEVIATIONS}
    assert (len(names), len(names - excused)) == (total, passing)


SCALE = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    g (float[1] w = {2}, float[1] x) => (float[1] y) { y = Mul(x, w) }
""")


def test_inputs_go_by_position_or_name_and_outputs_too():
    model = backend.prepare(SCALE)
    x, w = np.float32([3]), np.float32([5])
    assert model.run(x)[0] == 6
    assert model.run([x])["y"] == 6
    assert model.run([w, x]).y == 15
    assert backend.run_model(SCALE, {"x": x, "w": w})[0] == 15


def test_a_wrong_number_of_inputs_is_named():
    with pytest.raises(
        gearshift.Error, match=r"expected 1 inputs \(x\), got 3"
    ):
        backend.run_model(SCALE, [1, 2, 3])


def test_a_node_runs_alone_with_the_meaning_of_its_opset():
    node = onnx.helper.make_node("Softmax", ["x"], ["y"], axis=1)
    x = np.zeros((2, 2, 4), np.float32)
    assert backend.run_node(node, [x])[0].max() == 0.5
    assert backend.run_node(node, [x], opset_version=11)[0].max() == 0.125


def test_a_node_takes_a_sequence_and_skips_absent_inputs():
    node = onnx.helper.make_node("SequenceErase", ["s", ""], ["t"])
    (rest,) = backend.run_node(node, [[np.int64([1]), np.int64([2, 3])]])
    assert [item.tolist() for item in rest] == [[1]]


def test_only_devices_that_exist_are_supported():
    assert backend.supports_device("CPU")
    assert not backend.supports_device("ABACUS")


def test_every_keyword_of_compile_is_passed_on():
    pool = gearshift.WorkerPool(2)
    with pytest.raises(gearshift.Error, match="a pool of 2"):
        backend.prepare(SCALE, threads=1, pool=pool, rtol=0.1)


def test_the_back_end_is_imported_on_first_use(build_dir):
    script = """
import sys, gearshift
assert "onnx" not in sys.modules and not hasattr(gearshift, "frontend")
assert gearshift.backend.supports_device("CPU")
"""
    folder = build_dir / "python"
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
