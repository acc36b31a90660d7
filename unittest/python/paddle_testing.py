"""What the tests that ask Paddle share."""

import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tools.paths import ROOT
from tools.process import DevError
from tools.python_envs import paddle_python


def normal(*shape):
    generator = np.random.default_rng([len(shape), *shape])
    return np.asarray(generator.standard_normal(shape), np.float32)


def ask_paddle(jobs, folder):
    """The answers to a dict of jobs: see paddle_oracle.py."""
    try:
        python = paddle_python()
    except DevError as error:
        pytest.skip(f"Paddle cannot be installed: {error}")
    (folder / "jobs").write_bytes(pickle.dumps(jobs))
    oracle = Path(__file__).with_name("paddle_oracle.py")
    done = subprocess.run(
        [python, oracle, folder / "jobs", folder / "answers"],
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return pickle.loads((folder / "answers").read_bytes())
