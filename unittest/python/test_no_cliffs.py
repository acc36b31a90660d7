"""The models of the `ops` and `field` benchmarks are right, and have kernels.

Nothing is timed here. A step on the reference is what makes a model many times
slower than in ONNX Runtime, and that shows on any machine.
"""

import gearshift
import onnxruntime
import pytest
from prerequisites import require_model

from bench import cases, engines

# What a step reads and writes in one run. The arithmetic on shapes is far less.
REAL_SIZE = 16 * 1024
# Bounds the error of the models that quantising has taken far from float32.
MOST_APART_IN_INT8 = 0.15


def answer(setup, module, path, feeds):
    # ONNX Runtime's threads race where ScatterND adds to one place twice.
    threads = 2 if module is gearshift else 1
    return list(setup.load(module, path, threads, feeds)(feeds))


def slow_steps(workload):
    return [
        f"{step['kernel']} for {step['ops']}, which gives {step['results']}"
        for step in workload.steps_taken()
        if step["reference"] and step["bytes"] >= REAL_SIZE
    ]


def check(workload):
    path, feeds, error = workload.path, workload.feeds, workload.check.error
    try:
        ours = answer(engines.GEARSHIFT, gearshift, path, feeds)
        theirs = answer(engines.ONNXRUNTIME_EXACT, onnxruntime, path, feeds)
        if workload.error_factor:
            original = workload.original_path
            exact = answer(engines.ONNXRUNTIME, onnxruntime, original, feeds)
            limit = workload.error_factor * error(theirs, exact)
            assert error(ours, exact) <= limit
            assert error(ours, theirs) <= MOST_APART_IN_INT8
        else:
            assert error(ours, theirs) <= workload.check.tolerance
        assert not workload.hidden_fault
        assert slow_steps(workload) == []
    finally:
        workload.forget()


@pytest.mark.parametrize("workload", cases.OPS, ids=str)
def test_one_op_model(workload):
    check(workload)


@pytest.mark.parametrize("workload", cases.FIELD, ids=str)
def test_field_model(workload):
    require_model(workload.model.name)
    check(workload)
