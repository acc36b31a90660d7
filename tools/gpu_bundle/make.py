"""./dev gpu-bundle: one folder that tests and times Gearshift on a GPU host."""

import re
import shutil
from pathlib import Path

from tools.build import Build, build
from tools.paths import BUILD, ROOT
from tools.process import DevError, capture, run, say
from tools.python_envs import binding_python

_TESTS = "unittest/engine/cuda/cuda_test"
_MODULES = ("libgearshift_cuda.so", "libgearshift_nccl.so")
_NVIDIA = r"lib(cu(da|blas|dnn)|nv|nccl)"
_SYSTEM = r"ld-|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so"
_MAX_BYTES = 38_000_000


def _libraries(program: Path) -> dict[str, Path]:
    """Those that `program` needs and a GPU host may lack, by name."""
    found = re.findall(r"(\S+) => (/.*) \(", capture("ldd", program).stdout)
    return {
        name: Path(path)
        for name, path in found
        if not re.match(f"{_NVIDIA}|{_SYSTEM}", Path(name).name)
    }


def _build_package(python: Path | None) -> Path:
    """The Python package, for an interpreter of the version of `python`."""
    chosen = build
    if python is not None:
        interpreter = binding_python(python)
        folder = ROOT / f"build-{interpreter.parents[1].name}"
        chosen = Build(folder, python=interpreter)
        chosen.configure({"tests": "disabled", "python": "enabled"})
    chosen.compile_targets("python-package")
    return chosen.folder / "python" / "gearshift"


def make_bundle(python: Path | None) -> None:
    build.configure_everything()
    names = {target["name"] for target in build.introspect("targets")}
    if not {"gearshift_cuda", "gearshift_nccl"} <= names:
        raise DevError(
            "build/ lacks the CUDA or the NCCL module: they need MPI, NCCL, "
            "and the CUDA toolkit with cuBLASLt, cuDNN and NVRTC"
        )
    build.compile_targets(_TESTS, *_MODULES)

    folder = BUILD / "gpu-bundle"
    shutil.rmtree(folder, ignore_errors=True)
    package = folder / "gearshift"
    unused = shutil.ignore_patterns("__pycache__")
    shutil.copytree(_build_package(python), package, ignore=unused)
    # The tests and the package both find the modules beside themselves.
    for target in (_TESTS, *_MODULES):
        shutil.copy(BUILD / target, package)
    (folder / "lib").mkdir()
    for binary in (package / Path(_TESTS).name, *package.glob("*.so")):
        for library, path in _libraries(binary).items():
            shutil.copyfile(path, folder / "lib" / library)
        run("strip", "--strip-unneeded", binary)
    here = Path(__file__).parent
    scripts = shutil.ignore_patterns("__pycache__", "make.py", "run.sh")
    shutil.copytree(here, folder / "tools" / "gpu_bundle", ignore=scripts)
    (folder / "tools" / "__init__.py").touch()
    shutil.copy(here / "run.sh", folder)

    size = sum(p.stat().st_size for p in folder.rglob("*") if p.is_file())
    if size > _MAX_BYTES:
        raise DevError(f"{folder} has {size} bytes, over {_MAX_BYTES}")
    say(f"copy {folder} ({size / 1e6:.1f} MB) to the GPU host and run run.sh")
