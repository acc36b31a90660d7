"""./dev gpu-bundle: one folder that tests and times Gearshift on a GPU host."""

import re
import shutil
from pathlib import Path

from tools.build import build
from tools.paths import BUILD
from tools.process import DevError, capture, run, say

_MODULE = "libgearshift_cuda.so"
# Where each goes in the bundle, and the Ninja target that makes it.
_BUILT = {
    "gearshift": "gearshift",
    "cuda_test": "unittest/engine/cuda/cuda_test",
    "conformance_test": "unittest/engine/conformance/conformance_test",
    _MODULE: _MODULE,
}
_NVIDIA = r"lib(cu(da|blas|dnn)|nv)"
_SYSTEM = r"ld-|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so"
_MAX_BYTES = 50_000_000


def _libraries(program: Path) -> dict[str, Path]:
    """Those that `program` needs and a GPU host may lack, by name."""
    found = re.findall(r"(\S+) => (/.*) \(", capture("ldd", program).stdout)
    return {
        name: Path(path)
        for name, path in found
        if not re.match(f"{_NVIDIA}|{_SYSTEM}", Path(name).name)
    }


def make_bundle() -> None:
    build.configure_everything()
    names = {target["name"] for target in build.introspect("targets")}
    if "gearshift_cuda" not in names:
        raise DevError(
            "build/ has no CUDA module: it needs -Dcuda=enabled, and the CUDA "
            "toolkit with cuBLASLt, cuDNN and NVRTC"
        )
    version = build.introspect("projectinfo")["version"]
    built = {**_BUILT, "libgearshift.so": f"libgearshift.so.{version}"}
    build.compile_targets(*built.values())

    folder = BUILD / "gpu-bundle"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "lib").mkdir(parents=True)
    for name, target in built.items():
        run("strip", "--strip-unneeded", "-o", folder / name, BUILD / target)
        for library, path in _libraries(BUILD / target).items():
            shutil.copyfile(path, folder / "lib" / library)
    shutil.copy(Path(__file__).with_name("run.sh"), folder)
    package = folder / "tools" / "gpu_bundle"
    package.mkdir(parents=True)
    (package.parent / "__init__.py").touch()
    for name in ("__init__.py", "benchmark.py", "networks.py"):
        shutil.copy(Path(__file__).with_name(name), package)

    size = sum(p.stat().st_size for p in folder.rglob("*") if p.is_file())
    if size > _MAX_BYTES:
        raise DevError(f"{folder} has {size} bytes, over {_MAX_BYTES}")
    say(f"copy {folder} ({size / 1e6:.0f} MB) to the GPU host and run run.sh")
