"""The options of sessions and runs."""

import enum
from dataclasses import dataclass, field
from typing import Any

from gearshift.onnxruntime import _errors
from gearshift.onnxruntime._environment import shared_pool


class _Enum(enum.IntEnum):
    """As in ONNX Runtime, a member prints as its name and is never false."""

    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    def __bool__(self) -> bool:
        return True


class GraphOptimizationLevel(_Enum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(_Enum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(_Enum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class OrtAllocatorType(_Enum):
    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(_Enum):
    CPU_INPUT = -2
    CPU_OUTPUT = -1
    CPU = -1
    DEFAULT = 0


@dataclass
class OrtMemoryInfo:
    name: str
    allocator_type: OrtAllocatorType
    device_id: int
    mem_type: OrtMemType


class OrtArenaCfg:
    """Tunes ONNX Runtime's allocator, for which there is no counterpart."""

    def __init__(self, *settings: object) -> None:
        self.settings = settings


_CHANGES_RESULTS = "it would change the results"
# Each of these entries is refused, unless it has the harmless value.
_REFUSED_ENTRIES = {
    "ep.context_enable": ("0", "it writes a model for another engine"),
    "optimization.enable_gelu_approximation": ("0", _CHANGES_RESULTS),
    "session.model_external_initializers_file_folder_path": (
        "",
        "load the model from its path instead",
    ),
    "session.set_denormal_as_zero": ("0", _CHANGES_RESULTS),
}
_REPLACES_WEIGHTS = "feed the tensor as an input that has a default instead"


def _entry(entries: dict[str, str], kind: str, key: str) -> str:
    if key not in entries:
        raise RuntimeError(
            f"{kind} does not have configuration with key: {key}"
        )
    return entries[key]


@dataclass(eq=False, slots=True)
class SessionOptions:
    """Those that `compile_options` does not read are hints with no effect."""

    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = (
        GraphOptimizationLevel.ORT_ENABLE_ALL
    )
    inter_op_num_threads: int = 0
    intra_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    optimized_model_filepath: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    _entries: dict[str, str] = field(default_factory=dict, repr=False)
    _extents: dict[str, int] = field(default_factory=dict, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        harmless, reason = _REFUSED_ENTRIES.get(key, (value, ""))
        if value != harmless:
            raise _errors.refusal_of(key, reason)
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, "SessionOptions", key)

    def add_free_dimension_override_by_name(
        self, name: str, value: int
    ) -> None:
        """Inputs must then have that extent where they have that name."""
        self._extents[name] = value

    def add_free_dimension_override_by_denotation(
        self, denotation: str, value: int
    ) -> None:
        """A hint with no effect: any extent runs as fast."""

    def add_initializer(self, name: str, value: object) -> None:
        raise _errors.refusal_of("add_initializer", _REPLACES_WEIGHTS)

    def add_external_initializers(self, names: object, values: object) -> None:
        raise _errors.refusal_of("add_external_initializers", _REPLACES_WEIGHTS)

    def add_external_initializers_from_files_in_memory(
        self, names: object, buffers: object, lengths: object
    ) -> None:
        raise _errors.refusal_of(
            "add_external_initializers_from_files_in_memory",
            "load the model from its path instead",
        )

    def register_custom_ops_library(self, path: str) -> None:
        raise _errors.refusal_of(
            "register_custom_ops_library",
            "such a library is written for ONNX Runtime",
        )


def compile_options(options: SessionOptions) -> dict[str, Any]:
    """The keywords of `Graph.compile` that `options` stand for."""
    if options.optimized_model_filepath:
        raise _errors.refusal_of(
            "optimized_model_filepath",
            "use Graph.save_compiled for a quick start",
        )
    keywords: dict[str, Any] = {}
    if options.use_per_session_threads:
        keywords["threads"] = max(options.intra_op_num_threads, 0)
    else:
        keywords["pool"] = shared_pool()
    if (
        options.graph_optimization_level
        == GraphOptimizationLevel.ORT_DISABLE_ALL
    ):
        keywords["disabled_passes"] = ["all"]
    return keywords


@dataclass(eq=False, slots=True)
class RunOptions:
    """Setting `terminate`, on any thread, ends the runs that were given it."""

    terminate: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, "RunOptions", key)

    def add_active_adapter(self, adapter: object) -> None:
        raise _errors.refusal_of("add_active_adapter", _REPLACES_WEIGHTS)
