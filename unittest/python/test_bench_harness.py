"""What the model benchmarks rest on: fair turns and strict comparison."""

import math
import os
import signal
import threading
import time

import numpy as np
import pytest

from bench.report import Timing
from bench.worker import EngineError, Worker, time_in_turns
from tools.models.compare import relative_error


def spinning(*_):
    """An engine that keeps a core busy, and answers with its CPU time."""

    def spin():
        while True:
            pass

    threading.Thread(target=spin, daemon=True).start()
    return "1", lambda _: [np.array(time.process_time())]


def refusing(*_):
    raise ValueError("no such operator")


def crashing(*_):
    return "1", lambda _: os.kill(os.getpid(), signal.SIGKILL)


def test_an_engine_uses_no_cpu_between_its_turns():
    with Worker(spinning, None, 1, {}) as worker:
        (before,) = worker.answer({})
        time.sleep(1)
        (after,) = worker.answer({})
        (times,) = time_in_turns([worker], rounds=3, seconds=0)
    assert after - before < 0.2
    assert len(times) == 3


def test_a_refusal_is_reported():
    with pytest.raises(EngineError, match="refusing: no such operator"):
        Worker(refusing, None, 1, {})


def test_a_crash_is_reported():
    with (
        Worker(crashing, None, 1, {}) as worker,
        pytest.raises(EngineError, match="crashed with status -9"),
    ):
        worker.answer({})


def test_timing_is_the_median_and_its_spread():
    assert Timing.of([8, 9, 10, 11, 500]) == Timing(10, 0.1, 5)


def test_the_worst_output_decides_the_error():
    expected = [np.array([3.0, 4.0])] * 2
    actual = [np.array([3.0, 4.0]), np.array([3.0, 4.5])]
    assert relative_error(actual, expected) == pytest.approx(0.1)


@pytest.mark.parametrize(
    "second",
    [[], [np.ones((1, 2))], [np.ones(2, np.float32)], [np.array([1, np.nan])]],
    ids=["missing", "shape", "type", "nan"],
)
def test_a_malformed_answer_never_matches(second):
    assert relative_error([np.ones(2), *second], [np.ones(2)] * 2) == math.inf
