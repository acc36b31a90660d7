"""The Python environments in the cache, made and updated on demand."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from tools.paths import CACHE, ROOT
from tools.process import (
    Argument,
    DevError,
    UnreachableError,
    cache_lock,
    capture,
    run,
    say,
    succeeds,
)

VENV = CACHE / "venv"
_EXPORT_ENV = CACHE / "export"
_PACKAGES_ENV = CACHE / "packages"
_PADDLE_ENV = CACHE / "paddle"
_REQUIREMENTS = ROOT / "tools" / "requirements"
_LLAMA_CPP = "llama-cpp-python"
_EMULATED_IMPORTS = (
    "ml_dtypes",
    "nanobind",
    "numpy",
    "onnx",
    "pytest",
)


def venv_python(*extra_groups: str) -> Path:
    """The Python that has requirements/test.txt and the groups named."""
    return _python_with(VENV, "test", *extra_groups)


def decoders_python() -> Path:
    """The Python that also has the peers for language models.

    Ready-made builds of llama.cpp are for old processors and far slower, so it
    is built here, once.
    """
    python = venv_python()
    version = _pins("decoders")[_LLAMA_CPP]
    folder = CACHE / "wheels" / f"{_LLAMA_CPP}-{version}"
    with cache_lock(_LLAMA_CPP):
        if not any(folder.glob("*.whl")):
            say(f"building {_LLAMA_CPP}, which takes 10 to 25 minutes")
            requirement = f"{_LLAMA_CPP}=={version}"
            options = ("--no-deps", f"--no-binary={_LLAMA_CPP}", "-w", folder)
            _pip(python, "wheel", requirement, *options, requirement)
    with cache_lock("venv"):
        _install(VENV, "decoders", next(folder.glob("*.whl")))
    return python


def export_python(*extra_groups: str) -> Path:
    """The Python that has PyTorch, which is too large to give to everyone."""
    with cache_lock("export"):
        if not _is_usable(_EXPORT_ENV):
            if shutil.which("micromamba"):
                _create_with_cpu_pytorch(_EXPORT_ENV)
            else:
                _create_venv(_EXPORT_ENV)
        for group in ("export", *extra_groups):
            _install(_EXPORT_ENV, group)
    return _EXPORT_ENV / "bin" / "python"


def paddle_python() -> Path:
    """The Python that has Paddle, which is as large."""
    return _python_with(_PADDLE_ENV, "paddle")


def packages_python(*extra_groups: str) -> Path:
    """The Python with users of ONNX Runtime, whose pins conflict with ours."""
    return _python_with(_PACKAGES_ENV, "packages", *extra_groups)


def binding_python(python: Path) -> Path:
    """A Python like `python`, with what the Python package builds on."""
    ask = (
        "import sysconfig; print(sysconfig.get_config_var('py_version_nodot'))"
    )
    done = capture(python, "-c", ask)
    if done.returncode != 0:
        raise DevError(f"{python} does not run:\n{done.stderr}")
    env = CACHE / f"python{done.stdout.strip()}"
    pins = _pins("test")
    with cache_lock(env.name):
        if not _is_usable(env):
            run(python, "-m", "venv", "--clear", env, to_stderr=True)
        needed = (f"{name}=={pins[name]}" for name in ("nanobind", "numpy"))
        # Debian's Meson needs distutils, which only setuptools has since 3.12.
        tools = (*needed, "setuptools")
        _pip(env / "bin" / "python", "install", "the build's packages", *tools)
    return env / "bin" / "python"


def install_for_arm(folder: Path, python_version: str) -> None:
    """Unpacks the Arm wheels of what the emulated tests import."""
    pins = _pins("test")
    wanted = [f"{name}=={pins[name]}" for name in _EMULATED_IMPORTS]
    stamp = folder / "installed.txt"
    if stamp.exists() and stamp.read_text().split() == wanted:
        return
    say(f"installing Arm wheels into {folder}")
    _pip(
        *(venv_python(), "install", "the Arm wheels", "--only-binary=:all:"),
        *(f"--platform=manylinux_2_{glibc}_aarch64" for glibc in range(17, 37)),
        *(f"--python-version={python_version}", f"--target={folder}"),
        *("--upgrade", *wanted),
    )
    stamp.write_text("\n".join(wanted))


def wheel_python(version: str) -> Path:
    """The Python that builds the wheel for `version`, such as "3.12"."""
    env = CACHE / f"wheel-python{version}"
    with cache_lock(env.name):
        if not _is_usable(env):
            create_conda_env(env, f"python={version}", "pip")
        _install(env, "wheel")
    return env / "bin" / "python"


def _python_with(env: Path, *groups: str) -> Path:
    with cache_lock(env.name):
        if not _is_usable(env):
            _create_venv(env)
        for group in groups:
            _install(env, group)
    return env / "bin" / "python"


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
    pins = _pins("export")
    # The same version as ours, so that it can import the built package.
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    create_conda_env(
        *(env, f"python={python}", "pip"),
        f"pytorch-cpu={pins['torch']}",
        f"torchvision={pins['torchvision']}",
    )


def create_conda_env(env: Path, *arguments: str) -> None:
    """Replaces `env` by one with these packages of conda-forge."""
    if not shutil.which("micromamba"):
        raise DevError("conda-forge's packages need micromamba on the path")
    say(f"creating {env}")
    shutil.rmtree(env, ignore_errors=True)
    done = capture(
        *("micromamba", "create", "--yes", "--prefix", env),
        *("--override-channels", "--channel", "conda-forge", *arguments),
    )
    if done.returncode == 0:
        return
    # These are curl's numbers for an unknown proxy, an unknown host, a refused
    # connection and a timeout.
    if cause := re.search(r"Download error \((5|6|7|28)\).*", done.stderr):
        raise UnreachableError(f"cannot reach conda-forge: {cause[0]}")
    raise DevError(f"micromamba could not create {env}:\n{done.stderr}")


def _pins(group: str) -> dict[str, str]:
    lines = (_REQUIREMENTS / f"{group}.txt").read_text().splitlines()
    return dict(line.split("==") for line in lines if "==" in line)


def _install(env: Path, group: str, *wheels: Path) -> None:
    requirements = _REQUIREMENTS / f"{group}.txt"
    installed = env / f"installed-{group}.txt"
    if installed.exists() and installed.read_text() == requirements.read_text():
        return
    say(f"installing {requirements.relative_to(ROOT)} into {env}")
    pip_install(env / "bin" / "python", requirements, *wheels)
    shutil.copyfile(requirements, installed)


def pip_install(python: Path, requirements: Path, *wheels: Path) -> None:
    """Raises UnreachableError if pip failed for want of a package index."""
    options = ("--no-compile", "-r", requirements)
    _pip(python, "install", requirements.name, *options, *wheels)


def pip_download(requirement: str, folder: Path) -> None:
    """Saves one wheel, without its dependencies. Raises like `pip_install`."""
    options = ("--no-deps", "--only-binary=:all:", "--dest", folder)
    _pip(Path(sys.executable), "download", requirement, *options, requirement)


def _pip(python: Path, command: str, what: str, *arguments: Argument) -> None:
    with tempfile.NamedTemporaryFile("r", errors="replace") as log:
        if succeeds(
            *(python, "-m", "pip", command, "--quiet", "--progress-bar=off"),
            *(f"--log={log.name}", *arguments),
            to_stderr=True,
        ):
            return
        if _reached_no_index(log.read()):
            raise UnreachableError(
                f"cannot reach the package index to {command} {what}"
            )
    raise DevError(f"pip could not {command} {what}")


def _reached_no_index(log: str) -> bool:
    """Reads pip's log, because its exit status is the same for every error."""
    no_connection = (
        r"Could not fetch URL .*"
        r"(NewConnection|NameResolution|ConnectTimeout|Proxy)Error"
    )
    answer = r"Fetched page http|Could not fetch URL .* (Client|Server) Error"
    was_forbidden = "Ignoring indexes" in log  # By PIP_NO_INDEX.
    return (
        "No matching distribution" in log
        and not re.search(answer, log)
        and (was_forbidden or re.search(no_connection, log) is not None)
    )
