"""Language models, held to the answers that transformers gives in float32."""

import gearshift
import numpy as np
import onnxruntime
import pytest
from prerequisites import require_model, skip_if_unreachable
from small_decoders import slow_paths

from bench.decoders.embeddings import minilm_cosines
from bench.decoders.quality import compare
from tools.models.compare import TOLERANCE, relative_error
from tools.models.decoders.by_hand import HandFed
from tools.models.decoders.catalogue import (
    ANSWERS,
    ENCODER,
    TINY_EXPORTS,
    TINY_FOLDERS,
    folder_of,
    path_of,
)
from tools.models.decoders.fetch import fetch

TINY = (*TINY_FOLDERS, *TINY_EXPORTS)


class Decoder:
    """A model of the catalogue, compiled, with transformers' answers."""

    def __init__(self, name, **options):
        with skip_if_unreachable():
            fetch(name)
        self.folder = folder_of(name)
        self.model = gearshift.load(path_of(name)).compile(**options)
        with np.load(self.folder / ANSWERS) as answers:
            self.answers = dict(answers)

    def __getitem__(self, name):
        """Token ids come as lists, and logits as arrays."""
        answer = self.answers[name]
        return answer.tolist() if answer.dtype.kind == "i" else answer


@pytest.fixture(scope="module", params=TINY)
def tiny(request):
    with skip_if_unreachable():
        fetch(*TINY)
    return Decoder(request.param)


def steps(ids, prompt_length):
    """The prompt, and then each further token alone."""
    return [ids[:prompt_length], *([each] for each in ids[prompt_length:])]


def assert_close(actual, expected):
    assert relative_error([np.asarray(actual)], [expected]) < TOLERANCE


def greedy(generator, prompt, count, **options):
    return list(generator.generate(prompt, count, stop_tokens=[], **options))


def test_plain_runs_give_the_logits(tiny):
    decoder = HandFed.on_gearshift(tiny.model, tiny.folder)
    rows = map(decoder.step, steps(tiny["ids"], tiny["prompt_length"]))
    assert_close(np.concatenate(list(rows)), tiny["logits"])


def test_a_session_gives_the_logits_however_the_ids_are_divided(tiny):
    session, ids = gearshift.Session(tiny.model), tiny["ids"]
    uneven = [ids[:1], ids[1:4], ids[4:19], ids[19:20], ids[20:]]
    for parts in (steps(ids, tiny["prompt_length"]), uneven):
        runs = (session.run({"input_ids": np.array([p])}) for p in parts)
        rows = [np.array(outputs["logits"][0]) for outputs in runs]
        assert_close(np.concatenate(rows), tiny["logits"])
        assert session.length == len(ids)
        session.reset()


def test_a_generator_gives_the_logits_of_longer_and_shorter_prompts(tiny):
    generator = gearshift.Generator(tiny.model)
    for length in (21, 22, 23, 32, 32, 30, 5, 1, 17):
        logits = generator.logits(tiny["ids"][:length])
        assert_close(logits, tiny["logits"][length - 1])


def test_a_float16_cache_changes_the_logits_little(tiny):
    generator = gearshift.Generator(tiny.model, cache_dtype="float16")
    logits = [generator.logits(tiny["ids"][:n]) for n in range(21, 33)]
    assert relative_error([np.array(logits)], [tiny["logits"][20:]]) < 5e-3


def test_a_batch_of_different_lengths_gives_each_its_own_tokens(tiny):
    generator, ids = gearshift.Generator(tiny.model), tiny["ids"]
    prompts = [ids[:5], ids[3:24], ids[9:10], ids[20:]]
    alone = [greedy(generator, prompt, 12) for prompt in prompts]
    together = generator.generate_batch(prompts, 12, stop_tokens=[])
    assert list(map(list, zip(*together, strict=True))) == alone


@pytest.mark.parametrize(
    "name",
    [
        "smollm2-135m",
        "smollm2-135m-genai-fp32",
        "smollm2-135m-onnx",
        "gpt2-onnx",
    ],
)
def test_a_decoder_gives_the_64_greedy_tokens(name):
    decoder = Decoder(name)
    with slow_paths() as heard:
        generator = gearshift.Generator(decoder.model)
    assert not heard
    assert_close(generator.logits(decoder["prompt"]), decoder["logits"])
    assert greedy(generator, decoder["prompt"], 64) == decoder["tokens"]


@pytest.mark.parametrize("name", ["t5-small-onnx", "whisper-tiny-onnx"])
def test_an_encoder_and_a_decoder_give_the_64_greedy_tokens(name):
    decoder = Decoder(name)
    encoder = gearshift.load(decoder.folder / ENCODER).compile()
    inputs = {
        each.name: decoder.answers[f"encoder.{each.name}"]
        for each in encoder.inputs
    }
    with slow_paths() as heard:
        generator = gearshift.Generator(decoder.model, encoder)
    assert not any("copy" in message for message in heard)

    def answer(inputs, count):
        return greedy(
            generator, decoder["prompt"], count, encoder_inputs=inputs
        )

    assert answer(inputs, 64) == decoder["tokens"]
    # The prompt is the same, but nothing of its cache may be reused.
    other = {name: np.flip(x, -1).copy() for name, x in inputs.items()}
    assert answer(other, 8) != decoder["tokens"][:8]
    assert answer(inputs, 8) == decoder["tokens"][:8]


def test_a_4_bit_decoder_agrees_with_onnx_runtime():
    decoder = Decoder("smollm2-135m-genai-int4")
    prompt = decoder["prompt"]
    parts = steps(prompt + decoder["tokens"], len(prompt))
    peer = HandFed.on_onnxruntime(
        onnxruntime.InferenceSession(decoder.folder / "model.onnx"),
        decoder.folder,
    )
    expected = np.array([peer.step(part)[-1] for part in parts])
    generator = gearshift.Generator(decoder.model)
    ends = np.cumsum([len(part) for part in parts])
    ids = prompt + decoder["tokens"]
    actual = np.array([generator.logits(ids[:end]) for end in ends])
    # The file lets each engine round the activations to int8 in its own way.
    divergence, same_top = compare(actual, expected).mean(axis=1)
    assert divergence < 0.01
    assert same_top > 0.85


@pytest.mark.parametrize(("weights", "limit"), [("int8", 0.01), ("int4", 0.3)])
def test_quantised_weights_stay_near_the_float_model(weights, limit):
    exact = Decoder("smollm2-135m")
    rough = Decoder("smollm2-135m", weights=weights)
    ids = exact["prompt"] + exact["tokens"]
    actual, expected = (
        HandFed.on_gearshift(each.model, each.folder).step(ids)
        for each in (rough, exact)
    )
    assert 0 < compare(actual, expected)[0].mean() < limit


def test_minilm_in_int8_keeps_its_embeddings():
    require_model("minilm")
    with skip_if_unreachable():
        cosines = minilm_cosines(50)
    assert 0.995 <= cosines.least <= cosines.mean < 1 - 1e-6
