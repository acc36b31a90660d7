"""./dev wheel: a wheel that needs none of the system packages."""

import tempfile
from pathlib import Path

from tools.build import SHARED_CCACHE
from tools.paths import ROOT
from tools.process import run
from tools.python_envs import venv_python

# The modules must use those of the cluster and of the driver.
_LEFT_TO_THE_HOST = ("libmpi*", "libcu*", "libnccl*", "libnvrtc*")


def build_wheel() -> Path:
    python = venv_python("wheel")
    with tempfile.TemporaryDirectory() as folder:
        run(
            *(python, "-m", "pip", "wheel", "--quiet", "--no-deps", "."),
            *("--no-build-isolation", "--wheel-dir", folder),
            "--config-settings=setup-args=-Dwerror=true",
            env=SHARED_CCACHE,
            to_stderr=True,
        )
        (plain,) = Path(folder).glob("*.whl")
        run(
            *(python, "-m", "auditwheel", "repair", "--strip", plain),
            *(f"--exclude={name}" for name in _LEFT_TO_THE_HOST),
            *("--wheel-dir", ROOT / "dist"),
            to_stderr=True,
        )
    wheels = (ROOT / "dist").glob("*.whl")
    return max(wheels, key=lambda wheel: wheel.stat().st_mtime)
