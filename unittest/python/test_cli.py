"""info, convert, run and bench, as users type them."""

import json
import os
import resource
import subprocess

import numpy as np
import onnxruntime
import pytest
import safetensors.numpy

AFFINE = """
x: f32[batch,2]
w = f32[2,2] {1, 2, 3, 4}
product = MatMul(x, w)
y = Add(product, f32[2] {10, 20})
return y
"""
X = np.array([[1, 2], [3, 4]], np.float32)
Y = [[17, 30], [25, 42]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.getxt").write_text(AFFINE)
    np.save("x.npy", X)
    return tmp_path


@pytest.fixture
def digits(source_dir):
    return source_dir / "examples/digits/digits.onnx"


@pytest.mark.parametrize("limit", ["portable", "Portable"])
def test_version_names_the_instruction_set(cli, limit):
    env = {**os.environ, "GEARSHIFT_MAX_ISA": limit}
    assert "instruction set: portable" in cli("--version", env=env).stdout


def test_an_unknown_instruction_set_is_no_limit(cli):
    unlimited, unknown = (
        cli("--version", env={**os.environ, "GEARSHIFT_MAX_ISA": limit})
        for limit in ("", "unknown")
    )
    assert unknown.stdout == unlimited.stdout


def test_help_goes_to_stdout(cli):
    assert "bench" in cli("--help").stdout
    assert "--fetch" in cli("run", "--help").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "expected a command"),
        ("fly m.getxt", 'unknown command "fly"'),
        ("info", "MODEL"),
        ("info m.getxt --nope", "--nope"),
        ("convert m.getxt", "--output"),
        ("bench m.getxt --threads two", "two"),
        ("bench m.getxt --threads -1", "got -1"),
        ("bench m.getxt --shape x=2by2", "2by2"),
        ("bench m.getxt --seconds -1", "negative"),
    ],
)
def test_wrong_usage_ends_with_status_2(cli, words, cause):
    done = cli(*words.split(), status=2)
    assert cause in done.stderr
    assert not done.stdout


def test_info_describes_a_model(cli):
    text = cli("info", "m.getxt").stdout
    assert "x  float32 [batch,2]" in text
    assert "24 bytes" in text
    info = json.loads(cli("info", "m.getxt", "--json").stdout)
    assert info["outputs"][0]["shape"] == ["batch", 2]
    assert info["ops"] == {"Add": 1, "MatMul": 1}


def test_every_gap_is_listed_and_only_running_fails(cli, folder):
    (folder / "m.getxt").write_text(
        'x: f32[2]; a = Opaque(x, type="Foo", reason="unknown")\n'
        'b = Opaque(x, type="Bar", reason="unknown"); return a, b'
    )
    for text in (
        cli("info", "m.getxt").stdout,
        cli("convert", "m.getxt", "-o", "m.ge").stderr,
        cli("run", "m.ge", "-o", "out", status=1).stderr,
    ):
        assert "Foo" in text
        assert "Bar" in text


def test_names_stay_text(cli_path, folder):
    (folder / "m.getxt").write_text(
        r'"a\"\n\033\377": f32[1]; return "a\"\n\033\377"'
    )
    info = [cli_path, "info", "m.getxt"]
    described = json.loads(subprocess.check_output([*info, "--json"]))
    assert described["inputs"][0]["name"] == 'a"\n\033\ufffd'
    assert b"\033" not in subprocess.check_output(info)


def test_a_converted_model_matches_onnx_runtime(cli, digits):
    image = np.random.default_rng(0).random((3, 1, 8, 8), np.float32)
    np.save("图 像.npy", image)
    cli("convert", digits, "-o", "模 型.getxt")
    cli("convert", "模 型.getxt", "-o", "模 型.ge")
    cli("run", "模 型.ge", "-i", "图 像.npy", "-o", "a/b")
    (want,) = onnxruntime.InferenceSession(digits).run(None, {"image": image})
    np.testing.assert_allclose(np.load("a/b/output_0.npy"), want, atol=1e-4)


