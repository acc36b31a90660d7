"""If, Loop, Scan and functions, against ONNX Runtime."""

import gearshift
import numpy as np
import onnx
import pytest
from onnx_testing import (
    assert_gives,
    assert_matches_onnx_runtime,
    load,
    parse,
    random_feeds,
    run,
    run_onnx_runtime,
)

BRANCHES = """g (bool c, float[n,2] x, float[2] v) => (y) <float w = {3}> {
    y = If<
        then_branch = t () => (float[] p) { p = Mul(late, w) },
        else_branch = e () => (float[] q) { q = Add(v, w) }>(c)
    late = Neg(x) }"""


@pytest.mark.parametrize("holds", [True, False])
def test_branches_capture_different_values_and_give_different_ranks(holds):
    feeds = random_feeds(parse(BRANCHES)) | {"c": np.array(holds)}
    want = -3 * feeds["x"] if holds else feeds["v"] + 3
    assert_gives(BRANCHES, feeds, [want])


def test_a_known_condition_leaves_only_its_branch():
    graph = load("""g (float[n,2] x) => (y) <int64[1] one = {1}> {
        width = Shape<start=1>(x)
        c = Equal(width, one)
        y = If<
            then_branch = t () => (p) { p = Squeeze(x, one) },
            else_branch = e () => (q) { q = Relu(x) }>(c) }""")
    assert "If" not in [node.op for node in graph.nodes]
    assert graph.outputs[0].shape == ("n", 2)


GROWING = """g (int64 count, float[1,m] x) => (all, sums) <bool go = {1}> {
    all, sums = Loop<body = b (int64 i, bool c, float[] rows)
            => (bool d, float[] more, float[] sum) {
        d = Identity(c)
        f = Cast<to=1>(i)
        row = Mul(x, f)
        more = Concat<axis=0>(rows, row)
        sum = ReduceSum<keepdims=0>(more) }>(count, go, x) }"""


@pytest.mark.parametrize("count", [1, 4])
def test_the_state_of_a_loop_may_change_shape(count):
    model = parse(GROWING)
    assert load(model).outputs[0].shape == (None, "m")
    feeds = random_feeds(model) | {"count": np.array(count)}
    assert_matches_onnx_runtime(model, feeds)


@pytest.mark.parametrize("count", [0, -1])
def test_a_loop_that_never_runs_gives_its_initial_state(count):
    feeds = random_feeds(parse(GROWING)) | {"count": np.array(count)}
    assert_gives(GROWING, feeds, [feeds["x"], np.float32([])])


def test_a_while_loop_holds_a_branch_that_reads_the_main_graph():
    model = parse("""g (int64 start, int64 three) => (last, path)
        <int64 one = {1}, int64 two = {2}> {
        go = Greater(start, one)
        last, path = Loop<body = b (int64 i, bool c, int64 n)
                => (bool d, int64 next, int64 seen) {
            rest = Mod(n, two)
            odd = Equal(rest, one)
            next = If<
                then_branch = t () => (int64 p) {
                    triple = Mul(n, three)
                    p = Add(triple, one) },
                else_branch = e () => (int64 q) { q = Div(n, two) }>(odd)
            seen = Identity(next)
            d = Greater(next, one) }>("", go, start) }""")
    feeds = {"start": np.array(6), "three": np.array(3)}
    assert_gives(
        model, feeds, [np.array(1), np.int64([3, 10, 5, 16, 8, 4, 2, 1])]
    )


def test_a_list_that_a_loop_fills_keeps_its_rank():
    model = parse("""g (float[n,2] x, int64 count) => (y) <bool go = {1}> {
        empty = SequenceEmpty()
        rows = Loop<body = b (int64 i, bool c, seq(float[]) some)
                => (bool d, seq(float[]) more) {
            d = Identity(c)
            row = Gather(x, i)
            more = SequenceInsert(some, row) }>(count, go, empty)
        stack = ConcatFromSequence<axis=0, new_axis=1>(rows)
        y = Transpose(stack) }""")
    assert load(model).outputs[0].shape == (2, None)
    assert_matches_onnx_runtime(
        model, random_feeds(model) | {"count": np.array(3)}
    )


SCAN = """g (float[2] s, float[2,n] a, float[m,2] b) => (last, first, second) {
    last, first, second = Scan<num_scan_inputs=2, scan_input_axes=[-1,0],
        scan_input_directions=[1,0], scan_output_axes=[1,0],
        scan_output_directions=[0,1],
        body = g (float[2] t, float[2] p, float[2] q)
                => (float[2] u, float[2] one, float[2] two) {
            product = Mul(t, p)
            u = Add(product, q)
            one = Neg(u)
            two = Abs(u) }>(s, a, b) }"""


