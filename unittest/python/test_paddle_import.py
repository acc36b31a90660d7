"""Paddle's files and quirks, tested without Paddle and without samples."""

import pickle
import random
import struct
from contextlib import suppress

import gearshift
import numpy as np
import pytest
from paddle_cases import LEGACY, X, each, f32, i32, op
from paddle_files import Legacy, Pir, combined, record
from paddle_testing import normal
from test_real_models import CSession

# As text, w_10 sorts before w_2. Both have one shape, so only the order tells.
W2, W10 = normal(3, 3), normal(9).reshape(3, 3)
ROWS = normal(2, 3)
CHECKPOINT = pickle.dumps({"w": W2}, protocol=4)


def legacy_net():
    program = Legacy()
    x = program.feed("x", [-1, 3])
    for name, weight in (("fc/w_2", W2), ("fc/w_10", W10)):
        inputs = {"X": x, "Y": program.parameter(name, weight)}
        x = "hidden"  # Written twice.
        program.op("mul", inputs, {"Out": x}, op_role=0, fuse_relu=False)
    program.fetch(x)
    return program


def pir_net():
    program = Pir()
    x = program.data("x", [-1, 3])
    for name, weight in (("w_2", W2), ("w_10", W10)):
        x = program.op("1.matmul", x, program.parameter(name, weight))
    program.fetch(x)
    return program


def run(source, **feeds):
    return list(gearshift.load(source).compile(threads=1).run(feeds).values())


def assert_is_the_net(source):
    np.testing.assert_allclose(
        run(source, x=ROWS)[0], ROWS @ W2 @ W10, atol=1e-5
    )


def assert_refused(source, *words):
    with pytest.raises(gearshift.Error) as refusal:
        gearshift.load(source).compile()
    for word in words:
        assert word in str(refusal.value)


@pytest.mark.parametrize(
    "names",
    [
        ("__model__", None),
        ("__model__", "__params__"),
        ("model", "params"),
        ("net.v1.pdmodel", "net.v1.pdiparams"),
    ],
)
def test_loads_a_legacy_model_by_its_program_or_folder(tmp_path, names):
    assert_is_the_net(legacy_net().save(tmp_path, *names))
    assert_is_the_net(tmp_path)


def test_loads_a_pir_model_by_its_program_or_folder(tmp_path):
    assert_is_the_net(pir_net().save(tmp_path))
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "net.pdmodel").write_bytes(b"the same model, saved twice")
    assert_is_the_net(tmp_path)


def test_commands_take_a_folder_or_a_bare_name(cli, tmp_path):
    legacy_net().save(tmp_path / "net")
    np.save(tmp_path / "x.npy", ROWS)
    assert "x_dim0" in cli("info", "__model__", cwd=tmp_path / "net").stdout
    cli("run", "net/", "-i", "x=x.npy", "-o", "out", cwd=tmp_path)
    y = np.load(tmp_path / "out" / "output_0.npy")
    np.testing.assert_allclose(y, ROWS @ W2 @ W10, atol=1e-5)
    cli("convert", "net", "-o", "net.ge", cwd=tmp_path)
    assert_is_the_net(tmp_path / "net.ge")


def test_passes_over_sequence_offsets_in_a_record(tmp_path):
    legacy_net().save(tmp_path)
    (tmp_path / "fc/w_2").write_bytes(record(W2, [[0, 1, 3], [0, 3]]))
    assert_is_the_net(tmp_path)


def test_orders_inputs_and_outputs_by_column(tmp_path):
    program = Legacy()
    program.feed("b", [1], column=1)
    program.feed("a", [1], column=0)
    for column, name in ((2, "b"), (0, "b"), (1, "a")):
        program.fetch(name, column)
    graph = gearshift.load(bytes(program))
    assert [each.name for each in graph.inputs] == ["a", "b"]
    assert run(bytes(program), a=f32(1), b=f32(2)) == [2, 1, 2]


def test_a_folder_with_several_programs_lists_them(tmp_path):
    legacy_net().save(tmp_path, "a.pdmodel", "a.pdiparams")
    pir_net().save(tmp_path)
    assert_refused(tmp_path, "name one", "a.pdmodel", "net.json")


def test_a_program_without_parameters_is_shown_but_not_run(cli, tmp_path):
    (tmp_path / "net.json").write_bytes(bytes(pir_net()))
    assert "MatMul" in cli("info", tmp_path).stdout
    assert_refused(tmp_path, '"w_2"', "file of weights is not beside it")
    assert_refused(bytes(legacy_net()), "without the data")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (combined({"a": W2}), ['"w_2" (2 of 2)', "ends before it"]),
        (record(W2) * 3, ["do not match", 'follow the last parameter, "w_2"']),
        (record(ROWS) * 2, ['"w_10"', "expected f32[3,3], got f32[2,3]"]),
        (record(np.float64(W2)) * 2, ["expected f32[3,3], got f64[3,3]"]),
        ((record(W2) * 2)[:-1], ["do not match", "cut short"]),
        (struct.pack("<IQQ", 0, 2**63, 2**64 - 1), ["cut short"]),
        (CHECKPOINT, ["a Paddle training checkpoint"]),
        (b"version https://git-lfs.github.com", ["a Git LFS pointer"]),
        (b"", ["an empty file"]),
    ],
)
def test_says_what_is_wrong_with_the_parameters(tmp_path, content, words):
    pir_net().save(tmp_path).with_suffix(".pdiparams").write_bytes(content)
    assert_refused(tmp_path, "net.pdiparams", *words)


