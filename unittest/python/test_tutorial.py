"""Follows docs/tutorial.md as a reader does, from the page's own code."""

import re
import shlex
from typing import NamedTuple

import numpy as np
import pytest
from installation import COMPILERS, output_of
from prerequisites import skip_if_unreachable

from tools.paths import ROOT
from tools.python_envs import export_python


class Block(NamedTuple):
    """A block of code, the line before it, and the output shown after it."""

    introduction: str
    language: str
    code: str
    shown: str


PAGE = (ROOT / "docs/tutorial.md").read_text()
BLOCK = r"([^\n]*)\n\n```(\w+)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?"
# BUILD and INSTALL are not run, because ./dev provides what they make.
# TERMINAL prepares the shell for each of the STEPS.
BUILD, INSTALL, TERMINAL, *STEPS = (
    Block(*found) for found in re.findall(BLOCK, PAGE, re.MULTILINE | re.DOTALL)
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The reader's ~/tutorial, whose `python` is the one that has PyTorch."""
    with skip_if_unreachable():
        python = export_python()
    folder = tmp_path_factory.mktemp("home") / "tutorial"
    activate = folder / "venv/bin/activate"
    activate.parent.mkdir(parents=True)
    activate.write_text(f'python() {{ {shlex.quote(str(python))} "$@"; }}\n')
    return folder


@pytest.fixture(scope="module")
def printed(folder, build_dir, tmp_path_factory):
    """Takes the steps in order, and gives what each shell block printed."""
    # The build folder may have another name than the page's build/.
    checkout = tmp_path_factory.mktemp("checkout")
    (checkout / "api").symlink_to(ROOT / "api")
    (checkout / "build").symlink_to(build_dir)
    terminal = f"HOME={shlex.quote(str(folder.parent))}\n{TERMINAL.code}"
    outputs = {}
    for step in STEPS:
        if step.language == "sh":
            script = terminal + step.code
            outputs[step] = output_of("bash", "-ec", script, cwd=checkout)
        else:
            (name,) = re.findall(r"as `(.+)`:$", step.introduction)
            (folder / name).write_text(step.code)
    return outputs


def pattern_of(shown):
    """A real number may differ from the page's, and "..." is any text."""
    words = []
    for word in shown.split():
        if word == "...":
            words.append(".*")
        elif re.fullmatch(r"-?\d+(\.\d+|[.\d]*e-\d+)", word):
            words.append(r"-?\d[-.e\d]*")
        else:
            words.append(re.escape(word))
    return re.compile(r"\s+".join(words), re.DOTALL)


def test_no_block_of_the_page_is_missed():
    blocks = (BUILD, INSTALL, TERMINAL, *STEPS)
    found = len(blocks) + sum(bool(block.shown) for block in blocks)
    assert PAGE.count("```") == 2 * found


def test_the_reader_builds_targets_that_exist(build_dir):
    (targets,) = re.findall(r"^\./dev build (.*)", BUILD.code, re.MULTILINE)
    output_of("ninja", "-C", build_dir, "-t", "query", *targets.split())


def test_the_reader_installs_packages_that_the_test_has():
    (packages,) = re.findall(r"pip install (.*)", INSTALL.code)
    requirements = (ROOT / "tools/requirements/export.txt").read_text()
    pinned = re.findall(r"^(.+)==", requirements, re.MULTILINE)
    assert set(packages.split()) <= set(pinned)


def test_commands_print_what_the_page_shows(printed):
    shown = [step for step in STEPS if step.shown]
    assert shown
    for step in shown:
        output = printed[step]
        assert pattern_of(step.shown).fullmatch(output.strip()), output


@pytest.mark.parametrize("command", ["python classify.py", "./classify"])
def test_programs_give_the_answers_of_pytorch(printed, folder, command):
    (output,) = (printed[step] for step in printed if command in step.code)
    rows = [line.split() for line in output.splitlines()]
    assert [row[0] for row in rows] == ["horizontal", "vertical", "diagonal"]
    logits = np.array([row[1:] for row in rows], float)
    # The programs print four decimals.
    expected = np.load(folder / "expected.npy")
    np.testing.assert_allclose(logits, expected, rtol=0, atol=1e-4)


def test_the_c_program_is_c99_without_warnings():
    (program,) = (step.code for step in STEPS if step.language == "c")
    flags = ("-fsyntax-only", f"-I{ROOT}/api/include", "-x", "c", "-")
    output_of(*COMPILERS["c"], *flags, input=program)
