"""`gearshift tensor`, against NumPy, ml_dtypes, onnx and safetensors."""

import json
import pickle
import struct
import zipfile

import ml_dtypes
import numpy as np
import onnx
import pytest
import safetensors.numpy
from onnx import numpy_helper

INTEGERS = [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
NUMPY_TYPES = ["bool", *INTEGERS, *FLOATS, "complex64", "complex128"]
FLOAT8_KINDS = ["e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]
SMALL_FLOATS = ["bfloat16", "float4_e2m1fn"]
SMALL_FLOATS += [f"float8_{kind}" for kind in FLOAT8_KINDS]
SMALL_INTEGERS = ["int4", "uint4", "int2", "uint2"]


@pytest.fixture
def tensor(cli, tmp_path, monkeypatch):
    """Runs `gearshift tensor WORDS` in an empty current folder."""
    monkeypatch.chdir(tmp_path)
    return lambda words, status=0: cli("tensor", *words.split(), status=status)


def counting(*shape, dtype="float32"):
    return (
        np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape).astype(dtype)
    )


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def padded(x, *blocks):
    return np.pad(
        x, [(0, -n % block) for n, block in zip(x.shape, blocks, strict=True)]
    )


def nc1hwc0(x, c0=16):
    n, _, h, w = x.shape
    return (
        padded(x, 1, c0, 1, 1).reshape(n, -1, c0, h, w).transpose(0, 1, 3, 4, 2)
    )


def fractal_z(x, c0=16):
    x = padded(x, 16, c0, 1, 1)
    n, c, h, w = x.shape
    x = x.reshape(n // 16, 16, c // c0, c0, h, w).transpose(2, 4, 5, 0, 1, 3)
    return x.reshape(-1, n // 16, 16, c0)


def fractal_z_c04(x, c0=16):
    x = padded(x.transpose(0, 2, 3, 1), 16, 1, 1, 4)
    x = padded(x.reshape(len(x), -1), 1, c0)
    return x.reshape(len(x) // 16, 16, -1, c0).transpose(2, 0, 1, 3)


def fractal_nz(x, c0=16):
    x = padded(x, 1, 1, 16, c0)
    a, b, m, k = x.shape
    return x.reshape(a, b, m // 16, 16, k // c0, c0).transpose(0, 1, 4, 2, 3, 5)


def fractal_zz(x, c0=16):
    x = padded(x, 1, 1, c0, c0)
    a, b, m, k = x.shape
    return x.reshape(a, b, m // c0, c0, k // c0, c0).transpose(0, 1, 2, 4, 3, 5)


def c1hwncoc0(x, c0=16):
    blocks = nc1hwc0(x, c0).transpose(1, 2, 3, 0, 4)
    return blocks[..., None] * np.eye(c0, dtype=x.dtype)


PACKERS = {
    "5HD": nc1hwc0,
    "fractal_z": fractal_z,
    "FRACTAL_Z_C04": fractal_z_c04,
    "nz": fractal_nz,
    "FRACTAL_ZZ": fractal_zz,
    "C1HWNCoC0": c1hwncoc0,
}


@pytest.mark.parametrize(("dtype", "c0"), [("float32", 16), ("int8", 32)])
@pytest.mark.parametrize("layout", PACKERS)
def test_packing_is_pad_reshape_transpose(tensor, layout, dtype, c0):
    x = counting(17, 3, 5, 33, dtype=dtype)
    np.save("x.npy", x)
    tensor(f"convert x.npy -o packed.npy --from nchw --to {layout}")
    assert_same(np.load("packed.npy"), PACKERS[layout](x, c0))
    tensor(
        f"convert packed.npy -o back.npy --from {layout} --to NCHW "
        "--shape 17x3x5x33"
    )
    assert_same(np.load("back.npy"), x)


def test_a_depthwise_filter_lies_on_the_diagonal(tensor):
    x = counting(16, 1, 3, 3)
    np.save("x.npy", x)
    tensor(
        "convert x.npy -o z.npy --from NCHW --to FZ --groups 16 --dtype fp16"
    )
    expected = x.reshape(16, 9).T[:, None, :, None] * np.eye(16)
    assert_same(np.load("z.npy"), expected.astype("float16"))


def test_a_raw_dump_unpacks_to_the_order_of_the_target(tensor):
    x = counting(2, 20, 3, 4, dtype="float16")
    nc1hwc0(x, 8).tofile("dump")
    words = "convert dump -o y.npy --raw-dtype half --from 5HD --to NHWC --c0 8"
    tensor(words + " --shape 2x3x4x20")
    assert_same(np.load("y.npy"), x.transpose(0, 2, 3, 1))
    message = tensor(words + " --shape 2x3x5x20", status=1).stderr
    assert "1440 bytes" in message
    assert "1152 bytes" in message
    assert "--raw-dtype" in tensor("show dump", status=1).stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--to NHWC", 2, "--from"),
        ("--from NCHW --to NOPE", 2, "unknown format"),
        ("--dtype real", 2, "unknown data type"),
        ("--from NCHW --to 5HD --c0 12", 2, "power of two"),
        ("--from NCHW --to NC1C0HWPAD", 1, "NC1C0HWPAD has no defined layout"),
        ("--from 5HD --to NCHW", 1, "--shape"),
        ("--from NCHW --to FRACTAL_Z --groups 4", 1, "do not divide"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(
    tensor, tmp_path, words, status, message
):
    np.save("x.npy", counting(2, 3, 4, 5))
    assert message in tensor(f"convert x.npy -o y.npy {words}", status).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["x.npy"]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_of_any_version_order_and_endianness(tensor, version):
    arrays = [
        np.asfortranarray(counting(2, 3, 4)),
        counting(3, 2, dtype=">i2").T,
        (counting(2, 2) * 1j).astype(">c8"),
        np.array(2.5),
        np.zeros((2, 0), "uint8"),
    ]
    for x in arrays:
        with open("x.npy", "wb") as file:
            np.lib.format.write_array(file, x, version)
        tensor("convert x.npy -o y.npy")
        assert_same(np.load("y.npy"), x.astype(x.dtype.newbyteorder("=")))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_and_safetensors_hold_many_tensors(tensor, save):
    arrays = {f"/权重.{t}": counting(3, 1, dtype=t) for t in NUMPY_TYPES[:-1]}
    arrays |= {"empty": np.zeros((0, 2)), "scalar": np.array(1.5)}
    save("a.npz", **arrays)
    tensor("convert a.npz -o ours.safetensors")
    safetensors.numpy.save_file(arrays, "theirs.safetensors", {"by": "a test"})
    tensor("convert theirs.safetensors -o b.npz")
    with np.load("b.npz") as npz:
        for loaded in (safetensors.numpy.load_file("ours.safetensors"), npz):
            assert sorted(loaded) == sorted(arrays)
            for name, x in arrays.items():
                assert_same(loaded[name], x)


def test_npy_may_end_in_padding(tensor, tmp_path):
    np.save("a.npy", counting(2, 3))
    with (tmp_path / "a.npy").open("ab") as file:
        file.write(bytes(40))
    tensor("convert a.npy -o b.npy")
    assert_same(np.load("b.npy"), np.load("a.npy"))


def test_npz_may_hold_strings_and_what_macos_adds(tensor):
    members = {
        "x": counting(2),
        "u": np.array([["é", ""]]),
        "s": np.array(b"x"),
    }
    np.savez("a.npz", **members)
    with zipfile.ZipFile("a.npz", "a") as archive:
        archive.writestr("__MACOSX/._x.npy", b"\0\5\26\7")
    tensor("convert a.npz -o b.npz")
    assert set(np.load("b.npz")) == set(members)
    for name, array in (members | {"s": np.array("x")}).items():
        assert_same(np.load("b.npz")[name], array)


def test_a_safetensors_header_may_start_with_blanks(tensor, tmp_path):
    saved = safetensors.numpy.save({"x": counting(2, 3)})
    (size,) = struct.unpack_from("<Q", saved)
    spaced = struct.pack("<Q", size + 8) + b" \n\t     " + saved[8:]
    (tmp_path / "a.safetensors").write_bytes(spaced)
    tensor("convert a.safetensors -o b.npy")
    assert_same(np.load("b.npy"), safetensors.numpy.load(spaced)["x"])


def test_one_of_many_is_picked_by_name(tensor):
    np.savez("a.npz", w=counting(2, 3), labels=np.array(["cat"]))
    tensor("convert a.npz -o w.npy --name w")
    assert_same(np.load("w.npy"), counting(2, 3))
    assert '"w", "labels"' in tensor("show a.npz --name v", status=1).stderr
    assert "--name" in tensor("diff w.npy a.npz", status=1).stderr


@pytest.mark.parametrize("dtype", NUMPY_TYPES + SMALL_FLOATS + SMALL_INTEGERS)
def test_tensor_proto_in_every_type_and_field(tensor, dtype):
    x = np.array([[1, 0.5, 1, 1, 0.5]]).astype(getattr(ml_dtypes, dtype, dtype))
    number = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    raw = numpy_helper.from_array(x, "x")
    for proto in (
        raw,
        onnx.helper.make_tensor("x", number, x.shape, x.ravel()),
    ):
        onnx.save_tensor(proto, "x.pb")
        tensor("convert x.pb -o y.pb")
        assert onnx.load_tensor("y.pb") == raw
        tensor("convert x.pb -o y.bin")
        assert_same(np.fromfile("y.bin", np.uint8), x.view(np.uint8).ravel())


def test_bfloat16_in_npy_is_as_numpy_saves_it(tensor):
    x = counting(2, 3, dtype=ml_dtypes.bfloat16)
    np.save("x.npy", x)
    tensor("convert x.npy -o y.npy --dtype float32")
    assert_same(np.load("y.npy"), counting(2, 3))
    tensor("convert y.npy -o z.npy --dtype bf16")
    assert_same(np.load("z.npy").view(x.dtype), x)


def assert_casts(tensor, x, expected):
    x.tofile("x.bin")
    tensor(
        f"convert x.bin -o y.bin --raw-dtype {x.dtype} --dtype {expected.dtype}"
    )
    actual = np.fromfile("y.bin", expected.dtype)
    with np.errstate(all="ignore"):
        actual, expected = actual.astype("float64"), expected.astype("float64")
    assert_same(actual, expected)
    assert_same(
        np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0])
    )


@pytest.mark.parametrize("dtype", ["float16", *SMALL_FLOATS])
def test_small_floats_round_as_ml_dtypes_does(tensor, dtype):
    dtype = np.dtype(getattr(ml_dtypes, dtype, dtype))
    upper = np.arange(1 << 16, dtype="uint32")[:, None] << 16
    lower = np.array([0, 1, 0x1000, 0x3000, 0x8000, 0x8001, 0xFFFF], "uint32")
    x = (upper | lower).ravel().view("float32")
    codes = np.arange(1 << ml_dtypes.finfo(dtype).bits)
    codes = codes.astype(f"u{dtype.itemsize}").view(dtype)
    with np.errstate(all="ignore"):
        assert_casts(tensor, x, x.astype(dtype))
        assert_casts(tensor, codes, codes.astype("float32"))


@pytest.mark.parametrize("dtype", NUMPY_TYPES[:-2] + SMALL_INTEGERS)
def test_integers_wrap_and_round_as_numpy_does(tensor, dtype):
    x = (
        np.random.default_rng(0).integers(-(2**63), 2**63, 640)
        >> np.arange(640) % 64
    )
    with np.errstate(all="ignore"):
        assert_casts(tensor, x, x.astype(getattr(ml_dtypes, dtype, dtype)))


def test_pickles_are_refused(tensor, tmp_path):
    np.save("objects.npy", np.array([{}]), allow_pickle=True)
    (tmp_path / "plain.pkl").write_bytes(pickle.dumps(counting(2)))
    with zipfile.ZipFile("torch.pt", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps([]))
    for name in ("objects.npy", "plain.pkl", "torch.pt"):
        assert "pickle" in tensor(f"show {name}", status=1).stderr


@pytest.mark.parametrize("stated", [200, 2**32 - 2])
def test_an_archive_that_lies_about_a_size_is_refused(tensor, tmp_path, stated):
    np.savez_compressed("a.npz", x=np.zeros(10_000))
    data = bytearray((tmp_path / "a.npz").read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, stated)
    (tmp_path / "a.npz").write_bytes(data)
    assert "decompress" in tensor("show a.npz", status=1).stderr


def test_show_gives_descriptor_statistics_and_a_corner(tensor):
    x = counting(5, 8)
    x[0, :2] = np.nan, np.inf
    np.save("x.npy", x)
    lines = [line.split() for line in tensor("show x.npy").stdout.splitlines()]
    assert ["shape", "[5,8]"] in lines
    assert ["NaN", "1"] in lines
    assert ["[1,0]", "9", "10", "11", "12", "13", "14", "..."] in lines
    (shown,) = json.loads(tensor("show x.npy --json").stdout)["tensors"]
    assert (shown["min"], shown["max"], shown["infinite_count"]) == (3, 40, 1)
    assert shown["std"] == pytest.approx(x.ravel()[2:].std())


def test_show_leaves_out_the_padding_of_a_named_layout(tensor):
    np.save("x.npy", nc1hwc0(counting(1, 3, 2, 2)))
    done = tensor("show x.npy --from 5HD --shape 1x3x2x2 --json")
    (shown,) = json.loads(done.stdout)["tensors"]
    assert (shown["min"], shown["shape"]) == (1, [1, 3, 2, 2])


def test_diff_finds_the_largest_error_and_obeys_the_tolerance(tensor):
    a, b = counting(3, 4), counting(3, 4)
    a[2, 1] += 0.5
    np.save("a.npy", a)
    np.save("b.npy", b)
    assert (
        "0.5 at [2,1]: 10.5 against 10" in tensor("diff a.npy b.npy", 1).stdout
    )
    tensor("diff a.npy b.npy --atol 0.5")
    (found,) = json.loads(tensor("diff a.npy b.npy --rtol 0.06 --json").stdout)[
        "tensors"
    ]
    cosine = np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)
    assert found["cosine_similarity"] == pytest.approx(cosine)
    tensor("diff a.npy b.npy --atol nan", status=2)


def test_diff_is_exact_between_integers_and_checks_shapes(tensor):
    np.savez("a.npz", ids=[10**9], same=[1.0])
    np.savez("b.npz", same=[1.0], ids=[10**9 + 1])
    np.savez("c.npz", same=[[1.0]], ids=[10**9])
    tensor("diff a.npz b.npz --name same")
    assert "1 value differs" in tensor("diff a.npz b.npz", status=1).stderr
    assert "[1] and [1,1]" in tensor("diff a.npz c.npz", status=1).stderr


def test_diff_across_layouts_and_raw_dumps(tensor):
    x = counting(2, 3, 4, 5)
    np.save("nchw.npy", x)
    np.save("nhwc.npy", x.transpose(0, 2, 3, 1))
    nc1hwc0(x).astype("float16").tofile("5hd.bin")
    fractal_z(x).tofile("z.bin")
    tensor("diff nchw.npy nhwc.npy --from NCHW --to NHWC")
    tensor("diff 5hd.bin nhwc.npy --from 5HD --to NHWC --raw-dtype fp16")
    tensor("diff nhwc.npy 5hd.bin --from NHWC --to 5HD --raw-dtype fp16")
    tensor(
        "diff 5hd.bin z.bin --from 5HD --to FZ --raw-dtype f16,f32 "
        "--shape 2x3x4x5"
    )
    tensor("diff nchw.npy nhwc.npy", status=1)


@pytest.mark.parametrize("dtype", ["bfloat16", "int8"])
def test_only_the_floats_of_a_checkpoint_are_cast(tensor, dtype):
    kept = {"positions": np.arange(510, 514), "mask": np.array([True, False])}
    metadata = {"format": "pt", "note": 'a "b"\n\0\u6a21'}
    safetensors.numpy.save_file(
        kept | {"w": counting(4)}, "in.safetensors", metadata
    )
    done = tensor(f"convert in.safetensors -o out.safetensors --dtype {dtype}")
    assert ("--name" in done.stderr) == (dtype == "int8")
    with safetensors.safe_open("out.safetensors", "numpy") as result:
        assert result.metadata() == metadata
        assert_same(result.get_tensor("w"), counting(4, dtype=dtype))
        for name, array in kept.items():
            assert_same(result.get_tensor(name), array)
    tensor("convert in.safetensors -o p.npy --name positions --dtype fp32")
    assert_same(np.load("p.npy"), kept["positions"].astype("float32"))