def test_names_a_missing_file_among_separate_parameters(tmp_path):
    legacy_net().save(tmp_path)
    (tmp_path / "fc/w_2").unlink()
    assert_refused(tmp_path, '"fc/w_2" is missing')


def test_parameters_stay_within_the_folder(tmp_path):
    program = Legacy()
    program.fetch(program.parameter("../outside", W2))
    assert_refused(program.save(tmp_path / "net"), "inside the model's folder")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("net.pdparams", CHECKPOINT, "a Paddle training checkpoint"),
        ("net.nb", b"\2\0" + b"v2.10".ljust(64, b"\0"), "a Paddle Lite model"),
        ("net.pdiparams", record(W2), "the parameters of a Paddle model"),
    ],
)
def test_says_what_paddles_other_files_are(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    assert_refused(tmp_path / name, words)
    assert_refused(tmp_path, name, words)


def test_says_that_a_checkpoint_is_no_inference_model(tmp_path):
    (tmp_path / "net.pdmodel").write_bytes(bytes(legacy_net()))
    (tmp_path / "net.pdparams").write_bytes(CHECKPOINT)
    assert_refused(tmp_path, "net.pdiparams", "training checkpoint")
    assert_refused(bytes(Legacy()), "saved for training")


@pytest.mark.parametrize("net", [legacy_net, pir_net])
def test_refuses_a_program_cut_anywhere(net):
    whole = bytes(net())
    for size in range(20, len(whole), 7):
        assert_refused(whole[:size], "cut short")


def test_damaged_programs_give_an_error_or_a_graph():
    generator = random.Random(0)
    programs = [bytes(case.build(dynamic=True)[0]) for case in LEGACY]
    programs += [bytes(pir_net()), bytes(counting_loop())] * 30
    loaded = 0
    for program in programs * 20:
        damaged = bytearray(program)
        choices = b"0123456789-" if program[0] == ord("{") else range(256)
        damaged[generator.randrange(len(damaged))] = generator.choice(choices)
        with suppress(gearshift.Error):
            gearshift.load(bytes(damaged)).optimize()
            loaded += 1
    assert 0 < loaded < 10 * len(programs)


def test_lists_every_gap_at_once():
    program = Legacy()
    x = program.feed("x", [1, 1, 2, 2])
    program.op("abacus", {"X": x}, {"Result": "a"})
    conv = {"Input": x, "Filter": x}
    program.op("conv2d", conv | {"ResidualData": x}, {"Output": "b"})
    program.op("conv2d", conv, {"Output": "c"}, fuse_relu=True)
    program.op("dropout", {"X": x}, {"Out": "unused", "Mask": "d"})
    for name in "abcd":
        program.fetch(name)
    words = ("abacus", '"ResidualData"', '"fuse_relu"', "its main output")
    assert_refused(bytes(program), *words)


def run_case(case, folder, dynamic):
    program, feeds = case.build(dynamic)
    return run(program.save(folder), **feeds)


HALVES, UNEVEN = np.split(X, 2, -1), np.split(X, [1, 4], -1)
IMAGE = f32(1, 2, 3, 4).reshape(1, 1, 2, 2)
ONE = np.ones((1, 1, 1, 1), np.float32)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (op("split", X=X, num=2, axis=-1, outputs=2), HALVES),
        (op("split", X=X, num=2, AxisTensor=i32(-1), outputs=2), HALVES),
        (op("split", X=X, sections=[1, -1, 2], axis=-1, outputs=3), UNEVEN),
        (
            op(
                "split",
                X=X,
                SectionsTensorList=each(1, 3, -1),
                axis=3,
                outputs=3,
            ),
            UNEVEN,
        ),
        (
            op("elementwise_add", X=X, Y=X[0, :, 0, 0], axis=1),
            [X + X[:1, :, :1, :1]],
        ),
        (
            op("conv2d", Input=IMAGE, Filter=ONE, paddings=[1, 0, 0, 2]),
            [np.pad(IMAGE, [(0, 0), (0, 0), (1, 0), (0, 2)])],
        ),
        (
            op(
                "pool2d",
                X=IMAGE,
                pooling_type="avg",
                ksize=[3, 1],
                strides=[2, 1],
            ),
            [[[[[2, 3]]]]],
        ),
        (
            op(
                "pool2d",
                X=IMAGE,
                pooling_type="max",
                ksize=[1, 2],
                adaptive=True,
            ),
            [[[[[3, 4]]]]],
        ),
        (op("dropout", X=X, dropout_prob=0.25), [0.75 * X]),
        (op("squeeze2", X=IMAGE, axes=[0, 2]), [IMAGE[0]]),
        (
            op("reshape2", X=X, shape=[-1, -1], Shape=i32(0, -1)),
            [X.reshape(2, -1)],
        ),
        (op("relu6", X=f32(-1, 1, 3), threshold=2.0), [[0, 1, 2]]),
        (op("swish", X=f32(-2, 4), beta=0.0), [[-1, 2]]),
        (
            op(
                "hard_swish",
                X=f32(-2, 1, 3),
                offset=1.0,
                threshold=3.0,
                scale=2.0,
            ),
            [[0, 1, 4.5]],
        ),
    ],
)
def test_operator_quirks(tmp_path, case, expected, dynamic):
    actual = run_case(case, tmp_path, dynamic)
    for ours, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, np.float32(wanted), 1e-6, strict=True)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "attributes",
    [
        {"num": 2},
        {"num": 7},
        {"sections": [-1, -1]},
        {"sections": [3, 3]},
        {"sections": [8, -1]},
        {"sections": [1, 2, 4]},
        {"sections": [3, 4], "axis": 4},
    ],
)
def test_refuses_a_split_that_does_not_fit(tmp_path, attributes, dynamic):
    case = op("split", X=X, outputs=2, **{"axis": 2} | attributes)
    with pytest.raises(gearshift.Error, match=r"[sS]plit"):
        run_case(case, tmp_path, dynamic)


