"""A saved model with an unknown operator runs once an op is registered."""

import subprocess
from itertools import pairwise

import ascend_files
import gearshift
import numpy as np
import onnx
import pytest
from ascend_files import Graph, air, desc
from onnx_testing import assert_close, load, parse, run_onnx_runtime
from paddle_files import Legacy, Pir


@pytest.fixture(scope="module")
def host(build_dir):
    """Runs a model in extended_host.cc, and gives its outputs by name."""
    program = build_dir / "unittest" / "extended_host"

    def run(model, op, shape):
        done = subprocess.run(
            [program, model, op, *map(str, shape)],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode == 1:
            raise RuntimeError(done.stderr)
        assert done.returncode == 0
        outputs = {}
        for name, rank, *rest in map(str.split, done.stdout.splitlines()):
            dims, elements = rest[: int(rank)], rest[int(rank) :]
            outputs[name] = np.float32(elements).reshape(list(map(int, dims)))
        return outputs

    return run


@pytest.fixture
def check(host, tmp_path):
    """Checks a model as it is, and saved by a process that lacks the op."""

    def run(source, op, shape, want):
        paths = [tmp_path / n for n in ("model", "a.ge", "b.getxt", "c.ge")]
        paths[0].write_bytes(source)
        for before, after in pairwise(paths):
            gearshift.load(before).save(after)
        assert paths[1].read_bytes() == paths[3].read_bytes()
        for path in paths[:3]:
            got = host(path, op, shape)
            assert_close([got[name] for name in want], list(want.values()))

    return run


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape) - 2


# The op of extended_host.cc in ONNX's own operators, for ONNX Runtime.
TWICE = "local.Mystery<factor=2.0>"
DEFINITION = """<domain: "local", opset_import: ["": 17]>
    Mystery <factor> (x) => (y) {
        k = Constant<value_float: float = @factor>()
        y = Mul(x, k) }"""

ONNX_GRAPHS = {
    "layers": f"""(y) <float[3,2] w = {{1,2,3,4,5,6}}, float top = {{9}}> {{
        a = {TWICE}(x)
        b = Gemm<alpha=0.5>(a, w)
        c = Clip(b, "", top)
        d = Flatten<axis=0>(c)
        y = Softmax(d) }}""",
    "stale_declaration": f"""(y) <float[1,3] a> {{
        a = {TWICE}(x)
        size = Size(a)
        count = Cast<to=1>(size)
        b = Flatten<axis=0>(a)
        y = Add(b, count) }}""",
    "unused_output": f"""(y) <float[3] scale = {{1,2,3}}> {{
        a = {TWICE}(x)
        y, "", spread = LayerNormalization(a, scale) }}""",
    "in_a_branch": f"""(y) {{
        sum = ReduceSum<keepdims=0>(x)
        c = Cast<to=9>(sum)
        a = If<then_branch = t () => (p) {{ p = {TWICE}(x) }},
               else_branch = e () => (q) {{ q = Neg(x) }}>(c)
        y = Transpose(a) }}""",
    "in_a_declared_branch": f"""(y) {{
        sum = ReduceSum<keepdims=0>(x)
        c = Cast<to=9>(sum)
        a = If<then_branch = t () => (float[n,3] p) {{ p = {TWICE}(x) }},
               else_branch = e () => (q) {{ q = Neg(x) }}>(c)
        y = Transpose(a) }}""",
    "before_a_known_condition": f"""(y) <int64[1] one = {{1}}> {{
        a = {TWICE}(x)
        width = Shape<start=1>(a)
        c = Equal(width, one)
        b = If<then_branch = t () => (p) {{ p = Squeeze(a, one) }},
               else_branch = e () => (q) {{ q = Relu(a) }}>(c)
        y = Transpose(b) }}""",
    "in_a_loop_that_grows": f"""(y, z) <int64 n = {{2}}, bool go = {{1}}> {{
        y, z = Loop<body = b (int64[1] i, bool c, float[] rows)
                => (bool d, more, sum) {{
            d = Identity(c)
            row = Gather(x, i)
            a = {TWICE}(rows)
            more = Concat<axis=0>(a, row)
            sum = ReduceMean<axes=[0]>(rows) }}>(n, go, x) }}""",
    "in_a_declared_loop": f"""(y) <int64 n = {{2}}, bool go = {{1}}> {{
        y = Loop<body = b (int64 i, bool c, float[] rows) => (bool d, more)
                <float[?,3] a> {{
            d = Identity(c)
            a = {TWICE}(rows)
            more = Concat<axis=0>(a, x) }}>(n, go, x) }}""",
    "before_and_in_a_scan": f"""(y, z) {{
        a = {TWICE}(x)
        y = Scan<num_scan_inputs=1, scan_output_axes=[1],
            body = b (p) => (q) {{ q = Neg(p) }}>(a)
        z = Scan<num_scan_inputs=1, scan_output_directions=[1],
            body = b (r) => (s) {{ s = {TWICE}(r) }}>(x) }}""",
}


