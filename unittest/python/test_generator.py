"""gearshift.Generator, against plain runs that start from empty state."""

import _thread
import itertools
import signal
import threading

import gearshift
import numpy as np
import pytest
import small_decoders
from small_decoders import VOCABULARY, compiled, run_by_hand

PROMPT = [5, 17, 200, 3, 99]
SOURCE = {"input_ids": [[7, 8, 9, 10]]}


@pytest.fixture(scope="module", params=["grouped", "concat", "recurrent"])
def model(request):
    return compiled(getattr(small_decoders, f"{request.param}_decoder")())


@pytest.fixture(scope="module")
def grouped():
    return compiled(small_decoders.grouped_decoder())


@pytest.fixture(scope="module")
def halves():
    decoder, encoder = small_decoders.merged_decoder(), small_decoders.encoder()
    return compiled(decoder), compiled(encoder)


def logits_by_hand(model, ids, **more):
    return run_by_hand(model, ids, **more)["logits"][0, -1]


def greedy_by_hand(model, prompt, count, **more):
    ids = list(prompt)
    for _ in range(count):
        ids.append(int(logits_by_hand(model, ids, **more).argmax()))
    return ids[len(prompt) :]


def columns(steps):
    """The tokens of each prompt of a batch."""
    lists = zip(*steps, strict=True)
    return [[t for t in tokens if t is not None] for tokens in lists]


def random_ids(count, seed=0):
    return np.random.default_rng(seed).integers(0, VOCABULARY, count).tolist()


def assert_close(got, want):
    np.testing.assert_allclose(got, want, atol=2e-4, strict=True)


def test_prompts_that_share_any_prefix(model):
    generator = gearshift.Generator(model)
    longer = PROMPT + greedy_by_hand(model, PROMPT, 6) + [1, 2]
    for prompt in (PROMPT, longer, longer, PROMPT[:2], [5, 1, 2], [9]):
        tokens = list(generator.generate(prompt, 6))
        assert tokens == greedy_by_hand(model, prompt, 6)
        assert {type(token) for token in tokens} == {int}


def test_logits_of_prompts_that_take_several_chunks(model):
    generator = gearshift.Generator(model)
    ids = random_ids(600)
    results = [(n, generator.logits(ids[:n])) for n in (600, 257, 258, 520, 1)]
    generator.reset()
    results.append((256, generator.logits(np.array(ids[:256], np.int32))))
    for count, logits in results:
        assert_close(logits, logits_by_hand(model, ids[:count]))


def test_angles_that_depend_on_the_whole_length():
    model = compiled(small_decoders.grouped_decoder(longest_short=300))
    generator, ids = gearshift.Generator(model), random_ids(600)
    for length in (290, 300, 301, 600, 400, 100, 600):
        want = logits_by_hand(model, ids[:length])
        assert_close(generator.logits(ids[:length]), want)


def test_a_model_that_takes_only_single_tokens(grouped):
    decoder = small_decoders.grouped_decoder()
    for port in (decoder.graph.input[0], decoder.graph.output[0]):
        port.type.tensor_type.shape.dim[1].dim_value = 1
    got = gearshift.Generator(compiled(decoder)).logits([4, 5, 6])
    assert_close(got, logits_by_hand(grouped, [4, 5, 6]))


def test_a_ragged_batch_whose_sequences_end_apart(model):
    prompts = [random_ids(n, seed=n) for n in (3, 1, 270, 8)]
    prompts += [prompts[2][:200], prompts[0]]
    alone = [greedy_by_hand(model, prompt, 8) for prompt in prompts]
    stops = [alone[0][1], alone[2][4], alone[3][0]]
    want = []
    for tokens in alone:
        ends = [i + 1 for i, token in enumerate(tokens) if token in stops]
        want.append(tokens[: min(ends, default=8)])

    generator = gearshift.Generator(model)
    for order in (1, -1):
        steps = generator.generate_batch(prompts[::order], 8, stop_tokens=stops)
        assert columns(steps) == want[::order]
    assert list(generator.generate(prompts[1], 8)) == alone[1]
    generator.reset()
    assert columns(generator.generate_batch(prompts[:2], 8)) == alone[:2]


def test_sampling_depends_on_the_seed_but_not_on_the_batch(model):
    generator = gearshift.Generator(model)
    options = {"temperature": 1.0, "top_k": 40, "top_p": 0.9}

    def sample(seed):
        return list(generator.generate(PROMPT, 12, seed=seed, **options))

    assert sample(3) == sample(3) != sample(4)
    assert sample(None) != sample(None)
    batch = generator.generate_batch(
        [[1], PROMPT, PROMPT], 12, seed=3, **options
    )
    assert columns(batch)[1:] == [sample(3), sample(4)]


