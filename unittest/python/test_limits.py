"""Small files that stand for vast models, and a model that is vast."""

import itertools
import os
import resource

import ascend_files
import gearshift
import numpy as np
import onnx
import paddle_files
import pytest
from onnx import TensorProto, helper
from onnx_testing import parse

GIB = 1 << 30


def cap():
    # A sanitizer reserves terabytes of addresses.
    if "GEARSHIFT_SANITIZED" not in os.environ:
        resource.setrlimit(resource.RLIMIT_AS, (6 * GIB, 6 * GIB))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


@pytest.fixture
def capped(cli, tmp_path):
    """Compiles a model under a cap on memory and time; gives the messages."""

    def run(model, status=1, command="explain"):
        text = isinstance(model, str)
        path = tmp_path / "model"
        path.write_bytes(model.encode() if text else model.SerializeToString())
        assert path.stat().st_size < 1 << 20
        options = {"status": status, "preexec_fn": cap}
        return cli(command, path, **options).stderr

    return run


def nested(levels):
    text = "x: f32[2]; y = Neg(x)"
    for _ in range(levels):
        text = f"x: f32[2]; y = Fused(x, body={{{text}}})"
    return text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(f"x: f32{[1] * 33}; y = Neg(x)", "32", id="rank"),
        pytest.param(nested(5000), "32", id="nesting"),
        pytest.param("x: f32[2097152,1048576]; return x", "2^40", id="size"),
        pytest.param(
            "y = f32[1000000000] {1}; return y", "together", id="fill"
        ),
    ],
)
def test_text_past_a_limit_is_refused(capped, text, cause):
    assert cause in capped(text)


def doubling_functions(leaf):
    """2^24 calls of a function whose body is `leaf`."""
    header = '<domain: "local", opset_import: ["": 17, "local": 1]>'
    functions = [f"{header} f0 (x) => (y) {{ {leaf} }}"] + [
        f"{header} f{i + 1} (x) => (y) {{ t=local.f{i}(x) y=local.f{i}(t) }}"
        for i in range(24)
    ]
    graph = "g (float[1] x) => (float[1] y) { y = local.f24(x) }"
    return parse(" ".join([graph, *functions]))


@pytest.mark.parametrize("floats", [1, 100_000])
def test_functions_cannot_expand_without_bound(capped, floats):
    values = ",".join(["1.0"] * floats)
    leaf = f"c = Constant<value_floats = [{values}]>() y = Identity(x)"
    assert "expands to too many nodes" in capped(doubling_functions(leaf))


def test_an_attribute_cannot_be_handed_down_without_bound(capped):
    model = doubling_functions(
        "c = Constant<value_ints: ints = @a>() y = Neg(x)"
    )
    for function in model.functions:
        function.attribute.append("a")
    for function in model.functions[1:]:
        for call in function.node:
            call.attribute.append(
                helper.make_attribute_ref("a", onnx.AttributeProto.INTS)
            )
    ones = helper.make_attribute("a", [1] * 100_000)
    model.graph.node[0].attribute.append(ones)
    assert "expands to too many nodes" in capped(model)


def in_file(name, location):
    """A tensor of 1 MiB."""
    tensor = TensorProto(
        name=name,
        data_type=TensorProto.FLOAT,
        dims=[1 << 18],
        data_location=TensorProto.EXTERNAL,
    )
    tensor.external_data.add(key="location", value=location)
    return tensor


def aliases(path, how, count=2000):
    """Names in its folder that all lead to `path`."""
    if how == "spellings":
        steps = itertools.product(("./", ".//"), repeat=11)
        return ["".join(step) + path.name for step in steps][:count]
    if how == "links":
        for i in range(count):
            os.link(path, path.with_name(f"link{i}"))
        return [f"link{i}" for i in range(count)]
    return [path.name] * count


@pytest.mark.parametrize("how", ["one name", "spellings", "links"])
def test_tensors_cannot_share_a_file_without_bound(capped, tmp_path, how):
    (tmp_path / "w.bin").write_bytes(bytes(1 << 20))
    model = parse("g (float[1] x) => (float[1] y) { y = Neg(x) }")
    for i, location in enumerate(aliases(tmp_path / "w.bin", how)):
        model.graph.initializer.append(in_file(f"w{i}", location))
    assert "too many tensors share" in capped(model)


def test_nor_can_paddle_parameters(tmp_path):
    weight = np.zeros(1 << 18, np.float32)
    (tmp_path / "w").write_bytes(paddle_files.record(weight))
    program = paddle_files.Pir()
    total = program.data("x", [1 << 18])
    for name in aliases(tmp_path / "w", "spellings"):
        total = program.op("1.add", total, program.parameter(name, weight))
    program.fetch(total)
    (tmp_path / "net.json").write_bytes(bytes(program))
    with pytest.raises(gearshift.Error, match="too many tensors share"):
        gearshift.load(tmp_path / "net.json")