def test_convert_writes_weights_in_their_logical_layout(cli, folder):
    (folder / "m.getxt").write_text(
        "w = f32[1,3,1,1]<format=NCHW, storage=NC1HWC0/4[1,1,1,1,4]>"
        " {1, 2, 3, 0}; k: i64[] default 7; return w, k"
    )
    cli("convert", "m.getxt", "-o", "w.npz")
    cli("convert", "m.getxt", "-o", "w.safetensors")
    for weights in (
        np.load("w.npz"),
        safetensors.numpy.load_file("w.safetensors"),
    ):
        assert weights["w"].tolist() == [[[[1]], [[2]], [[3]]]]
        assert weights["k"] == 7


def test_a_cut_or_foreign_file_leaves_no_output(cli, folder, digits):
    (folder / "cut.onnx").write_bytes(digits.read_bytes()[:999])
    before = sorted(os.listdir())
    for model in "cut.onnx", "x.npy", "absent", ".":
        assert model in cli("convert", model, "-o", "m.ge", status=1).stderr
    assert ".getxt" in cli("convert", digits, "-o", "m.txt", status=1).stderr
    assert sorted(os.listdir()) == before


def test_run_fetches_and_keeps_other_files(cli, folder):
    (folder / "out").mkdir()
    (folder / "out/notes").write_text("mine")
    words = "run m.getxt -i x=x.npy -o out --fetch product --json"
    listing = json.loads(cli(*words.split()).stdout)["outputs"]
    assert [item["name"] for item in listing] == ["y", "product"]
    assert np.load("out/output_0.npy").tolist() == Y
    assert np.load("out/output_1.npy").tolist() == [[7, 10], [15, 22]]
    assert (folder / "out/notes").read_text() == "mine"


@pytest.mark.parametrize("array", [np.asfortranarray(X), X.astype(">f4")])
def test_run_reads_any_order(cli, array):
    np.save("x.npy", array)
    cli("run", "-i", "x.npy", "m.getxt", "-o", "out")
    assert np.load("out/output_0.npy").tolist() == Y


def test_input_names_and_paths_may_hold_any_sign(cli, folder):
    np.save("lr=1.npy", X)
    np.savez("both.npz", **{"onnx::Conv_1": X, "a=b": 2 * X})
    cli("run", "m.getxt", "-i", "lr=1.npy", "-o", "out")
    (folder / "m.getxt").write_text(
        '"onnx::Conv_1": f32[2,2]; "a=b": f32[2,2]\n'
        'y = Sub("a=b", "onnx::Conv_1")'
    )
    inputs = ["-i", "onnx::Conv_1=lr=1.npy", "-i", "a=b=both.npz"]
    cli("run", "m.getxt", *inputs, "-o", "out")
    assert np.array_equal(np.load("out/output_0.npy"), X)
    done = cli("run", "m.getxt", "-i", "x.npy", "-o", "out", status=2)
    assert "NAME=FILE" in done.stderr


@pytest.mark.parametrize(
    ("words", "causes"),
    [
        ("", ['"x"']),
        ("-i z=x.npy", ['"z"', 'expected "x"']),
        ("-i x=absent.npy", ["absent.npy"]),
        ("-i x=wide.npy", ['"x"', "[batch,2]", "[2,3]"]),
        ("-i x=double.npy", ['"x"', "32", "64"]),
        ("-i x=m.getxt", ["m.getxt"]),
        ("-i x.npy -i x.npy", ["twice"]),
        ("-i x.npy --fetch prod", ['"prod"', '"product"']),
        ("-i x.npy --device abacus", ["abacus", "cpu"]),
    ],
)
def test_a_wrong_input_is_named_and_nothing_is_written(cli, words, causes):
    np.save("wide.npy", np.zeros((2, 3), np.float32))
    np.save("double.npy", X.astype(np.float64))
    done = cli("run", "m.getxt", "-o", "out", *words.split(), status=1)
    for cause in causes:
        assert cause in done.stderr
    assert not os.path.exists("out")


