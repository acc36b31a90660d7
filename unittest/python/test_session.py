"""gearshift.Session, against plain runs that are fed their state by hand."""

import copy

import gearshift
import numpy as np
import onnx
import pytest
import small_decoders
from small_decoders import compiled, run_by_hand, slow_paths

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


def test_caches_are_written_in_place_and_serve_a_batch(model):
    with slow_paths() as heard:
        gearshift.Generator(model)
    assert not heard


def test_copied_caches_refuse_another_batch_after_padding():
    decoder = small_decoders.concat_decoder()
    decoder.graph.node.append(
        onnx.helper.make_node("ReduceMean", ["present.0.key"], ["mean"])
    )
    decoder.graph.output.append(onnx.ValueInfoProto(name="mean"))
    with slow_paths() as heard:
        session = gearshift.Session(compiled(decoder))
    assert "something other than attention" in heard[0]
    ids = [IDS[:2], IDS[2:4]]
    session.run({"input_ids": ids, "attention_mask": [[0, 1], [1, 1]]})
    with pytest.raises(gearshift.Error, match="2 sequences, got a batch of 8"):
        session.run({"input_ids": [[1]] * 8})
    assert session.run({"input_ids": [[1]] * 2})["logits"].shape[0] == 2


def test_a_state_that_is_assigned_after_padding_needs_a_mask(model):
    first = {"input_ids": [IDS[:2]] * 2, "attention_mask": [[0, 1], [1, 1]]}
    session, untouched = gearshift.Session(model), gearshift.Session(model)
    session.run(first)
    untouched.run(first)
    session.state = session.state
    step = {"input_ids": [[1]] * 2}
    with pytest.raises(gearshift.Error, match="needs an attention mask"):
        session.run(step)
    got = session.run(step | {"attention_mask": [[0, 1, 1], [1, 1, 1]]})
    assert_close(got["logits"], untouched.run(step)["logits"])


def test_a_sliding_cache_takes_a_padded_batch():
    window = ", local_window_size=3"
    sessions = [
        gearshift.Session(compiled(small_decoders.grouped_decoder(attributes)))
        for attributes in (window, f"{window}, sliding_window_cache=1")
    ]
    mask = [[1, 1], [1, 0]]
    runs = [{"input_ids": [IDS[:2]] * 2, "attention_mask": mask}]
    for inputs in runs + [{"input_ids": [[i]] * 2} for i in IDS]:
        want, got = (session.run(inputs)["logits"] for session in sessions)
        assert_close(got, want)


def test_a_cache_that_nothing_reads_is_kept():
    decoder = small_decoders.concat_decoder()
    for ports, name in (
        (decoder.graph.input, "past_q"),
        (decoder.graph.output, "present_q"),
    ):
        ports.append(ports[-1])
        ports[-1].name = name
    decoder.graph.node.append(
        onnx.helper.make_node("Concat", ["past_q", "q"], ["present_q"], axis=2)
    )
    model = compiled(decoder)
    session = gearshift.Session(model)
    session.run({"input_ids": [IDS]})
    assert_close(session.state["past_q"], run_by_hand(model, IDS)["present_q"])


@pytest.mark.parametrize(("rows", "capacity"), [(12, 12), ("rows", 20)])
def test_caches_that_tensor_scatter_writes(rows, capacity):
    model = compiled(small_decoders.scatter_decoder(rows))
    empty = np.zeros((1, 2, capacity, 16), np.float32)
    want = run_by_hand(model, IDS, **{KEY: empty, VALUE: empty})["logits"]
    session = gearshift.Session(model, capacity=20)
    runs = [session.run({"input_ids": [ids]}) for ids in (IDS[:6], IDS[6:])]
    assert_close(np.concatenate([run["logits"] for run in runs], 1), want)
    assert (session.length, session.capacity) == (len(IDS), capacity)
    generator = gearshift.Generator(model, capacity=20)
    for length in (5, 7, 3):
        assert_close(generator.logits(IDS[:length]), want[0, length - 1])


def test_a_merged_decoder_takes_single_tokens_after_its_first_run():
    session = gearshift.Session(compiled(small_decoders.merged_decoder()))
    inputs = {
        "input_ids": [IDS],
        "encoder_hidden_states": np.ones((1, 4, 32), np.float32),
        "encoder_attention_mask": [[1] * 4],
    }
    session.run(inputs)
    with pytest.raises(gearshift.Error, match="takes one token in each run"):
        session.run(inputs)


def test_a_large_capacity_takes_no_working_memory(model):
    session = gearshift.Session(model, capacity=1 << 16)
    session.run({"input_ids": [IDS * 30]}, memory_limit=1 << 20)
    assert session.length == 30 * len(IDS)


def test_the_end_of_a_table_of_positions_is_explained(model):
    session = gearshift.Session(model)
    session.run({"input_ids": [[1] * small_decoders.POSITIONS]})
    with pytest.raises(gearshift.Error, match="at a length of 1025 tokens"):
        session.run({"input_ids": [[1]]})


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