def test_the_penalty_and_suppression(grouped):
    banned = greedy_by_hand(grouped, PROMPT, 1)
    ids = list(PROMPT)
    for _ in range(20):
        logits = logits_by_hand(grouped, ids)
        seen = logits[ids]
        logits[ids] = np.where(seen < 0, seen * 1.5, seen / 1.5)
        logits[banned] = -np.inf
        ids.append(int(logits.argmax()))
    tokens = gearshift.Generator(grouped).generate(
        PROMPT, 20, repetition_penalty=1.5, suppress_tokens=banned
    )
    assert list(tokens) == ids[len(PROMPT) :]


def test_the_metadata_gives_stop_tokens_and_the_capacity(grouped):
    want = greedy_by_hand(grouped, PROMPT, 6)
    generator = gearshift.Generator(
        compiled(
            small_decoders.grouped_decoder(),
            stop_tokens=f"1,{want[2]}",
            context_length="10",
        )
    )
    assert generator.capacity == 10
    assert list(generator.generate(PROMPT)) == want[: want.index(want[2]) + 1]
    assert list(generator.generate(PROMPT, stop_tokens=[])) == want
    assert list(generator.generate(PROMPT, 99, stop_tokens=[])) == want
    assert list(generator.generate(PROMPT, 0)) == []


def test_a_float16_cache_is_close(grouped):
    generator = gearshift.Generator(grouped, cache_dtype="float16")
    generator.logits(PROMPT[:3])
    want = logits_by_hand(grouped, PROMPT)
    np.testing.assert_allclose(generator.logits(PROMPT), want, atol=0.02)


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ([], {}, "got an empty prompt"),
        ([1] * 17, {}, "at most 16 tokens.* got 17"),
        ([1, VOCABULARY], {}, "from 0 to 319, got 320 at position 1"),
        ([-1], {}, "from 0 to 319, got -1"),
        ([2**70], {}, "the prompt"),
        ([1.5], {}, "the prompt.*float"),
        (np.ones((2, 2), int), {}, "the prompt"),
        (7, {}, "the prompt"),
        (None, {}, "the prompt"),
        ("Hello", {}, "got str; encode the text"),
        ([1], {"max_new_tokens": -1}, "max_new_tokens of 0 or more, got -1"),
        ([1], {"temperature": -1}, "temperature of 0 or more, got -1"),
        ([1], {"temperature": None}, "temperature"),
        ([1], {"top_k": 0.5}, "top_k"),
        ([1], {"top_p": 2}, "at most 1, got 2"),
        ([1], {"repetition_penalty": 0}, "above 0, got 0"),
        ([1], {"seed": -1}, "seed.*got -1"),
        ([1], {"stop_tokens": [400]}, "stop_tokens.*got 400"),
        ([1], {"suppress_tokens": [-2]}, "suppress_tokens.*got -2"),
        ([1], {"encoder_inputs": SOURCE}, "without an encoder"),
        ([1], {"timeout": float("nan")}, "got NaN"),
        ([1], {"cancelled": True}, "expected a function"),
    ],
)
def test_bad_arguments_raise_at_the_call(grouped, prompt, options, message):
    generator = gearshift.Generator(grouped, capacity=16)
    tokens = generator.generate(PROMPT, 3)
    first = next(tokens)
    with pytest.raises(gearshift.Error, match=message):
        generator.generate(prompt, **options)
    assert [first, *tokens] == greedy_by_hand(grouped, PROMPT, 3)


def test_bad_models_and_settings_are_refused(grouped, halves):
    stateless = b"input_ids: i64[1,n]; logits = Cast(input_ids, to=f32)"
    for arguments, message in [
        ((gearshift.load(stateless).compile(),), "state"),
        ((halves[1],), 'the output "logits"'),
        ((halves[0],), "expected an encoder"),
        ((grouped, halves[1]), "got an encoder"),
        ((grouped, None, 0), "positive capacity"),
        ((grouped, None, None, "int8"), "float16 or float32"),
    ]:
        with pytest.raises(gearshift.Error, match=message):
            gearshift.Generator(*arguments)
    with pytest.raises(TypeError, match=r"expected a Model.*got .*Graph"):
        gearshift.Generator(gearshift.load(stateless))


def test_cancelling_and_timeouts_leave_whole_tokens(model):
    generator = gearshift.Generator(model)
    want = greedy_by_hand(model, PROMPT, 6)
    stop = threading.Event()
    tokens = generator.generate(PROMPT, cancelled=stop.is_set)
    assert list(itertools.islice(tokens, 3)) == want[:3]
    stop.set()
    with pytest.raises(gearshift.Error) as error:
        next(tokens)
    assert error.value.code == "cancelled"
    assert list(generator.generate(PROMPT + want[:3], 3)) == want[3:]

    with pytest.raises(gearshift.Error, match="timeout of 0 s") as error:
        list(generator.generate(PROMPT, timeout=0))
    assert error.value.code == "deadline_exceeded"
    with pytest.raises(ZeroDivisionError):
        list(generator.generate(PROMPT, cancelled=lambda: 1 / 0))
    assert list(generator.generate(PROMPT, 6)) == want