def test_a_scalar_is_a_vector_where_an_old_program_records_one():
    program = Legacy()
    slots = (
        {"Input": program.feed("x", [3])},
        {"Out": program.declare("y", [1])},
    )
    program.op(
        "slice", *slots, axes=[0], starts=[1], ends=[2], decrease_axis=[0]
    )
    program.fetch("y")
    assert run(bytes(program), x=f32(4, 5, 6))[0].tolist() == [5]


def image_net(folder, last, **attributes):
    program = Legacy()
    conv = {
        "Input": program.feed("x", [1, 1, 2, 4]),
        "Filter": program.parameter("w", 2 * ONE),
    }
    program.op("conv2d", conv, {"Output": "hidden"})
    program.op(last, {"X": "hidden"}, {"Out": "y"}, **attributes)
    program.fetch("y")
    return program.save(folder)


def test_image_models_take_other_sizes_than_they_record(cli, tmp_path):
    path = image_net(tmp_path, "relu")
    assert run(path, x=np.ones((3, 1, 5, 1), np.float32))[0].sum() == 30
    explained = cli("explain", path)
    assert "x_dim3_usually_4=4" in explained.stdout + explained.stderr


def test_a_size_that_the_program_relies_on_stays_fixed(tmp_path):
    path = image_net(tmp_path, "reshape2", shape=[0, 8])
    assert gearshift.load(path).inputs[0].shape[1:] == (1, 2, 4)


def test_pir_lists_and_constants():
    program = Pir()
    x = program.data("x", [-1, 4])
    axis = program.full({"#": "1.a_scalar", "D": ["int32", -1]}, "int32")
    halves = program.op(
        "1.split_with_num",
        x,
        axis,
        num=2,
        types=program.results(2, as_list=True),
    )
    right = program.op("0.split", halves, types=program.results(2))
    turned = program.op("0.combine", right, right - 1)
    low = program.full({"#": "0.a_f32", "VD": "-INF"})
    joined = program.op("1.concat", turned, axis)
    program.fetch(program.op("1.clip_", joined, low, program.full(3.5)))
    y = run(bytes(program), x=f32(-9, 2, 3, 4)[None])[0]
    assert y.tolist() == [[3, 3.5, -9, 2]]


def counting_loop():
    """Adds `step` to 0 while below 10, and negates that if `step` is over 3."""
    program = Pir()
    step, zero = program.data("step", []), program.full(0.0)

    def is_below(limit, value):
        return program.op("1.less_than", value, program.full(limit))

    def body():
        total = program.op("1.add", -1, step)
        return is_below(10.0, total), total

    total = program.op(
        "1.while",
        is_below(10.0, zero),
        zero,
        regions=[program.region(body, [-1])],
    )
    branches = [
        program.region(lambda: [total]),
        program.region(lambda: [program.op("1.subtract", zero, total)]),
    ]
    program.fetch(program.op("1.if", is_below(3.5, step), regions=branches))
    return program


def test_pir_control_flow_reads_outer_values():
    assert run(bytes(counting_loop()), step=np.float32(3)) == [12]
    assert run(bytes(counting_loop()), step=np.float32(7)) == [-14]


def test_the_c_api_takes_a_folder(library_path, tmp_path):
    pir_net().save(tmp_path)
    with CSession(library_path, tmp_path) as session:
        (y,) = session.run({"x": ROWS})
    np.testing.assert_allclose(y, ROWS @ W2 @ W10, atol=1e-5)