def test_scan_walks_any_axis_either_way():
    assert_matches_onnx_runtime(parse(SCAN), random_feeds(parse(SCAN)))


def test_scan_of_nothing_keeps_the_shape_of_its_items():
    feeds = random_feeds(parse(SCAN), n=0, m=0)
    assert_gives(SCAN, feeds, [feeds["s"], feeds["a"], feeds["b"]])


def test_scan_inputs_of_different_lengths_fail_the_run():
    with pytest.raises(gearshift.Error, match="iteration 3"):
        run(SCAN, random_feeds(parse(SCAN), n=3, m=4))


def test_items_of_different_shapes_fail_the_run():
    model = GROWING.replace("ReduceSum<keepdims=0>", "Identity")
    feeds = random_feeds(parse(model)) | {"count": np.array(2)}
    with pytest.raises(
        gearshift.Error, match=r"one shape, got \[2,3\] and \[3,3\]"
    ):
        run(model, feeds)


def test_an_empty_optional_comes_back_as_none_and_cannot_be_opened():
    model = "g () => (y) { y = Optional<type=float[2]>() }"
    assert_gives(model, {}, [None])
    with pytest.raises(gearshift.Error, match="the optional is empty"):
        run(
            "g (optional(float) x) => (y) { y = OptionalGetElement(x) }",
            {"x": None},
        )


FUNCTIONS = """g (float[n] x) => (given, fallback, nested) <float top = {0.5}> {
    given = local.Leak<slope=0.25>(x, top)
    fallback = local.Leak(x)
    nested = local.Twice<amount=3.0>(x) }

    <domain: "local", opset_import: ["": 17]>
    Leak <slope: float = 0.5> (x, limit) => (y) {
        leaked = LeakyRelu<alpha: float = @slope>(x)
        y = Clip(leaked, "", limit) }

    <domain: "local", opset_import: ["": 17, "local": 1]>
    Twice <amount> (x) => (y) {
        once = local.Leak<slope: float = @amount>(x)
        y = local.Leak<slope: float = @amount>(once) }"""


def test_functions_take_attributes_defaults_and_absent_inputs():
    model, feeds = parse(FUNCTIONS), {"x": np.float32([-4, 2])}
    want = [np.float32(y) for y in ([-1, 0.5], [-2, 2], [-36, 2])]
    np.testing.assert_equal(run_onnx_runtime(model, feeds), want)
    assert_gives(model, feeds, want)


def test_a_call_picks_its_overload():
    model = """g (float[1] x) => (a, b) {
        a = local.F:negate(x)
        b = local.F:double(x) }
        <domain: "local", overload: "negate", opset_import: ["": 17]>
        F (x) => (y) { y = Neg(x) }
        <domain: "local", overload: "double", opset_import: ["": 17]>
        F (x) => (y) { y = Add(x, x) }"""
    assert_gives(
        model, {"x": np.float32([3])}, [np.float32([-3]), np.float32([6])]
    )


def test_endless_recursion_is_refused():
    with pytest.raises(gearshift.Error, match="nested more than 32 deep"):
        load("""g (float[1] x) => (y) { y = local.F(x) }
            <domain: "local", opset_import: ["local": 1]>
            F (x) => (y) { y = local.F(x) }""")


def test_functions_that_expand_without_bound_are_refused():
    header = '<domain: "local", opset_import: ["": 17, "local": 1]>'
    text = "g (float[1] x) => (y) { y = local.F30(x) }"
    text += f"{header} F0 (x) => (y) {{ y = Identity(x) }}"
    for i in range(30):
        text += f"""{header} F{i + 1} (x) => (y) {{
            t = local.F{i}(x)
            y = local.F{i}(t) }}"""
    with pytest.raises(gearshift.Error, match="too many nodes"):
        load(text)


@pytest.mark.parametrize("extension", ["ge", "getxt"])
def test_subgraphs_survive_saving(tmp_path, extension):
    model = parse(GROWING)
    feeds = random_feeds(model) | {"count": np.array(3)}
    load(model).save(tmp_path / f"loop.{extension}")
    got = gearshift.load(tmp_path / f"loop.{extension}").compile().run(feeds)
    np.testing.assert_equal(list(got.values()), run(model, feeds))


