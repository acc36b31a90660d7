"""What the build says on a machine that lacks some of its packages."""

import subprocess

import pytest

from tools.installs import bare_machine


@pytest.fixture
def asked_for(source_dir, tmp_path):
    def set_up(*settings):
        command = ("meson", "setup", tmp_path / "build", source_dir)
        done = subprocess.run(
            ["env", *settings, *command], capture_output=True, text=True
        )
        assert done.returncode != 0
        return bare_machine.packages_asked_for(done.stdout)

    return set_up


def test_one_command_installs_everything(asked_for, tmp_path):
    assert asked_for(*bare_machine.without_libraries(tmp_path / "path")) == {
        *bare_machine.build_libraries(),
        *("pkg-config", "protobuf-compiler"),
    }


def test_what_is_there_is_not_asked_for(asked_for, tmp_path):
    path = bare_machine.path_without(["protoc"], tmp_path / "path")
    assert asked_for(f"PATH={path}") == {"protobuf-compiler"}


def test_a_missing_compiler_is_named_with_the_rest(asked_for, tmp_path):
    path = bare_machine.path_without(["protoc"], tmp_path / "path")
    asked = asked_for(f"PATH={path}", f"CXX={tmp_path}/absent")
    assert {"g++", "protobuf-compiler"} <= asked
