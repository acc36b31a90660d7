"""Which skips ./dev test lets pass."""

import subprocess
import sys
from dataclasses import dataclass

import pytest

from tools import skips
from tools.run_tests import Tally, count_cases, with_skips_reviewed
from tools.skips import Skip

NO_DRIVER = 'device "cuda" is not available: there is no NVIDIA driver'
NO_MODULE = "cannot load the module cuda: libcudnn.so.9: cannot open"
OLD_DRIVER = "there is no usable GPU: CUDA driver version is insufficient"
NO_BFLOAT16 = "this processor has no bfloat16 products"
SANITIZED = "a sanitizer keeps freed memory"
NO_SAMPLES = "/samples/ge is missing; GEARSHIFT_SAMPLES may say where"


@dataclass
class Machine:
    """Stands for both the machine and its build."""

    gpu: bool = False
    bfloat16: bool = False
    samples: bool = False
    cuda_module: bool = False
    sanitizer: str = "none"

    def introspect(self, topic):
        if topic == "targets":
            return [{"name": "gearshift_cuda"}] * self.cuda_module
        return [{"name": "b_sanitize", "value": self.sanitizer}]


@pytest.fixture
def review(monkeypatch):
    def run(messages, **facts):
        machine = Machine(**facts)
        monkeypatch.setattr(skips, "_has_gpu", lambda: machine.gpu)
        monkeypatch.setattr(skips, "_has_bfloat16", lambda _: machine.bfloat16)
        monkeypatch.setattr(skips, "_has_all_samples", lambda: machine.samples)
        skipped = tuple(Skip("Suite.Case", message) for message in messages)
        return with_skips_reviewed(Tally(passed=1, skips=skipped), machine)

    return run


def test_skips_are_printed_by_reason(review, capsys):
    tally = review([NO_DRIVER, "needs root", NO_DRIVER])
    assert str(tally) == "1 passed, 0 failed, 3 skipped"
    gpu, gpu_message, _, root_message = capsys.readouterr().out.splitlines()
    assert gpu.startswith("2 skipped") and gpu.endswith("there is no GPU")
    assert gpu_message.split(maxsplit=1) == ["2", NO_DRIVER]
    assert root_message.split(maxsplit=1) == ["1", "needs root"]


@pytest.mark.parametrize(
    "message",
    ["", "it is flaky", "cuModuleLoad failed", "Graphviz is not installed"],
)
def test_a_reason_that_is_not_listed_fails(review, capsys, message):
    assert review([message]).failed == 1
    assert "Suite.Case" in capsys.readouterr().out


def test_one_skip_over_the_budget_fails(review):
    assert review(["needs root"] * 2).failed == 0
    assert review(["needs root"] * 3).failed == 1


@pytest.mark.parametrize(
    ("message", "where_true", "where_false"),
    [
        (NO_DRIVER, {}, {"gpu": True}),
        ("there is a GPU", {"gpu": True}, {}),
        (NO_MODULE, {}, {"cuda_module": True}),
        (NO_BFLOAT16, {}, {"bfloat16": True}),
        (SANITIZED, {"sanitizer": "thread"}, {}),
        (NO_SAMPLES, {}, {"samples": True}),
    ],
)
def test_a_reason_must_be_true(review, message, where_true, where_false):
    assert review([message], **where_true).failed == 0
    assert review([message], **where_false).failed == 1


def test_a_gpu_may_have_too_old_a_driver(review):
    assert review([OLD_DRIVER], gpu=True).failed == 0


def test_reasons_are_read_from_googletest(tmp_path):
    report = tmp_path / "report.xml"
    report.write_text("""<testsuites>
      <testcase classname="A" name="B" status="run">
        <skipped message="../a/b_test.cc:43&#x0A;needs root"/>
      </testcase>
      <testcase classname="A" name="DISABLED_C" status="notrun"/>
    </testsuites>""")
    assert count_cases(report, succeeded=True).skips == (
        Skip("A.B", "needs root"),
        Skip("A.DISABLED_C", "the test is disabled"),
    )


def test_every_kind_of_skip_is_read_from_pytest(tmp_path):
    (tmp_path / "test_a.py").write_text("""import pytest
def test_called(): pytest.skip("called\\nat length")
@pytest.mark.skipif(True, reason="marked")
def test_marked(): pass
@pytest.mark.xfail(reason="known")
def test_expected_to_fail(): assert False
""")
    command = [sys.executable, "-m", "pytest", "--junitxml=report.xml"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    tally = count_cases(tmp_path / "report.xml", succeeded=True)
    messages = [skip.message for skip in tally.skips]
    assert (tally.passed, messages) == (0, ["called", "marked", "known"])
