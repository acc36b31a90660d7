"""Makes a peer see a processor that ends at AVX2, without VNNI.

Neither peer has a setting that does so. Both ask the instruction CPUID, which
`cap_to_avx2.cc` answers in their place.
"""

import ctypes
import importlib.metadata
import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tools.paths import BUILD, CACHE
from tools.process import cache_lock

_CORE = "onnxruntime.capi.onnxruntime_pybind11_state"
_PROVIDERS = "libonnxruntime_providers_shared.so"
_CPUID = b"\x0f\xa2"
_UNDEFINED = b"\x0f\x0b"


def _call(function: str) -> bool:
    library = ctypes.CDLL(str(BUILD / "bench" / "libcap_to_avx2.so"))
    call = getattr(library, function)
    call.restype = ctypes.c_bool
    return bool(call())


def cap_by_trapping() -> None:
    """Caps whatever is loaded next, even code that it generates."""
    if not _call("TrapCpuid"):
        raise RuntimeError("cannot be capped: this machine cannot trap CPUID")


def cap_onnxruntime() -> None:
    """Loads a copy of its core in which CPUID is an undefined instruction.

    That works on the many machines that cannot trap CPUID.
    """
    package = importlib.metadata.distribution("onnxruntime")
    (core,) = Path(str(package.locate_file("onnxruntime/capi"))).glob(
        "onnxruntime_pybind11_state*.so"
    )
    copy = CACHE / "capped" / package.version / core.name
    with cache_lock("capped"):
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            partial = copy.with_suffix(".partial")
            partial.write_bytes(_without_cpuid(core))
            # The core warns unless it finds this library beside itself.
            shutil.copy(core.with_name(_PROVIDERS), copy.parent)
            partial.replace(copy)
    spec = importlib.util.spec_from_file_location(_CORE, copy)
    if spec is None or not _call("AnswerUndefinedAsCpuid"):
        raise RuntimeError("cannot be capped")
    sys.modules[_CORE] = importlib.util.module_from_spec(spec)
    if spec.loader is not None:
        spec.loader.exec_module(sys.modules[_CORE])


def _without_cpuid(library: Path) -> bytes:
    listing = subprocess.run(
        ["objdump", "--disassemble", "--no-show-raw-insn", library],
        capture_output=True,
        check=True,
    ).stdout
    code = bytearray(library.read_bytes())
    for address in re.findall(rb"^ *([0-9a-f]+):\tcpuid", listing, re.M):
        place = slice(int(address, 16), int(address, 16) + len(_CPUID))
        if code[place] != _CPUID:
            raise RuntimeError(
                "cannot be capped: its code is not at its address"
            )
        code[place] = _UNDEFINED
    return bytes(code)
