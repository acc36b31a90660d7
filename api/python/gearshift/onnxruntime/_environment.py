"""The functions that concern the whole process."""

import functools
from typing import Literal

import gearshift
from gearshift.onnxruntime import _errors

# The release of ONNX Runtime whose API this follows.
API_VERSION = "1.32.0"

_LEVELS: tuple[Literal["debug", "info", "warning", "error", "off"], ...] = (
    "debug",
    "info",
    "warning",
    "error",
    "off",
)
_shared_threads = 0


def get_version_string() -> str:
    return API_VERSION


def get_build_info() -> str:
    return f"Gearshift {gearshift.__version__}, for ONNX Runtime {API_VERSION}"


def set_default_logger_severity(severity: int) -> None:
    """0 is verbose, 1 info, 2 warning, 3 error and 4 fatal."""
    if severity not in range(len(_LEVELS)):
        raise _errors.InvalidArgument.of(
            f"expected a severity from 0 to 4, got {severity}"
        )
    gearshift.set_log_level(_LEVELS[severity])


def set_global_thread_pool_sizes(
    intra_op_num_threads: int = 0, inter_op_num_threads: int = 0
) -> None:
    """Sizes the pool of the sessions without `use_per_session_threads`."""
    global _shared_threads
    _shared_threads = intra_op_num_threads
    shared_pool.cache_clear()


@functools.cache
def shared_pool() -> gearshift.WorkerPool:
    return gearshift.WorkerPool(_shared_threads)


def set_seed(seed: int) -> None:
    raise _errors.refusal_of(
        "set_seed", "give each random operator a seed in the model"
    )


def set_default_logger_verbosity(verbosity: int) -> None:
    """Has no effect, since the debug messages have one level."""


def disable_telemetry_events() -> None:
    """Has no effect, since Gearshift sends nothing anywhere."""


def enable_telemetry_events() -> None:
    """Has no effect, since Gearshift sends nothing anywhere."""


def preload_dlls(
    cuda: bool = True,
    cudnn: bool = True,
    msvc: bool = True,
    directory: str | None = None,
) -> None:
    """Has no effect, since CUDA's libraries are loaded when they are needed."""


def create_and_register_allocator(mem_info: object, arena_cfg: object) -> None:
    """Has no effect, since each session plans its own memory."""
