"""Fixtures that locate what the build made.

The build folder is build/ in the checkout, or $GEARSHIFT_BUILD_DIR.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from installation import as_user, user_env  # noqa: F401
from seeds import Seeds

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GEARSHIFT_BUILD_DIR", ROOT / "build")).resolve()

# The built gearshift package, then tools/ and bench/.
sys.path[:0] = [str(BUILD / "python"), str(ROOT)]


def pytest_addoption(parser):
    parser.addoption("--seeds", metavar="FOLDER", help="see seeds.py")


def pytest_configure(config):
    if folder := config.getoption("--seeds"):
        config.pluginmanager.register(Seeds(folder))


def _built(name):
    path = BUILD / name
    if not path.exists():
        pytest.fail(f"{path} is missing: run ./dev build", pytrace=False)
    return path


@pytest.fixture(scope="session")
def source_dir():
    return ROOT


@pytest.fixture(scope="session")
def build_dir():
    return _built("build.ninja").parent


@pytest.fixture(scope="session")
def library_path():
    return _built("libgearshift.so")


@pytest.fixture(scope="session")
def cli_path():
    return _built("gearshift")


@pytest.fixture(scope="session")
def cli(cli_path):
    """Runs `gearshift ARGS...` and returns the CompletedProcess, as text.

    Fails the test unless the exit status is `status` (None accepts any).
    Other keywords go to subprocess.run.
    """

    def run(*args, status=0, timeout=300, **options):
        done = subprocess.run(
            [cli_path, *map(str, args)],
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
            **options,
        )
        assert status in (None, done.returncode), done.stderr
        return done

    return run
