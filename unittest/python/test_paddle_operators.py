"""Each operator of the Paddle bridge against Paddle's own engine."""

import gearshift
import numpy as np
import pytest
from paddle_cases import LEGACY, PIR, PIR_FEEDS
from paddle_files import Legacy
from paddle_testing import ask_paddle, normal

BOTH = pytest.mark.parametrize("dynamic", [False, True], ids=["fixed", "free"])
# Where a position falls on a cell's edge, the last bit decides the cell.
RESIZES = [
    {"x": normal(1, 1, size, 1), "size": np.int32([to, 1])}
    for size in range(1, 50)
    for to in range(1, 100)
]


def _resize_program(folder, align_corners):
    program = Legacy()
    inputs = {
        "X": program.feed("x", [1, 1, -1, 1]),
        "OutSize": program.feed("size", [2], "int32"),
    }
    program.op(
        "nearest_interp_v2",
        inputs,
        {"Out": "y"},
        interp_method="nearest",
        align_corners=align_corners,
    )
    program.fetch("y")
    return program.save(folder)


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paddle")
    jobs = {}
    for flag in (False, True):
        for i, case in enumerate(LEGACY):
            program, feeds = case.build(dynamic=flag)
            path = program.save(folder / f"legacy-{i}-{flag}")
            jobs["legacy", i, flag] = (path, [feeds])
        for i, expression in enumerate(PIR):
            path = folder / f"pir-{i}-{flag}" / "net.json"
            free_axes = (0, 2) if flag else ()
            jobs["pir", i, flag] = (path, [PIR_FEEDS], expression, free_axes)
        path = _resize_program(folder / f"resize-{flag}", align_corners=flag)
        jobs["resize", flag] = (path, RESIZES)
    answers = ask_paddle(jobs, folder)

    def check(*key):
        assert not isinstance(answers[key], str), answers[key]
        path, all_feeds = jobs[key][:2]
        model = gearshift.load(path).compile(threads=1)
        names = [each.name for each in model.inputs]
        for feeds, expected in zip(all_feeds, answers[key], strict=True):
            actual = model.run({name: feeds[name] for name in names}).values()
            for ours, theirs in zip(actual, expected, strict=True):
                assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
                np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5)

    return check


@BOTH
@pytest.mark.parametrize(
    "index", range(len(LEGACY)), ids=lambda i: f"{i}-{LEGACY[i].kind}"
)
def test_legacy_operator(check, index, dynamic):
    check("legacy", index, dynamic)


@BOTH
@pytest.mark.parametrize(
    "index", range(len(PIR)), ids=lambda i: f"{i}-{PIR[i][:24]}"
)
def test_pir_operator(check, index, dynamic):
    check("pir", index, dynamic)


@pytest.mark.parametrize("align_corners", [False, True])
def test_nearest_picks_the_same_cells_at_every_size(check, align_corners):
    check("resize", align_corners)
