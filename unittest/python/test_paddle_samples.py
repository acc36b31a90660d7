"""Published Paddle models against Paddle's own engine."""

import math
import shutil

import gearshift
import numpy as np
import pytest
from export_testing import before_and_after_passes, export, optimizing_session
from onnx_testing import assert_close
from paddle_files import combined, recorded_shapes
from paddle_testing import ask_paddle, normal
from prerequisites import require_samples

from tools.models.compare import relative_error
from tools.models.inputs import print_on_paper
from tools.paddle_models import program_in, sample
from tools.paths import SAMPLES

COMPLETE = {
    "mtcnn_pnet": [(2, 3, 12, 12), (1, 3, 57, 40), (1, 3, 12, 20)],
    "mtcnn_rnet": [(1, 3, 24, 24), (5, 3, 24, 24)],
    "ppocr_v2_cls": [(1, 3, 32, 100), (3, 3, 48, 192), (1, 3, 80, 65)],
    "ppocr_v3_det": [(1, 3, 128, 256), (2, 3, 96, 64)],
    "shufflenet_v2": [(1, 3, 224, 224), (2, 3, 224, 224)],
    "pplcnet_textline_pir": [(1, 3, 80, 160), (2, 3, 64, 200)],
}
WITHOUT_PARAMETERS = {
    "ppocr_v4_rec_program": [(1, 3, 48, 160), (2, 3, 48, 100)],
    "ppocr_v5_rec_pir_program": [(1, 3, 48, 160), (2, 3, 48, 100)],
    "ppocr_v5_det_pir_program": [(1, 3, 64, 96), (2, 3, 32, 64)],
}
SHAPES = COMPLETE | WITHOUT_PARAMETERS


def _sample(name):
    require_samples(SAMPLES / "paddle")
    return sample(name)


def _with_generated_weights(program, folder):
    """With a gain at which the input neither fades nor blows up."""
    generator = np.random.default_rng(0)
    gain = 1.8 if "_det_" in folder.name else 2.6
    parameters = {}
    for name, dims in recorded_shapes(program)[0].items():
        if len(dims) > 1:
            fan_in = dims[0] if len(dims) == 2 else math.prod(dims[1:])
            array = generator.normal(0, math.sqrt(gain / fan_in), dims)
        elif ".b_" in name or name.endswith(".w_1"):  # A bias or a mean.
            array = generator.normal(0, 0.1, dims)
        else:
            array = generator.uniform(0.9, 1.1, dims)
        parameters[name] = array.astype(np.float32)
    folder.mkdir()
    copy = shutil.copyfile(program, folder / program.name)
    copy.with_suffix(".pdiparams").write_bytes(combined(parameters))
    return copy


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """For each model: its program, its feeds and Paddle's answers."""
    folder = tmp_path_factory.mktemp("samples")
    jobs = {}
    for name, shapes in SHAPES.items():
        program = program_in(_sample(name))
        if name in WITHOUT_PARAMETERS:
            program = _with_generated_weights(program, folder / name)
        image = gearshift.load(program).inputs[0].name
        jobs[name] = (program, [{image: normal(*shape)} for shape in shapes])
    answers = ask_paddle(jobs, folder)
    return {name: (*job, answers[name]) for name, job in jobs.items()}


@pytest.mark.parametrize("name", SHAPES)
def test_matches_paddle_at_each_size(runs, name):
    program, all_feeds, answers = runs[name]
    assert not isinstance(answers, str), answers
    model = gearshift.load(program.parent).compile()
    for feeds, expected in zip(all_feeds, answers, strict=True):
        actual = list(model.run(feeds).values())
        assert relative_error(actual, expected) < 1e-4
        for ours, theirs in zip(actual, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)
    if name in WITHOUT_PARAMETERS:
        negated = model.run({key: -x for key, x in feeds.items()})
        assert relative_error(list(negated.values()), expected) > 1e-2


@pytest.mark.parametrize("name", SHAPES)
def test_matches_paddle_in_onnx_runtime_once_saved(runs, tmp_path, name):
    program, all_feeds, answers = runs[name]
    graph = gearshift.load(program.parent)
    # In noise a detector finds next to nothing, which would prove little.
    page = {
        key: print_on_paper(np.random.default_rng(0), x.shape)
        for key, x in all_feeds[0].items()
    }
    on_page = list(graph.compile().run(page).values())
    for edition in before_and_after_passes(graph):
        saved = export(edition, tmp_path)
        session = optimizing_session(saved.SerializeToString())
        assert relative_error(session.run(None, page), on_page) < 1e-4
        for feeds, expected in zip(all_feeds, answers, strict=True):
            assert_close(session.run(None, feeds), list(expected), 1e-4)


@pytest.mark.parametrize("name", WITHOUT_PARAMETERS)
def test_infers_the_recorded_shapes(name):
    _, recorded = recorded_shapes(program_in(_sample(name)))
    graph = gearshift.load(_sample(name))
    assert not graph.unsupported
    values = [value for node in graph.nodes for value in node.outputs]
    values = [value for value in values if value.name in recorded]
    assert len(values) > 250
    for value in values:
        assert None not in value.shape, value.name
        for ours, theirs in zip(value.shape, recorded[value.name], strict=True):
            assert theirs in (ours, -1), value.name


@pytest.mark.parametrize("name", COMPLETE)
def test_survives_conversion(cli, tmp_path, name):
    cli("convert", _sample(name), "-o", tmp_path / "model.ge")
    answers = [
        list(
            graph.compile()
            .run({graph.inputs[0].name: normal(*SHAPES[name][1])})
            .values()
        )
        for graph in map(gearshift.load, (_sample(name), tmp_path / "model.ge"))
    ]
    assert relative_error(*answers) == 0


@pytest.mark.parametrize(
    "name", ["ppocr_v3_det", "ppocr_v2_cls", "shufflenet_v2"]
)
def test_runs_on_tuned_kernels(cli, name):
    steps = cli("explain", _sample(name)).stdout
    assert "Conv/" in steps
    assert "/reference" not in steps
