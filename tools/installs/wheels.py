"""The wheels: on each Python, on the oldest system, and among other code."""

import re
from pathlib import Path

from tools import manylinux
from tools.installs.checks import MODEL, RUN_FROM_PYTHON, expect, run_package
from tools.paths import ROOT
from tools.process import DevError, run, say
from tools.python_envs import create_conda_env, wheel_python
from tools.wheel import PYTHONS, binaries_in, build_distributions

_NOTICES = (
    *("abseil", "cli11", "dlpack", "fmtlib", "gcc-runtime", "highway"),
    *("nanobind", "nlohmann_json", "protobuf", "re2", "robin_map", "spdlog"),
    *("unicode", "xxhash"),
)
_OWN_SYMBOL = re.compile(r"Gs[A-Z]|_ZNK?2ge2v2|PyInit__native|k?Gearshift")
_BUNDLED_SYMBOL = re.compile(r"absl|protobuf|3re2|3hwy|spdlog|3fmt|XXH")

# Text goes through the C++ runtime's Unicode, and through RE2's tables.
_WITH_TEXT = r"""
b = gearshift.Builder()
x = b.input("\xe9", "string", [2])
b.output("y", b.op("MatchRegex", x, pattern="\\p{Greek}+|\xe9"))
b.build().save("text.getxt")
y = gearshift.load("text.getxt").compile().run({"\xe9": ["\u03b1", "a"]})["y"]
print(y.tolist())
print(open("/proc/self/maps").read())
"""
# Imports in the order given, with everybody's symbols visible to the others.
_AMONG_PEERS = """
import importlib, os, sys
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
for name in sys.argv[2:]:
    importlib.import_module(name)
import gearshift, numpy, onnx, onnxruntime
gearshift.load(sys.argv[1]).save("saved.onnx")
onnx.checker.check_model("saved.onnx", full_check=True)
feeds = {"image": numpy.random.default_rng(0).random((3, 1, 8, 8), "f")}
ours = gearshift.load("saved.onnx").compile(threads=2).run(feeds)["logits"]
(theirs,) = onnxruntime.InferenceSession(sys.argv[1]).run(["logits"], feeds)
print("equal:", numpy.allclose(ours, theirs, atol=1e-4))
"""
# With two C++ runtimes, the plug-in's would count the exception for ever.
_THROWING_PLUGIN = """
#include <exception>
#include <stdexcept>
#include "gearshift/extension.h"
ge::Status ge::ext::InitPlugin() { throw std::runtime_error("on purpose"); }
extern "C" int Uncaught() { return std::uncaught_exceptions(); }
"""
_WITH_PLUGINS = """
import ctypes, gearshift
gearshift.load_plugin("example.so")
model = gearshift.load("repeat.getxt").compile()
print(model.run({"x": [[1, 2]]})["y"].tolist())
try:
    gearshift.load_plugin("throwing.so")
except gearshift.Error as error:
    print("on purpose" in str(error), ctypes.CDLL("./throwing.so").Uncaught())
"""


def _install(python: Path, wheel: Path, venv: Path) -> Path:
    """Returns the installed package's folder."""
    run(python, "-m", "venv", venv)
    pip = (venv / "bin/pip", "install", "--no-compile", wheel)
    expect("Successfully installed", venv, *pip)
    run_package(venv / "bin")
    say(f"ran {wheel.name} on {expect('', venv, python, '-V').strip()}")
    (package,) = venv.glob("lib/*/site-packages/gearshift")
    return package


def _check_contents(package: Path) -> None:
    needed = [f"gearshift/notices/{name}.txt" for name in _NOTICES]
    needed += ["gearshift-*/licenses/LICENSE", "gearshift/libgearshift_mpi.so"]
    for pattern in needed:
        if not list(package.parent.glob(pattern)):
            raise DevError(f"the wheel lacks {pattern}")
    for binary in binaries_in(package):
        if "PATH)" in expect("NEEDED", package, "readelf", "-d", binary):
            raise DevError(f"{binary.name} has a search path")
        _check_symbols(binary)


def _check_symbols(binary: Path) -> None:
    """It neither offers a bundled library nor takes it from the host."""
    listing = expect(" U ", binary.parent, "nm", "-D", "--extern-only", binary)
    for line in listing.splitlines():
        kind, name = line.split()[-2:]
        # A program has copies of the system's variables, with their versions.
        if kind in "Uwv" or "@" in name:
            is_wrong = _BUNDLED_SYMBOL.search(name) is not None
        else:
            is_wrong = _OWN_SYMBOL.match(name) is None
        if is_wrong:
            raise DevError(f"{binary.name} shares {name} with its host")


def _check_oldest_system(package: Path, venv: Path) -> None:
    oldest = manylinux.ON_OLDEST_SYSTEM
    command = package / "gearshift-command"
    expect("match", venv, *oldest, command, "verify", MODEL)
    script = RUN_FROM_PYTHON + _WITH_TEXT
    python = (*oldest, venv / "bin/python", "-c", script)
    maps = expect("(3, 10)\n[True, False]", venv, *python)
    loaded = set(re.findall(r"/(libc[-.]\S+|libstdc\+\+\S+)", maps))
    if loaded != {"libc-2.28.so", "libstdc++.so.6.0.24"}:
        raise DevError(f"expected the oldest libraries, got {sorted(loaded)}")


def _check_among_peers(venv: Path) -> None:
    expect("", venv, venv / "bin/pip", "install", "onnx", "onnxruntime")
    python = ("ORT_DISABLE_TELEMETRY=1", venv / "bin/python")
    names = ["gearshift", "onnx", "onnxruntime"]
    for order in (names, names[::-1]):
        expect("equal: True", venv, *python, "-c", _AMONG_PEERS, MODEL, *order)


def _check_plugins(package: Path, venv: Path) -> None:
    """The system's compiler builds them."""
    (venv / "throwing.cc").write_text(_THROWING_PLUGIN)
    (venv / "repeat.getxt").write_text(
        "x: f32[n,2]; y = com.example.Repeat(x, times=2, factor=3)"
    )
    # The extension has the library's name, and so stands in for it.
    (library,) = package.glob("_native.*.so")
    headers = (f"-I{ROOT}", f"-I{ROOT}/api/include")
    for source, plugin in (
        (ROOT / "unittest/python/example_plugin.cc", "example.so"),
        (venv / "throwing.cc", "throwing.so"),
    ):
        run(
            *("c++", "-std=c++17", "-shared", "-fPIC", source, library),
            *(*headers, "-o", venv / plugin),
        )
    printed = "[[3.0, 6.0], [3.0, 6.0]]\nTrue 0\n"
    expect(printed, venv, venv / "bin/python", "-c", _WITH_PLUGINS)
    command = (venv / "bin/gearshift", "verify", "repeat.getxt")
    expect("match", venv, *command, "--plugin", "example.so")


def check_wheels(wheels: list[Path], folder: Path) -> None:
    """`wheels` has one for each of `PYTHONS`."""
    for version, wheel in zip(PYTHONS, wheels, strict=True):
        venv = folder / version
        package = _install(wheel_python(version), wheel, venv)
        _check_contents(package)
        _check_oldest_system(package, venv)
        _check_plugins(package, venv)
    _check_among_peers(folder / PYTHONS[-1])
    create_conda_env(folder / "newest", "python")
    _install(folder / "newest/bin/python", wheels[-1], folder / "later")


def from_wheels(folder: Path) -> None:
    _, *wheels = build_distributions()
    check_wheels(wheels, folder)