@pytest.mark.parametrize("name", ONNX_GRAPHS)
def test_onnx_nodes_around_it_give_onnx_runtimes_answers(check, name):
    text = "g (float[n,3] x) => " + ONNX_GRAPHS[name]
    # ONNX Runtime would refuse the stale shape, and a Squeeze of 3 columns.
    lenient = text.replace("<float[1,3] a>", "").replace("[n,3] x", "[n,m] x")
    oracle = parse(lenient + DEFINITION)
    want = run_onnx_runtime(oracle, {"x": ramp(2, 3)})
    names = [output.name for output in oracle.graph.output]
    source = parse(text).SerializeToString()
    check(source, "local.Mystery", (2, 3), dict(zip(names, want, strict=True)))


def test_onnx_nodes_after_it_keep_their_opset(check):
    model = parse(
        f"""g (float[2,1,3] x) => (y) {{
            a = {TWICE}(x)
            y = Softmax<axis=1>(a) }}""",
        opset=11,
    )
    powers = np.exp(2 * ramp(2, 1, 3))
    want = powers / powers.sum(axis=2, keepdims=True)
    check(model.SerializeToString(), "local.Mystery", (2, 1, 3), {"y": want})


def test_the_op_gets_tensors_lists_and_absent_inputs(check):
    model = parse("""g (float[2] x) => (y) <float extra = {1000}> {
        a = local.Mystery<factor=2.0, terms=[0.5, 0.25], words=["a", "b c"],
            table=float[2] {100, 7}, kind=float[2]>(x, "", extra)
        y = Neg(a) }""")
    want = -(2 * ramp(2) + 1102.75)
    check(model.SerializeToString(), "local.Mystery", (2,), {"y": want})


def test_attributes_of_every_kind_are_saved(tmp_path):
    model = parse("""g (float[2] x) => (y) { y = local.Mystery<
        body = b (float[2] p) => (q) { q = Add(p, x) }>(x) }""")
    branch = model.graph.node[0].attribute[0].g
    tensor = onnx.numpy_helper.from_array
    values = {
        "odd name": b"\xff\0",
        "tables": [tensor(np.int8([1, 2])), tensor(np.float16([0.5]))],
        "bodies": [branch, branch],
        "labels": tensor(np.array(["cat", "dog"], object)),
    }
    model.graph.node[0].attribute.extend(
        onnx.helper.make_attribute(*each) for each in values.items()
    )
    model.opset_import[1].version = 7
    load(model).save(tmp_path / "a.ge")
    gearshift.load(tmp_path / "a.ge").save(tmp_path / "a.getxt")
    text = (tmp_path / "a.getxt").read_text()
    for part in (
        'type=local.Mystery, reason="',
        "version=7",
        r'"attr.odd name"="\377\000"',
        "i8[2] {1, 2}",
        "f16[1] {0.5}",
        '"graph.bodies[1]"={',
        "p: f32[2]",
        "cat",
    ):
        assert part in text
    assert text.count("Opaque(p, x, type=Add") == 3


def test_nodes_after_a_declared_result_are_real_ops():
    graph = load(f"""g (float[n,3] x) => (y) <float[n,3] a> {{
        a = {TWICE}(x)
        y = Relu(a) }}""")
    assert [node.op for node in graph.nodes] == ["Opaque", "Relu"]


def test_a_false_declaration_that_was_relied_on_is_an_error(host, tmp_path):
    load(f"""g (float[2,3] x) => (y) <float[3,2] a> {{
        a = {TWICE}(x)
        y = Flatten<axis=0>(a) }}""").save(tmp_path / "a.ge")
    with pytest.raises(RuntimeError, match=r"f32\[3,2\], but .* f32\[2,3\]"):
        host(tmp_path / "a.ge", "local.Mystery", (2, 3))


def test_a_declared_shape_that_passes_built_in_never_runs(host, tmp_path):
    load(f"""g (float[n,3] x) => (y, z) <float[n,7] a> {{
        a = {TWICE}(x)
        y = Shape(a)
        z = Neg(a) }}""").optimize().save(tmp_path / "a.ge")
    with pytest.raises(RuntimeError, match=r"not supported:\s+local.Mystery"):
        host(tmp_path / "a.ge", "local.Mystery", (2, 3))


