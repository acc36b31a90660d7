"""Random models against ONNX Runtime with its optimiser off.

Each model is compiled once with the passes and once without, and runs at
several sizes, on ordinary inputs and on some with NaN, infinities or outliers.
`random_models.Difference` lists where the two engines are known to differ, and
why ours is right. $GEARSHIFT_RANDOM_GRAPHS sets the number of models.
"""

import functools
import math
import os

import numpy as np
import onnx
import pytest
from onnx_testing import PASSES_ON_AND_OFF, load, onnx_runtime_session
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors
from random_models import JITTER, make_model

MODEL_COUNT = int(os.environ.get("GEARSHIFT_RANDOM_GRAPHS", 400))
MODELS_PER_TEST = 20
TOLERANCES = {np.float32: 1e-4, np.float16: 5e-3}
REFUSALS = (
    ort_errors.Fail,
    ort_errors.InvalidArgument,
    ort_errors.RuntimeException,
)


def make_inputs(seed, model):
    random = np.random.default_rng([seed, 1])
    declared = model.graph.input[0].type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
    channels = declared.shape.dim[1].dim_value

    def image(n, h, w):
        return random.normal(size=(n, channels, h, w)).astype(dtype)

    def usual():
        return image(random.integers(1, 3), *random.integers(2, 15, 2))

    def spoiled(values):
        x = usual()
        for _ in range(random.integers(1, 3)):
            n, c, h, w = (random.integers(extent) for extent in x.shape)
            c = slice(None) if random.random() < 0.3 else c
            x[n, c, h, w] = random.choice(values)
        return x

    outliers = [-9999, 6e4] + ([] if dtype == np.float16 else [1e8, -1e12])
    return [
        usual(),
        image(1, 1, 1),
        image(*random.permutation([0, 1, 3])),
        spoiled([math.nan, math.inf, -math.inf]),
        spoiled(outliers),
        usual(),
    ]


def find_mismatches(got, want, slack=0):
    """Holds each element to its own size, or to 1, which is the usual one."""
    tolerance = TOLERANCES[got.dtype.type]
    want = want.astype(got.dtype).astype(np.float64)
    bound = tolerance * (abs(want) + 1) + slack
    is_close = np.isfinite(want) & (abs(got - want) <= bound)
    is_same = (got == want) | (np.isnan(got) & np.isnan(want))
    return ~(is_close | is_same | np.isinf(slack))


def matches(got, want):
    return got.shape == want.shape and not find_mismatches(got, want).any()


class SecondOpinion:
    """ONNX Runtime without its known faults, and how far rounding moves it."""

    def __init__(self, seed):
        self.seed = seed

    @functools.cached_property
    def sessions(self):
        return [
            onnx_runtime_session(make_model(self.seed, True, jitter))
            for jitter in (None, *range(12))
        ]

    def check(self, x, index, got):
        try:
            self.sessions[0].run(None, {"x": x.astype(np.float32)})
        except REFUSALS:
            assert got.size == 0  # A corrected pool has left nothing.
            return
        random = np.random.default_rng(0)
        wanted, *moved = (
            session.run(None, {"x": (x * noise).astype(np.float32)})[index]
            for i, session in enumerate(self.sessions)
            for noise in [random.normal(1, JITTER if i else 0, x.shape)]
        )
        assert got.shape == wanted.shape
        is_same = (moved == wanted) | (np.isnan(moved) & np.isnan(wanted))
        distance = np.nan_to_num(abs(moved - wanted), nan=np.inf, posinf=np.inf)
        spread = np.where(is_same, 0, distance).max(axis=0)
        wrong = np.argwhere(find_mismatches(got, wanted, 10 * spread))
        for at in map(tuple, wrong[:1]):
            pytest.fail(
                f"{len(wrong)} of {got.size} elements differ, such as "
                f"{[int(i) for i in at]}: {got[at]}, not {wanted[at]}"
            )


def check_model(seed):
    """Returns how many inputs ONNX Runtime took, and how many there were."""
    model = make_model(seed)
    session = onnx_runtime_session(model)
    ours = [
        load(model).compile(threads=1 + seed % 2, disabled_passes=disabled)
        for disabled in PASSES_ON_AND_OFF
    ]
    second_opinion = SecondOpinion(seed)
    inputs = make_inputs(seed, model)
    taken = 0
    for number, x in enumerate(inputs):
        try:
            wanted = session.run(None, {"x": x})
        except REFUSALS:
            continue  # It takes no empty image for many operators.
        taken += 1
        for compiled, disabled in zip(ours, PASSES_ON_AND_OFF, strict=True):
            print(f"seed {seed}, input {number} {x.shape}, without {disabled}")
            for i, got in enumerate(compiled.run({"x": x}).values()):
                assert got.dtype == wanted[i].dtype
                if not matches(got, wanted[i]):
                    second_opinion.check(x, i, got)
    return taken, len(inputs)


@pytest.mark.parametrize("first", range(0, MODEL_COUNT, MODELS_PER_TEST))
def test_random_models_give_onnx_runtimes_answers(first):
    with np.errstate(all="ignore"):
        counts = [check_model(first + i) for i in range(MODELS_PER_TEST)]
    taken, offered = np.sum(counts, axis=0)
    assert taken > 0.7 * offered
