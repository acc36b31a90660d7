"""What the model benchmarks rest on: fair turns and strict comparison."""

import math
import os
import signal
import threading
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

from bench import engines, loops, measure, tables
from bench.cases import CASES, FIELD, OPS
from bench.chart import chart
from bench.engines import ORT, OV, US, Setup
from bench.frozen import EngineError
from bench.results import Figure, Result, Row, Run, Target
from bench.time_models import select
from bench.worker import Worker, kept_worker, time_in_turns
from tools.models.compare import (
    CLOSE,
    IN_ANY_ORDER,
    SAME_DISTRIBUTION,
    WITHIN_ONE,
    relative_error,
)
from tools.process import DevError


def setup(load, engine=US):
    return Setup(engine, "test", "numpy", load)


def answering(value, *_):
    return lambda _: [np.array([value])]


def spinning(*_):
    """An engine that keeps a core busy, and answers with its CPU time."""

    def spin():
        while True:
            pass

    threading.Thread(target=spin, daemon=True).start()
    return lambda _: [np.array(time.process_time())]


def refusing(*_):
    raise ValueError("no such operator")


def crashing(*_):
    return lambda _: os.kill(os.getpid(), signal.SIGKILL)


def test_an_engine_uses_no_cpu_between_its_turns():
    with Worker(setup(spinning), None, 1, {}) as worker:
        (before,) = worker.answer({})
        time.sleep(1)
        (after,) = worker.answer({})
        (times,) = time_in_turns([worker], rounds=3, seconds=0)
    assert after - before < 0.2
    assert len(times) == 3


def test_a_refusal_is_reported():
    with (
        Worker(setup(refusing), None, 1, {}) as worker,
        pytest.raises(EngineError, match="no such operator"),
    ):
        worker.answer({})


def test_a_crash_is_reported():
    with (
        Worker(setup(crashing), None, 1, {}) as worker,
        pytest.raises(EngineError, match="crashed with status -9"),
    ):
        worker.answer({})


def echoing(_, path, *__):
    return crashing() if path == "bad" else lambda _: [path, os.getpid()]


def test_a_kept_process_serves_each_model_until_it_crashes():
    def answer(path):
        return kept_worker(setup(echoing), path, 1, {}).start.answer

    _, process = answer("first")
    assert answer("second") == ["second", process]
    with pytest.raises(EngineError, match="crashed"):
        answer("bad")
    assert answer("third")[0] == "third"


def test_timing_is_the_median_and_its_spread():
    assert Figure.of([8, 9, 10, 11, 500]) == Figure(10, 0.1, 5)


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


def test_integers_must_be_equal():
    assert relative_error([np.array([50000])], [np.array([50001])]) == math.inf


def accepts(check, actual, expected):
    return check.error([actual], [expected]) <= check.tolerance


def test_rounded_integers_may_be_one_step_apart():
    expected = np.array([0, 255], np.uint8)
    assert accepts(WITHIN_ONE, np.array([1, 254], np.uint8), expected)
    assert not accepts(WITHIN_ONE, np.array([255, 255], np.uint8), expected)


def test_detections_may_swap_places():
    boxes = np.array([[1.0, 2.0], [3.0, 4.0]])
    assert accepts(IN_ANY_ORDER, boxes[::-1], boxes)
    assert not accepts(IN_ANY_ORDER, boxes[:, ::-1], boxes)


def test_random_numbers_must_have_the_same_distribution():
    first, second = np.random.default_rng(0).standard_normal((2, 100_000))
    assert accepts(SAME_DISTRIBUTION, first, second)
    assert not accepts(SAME_DISTRIBUTION, 1.1 * first, second)


def measured(method, answers, error_factor=None):
    """The row of engines that give these answers, where 1.0 is right."""
    work = SimpleNamespace(
        path=Path(__file__),
        feeds={},
        fp32_answer=[np.ones(1)],
        check=CLOSE,
        error_factor=None,
    )
    setups = [
        setup(refusing if value is None else partial(answering, value), engine)
        for engine, value in answers.items()
    ]
    row = Row("suite", "model", 1)
    method(measure.Trial(row, work, setups, 0, error_factor))
    return row


@pytest.mark.parametrize(
    "method", [measure.latency, measure.first_answer, measure.peak_memory]
)
def test_a_wrong_answer_has_no_ratio(method):
    row = measured(method, {US: 1.001, ORT: 1.0})
    assert "off by 1.0e-03" in row.fault
    assert row.ratio is None


@pytest.mark.parametrize("answer", [None, 1.01])
def test_a_failing_peer_is_noted_and_left_out(answer):
    row = measured(measure.latency, {US: 1.0, ORT: 1.0, OV: answer})
    assert [each.engine for each in row.results] == [US, ORT]
    assert OV in row.notes[0]
    assert not row.fault


