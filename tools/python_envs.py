"""The Python environments in the cache, made and updated on demand."""

import shutil
import sys
from pathlib import Path

from tools.paths import CACHE, ROOT
from tools.process import cache_lock, run, say

VENV = CACHE / "venv"
_EXPORT_ENV = CACHE / "export"
_PADDLE_ENV = CACHE / "paddle"
_REQUIREMENTS = ROOT / "tools" / "requirements"


def venv_python(*extra_groups: str) -> Path:
    """The Python that has requirements/test.txt and the groups named."""
    with cache_lock("venv"):
        if not _is_usable(VENV):
            _create_venv(VENV)
        for group in ("test", *extra_groups):
            _install(VENV, group)
    return VENV / "bin" / "python"


def export_python() -> Path:
    """The Python that has PyTorch, which is too large to give to everyone."""
    with cache_lock("export"):
        if not _is_usable(_EXPORT_ENV):
            if shutil.which("micromamba"):
                _create_with_cpu_pytorch(_EXPORT_ENV)
            else:
                _create_venv(_EXPORT_ENV)
        _install(_EXPORT_ENV, "export")
    return _EXPORT_ENV / "bin" / "python"


def paddle_python() -> Path:
    """The Python that has Paddle, which is as large."""
    with cache_lock("paddle"):
        if not _is_usable(_PADDLE_ENV):
            _create_venv(_PADDLE_ENV)
        _install(_PADDLE_ENV, "paddle")
    return _PADDLE_ENV / "bin" / "python"


def _is_usable(env: Path) -> bool:
    return all((env / "bin" / name).exists() for name in ("python", "pip"))


def _create_venv(env: Path) -> None:
    say(f"creating {env}")
    create = (sys.executable, "-m", "venv", "--clear", env)
    wheels = sorted(CACHE.glob("prefix/usr/share/python-wheels/pip-*.whl"))
    if not wheels:
        run(*create, to_stderr=True)
        return
    # Debian's ensurepip looks for its wheel in /usr alone.
    run(*create, "--without-pip", to_stderr=True)
    pip = (env / "bin" / "python", wheels[-1] / "pip")
    run(*pip, "install", "--quiet", "--ignore-installed", wheels[-1])


def _create_with_cpu_pytorch(env: Path) -> None:
    """conda-forge's PyTorch comes without gigabytes of CUDA libraries."""
    say(f"creating {env}")
    lines = (_REQUIREMENTS / "export.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if "==" in line)
    # The same version as ours, so that it can import the built package.
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    shutil.rmtree(env, ignore_errors=True)
    run(
        *("micromamba", "create", "--yes", "--quiet", "--prefix", env),
        *("--channel", "conda-forge", f"python={python}", "pip"),
        f"pytorch-cpu={pins['torch']}",
        f"torchvision={pins['torchvision']}",
        to_stderr=True,
    )


def _install(env: Path, group: str) -> None:
    requirements = _REQUIREMENTS / f"{group}.txt"
    installed = env / f"installed-{group}.txt"
    if installed.exists() and installed.read_text() == requirements.read_text():
        return
    say(f"installing {requirements.relative_to(ROOT)} into {env}")
    pip = (env / "bin" / "python", "-m", "pip", "install", "--quiet")
    run(*pip, "--no-compile", "--requirement", requirements, to_stderr=True)
    shutil.copyfile(requirements, installed)
