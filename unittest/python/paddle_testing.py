"""What the tests that ask Paddle share."""

import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
from prerequisites import skip_if_unreachable

from tools.paths import ROOT
from tools.python_envs import paddle_python


def normal(*shape):
    generator = np.random.default_rng([len(shape), *shape])
    return np.asarray(generator.standard_normal(shape), np.float32)


def ask_paddle(jobs, folder):
    """The answers to a dict of jobs: see paddle_oracle.py."""
    with skip_if_unreachable():
        python = paddle_python()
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