@pytest.mark.parametrize(("ours", "passes"), [(1.019, True), (1.021, False)])
def test_an_inexact_answer_is_held_to_the_peers_error(ours, passes):
    row = measured(measure.latency, {US: ours, OV: 1.01}, error_factor=2)
    assert (row.ratio is not None) == passes


def test_a_cap_that_has_no_effect_is_an_error():
    uncapped = SimpleNamespace(instruction_set=lambda: "avx512")
    with pytest.raises(RuntimeError, match="runs on avx512, not avx2"):
        engines.GEARSHIFT_AVX2.load(uncapped, None, 1, {})


def test_generation_feeds_each_token_and_the_cache_back():
    def decoder(feeds):
        """Continues with the number of tokens in its cache."""
        new = feeds["position_ids"][:, None]
        cache = np.concatenate([feeds["past_key_values.0"], new], axis=2)
        assert cache.ravel().tolist() == list(range(cache.size))
        assert feeds["attention_mask"].size == cache.size
        return np.eye(100)[None, None, cache.size], cache

    example = {"past_key_values.0": np.zeros((1, 1, 5))}
    tokens, _ = loops.generate(decoder, example)
    assert list(tokens - len(loops.PROMPT)) == list(range(loops.NEW_TOKENS))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", ["suite resnet50", "suite minilm"]),
        ("generate", ["generate gpt2"]),
        ("field yunet", ["field yunet"]),
        ("int8 yunet", ["int8 yunet-qdq-tensor", "int8 yunet-qoperator"]),
        ("ops isnan IsNaN", ["ops IsNaN f32"]),
        ("gpt2 tiny-bert", ["generate gpt2", "others tiny-bert"]),
        ("bf16 vgg16", ["bf16 vgg16"]),
        ("memory int8 bert-base", ["memory bert-base"]),
    ],
)
def test_cases_and_models_are_chosen_by_name(words, expected):
    jobs = select(words.split())
    assert [f"{job.case.name} {job.workload}" for job in jobs] == expected


def test_a_case_refuses_a_model_that_it_cannot_run():
    with pytest.raises(DevError, match="generate cannot run minilm"):
        select(["generate", "minilm"])


@pytest.mark.parametrize(("workloads", "fewest"), [(OPS, 250), (FIELD, 30)])
def test_the_broad_cases_have_enough_different_models(workloads, fewest):
    assert len(set(map(str, workloads))) == len(workloads) >= fewest


def test_a_target_bounds_the_mean_and_the_worst():
    target = Target(mean=1.2, each=0.97)
    assert target.is_met([1.0, 1.5])
    assert not target.is_met([1.0, 1.4])
    assert not target.is_met([0.9, 3.0])


def row_of(workload, ours, *peers):
    figures = zip((US, ORT, OV), (ours, *peers), strict=False)
    results = [Result(e, "1", "", Figure(ms, 0, 9), 0) for e, ms in figures]
    return Row("suite", workload, 1, results)


def test_a_verdict_owns_up_to_missing_rows():
    good, wrong = row_of("minilm", 10, 20, 15), Row("suite", "resnet50", 1)
    assert good.ratio == 1.5
    assert tables.verdict(CASES[0], [good]) == "met on 1 of its 8 models"
    assert tables.verdict(CASES[0], [good, wrong]).startswith("missed")


def test_a_long_table_gives_its_families_and_its_losses():
    rows = [row_of(str(each), 10, 20) for each in OPS]
    rows[0] = row_of("Relu f32", 10, 5)
    run = Run("m", [replace(row, case="ops") for row in rows])
    short = tables.markdown(run)
    assert "| 0.50x (Relu f32) |" in short
    assert "| Relu f32 | 1 |" in short
    assert "| Elu f32 | 1 |" not in short
    assert "| Elu f32 | 1 |" in tables.markdown(run, full=True)


def test_saved_runs_are_merged_and_rendered(tmp_path):
    files = [tmp_path / "first.json", tmp_path / "second.json"]
    kept, later = row_of("<a|b>", 10, 8), row_of("minilm", 10, 20)
    files[0].write_text(Run("m", [kept, row_of("minilm", 9, 9)]).to_json())
    files[1].write_text(Run("m", [later]).to_json())
    run = Run.read(files)
    assert run.rows == [kept, later]
    assert "| 1.26x | 0.80x | mean 1.3x, each 1.05x | missed" in (
        tables.markdown(run)
    )
    texts = set(ElementTree.fromstring(chart({"t": run.rows})).itertext())
    assert {"<a|b>", "0.80x", "2.00x"} <= texts

    files[1].write_text(Run("other").to_json())
    with pytest.raises(DevError, match="another machine"):
        Run.read(files)