@pytest.mark.parametrize("count", [0, 1, 3])
@pytest.mark.parametrize("given", ["go", '""'])
@pytest.mark.parametrize("condition", ["", "[1]"])
@pytest.mark.parametrize("counter", ["", "[1]"])
def test_a_body_gets_the_ranks_that_it_declares(
    counter, condition, given, count
):
    item = "1,2" if counter else "2"
    model = parse(f"""g (float[3,2] x, int64 n, bool{condition} go)
            => (y, z) {{
        y, z = Loop<body = b (int64{counter} i, bool{condition} c)
                => (bool{condition} d, float[{item}] row,
                    bool{condition} seen) {{
            d = Identity(c)
            row = Gather(x, i)
            seen = Not(c) }}>(n, {given}) }}""")
    feeds = {
        "n": np.array(count),
        "go": np.full((1,) if condition else (), True),
    }
    assert_matches_onnx_runtime(model, random_feeds(model) | feeds)


def test_a_counter_may_have_any_rank():
    model = """g (int64 n) => (y) <bool go = {1}> {
        y = Loop<body = b (int64[1,1] i, bool c) => (bool d, item) {
            d = Identity(c)
            item = Neg(i) }>(n, go) }"""
    assert_gives(model, {"n": np.array(2)}, [np.int64([[[0]], [[-1]]])])


# `u` has a rank that only the run can tell, and Transpose needs one.
NEEDS_A_RANK = {
    "Loop": """y = Loop<body = b (int64 i, bool c, float[a,b] s)
            => (bool d, t) {
        d = Identity(c)
        t = Transpose(s) }>(one, "", u)""",
    "Scan": """y = Scan<num_scan_inputs=1,
        body = b (float[a] s) => (t) { t = Transpose(s) }>(u)""",
    "SequenceMap": """items = SequenceConstruct(u, u)
        mapped = SequenceMap<body = b (float[a,b] s) => (float[b,a] t) {
            t = Transpose(s) }>(items)
        y = SequenceAt(mapped, one)""",
}


@pytest.mark.parametrize("name", NEEDS_A_RANK)
def test_a_declared_rank_serves_where_none_can_be_inferred(name):
    model = parse(f"""g (float[n,m,k] x) => (y) <int64 one = {{1}}> {{
        u = Squeeze(x)
        {NEEDS_A_RANK[name]} }}""")
    assert_matches_onnx_runtime(model, random_feeds(model, n=2, m=1))


def test_a_function_knows_the_ranks_that_its_caller_declares():
    model = parse("""g (float[n,m,k] x) => (y) <float[a,b] u> {
        u = Squeeze(x)
        y = local.F(u) }
        <domain: "local", opset_import: ["": 17]>
        F (s) => (t) { t = Transpose(s) }""")
    assert_matches_onnx_runtime(model, random_feeds(model, n=2, m=1))


@pytest.mark.parametrize("rows", [0, 1, 2])
@pytest.mark.parametrize("count", [0, 1, 2])
def test_empty_tensors_pass_through_control_flow(rows, count):
    model = parse("""g (int64 n, float[r,2] x) => (y, z) <bool go = {1}> {
        y, z = Loop<body = b (int64 i, bool c, float[] s)
                => (bool d, float[] more, float[2] sum) {
            d = Identity(c)
            late = Cast<to=9>(i)
            more = If<then_branch = t () => (float[] p) {
                          p = Concat<axis=0>(s, x) },
                      else_branch = e () => (float[] q) { q = Neg(s) }>(late)
            zero = Constant<value_ints=[0]>()
            sum = ReduceSum<keepdims=0>(more, zero) }>(n, go, x) }""")
    feeds = random_feeds(model, r=rows) | {"n": np.array(count)}
    assert_matches_onnx_runtime(model, feeds)


@pytest.mark.parametrize("in_function", [False, True])
@pytest.mark.parametrize(
    "imports", ['"": 11, "": 13', '"": 13, "": 11', '"": 11, "ai.onnx": 13']
)
def test_the_highest_version_of_a_domain_counts(imports, in_function):
    softmax = "{ y = Softmax<axis=1>(x) }"
    text = f"""<ir_version: 10, opset_import: [{imports}]>
        g (float[2,3,4] x) => (y) {softmax}"""
    if in_function:
        text = f"""<ir_version: 10, opset_import: ["": 12, "local": 1]>
            g (float[2,3,4] x) => (y) {{ y = local.F(x) }}
            <domain: "local", opset_import: [{imports}]>
            F (x) => (y) {softmax}"""
    model = onnx.parser.parse_model(text)
    feeds = random_feeds(model)
    powers = np.exp(feeds["x"])
    assert_gives(model, feeds, [powers / powers.sum(axis=1, keepdims=True)])