def test_ctrl_c_ends_a_generation():
    model = compiled(small_decoders.recurrent_decoder())
    generator = gearshift.Generator(model, capacity=10**9)
    # A process that a shell starts in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.05, _thread.interrupt_main).start()
            list(generator.generate(PROMPT, timeout=60))
    finally:
        signal.signal(signal.SIGINT, before)
    assert list(generator.generate([1], 2)) == greedy_by_hand(model, [1], 2)


def test_a_later_call_ends_an_unfinished_generation(grouped):
    generator = gearshift.Generator(grouped)
    finished = generator.generate([1], 1)
    next(finished)
    old = generator.generate([2], 5)
    new = generator.generate(PROMPT, 2)
    assert list(finished) == []
    with pytest.raises(gearshift.Error, match="a later call"):
        next(old)
    del generator
    assert list(new) == greedy_by_hand(grouped, PROMPT, 2)


def test_a_second_thread_is_refused(grouped):
    generator = gearshift.Generator(grouped)
    entered, released = threading.Event(), threading.Event()
    tokens = []

    def wait():
        entered.set()
        released.wait(60)

    thread = threading.Thread(
        target=tokens.extend,
        args=[generator.generate(PROMPT, 3, cancelled=wait)],
    )
    thread.start()
    assert entered.wait(60)
    for call in (generator.reset, lambda: generator.logits([1])):
        with pytest.raises(gearshift.Error, match="in use by another call"):
            call()
    released.set()
    thread.join()
    assert tokens == greedy_by_hand(grouped, PROMPT, 3)


def encoded(encoder, ids, mask=None):
    mask = mask or [1] * len(ids)
    outputs = encoder.run({"input_ids": [ids], "attention_mask": [mask]})
    return {
        "encoder_hidden_states": outputs["last_hidden_state"],
        "encoder_attention_mask": [mask],
    }


def test_an_encoder_decoder_model(halves):
    decoder, encoder = halves
    generator = gearshift.Generator(decoder, encoder)
    for source in ([7, 8, 9, 10], [7, 8, 9, 11], [4]):
        more = encoded(encoder, source)
        want = greedy_by_hand(decoder, [0, 1], 6, **more)
        inputs = {"input_ids": [source]}
        assert (
            list(generator.generate([0, 1], 6, encoder_inputs=inputs)) == want
        )
        for ids in ([0, 1, *want, 3, 4], [0, 2]):
            want_logits = logits_by_hand(decoder, ids, **more)
            assert_close(generator.logits(ids), want_logits)


def test_encoder_inputs_are_compared_by_value(halves):
    generator = gearshift.Generator(*halves)
    ids = np.array([[7, 8]])
    generator.logits([0], {"input_ids": ids})
    ids[0, 1] = 9
    want = logits_by_hand(halves[0], [0, 1], **encoded(halves[1], [7, 9]))
    assert_close(generator.logits([0, 1], {"input_ids": ids}), want)


def test_a_padded_batch_of_encoder_inputs(halves):
    decoder, encoder = halves
    inputs = {
        "input_ids": [[7, 8, 9], [4, 0, 0]],
        "attention_mask": [[1, 1, 1], [1, 0, 0]],
    }
    steps = gearshift.Generator(*halves).generate_batch(
        [[0], [0, 5]], 5, encoder_inputs=inputs
    )
    assert columns(steps) == [
        greedy_by_hand(decoder, [0], 5, **encoded(encoder, [7, 8, 9])),
        greedy_by_hand(decoder, [0, 5], 5, **encoded(encoder, [4])),
    ]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (None, "the encoder: expected inputs"),
        ({"typo": [[1]]}, 'no input "typo"'),
        ({"input_ids": [1]}, "the encoder"),
        ({"input_ids": [[-1]]}, "got -1"),
        ({"input_ids": [[VOCABULARY]]}, "the encoder"),
        ({"input_ids": [[1], [2]]}, "a batch of 1"),
    ],
)
def test_bad_encoder_inputs_raise_at_the_call(halves, inputs, message):
    generator = gearshift.Generator(*halves)
    with pytest.raises(gearshift.Error, match=message):
        generator.generate([0], encoder_inputs=inputs)
    assert len(list(generator.generate([0], 2, encoder_inputs=SOURCE))) == 2
