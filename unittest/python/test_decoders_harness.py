"""What the decoders' benchmark and their catalogue rest on."""

import json
import math
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_testing import parse

from bench.decoders import tables, text, turns
from bench.decoders.entry import Entry
from bench.decoders.plan import Plan
from bench.decoders.quality import compare
from bench.decoders.results import Divergence, Row, Run, Timing
from bench.engines import US
from bench.frozen import FrozenProcess
from tools.models.decoders import catalogue, fetch
from tools.models.decoders.merge import merge_decoders
from tools.process import DevError

LOGITS = np.random.default_rng(0).normal(size=1000)


class Sleeper:
    """An engine that takes a known time over each token."""

    def __init__(self, *_, step=0.002, logits=LOGITS):
        self.step, self.logits = step, logits

    def reset(self):
        pass

    def generate(self, prompts):
        time.sleep(0.001 * len(prompts[0]))
        while True:
            yield int(self.logits.argmax())
            time.sleep(self.step)

    def first_logits(self):
        return self.logits


class Spinner:
    def spin(self, seconds):
        end = time.process_time() + seconds
        while time.process_time() < end:
            pass


def refusing(*_):
    raise RuntimeError("no such model")


def entry(role, load=Sleeper, **fields):
    prompts = [[1] * 20]
    return Entry(role, "test", role, "numpy", load, Path(), prompts, **fields)


def measured(*entries):
    row = Row("speed", "model", 4, 1, 20, memory_rate=1.0)
    turns.measure(row, entries, 0)
    return row


def timing(role, decode=1.0, **figures):
    return Timing(role, "test", "1", role, decode, 0.0, **figures)


def test_a_row_has_each_figure_of_each_entry():
    slow = partial(Sleeper, step=0.02)
    row = measured(
        entry("subject", weight_bytes=10**6),
        entry("peer", slow),
        entry("peer", slow, decode_only=True),
    )
    ours, peer, partial_peer = row.timings
    assert peer.decode <= 50 < ours.decode <= 500
    assert ours.prefill <= 1000 and ours.first_token_ms >= 20
    assert ours.memory_share == pytest.approx(ours.decode / 1000)
    assert ours.peak_mb > 1 and peer.memory_share is None
    assert partial_peer.prefill is partial_peer.peak_mb is None


def test_a_wrong_answer_or_a_refusal_is_not_timed():
    wrong = partial(Sleeper, logits=LOGITS[::-1])
    for load, fault in ((wrong, "is off by"), (refusing, "no such model")):
        row = measured(entry("subject", load), entry("peer"))
        assert fault in row.fault and not row.timings


def test_a_call_in_slices_is_not_charged_for_the_others(monkeypatch):
    monkeypatch.setattr(turns, "_SLICE_SECONDS", 0.02)
    with ExitStack() as stack:
        both = [stack.enter_context(FrozenProcess("", Spinner)) for _ in "ab"]
        for process in both:
            process.call("spin", 0)
        begin = time.perf_counter()
        used = turns.in_slices(both, "spin", [0.1, 0.3])
        elapsed = time.perf_counter() - begin
    assert used[0] > 0.08 and used[1] > 0.25 and sum(used) <= elapsed


@pytest.mark.parametrize(
    ("ours", "second_peer", "fault"),
    [
        (0.1, 0.0, ""),
        (0.3, 0.0, "subject (test) is off by"),
        (0.3, 0.2, ""),
        (0.1, 5.0, "the peers' logits are"),
        (math.nan, 0.0, "not finite"),
    ],
)
def test_the_peers_disagreement_sets_the_limit(ours, second_peer, fault):
    noise = np.random.default_rng(1).normal(size=(2, LOGITS.size))
    # Smaller logits make a peer's distance from them greater than 1.
    second = (LOGITS + second_peer * noise[1]) / (1 + second_peer**4)
    logits = (LOGITS + ours * noise[0], LOGITS, second)
    found = turns.wrong_answer(
        [entry("subject"), entry("peer"), entry("peer")],
        [(int(each.argmax()), each) for each in logits],
    )
    assert fault in found and bool(fault) == bool(found)


def test_a_token_must_follow_from_its_logits():
    answers = [(int(LOGITS.argmin()), LOGITS)]
    assert "against its" in turns.wrong_answer([entry("subject")], answers)


