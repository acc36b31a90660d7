"""./dev itself, and how ./dev test counts."""

import re
import shutil
import subprocess

import pytest

from tools.run_tests import run_program

REPORT = """<testsuites><testsuite>
  <testcase status="run"/>
  <testcase status="run"><properties/></testcase>
  <testcase status="run"><skipped/></testcase>
  <testcase status="notrun"/>
  {}
</testsuite></testsuites>"""
TWICE_FAILED = "<testcase><failure/><failure/></testcase>"


def write_report(extra="", report=REPORT):
    return f"echo '{report.format(extra)}' > ${{1#--gtest_output=xml:}}"


@pytest.mark.parametrize(
    ("protocol", "script", "expected"),
    [
        ("gtest", write_report(), "2 passed, 0 failed, 2 skipped"),
        (
            "gtest",
            write_report(TWICE_FAILED) + "; exit 1",
            "2 passed, 1 failed, 2 skipped",
        ),
        ("gtest", write_report() + "; exit 1", "2 passed, 1 failed, 2 skipped"),
        ("gtest", "kill -KILL $$", "0 passed, 1 failed, 0 skipped"),
        ("gtest", "exit 0", "0 passed, 1 failed, 0 skipped"),
        (
            "gtest",
            write_report(report="<testsuites/>"),
            "0 passed, 1 failed, 0 skipped",
        ),
        ("exitcode", "exit 0", "1 passed, 0 failed, 0 skipped"),
        ("exitcode", "exit 77", "0 passed, 0 failed, 1 skipped"),
        ("exitcode", "exit 3", "0 passed, 1 failed, 0 skipped"),
    ],
    ids=[
        "passing",
        "failing",
        "failing-at-exit",
        "crashing",
        "leaving-early",
        "running-no-case",
        "plain-passing",
        "plain-skipping",
        "plain-failing",
    ],
)
def test_cases_are_counted(protocol, script, expected, tmp_path):
    assert run_script(protocol, script, tmp_path) == expected


def test_a_hanging_program_fails(tmp_path):
    counted = run_script("gtest", "exec sleep 60", tmp_path, timeout=0.1)
    assert counted == "0 passed, 1 failed, 0 skipped"


def run_script(protocol, script, folder, timeout=60):
    test = {
        "name": "example",
        "protocol": protocol,
        "cmd": ["sh", "-c", script, "sh"],
        "env": {},
        "workdir": folder,
        "timeout": timeout,
    }
    return str(run_program(test))


def test_every_file_of_cpp_tests_is_in_a_suite(source_dir):
    folder = source_dir / "unittest"
    listed = {
        (script.parent / name).resolve()
        for script in folder.rglob("meson.build")
        for name in re.findall(r"'([^']+\.cc)'", script.read_text())
    }
    assert not set(folder.rglob("*_test.cc")) - listed


@pytest.fixture
def bare_dev(source_dir, tmp_path):
    """Runs ./dev on a system with no apt, no Python and no compiler."""
    for name in ("bash", "cat", "dirname", "realpath"):
        (tmp_path / name).symlink_to(shutil.which(name))
    env = {"PATH": str(tmp_path), "HOME": str(tmp_path)}
    return lambda *args: subprocess.run(
        [source_dir / "dev", *args], env=env, capture_output=True, text=True
    )


def test_help_needs_nothing_installed(bare_dev):
    done = bare_dev("help")
    assert done.returncode == 0
    assert "demo [MODEL]" in done.stdout


def test_an_unknown_command_is_wrong_usage(bare_dev):
    done = bare_dev("tset")
    assert done.returncode == 2
    assert "'tset'" in done.stderr


def test_without_apt_the_missing_packages_are_named(bare_dev):
    demo, setup = bare_dev("demo"), bare_dev("setup")
    assert demo.returncode == setup.returncode == 1
    assert "libhwy-dev" in demo.stderr
    assert "clang-tidy-19" in setup.stderr
    assert "clang-tidy-19" not in demo.stderr