@pytest.mark.parametrize("inside", [False, True])
def test_nor_can_ascend_constants(tmp_path, inside):
    weight = bytes(1 << 20)
    (tmp_path / "w").write_bytes(weight)
    kind = ascend_files.desc([1 << 18], weight_size=len(weight))
    place = {} if inside else {"location": "w"}
    graph = ascend_files.Graph()
    for _ in range(2000):
        value = ascend_files.tensor(kind)
        last = graph.op("Const", outs=[kind], value=value, **place)
    graph.returns(last)
    (tmp_path / "model").write_bytes(
        ascend_files.om((ascend_files.model(graph), weight))
        if inside
        else ascend_files.air(graph)
    )
    with pytest.raises(gearshift.Error, match="too many tensors share"):
        gearshift.load(tmp_path / "model")


def test_the_calls_of_a_function_share_its_weight(tmp_path):
    (tmp_path / "w.bin").write_bytes(np.ones(1 << 18, np.float32).tobytes())
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17, "local": 1]>
        g (float[262144] x) => (float[262144] y)
          { a = local.f(x) b = local.f(a) y = local.f(b) }
        <domain: "local", opset_import: ["": 17]>
        f (x) => (y) { w = Constant<value = float[1] {0}>() y = Add(x, w) }""")
    model.functions[0].node[0].attribute[0].t.CopyFrom(in_file("w", "w.bin"))
    (tmp_path / "model").write_bytes(model.SerializeToString())
    graph = gearshift.load(tmp_path / "model")
    graph.save(tmp_path / "saved.ge")
    assert (tmp_path / "saved.ge").stat().st_size < 2 << 20
    outputs = graph.compile().run({"x": np.zeros(1 << 18, np.float32)})
    assert (outputs["y"] == 3).all()


def test_loading_evaluates_no_slow_op_on_small_constants(capped):
    model = parse("""g (float[1] x) => (float[n] y)
        <float[1,16,1,1] image = {0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0},
         float[1,4] box = {0,0,1,1}, int64[1] i = {0}> {
        r = RoiAlign<sampling_ratio = 65536>(image, box, i)
        m = ReduceMin<keepdims = 0, axes = [1,2,3]>(r) axes = Cast<to = 7>(m)
        y = ReduceSum(x, axes) }""")
    assert not capped(model, status=0, command="info")


def test_folding_passes_over_a_resize_through_a_vast_tensor(capped):
    text = """y = Resize(f32[200000,1] {1}, [1,200000], axes=[0,1])"""
    assert not capped(text, status=0)


def test_antialias_refuses_a_scale_that_belies_the_sizes():
    graph = gearshift.load(b"""y = Resize(f32[131072] {1}, [131072],
        f32[1] {1e-9}, axes=[0], mode="linear", antialias=true)""")
    with pytest.raises(gearshift.Error, match="cannot take 131072 cells"):
        graph.compile().run({})


def test_sparse_tensors_share_one_limit(capped):
    model = parse("g (float[1] x) => (float[1] y) { y = Neg(x) }")
    for i in range(1000):
        values = helper.make_tensor(f"s{i}", TensorProto.FLOAT, [1], [1])
        indices = helper.make_tensor("", TensorProto.INT64, [1], [0])
        model.graph.sparse_initializer.append(
            helper.make_sparse_tensor(values, indices, [GIB // 16])
        )
    assert "the limit is 1 GiB" in capped(model)


def test_folding_leaves_a_vast_constant_to_the_run(capped):
    assert not capped("y = Expand(f32[] {1}, [1000000,1000000])", status=0)


def test_subgraphs_share_one_bound_on_folding(capped):
    # Folding one such body takes a quarter of all that is allowed.
    body = """{
      a = Expand(f32[] {1}, [500,500]); b = MatMul(a, a); c = MatMul(b, a)
      y = ReduceSum(c, axes=[0,1])}"""
    branches = f"If(c, then_body={body}, else_body={body})"
    nodes = [f"y{i} = {branches}" for i in range(1000)]
    outputs = ", ".join(f"y{i}" for i in range(1000))
    text = "\n".join(["c: bool[]", *nodes, f"return {outputs}"])
    assert not capped(text, status=0)


def test_a_model_over_2_gib_converts_loads_and_runs(cli, tmp_path):
    rows, columns = 16384, 33000
    # All but two of the weights are a hole in the file.
    with (tmp_path / "w.bin").open("wb") as file:
        file.write(np.float32(3).tobytes())
        file.seek((rows * columns - 1) * 4)
        file.write(np.float32(5).tobytes())
    model = parse(
        f"g (float[1,{rows}] x) => (float[1,n] y) {{ y = MatMul(x, w) }}"
    )
    weight = model.graph.initializer.add(
        name="w",
        data_type=TensorProto.FLOAT,
        dims=[rows, columns],
        data_location=TensorProto.EXTERNAL,
    )
    weight.external_data.add(key="location", value="w.bin")
    onnx.save(model, tmp_path / "large.onnx")
    converted = tmp_path / "large.ge"
    try:
        cli("convert", tmp_path / "large.onnx", "-o", converted)
        assert converted.stat().st_size > 2 * GIB
        x = np.arange(1, rows + 1, dtype=np.float32)[None]
        y = gearshift.load(converted).compile().run({"x": x})["y"][0]
    finally:
        converted.unlink(missing_ok=True)
    assert (y[0], y[-1], np.count_nonzero(y)) == (3, 5 * rows, 2)
