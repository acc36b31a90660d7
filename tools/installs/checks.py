"""What every way of installing must be able to do."""

from pathlib import Path

from tools.paths import ROOT
from tools.process import Argument, DevError, capture

DIGITS = ROOT / "examples" / "digits"
MODEL = DIGITS / "digits.onnx"
C_EXAMPLE = ROOT / "examples" / "classify_digits.c"
RUN_FROM_PYTHON = f"""
import gearshift, numpy
model = gearshift.load({str(MODEL)!r}).compile()
print(model.run({{"image": numpy.zeros((3, 1, 8, 8), "f")}})["logits"].shape)
"""


def expect(text: str, folder: Path, *command: Argument) -> str:
    """Returns the output of `command`, which must succeed and print `text`.

    The command may start with settings of variables, as in a shell.
    """
    done = capture("env", "-u", "PYTHONPATH", *command, cwd=folder)
    if done.returncode != 0 or text not in done.stdout:
        raise DevError(f"expected {text!r}, got:\n{done.stdout}{done.stderr}")
    return done.stdout


def classify(program: Path, *settings: str) -> None:
    """Runs a build of the C example."""
    files = (MODEL, DIGITS / "samples.txt")
    expect("10 of 10 correct", program.parent, *settings, program, *files)


def run_package(programs: Path) -> None:
    """Runs a model from Python and with the command of an environment."""
    folder = programs.parent
    expect("(3, 10)", folder, programs / "python", "-c", RUN_FROM_PYTHON)
    expect("median", folder, programs / "gearshift", "bench", MODEL, "--runs=9")
