"""A compiler and static libraries whose output runs with glibc 2.28.

The compiler and the old C library come from conda-forge. The libraries are
built from Debian 12's sources, so a wheel holds the tested versions.
"""

import json
import os
import platform
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tools.paths import CACHE
from tools.process import DevError, cache_lock, capture, core_count, say
from tools.python_envs import create_conda_env, wheel_python

TAG = "manylinux_2_28_x86_64"

_HOME = CACHE / "manylinux"
_COMPILER = _HOME / "compiler"
_RUNTIME = _HOME / "runtime"
_PROTOC = _HOME / "protoc"
_LIBRARIES = _HOME / "libraries"
_TRIPLE = "x86_64-conda-linux-gnu"
_SYSROOT = _COMPILER / _TRIPLE / "sysroot"

# The licence of each library whose code is in a wheel, as NAME.txt.
NOTICES = _LIBRARIES / "notices"
# After `env`, runs a program on the oldest libraries that the tag allows.
ON_OLDEST_SYSTEM = (
    # The search path of a Python from conda-forge may hold a newer one.
    f"LD_PRELOAD={_RUNTIME}/lib/libstdc++.so.6",
    str(_SYSROOT / "lib64/ld-linux-x86-64.so.2"),
    *("--inhibit-cache", "--library-path"),
    f"{_SYSROOT}/lib64:{_RUNTIME}/lib:{_LIBRARIES}/lib",
)

_COMPILER_PACKAGES = ("gxx_impl_linux-64=12.4.0", "sysroot_linux-64=2.28")
# GCC 7's have exactly the symbol versions that the tag allows.
_RUNTIME_PACKAGES = ("--no-deps", "libstdcxx-ng=7.5.0", "libgcc-ng=7.5.0")
_PROTOC_PACKAGES = ("libprotobuf=3.21.12",)
_HEADER_PACKAGES = ("cli11=2.3.2", "dlpack=0.8", "nlohmann_json=3.11.2")
# The tag lets a wheel use the system's zlib.
_ZLIB_PACKAGES = ("zlib=1.2.13", "libzlib=1.2.13")

_DEBIAN_SOURCE = (
    "{kind} [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
    "http://deb.debian.org/debian bookworm main\n"
)
# Source packages in the order of building, with their options for CMake.
_BUILT = {
    "abseil": (),
    "fmtlib": ("FMT_DOC=OFF", "FMT_TEST=OFF"),
    "highway": (
        "HWY_ENABLE_CONTRIB=OFF",
        "HWY_ENABLE_EXAMPLES=OFF",
        "HWY_ENABLE_TESTS=OFF",
    ),
    "protobuf": (
        "protobuf_BUILD_PROTOC_BINARIES=OFF",
        "protobuf_BUILD_TESTS=OFF",
        "protobuf_WITH_ZLIB=OFF",
    ),
    "re2": ("RE2_BUILD_TESTING=OFF",),
    "spdlog": ("SPDLOG_BUILD_EXAMPLE=OFF", "SPDLOG_FMT_EXTERNAL=ON"),
    "xxhash": ("XXHASH_BUILD_XXHSUM=OFF",),
}
_FLAGS = "-O2 -DNDEBUG -fPIC -fvisibility=hidden -ffunction-sections"
_CMAKE_OPTIONS = (
    "BUILD_SHARED_LIBS=OFF",
    "BUILD_TESTING=OFF",
    "CMAKE_BUILD_TYPE=None",
    "CMAKE_CXX_STANDARD=17",
    f"CMAKE_C_FLAGS={_FLAGS}",
    f"CMAKE_CXX_FLAGS={_FLAGS}",
    "CMAKE_INSTALL_LIBDIR=lib",
    f"CMAKE_INSTALL_PREFIX={_LIBRARIES}",
)


def tool(name: str) -> Path:
    """One of the compiler's programs, such as g++ or strip."""
    return _COMPILER / "bin" / f"{_TRIPLE}-{name}"


def build_environment() -> dict[str, str]:
    """Provides everything, and returns the variables that make Meson use it."""
    if platform.machine() != "x86_64":
        raise DevError(f"wheels are built on x86_64, not {platform.machine()}")
    recipe = (_COMPILER_PACKAGES, _HEADER_PACKAGES, _ZLIB_PACKAGES, _BUILT)
    with cache_lock(_HOME.name):
        for folder, packages in (
            (_COMPILER, _COMPILER_PACKAGES),
            (_RUNTIME, _RUNTIME_PACKAGES),
            (_PROTOC, _PROTOC_PACKAGES),
        ):
            create = partial(create_conda_env, folder, *packages)
            _provide(folder, packages, create)
        _write_linker_scripts()
        _provide(_LIBRARIES, (recipe, _CMAKE_OPTIONS), _make_libraries)
    return _variables()


def _variables() -> dict[str, str]:
    # The system's folders come last, for MPI.
    search = [f"{_LIBRARIES}/{name}/pkgconfig" for name in ("lib", "share")]
    search += filter(None, [os.environ.get("PKG_CONFIG_PATH")])
    return {
        "CC": f"ccache {tool('gcc')}",
        "CXX": f"ccache {tool('g++')}",
        "AR": str(tool("ar")),
        "CFLAGS": "",
        "CXXFLAGS": "",
        "CPPFLAGS": f"-isystem {_LIBRARIES}/include",
        "LDFLAGS": f"-L{_RUNTIME}/scripts",
        "PATH": f"{_PROTOC}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": ":".join(search),
    }


def _provide(folder: Path, recipe: object, make: Callable[[], None]) -> None:
    """Makes `folder`, unless it has been made whole by the same recipe."""
    record = folder / "recipe.txt"
    if not record.exists() or record.read_text() != repr(recipe):
        make()
        record.write_text(repr(recipe))