def test_each_ratio_is_against_the_peer_that_is_best_at_it():
    row = Row("speed", "model", 4, 1, 128)
    row.timings = [
        timing("subject", 60, prefill=300, peak_mb=100),
        timing("aside", 900, prefill=900, peak_mb=1),
        timing("peer", 20, prefill=200, peak_mb=300),
        timing("peer", 30, prefill=100, peak_mb=90),
        timing("peer", 50),
    ]
    ratios = json.loads(Run("", [row]).to_json())["rows"][0]["ratios"]
    assert ratios == {
        "prefill": 1.5,
        "decode": 1.2,
        "first_token_ms": None,
        "peak_mb": 0.9,
    }
    assert "| 1.50x | 1.20x * | - | 0.90x * |" in tables.markdown(
        Run("", [row])
    )
    row.timings[0] = replace(row.timings[0], memory_share=0.85)
    assert tables.is_met(row, "decode")


def test_more_divergence_or_more_bits_than_the_peer_is_marked():
    peer = Divergence("model", 4, "llama.cpp", "Q4_0", 5.0, 0.1, 0.0, 0.9)
    ours = replace(peer, engine=US, bits_per_weight=5.5, kl=0.2)
    page = tables.markdown(Run("", divergences=[ours, peer]))
    assert "| 5.50 * | 0.20000 ± 0.00000 * |" in page
    assert "| 5.00 | 0.10000 ± 0.00000 |" in page


def test_the_divergence_is_from_the_expected_distribution():
    expected = np.log([[0.75, 0.25], [0.75, 0.25]])
    actual = np.log([[0.75, 0.25], [0.25 / 2, 0.875]]) + 7
    kl = 0.75 * math.log(6) + 0.25 * math.log(2 / 7)
    np.testing.assert_allclose(
        compare(actual, expected), [[0, kl], [1, 0]], atol=1e-12
    )


def test_filters_narrow_the_plan():
    assert len(Plan(["speed"]).rows()) == 3 * 2 * 2 * 2
    plan = Plan([], ["llama-1b"], [4], [2], [64])
    assert [(row.part, row.model) for row in plan.rows()] == [
        ("speed", "llama-1b"),
        ("batch", "llama-1b"),
        ("plain", "llama-1b-genai-int4-pruned"),
    ]
    assert not plan.judged_models() and not plan.has_minilm
    assert Plan().judged_models() == ["smollm2-135m", "smollm2-360m"]


def test_this_python_has_enough_text():
    assert len(set(text.sentences(200))) > 150
    assert sum(len(each.split()) for each in text.paragraphs()) > 10_000


def test_only_missing_folders_are_made_and_originals_first(
    monkeypatch, tmp_path
):
    monkeypatch.setattr(catalogue, "FOLDER", tmp_path)
    names = ("tiny-llama-dynamo", "tiny-llama-opset23")
    assert fetch.missing(*names) == ["tiny-llama", *names]
    (tmp_path / "tiny-llama-dynamo").mkdir()
    assert fetch.missing("tiny-llama-dynamo") == []
    with pytest.raises(DevError, match="expected one of the decoders"):
        fetch.missing("tiny-alpaca")


def test_a_failed_export_leaves_no_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(catalogue, "FOLDER", tmp_path)
    monkeypatch.setattr(fetch, "export_python", lambda: "false")
    with pytest.raises(DevError, match="cannot make tiny-llama"):
        fetch.fetch("tiny-llama")
    assert not catalogue.folder_of("tiny-llama").exists()


def test_merged_decoders_share_equal_weights_and_keep_others_apart():
    def step(outputs, body, own):
        model = parse(f"g (float[B, 2] x) => ({outputs}) {{ {body} }}")
        for name, values in {"shared": [1, 2], "own": own}.items():
            weight = onnx.numpy_helper.from_array(np.float32(values), name)
            model.graph.initializer.append(weight)
        return model

    body = "t = Add(x, shared) y = Mul(t, own)"
    merged = merge_decoders(
        step("float[B, 2] y, float[B, 2] z", f"{body} z = Neg(x)", [3, 3]),
        step("float[B, 2] y", body, [5, 5]),
    )
    assert len(merged.graph.initializer) == 3
    session = onnxruntime.InferenceSession(merged.SerializeToString())
    for flag, expected in (
        (False, [[[6, 9]], [[-1, -1]]]),
        (True, [[[10, 15]], []]),
    ):
        feeds = {
            "x": np.ones((1, 2), np.float32),
            "use_cache_branch": np.array([flag]),
        }
        assert [y.tolist() for y in session.run(None, feeds)] == expected
