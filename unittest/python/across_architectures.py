"""The Arm build under QEMU, held to the build for this machine.

`./dev test --arm` makes both builds, and names this file to pytest.
"""

import os
import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import gearshift  # noqa: F401
import numpy as np
import pytest
from prerequisites import skip_if_unreachable

from tools.arm.cross_build import BUILD, PROCESSORS, PYTHON, QEMU
from tools.models import catalogue
from tools.models.compare import (
    QUANTIZED_ERROR_FACTOR,
    TOLERANCE,
    relative_error,
)
from tools.models.decoders import fetch as decoders
from tools.models.decoders.catalogue import ANSWERS, folder_of, path_of
from tools.models.fetch import fetch
from tools.models.stepwise import compare_stepwise
from tools.paths import ROOT
from tools.process import core_count

each = pytest.mark.parametrize
DIGITS = ROOT / "examples" / "digits" / "digits.onnx"
IMAGES = {"image": np.random.default_rng(0).random((3, 1, 8, 8), np.float32)}
CALLER = """
import pickle, sys, gearshift
source, arguments = pickle.load(sys.stdin.buffer)
assert gearshift.instruction_set() == "neon"
pickle.dump(eval(source)(*arguments), sys.stdout.buffer)
"""
# Both builds evaluate these.
RUN = """lambda path, feeds, options={}: list(
    gearshift.load(path).compile(threads=1, **options).run(feeds).values())"""
GENERATE = """lambda path, prompt, count, options={}: list(gearshift.Generator(
    gearshift.load(path).compile(threads=1, **options)
).generate(prompt, count, stop_tokens=[]))"""


def here(source, *arguments):
    return eval(source)(*arguments)


def on_arm(processor, source, *arguments):
    done = subprocess.run(
        [PYTHON, "-c", CALLER],
        input=pickle.dumps((source, arguments)),
        env=os.environ
        | {"QEMU_CPU": processor, "PYTHONPATH": str(BUILD / "python")},
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


def on_each(source, *arguments):
    with ThreadPoolExecutor(core_count()) as pool:
        return list(
            pool.map(lambda p: on_arm(p, source, *arguments), PROCESSORS)
        )


def arm_cli(processor, *arguments):
    command = [*QEMU, "-cpu", processor, BUILD / "gearshift", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done


def fetched(name):
    model = catalogue.find(name)
    with skip_if_unreachable():
        fetch(model)
    return model.path, model.feeds(model.sizes[0])


@each("name", ["resnet18", "mobilenet-v2"])
def test_a_float_model_gives_the_same_answer(name):
    expected = here(RUN, *fetched(name))
    for answer in on_each(RUN, *fetched(name)):
        assert relative_error(answer, expected) < TOLERANCE


def test_bfloat16_is_used_where_it_exists():
    exact = here(RUN, *fetched("resnet18"))
    rounded = on_arm("max", RUN, *fetched("resnet18"), {"precision": "bf16"})
    assert TOLERANCE < relative_error(rounded, exact) < 1e-2


@each("name", ["minilm-int8", "mobilenet-v2-qdq"])
def test_an_int8_model_gives_the_same_answer(name):
    """A last bit can become a whole step, so each step is compared alone."""
    there = partial(on_arm, "neoverse-n1", RUN)
    steps = compare_stepwise(*fetched(name), there, partial(here, RUN))
    assert steps.cuts > 20
    assert not steps.mismatch, steps
    exact = here(RUN, *fetched(catalogue.find(name).original))
    loss = relative_error(here(RUN, *fetched(name)), exact)
    first, *others = on_each(RUN, *fetched(name))
    assert relative_error(first, exact) < QUANTIZED_ERROR_FACTOR * loss
    # All three kinds of integer product are exact.
    for answer in others:
        np.testing.assert_equal(answer, first)


@each(
    ("name", "options", "count"),
    [
        ("tiny-qwen3", {"weights": "int4"}, 32),
        ("tiny-llama", {"weights": "int8"}, 32),
        ("smollm2-135m-genai-int4", {}, 8),
    ],
)
def test_a_quantized_decoder_gives_the_same_tokens(name, options, count):
    with skip_if_unreachable():
        decoders.fetch(name)
    with np.load(folder_of(name) / ANSWERS) as answers:
        prompt = answers["prompt" if "prompt" in answers else "ids"].tolist()
    arguments = (path_of(name), prompt, count, options)
    expected = here(GENERATE, *arguments)
    assert len(set(expected)) > 3
    assert on_each(GENERATE, *arguments) == [expected] * len(PROCESSORS)


@each("suffix", [".ge", ".getxt", ".onnx"])
def test_both_save_the_same_bytes(cli, tmp_path, suffix):
    ours, theirs = tmp_path / f"here{suffix}", tmp_path / f"arm{suffix}"
    cli("convert", DIGITS, "-o", ours)
    arm_cli("cortex-a72", "convert", DIGITS, "-o", theirs)
    assert ours.read_bytes() == theirs.read_bytes()


def test_each_opens_the_other_s_compiled_file(cli, tmp_path):
    cli("compile", DIGITS, "-o", tmp_path / "here.ge")
    arm_cli("max", "compile", DIGITS, "-o", tmp_path / "arm.ge")
    expected = here(RUN, DIGITS, IMAGES)
    np.testing.assert_equal(here(RUN, tmp_path / "arm.ge", IMAGES), expected)
    for answer in on_each(RUN, tmp_path / "here.ge", IMAGES):
        assert relative_error(answer, expected) < TOLERANCE


@each(
    ("processor", "key"),
    list(
        zip(
            PROCESSORS,
            ["neon", "neon+dotprod", "neon+dotprod,i8mm,bf16"],
            strict=True,
        )
    ),
)
def test_a_compiled_file_is_reused_only_with_its_features(
    tmp_path, processor, key
):
    path = tmp_path / "compiled.ge"
    arm_cli(processor, "compile", DIGITS, "-o", path)
    for other in PROCESSORS:
        warning = arm_cli(other, "bench", path, "--runs=1").stderr
        assert ("compiling afresh" in warning) == (other != processor)
        assert other == processor or f"the file is for {key}, " in warning