def _write_linker_scripts() -> None:
    """Makes the linker take from GCC 12's archives only what GCC 7 lacks.

    The rest is the host's at run time. So a process has one C++ runtime, and
    exceptions pass between Gearshift and plug-ins as they usually do.
    """
    scripts = _RUNTIME / "scripts"
    scripts.mkdir(exist_ok=True)
    for shared, archive in (
        ("libstdc++.so.6", "libstdc++.a"),
        ("libgcc_s.so.1", "libgcc.a"),
    ):
        script = f'GROUP("{_RUNTIME}/lib/{shared}" -l:{archive})\n'
        (scripts / Path(shared).stem).write_text(script)


def _make_libraries() -> None:
    packages = (*_HEADER_PACKAGES, *_ZLIB_PACKAGES)
    create_conda_env(_LIBRARIES, "--no-deps", *packages)
    NOTICES.mkdir()
    _copy_conda_notices()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        _fetch_sources(folder)
        _generate_re2_tables(folder)
        for name in _BUILT:
            say(f"building {name} for the wheels")
            (source,) = folder.glob(f"{name}-*/")
            _build(name, source)


def _copy_conda_notices() -> None:
    for package in _HEADER_PACKAGES:
        name = package.split("=")[0]
        (record,) = _LIBRARIES.glob(f"conda-meta/{name}-*.json")
        unpacked = Path(json.loads(record.read_text())["link"]["source"])
        (licence,) = unpacked.glob("info/licenses/LICENSE*")
        shutil.copyfile(licence, NOTICES / f"{name}.txt")
    exception = _COMPILER / "share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION"
    shutil.copyfile(exception, NOTICES / "gcc-runtime.txt")


def _fetch_sources(folder: Path) -> None:
    """Leaves the system's own lists of packages alone."""
    (folder / "lists/partial").mkdir(parents=True)
    lines = (_DEBIAN_SOURCE.format(kind=kind) for kind in ("deb", "deb-src"))
    (folder / "sources.list").write_text("".join(lines))
    apt = (
        "apt-get",
        f"-oDir::Etc::SourceList={folder}/sources.list",
        "-oDir::Etc::SourceParts=-",
        f"-oDir::State::Lists={folder}/lists",
        f"-oDir::Cache={folder}",
        "-oDebug::NoLocking=true",
    )
    _quietly(folder, *apt, "update")
    _quietly(folder, *apt, "source", "--only-source", *_BUILT)
    _quietly(folder, *apt, "download", "unicode-data")


def _generate_re2_tables(folder: Path) -> None:
    """Debian's sources leave out the files that scripts write."""
    (archive,) = folder.glob("unicode-data_*.deb")
    _quietly(folder, "dpkg-deb", "--extract", archive.name, ".")
    notice = folder / "usr/share/doc/unicode-data/copyright"
    shutil.copyfile(notice, NOTICES / "unicode.txt")
    (source,) = folder.glob("re2-*/")
    reader, data = source / "re2/unicode.py", "/usr/share/unicode"
    reader.write_text(reader.read_text().replace(data, f"{folder}{data}"))
    tables = ("perl_groups", "unicode_casefold", "unicode_groups")
    # The scripts import six.
    search = f"PATH={wheel_python('3.12').parent}:{os.environ['PATH']}"
    targets = (f"re2/{name}.cc" for name in tables)
    _quietly(source, search, "make", "REBUILD_TABLES=1", *targets)


def _build(name: str, source: Path) -> None:
    options = (f"-D{option}" for option in (*_CMAKE_OPTIONS, *_BUILT[name]))
    project = "cmake_unofficial" if name == "xxhash" else "."
    _quietly(source, "cmake", "-GNinja", "-S", project, "-B", "out", *options)
    _quietly(source, "ninja", "-C", "out", f"-j{core_count()}", "install")
    _complete(name, source)
    # Debian's file adds the notices that are spread over the sources.
    files = [*sorted(source.glob("LICENSE*")), source / "debian/copyright"]
    notice = b"\n".join(file.read_bytes() for file in files)
    (NOTICES / f"{name}.txt").write_bytes(notice)


def _complete(name: str, source: Path) -> None:
    """Installs what CMake has left out, and mends what it got wrong."""
    package_files = _LIBRARIES / "lib/pkgconfig"
    if name == "highway":  # The rest of contrib takes minutes, and is not used.
        math = "hwy/contrib/math"
        shutil.copytree(source / math, _LIBRARIES / "include" / math)
    elif name == "re2":
        text = (source / "re2.pc").read_text()
        for key, folder in (("@includedir@", "include"), ("@libdir@", "lib")):
            text = text.replace(key, str(_LIBRARIES / folder))
        (package_files / "re2.pc").write_text(text)
    elif name == "xxhash":
        file = package_files / "libxxhash.pc"
        file.write_text(file.read_text().replace("=/usr", f"={_LIBRARIES}"))
        # Gearshift names the faster hashes weakly, so the linker takes them
        # only if they share an object with the plain ones.
        gcc = (str(tool("gcc")), *_FLAGS.split(), "-r", "-o", "whole.o")
        _quietly(source, *gcc, "xxhash.c", "xxh_x86dispatch.c")
        archive = _LIBRARIES / "lib/libxxhash.a"
        archive.unlink()
        _quietly(source, str(tool("ar")), "rcs", str(archive), "whole.o")


def _quietly(folder: Path, *command: str) -> None:
    variables = {**_variables(), "CCACHE_BASEDIR": str(folder)}
    settings = (f"{name}={value}" for name, value in variables.items())
    done = capture("env", *settings, *command, cwd=folder)
    if done.returncode != 0:
        raise DevError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