def test_a_failed_write_leaves_no_output(cli, folder):
    (folder / "m.getxt").write_text(
        "a = f32[1] {1}; b = f32[999] {1}; return a, b"
    )

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    done = cli("run", "m.getxt", "-o", "a/b", status=1, preexec_fn=limit_files)
    assert "output_1.npy" in done.stderr
    assert not os.path.exists("a")
    assert "x.npy" in cli("run", "m.getxt", "-o", "x.npy", status=1).stderr


def test_a_full_stdout_fails_and_a_closed_one_is_quiet(cli_path):
    def info(stdout):
        command = [cli_path, "info", "m.getxt"]
        done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE)
        return done.returncode, done.stderr.decode()

    with open("/dev/full", "w") as full:
        status, message = info(full)
    assert status == 1
    assert "No space left" in message
    reader, writer = os.pipe()
    os.close(reader)
    assert info(writer) == (0, "")
    os.close(writer)


@pytest.mark.parametrize(
    ("words", "shape", "said"),
    [
        ("", [1, 128], "batch=1, tokens=128"),
        ("--shape ids=2x5", [2, 5], ""),
        ("--shape tokens=7", [1, 7], "batch=1;"),
    ],
)
def test_bench_chooses_shapes_and_valid_ids(cli, folder, words, shape, said):
    (folder / "m.getxt").write_text(
        "ids: i64[batch,tokens]; token_type_ids: i64[batch,tokens]\n"
        "a = Gather(f32[9,4] {1}, ids)\n"
        "b = Gather(f32[1,4] {1}, token_type_ids); y = Add(a, b)"
    )
    done = cli("bench", "m.getxt", "--runs", 3, "--json", *words.split())
    report = json.loads(done.stdout)
    assert report["shapes"] == {"ids": shape, "token_type_ids": shape}
    assert report["runs"] == 3
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p90_ms"]
    assert said in done.stderr if said else not done.stderr


def test_bench_refuses_shapes_that_do_not_fit(cli):
    for shape, cause in (
        ("z=1", '"x"'),
        ("1x3", "[batch,2]"),
        ("9" * 15, "limit"),
    ):
        assert (
            cause in cli("bench", "m.getxt", "--shape", shape, status=1).stderr
        )
    assert "median" in cli("bench", "m.getxt", "--seconds", 0).stdout


def test_a_trace_to_stdout_is_added_to_a_log(cli_path, folder):
    log = folder / "log"
    log.write_text("before\n")
    words = ["bench", "m.getxt", "--runs", "1", "--trace", "/dev/stdout"]
    with log.open("a") as out:
        subprocess.run([cli_path, *words], stdout=out, check=True)
        out.write("after\n")
    text = log.read_text()
    assert text.startswith("before\n")
    assert "traceEvents" in text
    assert text.endswith("after\n")


def test_run_writes_more_outputs_than_it_has_descriptors(cli, folder):
    names = [f"y{i}" for i in range(100)]
    lines = [f"{name} = Add(x, f32[] {{{name[1:]}}})" for name in names]
    (folder / "m.getxt").write_text(
        "\n".join(["x: f32[2,2]", *lines, "return " + ", ".join(names)])
    )
    cli(
        *("run", "m.getxt", "-i", "x.npy", "-o", "out"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
    )
    assert len(os.listdir("out")) == 100
    np.testing.assert_array_equal(np.load("out/output_99.npy"), X + 99)


def test_run_can_map_its_model(cli):
    cli("convert", "m.getxt", "-o", "m.ge")
    cli("run", "m.ge", "--mmap", "-i", "x.npy", "-o", "out")
    np.testing.assert_array_equal(np.load("out/output_0.npy"), Y)
