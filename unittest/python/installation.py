"""Fixtures that use what `meson install` gives, as a user does."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
COMPILERS = {
    "c": [*shlex.split(os.environ.get("CC", "cc")), "-std=c99", *STRICT],
    "cpp": [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++17", *STRICT],
}


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def user_env(build_dir, library_path, tmp_path_factory):
    """The environment of a user of an installation that has been moved."""
    root = tmp_path_factory.mktemp("root")
    output_of(
        "meson", "install", "-C", build_dir, "--no-rebuild", "--destdir", root
    )
    (pkg_config,) = root.rglob("gearshift.pc")
    (command,) = root.rglob("bin/gearshift")
    (package,) = root.rglob("py.typed")
    return {
        **os.environ,
        "PKG_CONFIG_LIBDIR": str(pkg_config.parent),
        "LD_LIBRARY_PATH": str(pkg_config.parents[1]),
        "PYTHONPATH": str(package.parents[1]),
        "PATH": f"{command.parent}:{os.environ['PATH']}",
    }


@pytest.fixture
def as_user(user_env, source_dir, tmp_path):
    """Runs source code in a folder that holds the demo's model."""
    shutil.copy(source_dir / "examples/digits/digits.onnx", tmp_path)
    options = {"cwd": tmp_path, "env": user_env}

    def run(language, code, *arguments):
        if language == "python":
            return output_of(sys.executable, "-c", code, **options)
        if language == "sh":
            return output_of("sh", "-ec", code, **options)
        flags = output_of(
            "pkg-config", "--cflags", "--libs", "gearshift", **options
        )
        source = tmp_path / f"main.{language}"
        source.write_text(code)
        output_of(*COMPILERS[language], source, *flags.split(), **options)
        return output_of("./a.out", *arguments, **options)

    return run