def test_passes_never_replace_an_operator_by_its_declared_shape():
    graph = load(f"""g (float[n,3] x) => (y) <float[n,7] a> {{
        a = {TWICE}(x)
        y = Shape(a) }}""")
    with pytest.raises(gearshift.Error, match="declared shape"):
        graph.optimize()


def test_other_unknown_operators_are_still_named(host, tmp_path):
    load(f"""g (float[2] x) => (y) {{
        a = {TWICE}(x)
        b = local.Other(a)
        y = Relu(b) }}""").save(tmp_path / "a.ge")
    with pytest.raises(RuntimeError, match=r"supported:\s*local.Other.*\s*$"):
        host(tmp_path / "a.ge", "local.Mystery", (2,))


def test_a_node_that_was_saved_without_its_attributes_never_runs(
    host, tmp_path
):
    (tmp_path / "a.getxt").write_text("""gearshift_ir 1
        x: f32[2]
        y = Opaque(x, type="local.Mystery", reason="unknown operator")
        return y""")
    with pytest.raises(RuntimeError, match="unknown operator"):
        host(tmp_path / "a.getxt", "local.Mystery", (2,))


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ("absent=[5]", "absent must list"),
        ("captures=[1]", "more entries"),
        ("captures=[2], graph.g={ a: f32[2]; return a }", "does not fit"),
        ("tensor.t=1", "not of the kind"),
        ('type.t="f32["', "not of the kind"),
    ],
)
def test_a_damaged_node_is_an_error(attributes, message):
    text = f"""x: f32[2]; y = Opaque(x, type=Relu, bridge=ONNX,
        reason="unknown operator", {attributes})"""
    with pytest.raises(gearshift.Error, match=message):
        gearshift.load(text.encode())


def test_legacy_paddle(check, tmp_path):
    program = Legacy()
    program.declare("a", [-1, 3])
    program.op(
        "mystery",
        {"X": program.feed("x", [-1, 3])},
        {"Out": "a"},
        factor=2.0,
        words=["a", "b"],
        is_test=True,
    )
    program.op("scale", {"X": "a"}, {"Out": "y"}, scale=3.0)
    program.fetch("y")
    check(bytes(program), "mystery", (2, 3), {"y": 3 * (2 * ramp(2, 3) + 2)})
    text = (tmp_path / "b.getxt").read_text()
    assert '"attr.@is_test"=1' in text
    assert '"attr.@inputs"=["X"]' in text


def test_paddle_3_with_a_loop(check):
    program = Pir()
    untyped = [{"#": "0.t_unknown"}]
    x = program.data("x", [-1])
    a = program.op("1.mystery", x, types=untyped, factor=2.0, words=["a"])

    def is_small(value):
        total = program.op("1.sum", value, types=untyped)
        limit = program.full(50.0)
        return program.op("1.less_than", total, limit, types=untyped)

    def step():
        more = program.op("1.mystery", -1, types=untyped, factor=3.0)
        return is_small(more), more

    regions = [program.region(step, [-1])]
    program.fetch(
        program.op("1.while", is_small(a), a, types=untyped, regions=regions)
    )
    want = 9 * (2 * ramp(6) + 1)
    check(bytes(program), "pd_op.mystery", (6,), {"out0": want})


def test_paddle_integers_that_follow_it(check):
    program = Pir()
    untyped = [{"#": "0.t_unknown"}]
    x = program.data("x", [2, 3])
    rows = program.op("1.mystery", program.full(1.0), types=untyped, factor=3.0)
    int64 = {"#": "1.a_dtype", "D": "int64"}
    rows = program.op("1.cast", rows, types=untyped, dtype=int64)
    shape = program.op("0.combine", rows, program.full(2.0, "int64"))
    program.fetch(program.op("1.reshape", x, shape, types=untyped))
    want = ramp(2, 3).reshape(3, 2)
    check(bytes(program), "pd_op.mystery", (2, 3), {"out0": want})


@pytest.mark.parametrize("inferred", [True, False])
def test_ascend(check, inferred):
    graph, callee = Graph(), Graph("callee")
    outs = [desc([2, 3])] if inferred else []
    table = ascend_files.tensor(desc([1]), np.float32(100).tobytes())
    a = graph.op(
        "Mystery",
        graph.data("x", desc([2, 3])),
        outs=outs,
        factor=2.0,
        table=table,
    )
    graph.returns(graph.op("PartitionedCall", a, name="y", subs=["callee"]))
    # As where the compiler has deleted a Reshape.
    b = callee.op(
        "Muls", callee.data("p", desc([2, 3])), ins=[desc([6])], value=3.0
    )
    callee.returns(b)
    want = 3 * (2 * ramp(6) + 100)
    check(air(graph, callee), "Mystery", (2, 3), {"y:0": want})
