"""Plug-ins in the command, in Python and in C. See example_plugin.cc."""

import json
import subprocess
import sys
import textwrap

import gearshift
import numpy as np
import onnx
import onnx_testing
import pytest
from editing_testing import refused

REPEAT = "x: f32[n,2]; y = com.example.Repeat(x, _, x, times=2, factor=3)"


@pytest.fixture
def plugin(build_dir):
    return build_dir / "unittest/libexample_plugin.so"


@pytest.fixture
def with_plugin(plugin, build_dir, tmp_path):
    """Runs a script in a process of its own, since a plug-in stays."""

    def run(script):
        start = f"""
            import sys; sys.path.insert(0, {str(build_dir / "python")!r})
            import gearshift, numpy as np, pytest
            for _ in range(2): gearshift.load_plugin({str(plugin)!r})
        """
        code = textwrap.dedent(start) + textwrap.dedent(script)
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)

    return run


def test_python_knows_its_op_and_kernel(with_plugin):
    with_plugin("""
        name = "com.example.Repeat"
        assert "libgearshift.so" not in open("/proc/self/maps").read()
        schema = gearshift.op_schema(name)
        assert [(a.name, a.kind) for a in schema.attributes] == [
            ("times", "int"), ("factor", "float"), ("bias", "tensor")]
        assert schema.kernels[0].name == name + "/example"
        b = gearshift.Builder()
        x = b.input("x", "float32", ["n", 2])
        with pytest.raises(gearshift.Error, match='unknown attribute "factr"'):
            b.op(name, x, times=2, factr=3)
        with pytest.raises(gearshift.Error, match='"times" is required'):
            b.op(name, x)
        b.output("y", b.op(name, x, times=2, bias=np.float32([10])))
        graph = b.build()
        assert graph.outputs[0].shape == ("2*n", 2)
        assert graph.nodes[0].attributes["bias"].tolist() == [10]
        y = graph.compile().run({"x": [[1, 2]]})["y"]
        assert y.tolist() == [[11, 12], [11, 12]]
        assert graph.explain()["steps"][0]["kernel"] == name + "/example"
    """)


def test_other_models_keep_their_hints_and_defaults(with_plugin, tmp_path):
    model = onnx_testing.parse("""g (float[n] a, float[n] b, float[1] k) => (y)
        <float[1] k = {2}> { c = Concat<axis=0>(a, b) y = Mul(c, k) }""")
    onnx.save(model, tmp_path / "m.onnx")
    with_plugin("""
        model = gearshift.load("m.onnx").compile()
        feeds = {"a": [1], "b": [2, 3]}
        assert model.run(feeds)["y"].tolist() == [2, 4, 6]
        assert model.run({**feeds, "k": [3]})["y"].tolist() == [3, 6, 9]
    """)


def test_the_commands_work_with_it(cli, plugin, tmp_path):
    path = tmp_path / "m.getxt"
    path.write_text(REPEAT)
    assert "unknown op" in cli("info", path, status=1).stderr
    for command in (["explain"], ["bench", "--profile", "--runs", 1]):
        assert (
            "Repeat/example" in cli(*command, path, "--plugin", plugin).stdout
        )
    cli("verify", path, "--plugin", plugin.name, cwd=plugin.parent)
    path.write_text("x: f32[4]; s = Sin(x); y = Abs(s)")
    blamed = cli("verify", path, "--plugin", plugin, status=1).stdout
    assert "At fault: pass SmallAngles" in blamed


def test_a_misspelt_attribute_of_an_onnx_node(cli, plugin, tmp_path):
    model = onnx_testing.parse("""g (float[1,2] x) => (float[2,2] y) {
        y = com.example.Repeat<times=2, factr=3.0>(x) }""")
    model.opset_import.add(domain="com.example", version=1)
    onnx.save(model, tmp_path / "m.onnx")
    done = cli("explain", tmp_path / "m.onnx", "--plugin", plugin, status=1)
    assert 'unknown attribute "factr"' in done.stderr


@pytest.mark.parametrize("suffix", ["ge", "getxt"])
def test_a_file_is_inspected_without_it(cli, plugin, tmp_path, suffix):
    first, again = tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}"
    (tmp_path / "m.getxt").write_text(REPEAT + "; z = Neg(y)")
    cli("convert", tmp_path / "m.getxt", "-o", first, "--plugin", plugin)
    graph = gearshift.load(first)
    assert graph.outputs[0].shape == ("2*n", 2)
    assert graph.unsupported[0].op == "com.example.Repeat"
    with refused("plug-in"):
        graph.compile()
    graph.rename({"z": "out"}).save(again)
    np.save(tmp_path / "x", np.float32([[1, 2]]))
    cli(
        *("run", again, "-i", "x=x.npy", "-o", "out", "--plugin", plugin),
        cwd=tmp_path,
    )
    assert np.load(tmp_path / "out/output_0.npy").tolist() == [[-3, -6]] * 2


def test_a_device_is_a_plug_in(cli, build_dir, source_dir):
    npu = build_dir / "examples/npu_simulator/libnpu_simulator_plugin.so"
    flags = (source_dir / "examples/digits/digits.onnx", "--plugin", npu)
    flags += ("--pin-op", "*=npu-simulator")
    steps = json.loads(cli("explain", *flags, "--json").stdout)["steps"]
    assert any(step["device"] == "npu-simulator" for step in steps)
    cli("verify", *flags, "--tolerance", 0.01)


def test_c_loads_it(as_user, plugin):
    code = """
        #include <gearshift/c_api.h>
        #include <stdio.h>
        int main(int argc, char** argv) {
          GsOpSchema* schema;
          if (argc != 2 || GsLoadPlugin(argv[1])) return 1;
          if (GsGetOpSchema("com.example.Repeat", &schema)) return 1;
          puts(schema->meaning);
          GsOpSchemaDestroy(schema);
        }"""
    assert as_user("c", code, plugin) == "Repeats the rows.\n"


def test_what_is_no_plug_in_is_refused(tmp_path):
    (tmp_path / "text.so").write_text("text")
    for path, message in {
        tmp_path / "missing.so": "No such file",
        tmp_path / "text.so": "cannot load the plug-in",
        "libm.so.6": "No such file",
        np.random.mtrand.__file__: "does not define",
    }.items():
        with refused(message):
            gearshift.load_plugin(path)
