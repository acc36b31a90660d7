"""The cases of ./dev bench: what each runs, against whom, and its target."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from bench import engines, loops, measure
from bench.engines import Setup
from bench.measure import Trial
from bench.results import Target
from bench.workloads import ModelWorkload, OpWorkload, Workload
from tools.models import catalogue, ops, trees
from tools.models.inputs import Input, normal
from tools.models.model import Model, OnnxText


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    title: str
    target: Target
    workloads: Sequence[Workload]
    setups: Sequence[Setup]
    method: Callable[[Trial], None] = measure.latency
    unit: str = "ms"
    threads: Sequence[int] = (1, 2)
    # Timed for each set-up and row, unless the command line says otherwise.
    seconds: float = 2
    # See Trial.
    error_factor: float | None = None
    # Whether a timed call is one run in floating point.
    counts_flops: bool = False
    # Whether it can run any fp32 model, besides its own.
    takes_any_model: bool = False

    def workloads_of(self, name: str) -> list[Workload]:
        """The model of that name, at each of its sizes."""
        return [w for w in self.workloads if w.name.split(", ")[0] == name]

    def workloads_like(self, word: str) -> list[Workload]:
        """Those that have the word in their name, or in their family's."""
        return [
            each
            for each in self.workloads
            if word.lower() in f"{each.name}\n{each.family}".lower()
        ]


@cache
def workload(name: str) -> ModelWorkload:
    """The model at its first size, shared between the cases."""
    return ModelWorkload(catalogue.find(name))


def _workloads(models: Iterable[Model]) -> list[Workload]:
    return [workload(model.name) for model in models if not model.original]


_SUITE = _workloads(catalogue.SUITE)
_LARGE = [workload("resnet50"), workload("bert-base")]
_TINY = Model(
    "add-4-floats",
    OnnxText("add (float[4] a, float[4] b) => (float[4] y) { y = Add(a, b) }"),
    (Input("a", (4,), normal), Input("b", (4,), normal)),
    ({}, {}),
)
FIELD = [
    *(workload(model.name) for model in catalogue.FIELD),
    # A length that fills no whole number of vectors.
    ModelWorkload(catalogue.find("minilm-int8"), {"tokens": 77}),
]
_INT8 = [each for each in FIELD if each.error_factor]
OPS = [
    OpWorkload(op, family)
    for family, members in ops.FAMILIES.items()
    for op in members
]

AGAINST_ONNXRUNTIME = (
    engines.GEARSHIFT,
    engines.ONNXRUNTIME,
    engines.ONNXRUNTIME_FIXED,
)
_AGAINST_ITS_BEST = (engines.GEARSHIFT, *engines.ONNXRUNTIME_AT_ITS_BEST)
_AGAINST_BOTH = (*AGAINST_ONNXRUNTIME, engines.OPENVINO)
_ONE_SETUP_EACH = (engines.GEARSHIFT, engines.ONNXRUNTIME, engines.OPENVINO)

_plain_runs = partial(Case, counts_flops=True, takes_any_model=True)
_fresh_processes = partial(Case, threads=(2,), takes_any_model=True)

CASES = (
    _plain_runs(
        "suite",
        "The suite in fp32",
        Target(mean=1.3, each=1.05),
        _SUITE,
        _AGAINST_BOTH,
    ),
    _plain_runs(
        "bf16",
        "The suite in bf16",
        Target(mean=1.1, each=0.95),
        _SUITE,
        (engines.GEARSHIFT_BF16, engines.OPENVINO_BF16),
        error_factor=2,
    ),
    _plain_runs(
        "avx2",
        "The suite capped to AVX2",
        Target(mean=1.1),
        _SUITE,
        (engines.GEARSHIFT_AVX2, engines.OPENVINO_AVX2),
    ),
    _plain_runs(
        "others",
        "Other models",
        Target(mean=1.3, each=1),
        _workloads((*catalogue.OTHERS, *catalogue.PUBLISHED)),
        _AGAINST_BOTH,
    ),
    Case(
        "ops",
        "One-op models",
        Target(mean=1.3, each=0.7),
        OPS,
        (engines.GEARSHIFT, engines.ONNXRUNTIME, engines.ONNXRUNTIME_PLAIN),
        measure.latency_in_kept_processes,
        threads=(1,),
        seconds=0.1,
    ),
    Case(
        "field",
        "Models from the field",
        Target(mean=1.5, each=1),
        FIELD,
        _AGAINST_ITS_BEST,
        seconds=1,
    ),
    Case(
        "int8",
        "Models in int8",
        Target(mean=1.3, each=1),
        _INT8,
        _AGAINST_ITS_BEST,
        seconds=1,
    ),
    Case(
        "int8-avx2",
        "Models in int8, capped to AVX2 without VNNI",
        Target(mean=1.1, each=0.9),
        _INT8,
        [engines.without_vnni(setup) for setup in _AGAINST_ITS_BEST],
        seconds=1,
    ),
    Case(
        "trees",
        "Ensembles of trees",
        Target(each=1.5),
        [
            ModelWorkload(model, size)
            for model in trees.MODELS
            for size in model.sizes
        ],
        AGAINST_ONNXRUNTIME,
        seconds=0.5,
    ),
    Case(
        "sizes",
        "Other input sizes",
        Target(each=1),
        [
            ModelWorkload(catalogue.find("resnet50"), {"batch": 16}),
            ModelWorkload(catalogue.find("minilm"), {"tokens": 16}),
            ModelWorkload(catalogue.find("minilm"), {"tokens": 512}),
        ],
        _AGAINST_BOTH,
        counts_flops=True,
    ),
    Case(
        "generate",
        f"Generating {loops.NEW_TOKENS} tokens with a cache",
        Target(each=1),
        [workload("gpt2")],
        [
            loops.looping(loops.generate, setup)
            for setup in (
                engines.GEARSHIFT,
                engines.ONNXRUNTIME,
                engines.OPENVINO_DYNAMIC,
            )
        ],
    ),
    _fresh_processes(
        "load",
        "Load to first answer, from ONNX",
        Target(each=1),
        _LARGE,
        _ONE_SETUP_EACH,
        measure.first_answer,
    ),
    _fresh_processes(
        "load-compiled",
        "Load to first answer, from a compiled file (peers from ONNX)",
        Target(each=3),
        _LARGE,
        _ONE_SETUP_EACH,
        measure.first_answer_compiled,
    ),
    _fresh_processes(
        "memory",
        "Peak resident memory",
        Target(each=1 / 0.8),
        _LARGE,
        (engines.GEARSHIFT, engines.ONNXRUNTIME),
        measure.peak_memory,
        unit="MB",
    ),
    Case(
        "tiny",
        "One tiny op from Python",
        Target(each=2),
        [ModelWorkload(_TINY)],
        [loops.looping(loops.repeat, setup) for setup in _ONE_SETUP_EACH],
        # Milliseconds for a thousand calls.
        unit="µs",
        threads=(1,),
    ),
)
