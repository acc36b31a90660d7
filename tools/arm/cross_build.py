"""The build folder for Arm, and the Python that runs what it makes."""

import shlex
from pathlib import Path

from tools.arm.sysroot import SYSROOT, provide_sysroot
from tools.build import Build
from tools.paths import ROOT
from tools.process import cache_lock
from tools.python_envs import install_for_arm

TRIPLE = "aarch64-linux-gnu"
BUILD = ROOT / "build-arm"
# Plain NEON, then with sdot, and then with smmla and bfloat16 too.
PROCESSORS = ("cortex-a72", "neoverse-n1", "max")
# QEMU_CPU in the environment names the processor.
QEMU = ("qemu-aarch64", "-L", str(SYSROOT))
# It starts itself through QEMU, so it runs as any other program does.
PYTHON = SYSROOT / "usr" / "bin" / "emulated-python"
_PYTHON_PACKAGES = SYSROOT / "usr" / "lib" / "python3" / "dist-packages"
_CROSS_FILE = SYSROOT / "cross.ini"


def _write_if_changed(path: Path, text: str) -> None:
    """Ninja sets the build up again whenever its cross file is newer."""
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def _provide_python() -> None:
    real = PYTHON.with_name("python3").resolve()
    command = shlex.join((*QEMU, "-0", str(PYTHON), str(real)))
    _write_if_changed(PYTHON, f'#!/bin/sh\nexec {command} "$@"\n')
    PYTHON.chmod(0o755)
    install_for_arm(_PYTHON_PACKAGES, real.name.removeprefix("python"))


def _write_cross_file() -> None:
    sysroot = f"--sysroot={SYSROOT}"
    folders = (f"lib/{TRIPLE}", "share")
    search = [f"{SYSROOT}/usr/{folder}/pkgconfig" for folder in folders]
    _write_if_changed(
        _CROSS_FILE,
        f"""\
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'

[binaries]
c = {["ccache", f"{TRIPLE}-gcc", sysroot]}
cpp = {["ccache", f"{TRIPLE}-g++", sysroot]}
ar = '{TRIPLE}-ar'
strip = '{TRIPLE}-strip'
pkgconfig = 'pkg-config'
python = '{PYTHON}'
exe_wrapper = {list(QEMU)}

[properties]
sys_root = '{SYSROOT}'
pkg_config_libdir = {search}
""",
    )


def arm_build() -> Build:
    """Configured, with the tests and the Python package but no module."""
    provide_sysroot()
    with cache_lock(SYSROOT.name):
        _provide_python()
        _write_cross_file()
    build = Build(
        BUILD,
        dict.fromkeys(("cuda", "mpi", "nccl"), "disabled"),
        # Without root, ./dev has pointed these at libraries for this machine.
        dict.fromkeys(
            ("CPPFLAGS", "LDFLAGS", "LIBRARY_PATH", "PKG_CONFIG_PATH"), ""
        ),
        cross_file=_CROSS_FILE,
    )
    build.configure({"tests": "enabled", "python": "enabled"})
    return build
