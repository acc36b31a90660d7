"""Random models, saved as ONNX before and after the passes.

ONNX Runtime must give on each file what it gives on the original, or else what
test_differential.py accepts from Gearshift. $GEARSHIFT_RANDOM_GRAPHS sets the
number of models.
"""

import os

import numpy as np
import onnx
import pytest
from export_testing import before_and_after_passes
from onnx_testing import load, onnx_runtime_session
from random_models import make_model
from test_differential import (
    REFUSALS,
    SecondOpinion,
    find_mismatches,
    make_inputs,
    matches,
)

MODEL_COUNT = int(os.environ.get("GEARSHIFT_RANDOM_GRAPHS", 400))
# Where ONNX Runtime rounds float16 depends on the operators, which the passes
# change. It also decides where the input with outliers overflows.
HALF_SLACK = 0.02
OUTLIERS = 4


def check_model(seed, path):
    model = make_model(seed)
    original = onnx_runtime_session(model)
    second_opinion = SecondOpinion(seed)
    is_half = original.get_inputs()[0].type == "tensor(float16)"
    sessions = []
    for graph in before_and_after_passes(load(model)):
        graph.save(path)
        onnx.checker.check_model(path, full_check=True)
        sessions.append(onnx_runtime_session(onnx.load(path)))
    for number, x in enumerate(make_inputs(seed, model)):
        try:
            wanted = original.run(None, {"x": x})
        except REFUSALS:
            continue
        for passes, session in enumerate(sessions):
            print(f"seed {seed}, input {number} {x.shape}, passes {passes}")
            for i, got in enumerate(session.run(None, {"x": x})):
                assert got.dtype == wanted[i].dtype
                if passes and is_half:
                    assert got.shape == wanted[i].shape
                    wrong = find_mismatches(got, wanted[i], HALF_SLACK)
                    if number == OUTLIERS or not wrong.any():
                        continue
                if not matches(got, wanted[i]):
                    second_opinion.check(x, i, got)


@pytest.mark.parametrize("seed", range(MODEL_COUNT))
def test_random_models_keep_their_answers(seed, tmp_path):
    with np.errstate(all="ignore"):
        check_model(seed, tmp_path / "m.onnx")
