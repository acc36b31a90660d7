"""Tensors of strings: their operators, their files and their limits."""

import gearshift
import numpy as np
import pytest
from onnx import TensorProto
from onnx_nodes import Fixed, check, node_model
from onnx_testing import (
    assert_gives,
    assert_matches_onnx_runtime,
    load,
    parse,
    run,
)

each = pytest.mark.parametrize
WORDS = np.array([["one", "", "drei ü"], ["四", "one", "a\nb"]], object)
TEXTS = np.array(
    ["The cat, the Hat;  and  a BAT.", "", "Ünï cödé 文字 x", " a,b,,c "],
    object,
)


def strings(*items):
    return np.array(items, object)


def ints(*items):
    return Fixed(items, np.int64)


@each(
    ("op", "inputs", "options"),
    [
        ("Identity", [WORDS], {}),
        ("Reshape", [WORDS, ints(-1)], {}),
        ("Flatten", [WORDS], {"axis": 0}),
        ("Unsqueeze", [WORDS, ints(1)], {}),
        ("Shape", [WORDS], {}),
        ("Transpose", [WORDS], {}),
        ("Concat", [WORDS, Fixed(WORDS[::-1])], {"axis": 1}),
        ("Split", [WORDS, ints(1, 2)], {"axis": 1, "outputs": 2}),
        ("Slice", [WORDS, ints(2), ints(0), ints(1), ints(-1)], {}),
        ("Gather", [WORDS, np.int64([2, -3])], {"axis": 1}),
        ("Gather", [Fixed(WORDS[0]), np.int64([1, 1, 0])], {}),
        ("GatherElements", [WORDS, np.int64([[1, 0, 1]])], {}),
        ("GatherND", [WORDS, np.int64([[1, 0]])], {}),
        ("ScatterElements", [WORDS, np.int64([[1, 0, 1]]), WORDS[:1]], {}),
        ("ScatterND", [WORDS, np.int64([[1, 2]]), strings("new")], {}),
        ("Expand", [WORDS, ints(2, 2, 3)], {}),
        ("Tile", [WORDS, ints(2, 1)], {}),
        ("Compress", [WORDS, np.array([True, False, True])], {"axis": 1}),
        ("Where", [WORDS == "one", WORDS, Fixed(strings("?"))], {}),
        ("Equal", [WORDS, strings("one", "one", "")], {"version": 19}),
        ("Unique", [WORDS], {"outputs": 4}),
        ("Unique", [WORDS], {"outputs": 4, "sorted": 0}),
        ("OneHot", [np.int64([0, 2]), ints(3), strings("off", "on")], {}),
        ("StringConcat", [WORDS, WORDS[:, :1]], {"version": 20}),
        ("RegexFullMatch", [WORDS], {"version": 20, "pattern": r"\pL+|"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_operator(op, inputs, options):
    check(op, inputs, **options)


def test_gather_copies_whole_rows_unlike_onnx_runtime():
    rows = np.int64([1, 1, 0])
    assert_gives(*node_model("Gather", [WORDS, rows]), [WORDS[rows]])


@each("delimiter", [None, ",", ", "])
@each("limit", [None, 0, 2])
def test_split(delimiter, limit):
    check(
        "StringSplit",
        [TEXTS],
        outputs=2,
        version=20,
        delimiter=delimiter,
        maxsplit=limit,
    )


@each("action", ["NONE", "LOWER", "UPPER"])
@each("sensitive", [0, 1])
@each("x", [strings("The", "ÜBER", "über", "Ça"), strings(["the"])], ids=str)
def test_normalizer(action, sensitive, x):
    model = node_model(
        "StringNormalizer",
        [x],
        case_change_action=action,
        is_case_sensitive=sensitive,
        stopwords=["the", "über"],
        locale="C.UTF-8",
    )
    assert_matches_onnx_runtime(*model)


@each(
    "how",
    [
        {"tokenexp": "[a-zA-Z0-9_]+", "mincharnum": 1},
        {"tokenexp": r"a|at|\pL*", "mincharnum": 2},
        {"separators": [" ", "[,;.]"], "mincharnum": 1},
        {"separators": [" +", "t*"], "mincharnum": 1},
        {"separators": [" "], "mincharnum": 3},
        {"separators": [""], "mincharnum": 1},
    ],
    ids=str,
)
@each("mark", [0, 1])
@each(
    "x", [TEXTS, TEXTS.reshape(2, 2), strings("", "")], ids=["1", "2", "none"]
)
def test_tokenizer(how, mark, x):
    check("com.microsoft.Tokenizer", [x], mark=mark, pad_value="#", **how)


@each("mode", ["TF", "IDF", "TFIDF"])
@each(("shortest", "longest", "skips"), [(1, 1, 0), (1, 3, 0), (2, 3, 2)])
@each("kind", ["strings", "int64s"])
def test_tf_idf(mode, shortest, longest, skips, kind):
    x = np.random.default_rng(0).integers(0, 4, (3, 40))
    pool = np.int64([0, 2, 1, 2, 2, 2, 3, 0, 0, 1, 2])
    if kind == "strings":
        x, pool = (each.astype(str).astype(object) for each in (x, pool))
    for given in (x, x[0]):
        check(
            "TfIdfVectorizer",
            [given],
            mode=mode,
            min_gram_length=shortest,
            max_gram_length=longest,
            max_skip_count=skips,
            ngram_counts=[0, 2, 8],
            ngram_indexes=[5, 0, 3, 1, 4, 2],
            weights=[0.5, 1.0, 2.0, 3.0, 4.0, 5.0],
            **{f"pool_{kind}": pool.tolist()},
        )


@each(
    "x",
    [TEXTS, np.int32([0, -7]), np.float64([1.5]), np.uint64([2**63])],
    ids=str,
)
@each("positive", [0, 1])
def test_murmur_hash(x, positive):
    check("com.microsoft.MurmurHash3", [x], positive=positive, seed=42)


def test_casts():
    reals = np.float32([1, 0.1, 1e10, 1e-5, np.nan, -np.inf, -0.0])
    for x in (reals, np.int64([-(2**62)]), np.array([True, False])):
        check("Cast", [x], to=TensorProto.STRING)
    for to in ("FLOAT", "FLOAT16", "INT64", "UINT8", "BOOL"):
        x = strings(" 1.5x", "1e3", "-3", "+7", "0")
        check("Cast", [x], to=getattr(TensorProto, to))
    check("Cast", [strings("-INF", "nan", "Inf")], to=TensorProto.DOUBLE)
    with pytest.raises(gearshift.Error, match='"seven" is not a number'):
        run(*node_model("Cast", [strings("seven")], to=TensorProto.FLOAT))


@each(
    ("op", "inputs", "options"),
    [
        ("Add", [WORDS, WORDS], {}),
        ("ReduceMax", [WORDS], {}),
        ("Gather", [np.float32([1]), strings("0")], {}),
        ("Concat", [strings("0"), np.int64([1])], {"axis": 0}),
        (
            "ScatterND",
            [WORDS, np.int64([[0]]), WORDS[:1]],
            {"reduction": "add"},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_strings_are_no_numbers(op, inputs, options):
    with pytest.raises(gearshift.Error, match="string"):
        run(*node_model(op, inputs, **options))


def test_strings_pass_through_branches_loops_and_sequences():
    model = parse(
        """g (string[N] x, bool c, int64 n) => (y, z) {
          s = SequenceConstruct(x, x)
          first = ConcatFromSequence<axis=0>(s)
          y = If(c) <then_branch = a () => (p) { p = Identity(first) },
                     else_branch = b () => (q) { q = StringConcat(x, x) }>
          w, z = Loop(n, , x) <body = l (i, go, v) => (again, u, t) {
            again = Identity(go)
            u = StringConcat(v, x)
            t = Identity(u) }>
        }""",
        opset=20,
    )
    feeds = {"x": strings("a", "bc"), "c": np.array(True), "n": np.array(2)}
    want = [
        strings("a", "bc", "a", "bc"),
        strings(["aa", "bcbc"], ["aaa", "bcbcbc"]),
    ]
    assert_gives(model, feeds, want)


@each(
    "given",
    [
        ["é", "x"],
        np.array(["é", "x"]),
        np.array(["é".encode(), b"x"]),
        np.array(["é", "x"], np.dtypes.StringDType()),
        strings("x", "é")[::-1],
    ],
    ids=["list", "unicode", "bytes", "variable", "objects"],
)
def test_python_takes_any_form_of_text(given):
    model = gearshift.load(b'x: string[n]; y = JoinStrings(x, string[] {"!"})')
    assert model.compile().run({"x": given})["y"].tolist() == ["é!", "x!"]


@each("name", ["m.ge", "m.getxt"])
def test_any_bytes_survive_a_file(name, tmp_path):
    texts = strings('"q" \\ #', "nul\0in", "\udcff", "x" * 5000, "")
    builder = gearshift.Builder()
    builder.output("y", builder.constant(texts))
    builder.build().save(tmp_path / name)
    got = gearshift.load(tmp_path / name).compile().run({})["y"]
    assert got.tolist() == texts.tolist()


def test_the_command_reads_and_writes_strings(cli, tmp_path):
    model, _ = node_model("StringConcat", [WORDS, WORDS], version=20)
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    np.save(tmp_path / "x.npy", np.asfortranarray(WORDS.astype(np.str_)))
    inputs = [f"--input=x{i}={tmp_path / 'x.npy'}" for i in (0, 1)]
    cli("run", tmp_path / "m.onnx", *inputs, "-o", tmp_path)
    assert np.load(tmp_path / "output_0.npy").tolist() == (WORDS * 2).tolist()
    for command in ("info", "explain", "verify"):
        cli(command, tmp_path / "m.onnx")


@each(
    ("pattern", "cause"),
    [("(a", "is not a regular expression"), ("a" * 70000, "may have 65536")],
    ids=["malformed", "long"],
)
def test_a_bad_expression_is_refused(pattern, cause):
    with pytest.raises(gearshift.Error, match=cause):
        run(*node_model("RegexFullMatch", [WORDS], version=20, pattern=pattern))


def test_an_expression_never_backtracks():
    x = strings("a" * 100_000 + "b")
    model, feeds = node_model(
        "RegexFullMatch", [x], version=20, pattern="(a*)*"
    )
    assert not load(model).compile().run(feeds, timeout=20)["y0"][0]


def test_the_size_of_strings_is_limited():
    inputs = [strings("x" * 10**6), ints(10**4)]
    with pytest.raises(gearshift.Error, match="over the limit of 2 GiB"):
        run(*node_model("Expand", inputs))


def test_a_long_delimiter_is_found_quickly():
    x = strings("a" * 2_000_000)
    model, feeds = node_model(
        "StringSplit", [x], 2, 20, delimiter="a" * 10**6 + "b"
    )
    assert run(model, feeds)[1] == 1


def test_a_timeout_stops_the_making_of_strings():
    x = np.full(10_000, "", object)
    model, feeds = node_model("StringConcat", [x, x[:, None]], version=20)
    with pytest.raises(gearshift.Error) as caught:
        load(model).compile().run(feeds, timeout=0.01)
    assert caught.value.code == "deadline_exceeded"


def test_the_length_of_an_n_gram_is_limited():
    model, feeds = node_model(
        "TfIdfVectorizer",
        [np.int64([0])],
        mode="TF",
        min_gram_length=65,
        max_gram_length=65,
        max_skip_count=0,
        ngram_counts=[0] * 65,
        ngram_indexes=[0],
        pool_int64s=[0] * 65,
    )
    with pytest.raises(gearshift.Error, match="length of an n-gram"):
        run(model, feeds)


def test_strings_cannot_be_state():
    builder = gearshift.Builder()
    x = builder.input("x", str, [1])
    builder.output("y", builder.op("JoinStrings", x, x))
    with pytest.raises(gearshift.Error, match='input "x" holds strings'):
        gearshift.Session(builder.build().compile(), state={"x": "y"})
