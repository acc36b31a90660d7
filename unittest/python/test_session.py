"""gearshift.Session, against plain runs that are fed their state by hand."""

import copy

import gearshift
import numpy as np
import pytest
import small_decoders
from small_decoders import compiled, run_by_hand

IDS = [5, 17, 200, 3, 99, 42, 8]
KEY, VALUE = "past_key_values.0.key", "past_key_values.0.value"


@pytest.fixture(scope="module", params=["grouped", "concat"])
def model(request):
    return compiled(getattr(small_decoders, f"{request.param}_decoder")())


@pytest.fixture(scope="module")
def streaming():
    return compiled(small_decoders.streaming_model())


def assert_close(got, want):
    np.testing.assert_allclose(got, want, atol=1e-4, strict=True)


def assert_continues(session, model, before, ids):
    assert session.length == len(before)
    got = session.run({"input_ids": [ids]})["logits"]
    want = run_by_hand(model, before + ids)["logits"]
    assert_close(got, want[:, len(before) :])


def test_a_cache_grows_and_outputs_are_the_callers_own(model):
    session = gearshift.Session(model)
    pieces = [IDS[:3], *([i] for i in IDS[3:])]
    outputs = [session.run({"input_ids": [ids]}) for ids in pieces]
    assert all(list(named) == ["logits"] for named in outputs)
    want = run_by_hand(model, IDS)
    logits = np.concatenate([named["logits"] for named in outputs], axis=1)
    assert_close(logits, want["logits"])
    assert (session.length, session.capacity) == (len(IDS), 4096)
    assert list(session.state) == [KEY, VALUE]
    assert_close(session.state[KEY], want["present.0.key"])


def test_rewind_copy_and_reset(model):
    session = gearshift.Session(model)
    assert_continues(session, model, [], IDS)
    twins = [session.copy(), copy.copy(session)]
    session.rewind(2)
    assert_continues(session, model, IDS[:2], [1, 2])
    for twin in twins:
        assert_continues(twin, model, IDS, [7])
    session.reset()
    assert_continues(session, model, [], [9])


def test_state_is_copied_in_and_out(model):
    outputs = run_by_hand(model, IDS)
    state = {KEY: outputs["present.0.key"], VALUE: outputs["present.0.value"]}
    session = gearshift.Session(model)
    session.state = state
    for array in (*state.values(), *session.state.values()):
        array[...] = 0
    assert_continues(session, model, IDS, [1])


def test_errors_leave_the_state_as_it_was(model):
    session = gearshift.Session(model, capacity=8)
    assert_continues(session, model, [], IDS)
    state = session.state

    def write(**changes):
        session.state = {**state, **changes}

    one = {"input_ids": [[1]]}
    for call, message in [
        (lambda: session.run({"input_ids": [[1, 2]]}), "8"),
        (lambda: session.run({"input_ids": [[9999]]}), "9999"),
        (lambda: session.run({"input_ids": [[1], [2]]}), "2"),
        (lambda: session.run({}), "input_ids"),
        (lambda: session.run({**one, **state}), KEY),
        (lambda: session.run(one, timeout=0), "timeout"),
        (lambda: session.run(one, cancelled=lambda: True), "cancelled"),
        (lambda: session.run(one, cancelled=session.reset), "in use"),
        (lambda: session.rewind(8), "got 8"),
        (lambda: session.rewind(-1), "got -1"),
        (lambda: write(**{KEY: None}), f'got none for "{KEY}"'),
        (lambda: write(**{VALUE: state[VALUE][..., :3]}), VALUE),
        (lambda: write(**{VALUE: state[VALUE][:, :, :3]}), VALUE),
        (lambda: write(**{VALUE: state[VALUE].astype(int)}), VALUE),
        (lambda: write(**one), "only inputs that are state"),
    ]:
        with pytest.raises(gearshift.Error, match=message):
            call()
    assert_continues(session, model, IDS, [1])


def test_a_streaming_model(streaming):
    chunks = np.random.default_rng(0).normal(size=(4, 3, 512)).astype("f")
    session = gearshift.Session(streaming)
    for _ in range(2):
        state = np.zeros((2, 3, 128), np.float32)
        for chunk in chunks:
            feeds = {"input": chunk, "sr": 16000}
            want, state = streaming.run({**feeds, "state": state}).values()
            assert_close(session.run(feeds)["output"], want)
        assert session.length == 0
        assert_close(session.state["state"], state)
        session.reset()


def test_given_pairs():
    text = b"x: f32[1]; a: f32[1]; b = Add(a, x); y = Neg(b); return y, b"
    model = gearshift.load(text).compile()
    session = gearshift.Session(model, {"a": "b"})
    assert [session.run({"x": [2]})["y"][0] for _ in range(2)] == [-2, -4]
    for pairs, message in [
        (None, "state"),
        ({"c": "b"}, '"c"'),
        ({"a": "c"}, '"c"'),
    ]:
        with pytest.raises(gearshift.Error, match=message):
            gearshift.Session(model, pairs)
