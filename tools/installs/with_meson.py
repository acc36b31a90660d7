"""`meson install`, after which the sources go and the installation is moved."""

import shlex
import shutil
from pathlib import Path

from tools.build import SHARED_CCACHE
from tools.installs.checks import C_EXAMPLE, MODEL, classify, expect
from tools.paths import ROOT
from tools.process import DevError, core_count, run

_CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(user C)
find_package(gearshift 0...<0.1 QUIET)
if(gearshift_FOUND)
  message(FATAL_ERROR "took a version above the range")
endif()
find_package(gearshift 0.1...<999 REQUIRED)
add_executable(classify classify_digits.c)
target_link_libraries(classify gearshift::gearshift)
set_target_properties(classify PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS classify DESTINATION .)
get_target_property(type gearshift::gearshift TYPE)
if(type STREQUAL SHARED_LIBRARY)
  install(IMPORTED_RUNTIME_ARTIFACTS gearshift::gearshift DESTINATION .)
endif()
"""


def _install_and_move(folder: Path, *options: str) -> Path:
    """Returns the new prefix, where the command must still have its modules."""
    source, build = folder / "source", folder / "source" / "build"
    env = {**SHARED_CCACHE, "CCACHE_BASEDIR": str(source)}
    run("git", "clone", "--quiet", ROOT, source)
    run(
        *("meson", "setup", f"--prefix={folder}/old", "--libdir=lib"),
        *("-Dwerror=true", "-Dtests=disabled", *options),
        *(build, source),
        env=env,
    )
    run("ninja", "-C", build, f"-j{core_count()}", env=env)
    run("meson", "install", "--quiet", "--no-rebuild", "-C", build)
    # ./dev has provided MPI, so there is at least that module.
    version = expect("mpi", folder, build / "gearshift", "--version")
    shutil.rmtree(source)
    prefix = (folder / "old").rename(folder / "new")
    expect(version, folder, prefix / "bin/gearshift", "--version")
    expect("match", folder, prefix / "bin/gearshift", "verify", MODEL)
    return prefix


def _link_with_pkg_config(prefix: Path, *options: str) -> Path:
    search = f"PKG_CONFIG_PATH={shlex.quote(f'{prefix}/lib/pkgconfig')}"
    flags = f"pkg-config {' '.join(options)} --cflags --libs gearshift"
    command = (
        f"cc {shlex.quote(str(C_EXAMPLE))} -o classify "
        f'$({search}:"$PKG_CONFIG_PATH" {flags}) $LDFLAGS'
    )
    expect("", prefix.parent, "sh", "-ec", command)
    return prefix.parent / "classify"


def _ship_with_cmake(prefix: Path) -> None:
    """Deletes the installation before it runs what CMake has shipped."""
    project, shipped = prefix.parent / "user", prefix.parent / "shipped"
    project.mkdir()
    shutil.copy(C_EXAMPLE, project)
    (project / "CMakeLists.txt").write_text(_CMAKE_PROJECT)
    expect("", project, "cmake", "-B", "b", f"-DCMAKE_PREFIX_PATH={prefix}")
    expect("", project, "cmake", "--build", "b")
    expect("", project, "cmake", "--install", "b", "--prefix", shipped)
    shutil.rmtree(prefix)
    classify(shipped / "classify")


def moved(folder: Path) -> None:
    prefix = _install_and_move(folder)
    classify(_link_with_pkg_config(prefix), f"LD_LIBRARY_PATH={prefix}/lib")
    _ship_with_cmake(prefix)


def static(folder: Path) -> None:
    prefix = _install_and_move(folder, "-Ddefault_library=static")
    program = _link_with_pkg_config(prefix, "--static")
    if "libgearshift" in expect("libc.so", folder, "ldd", program):
        raise DevError("the program needs the shared library")
    classify(program)
    _ship_with_cmake(prefix)
