"""The parts of ./dev lint that are our own."""

import pytest

from tools.lint.includes import include_faults
from tools.lint.verdict_cache import VerdictCache


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("graph/shape.cc", "base/status.h"),
        ("engine/cpu/gemm.cc", "base/status.h"),
        ("engine/compile/session.cc", "adapters/tensor/npy.h"),
        ("engine/cpu/conv/direct.cc", "engine/kernel/kernel.h"),
        ("engine/compile/devices.cc", "engine/cuda/executor.h"),
        ("engine/inspect/verify.cc", "engine/compile/model.h"),
        ("adapters/onnx/bridge.cc", "ir/builder.h"),
        ("api/cli/main.cc", "adapters/onnx/bridge.h"),
        ("base/status.h", "absl/base/macros.h"),
        ("graph/utils/tensor_adapter.h", "adapters/tensor/tensor_adapter.h"),
        ("unittest/base/files_test.cc", "engine/compile/session.h"),
    ],
)
def test_includes_may_point_down(path, header):
    assert not list(include_faults(path, f'#include "{header}"\n'))


@pytest.mark.parametrize(
    ("path", "include"),
    [
        ("base/status.h", '"graph/types.h"'),
        ("base/status.h", "<graph/types.h>"),
        ("base/status.h", '"base/../graph/types.h"'),
        ("formats/layout.cc", '"proto/ir.pb.h"'),
        ("adapters/tensor/npy.cc", '"ir/builder.h"'),
        ("adapters/onnx/bridge.cc", '"engine/compile/session.h"'),
        ("engine/compile/session.cc", '"adapters/onnx/bridge.h"'),
        ("engine/compile/session.cc", "<gearshift/c_api.h>"),
        ("engine/kernel/registry.cc", '"engine/runtime/plan.h"'),
        ("engine/runtime/plan.cc", '"engine/compile/model.h"'),
        ("engine/cuda/sweep.cc", '"engine/cpu/kernel_support.h"'),
        ("engine/compile/pipeline.cc", '"engine/cpu/host.h"'),
        ("engine/inspect/steps.cc", '"engine/parallel/group.h"'),
        ("api/cli/main.cc", '"unittest/status_matchers.h"'),
    ],
)
def test_includes_may_not_point_up_or_sideways(path, include):
    (fault,) = include_faults(path, f"// First line.\n#include {include}\n")
    assert fault.startswith(f"{path}:2: ")


@pytest.mark.parametrize("path", ["misc/helpers.h", "engine/loose.cc"])
def test_a_new_folder_must_be_given_a_place(path):
    (fault,) = include_faults(path, "")
    assert "no place" in fault


def make_checkout(root):
    root.mkdir()
    (root / "a.cc").write_text('#include "a.h"')
    (root / "a.h").write_text("int a;")
    return root


def record(folder, root):
    VerdictCache(folder, root).record_pass(
        [f"{root}/a.cc", "-O2"], [root / "a.cc", root / "a.h"]
    )


def has_passed(folder, root, flag="-O2"):
    return VerdictCache(folder, root).has_passed([f"{root}/a.cc", flag])


@pytest.fixture
def passed(tmp_path):
    """A cache folder, and a checkout whose pass it holds."""
    folder, root = tmp_path / "cache", make_checkout(tmp_path / "first")
    assert not has_passed(folder, root)
    record(folder, root)
    return folder, root


def test_a_pass_serves_another_checkout(passed, tmp_path):
    assert has_passed(passed[0], make_checkout(tmp_path / "second"))


def test_a_pass_does_not_serve_other_flags(passed):
    assert not has_passed(*passed, flag="-O0")


@pytest.mark.parametrize("name", ["a.cc", "a.h"])
def test_a_changed_or_removed_file_is_checked_again(passed, name):
    file = passed[1] / name
    file.write_text("int b;")
    assert not has_passed(*passed)
    file.unlink()
    assert not has_passed(*passed)


def test_an_earlier_version_is_still_remembered(passed):
    header = passed[1] / "a.h"
    header.write_text("int b;")
    record(*passed)
    header.write_text("int a;")
    assert has_passed(*passed)


def test_a_damaged_entry_is_no_pass(passed):
    (entry,) = passed[0].glob("*/*.gz")
    entry.write_bytes(entry.read_bytes()[:12])
    assert not has_passed(*passed)
