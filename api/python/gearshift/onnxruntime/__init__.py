"""ONNX Runtime's inference API, on Gearshift.

import gearshift.onnxruntime as ort

`install()`, or `python -m gearshift.onnxruntime`, makes it stand in for
`onnxruntime` in code that is not yours.
"""

from gearshift.onnxruntime import capi as capi
from gearshift.onnxruntime._binding import IOBinding
from gearshift.onnxruntime._environment import (
    API_VERSION,
    create_and_register_allocator,
    disable_telemetry_events,
    enable_telemetry_events,
    get_build_info,
    get_version_string,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_global_thread_pool_sizes,
    set_seed,
)
from gearshift.onnxruntime._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    OrtAllocatorType,
    OrtArenaCfg,
    OrtMemoryInfo,
    OrtMemType,
    RunOptions,
    SessionOptions,
)
from gearshift.onnxruntime._providers import (
    get_all_providers,
    get_available_providers,
    get_device,
)
from gearshift.onnxruntime._real import FallbackWarning
from gearshift.onnxruntime._session import InferenceSession
from gearshift.onnxruntime._signature import ModelMetadata, NodeArg
from gearshift.onnxruntime._stand_in import install
from gearshift.onnxruntime._values import OrtValue

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "FallbackWarning",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtAllocatorType",
    "OrtArenaCfg",
    "OrtMemType",
    "OrtMemoryInfo",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "create_and_register_allocator",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "install",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
]
__version__: str = API_VERSION
version = API_VERSION
package_name = "onnxruntime"
