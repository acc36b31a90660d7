"""The commands that look inside a model: draw, explain, verify and profiles."""

import json
import shutil
from xml.etree import ElementTree

import pytest

needs_graphviz = pytest.mark.skipif(
    shutil.which("dot") is None, reason="Graphviz is not installed"
)


@pytest.fixture
def digits(source_dir):
    return source_dir / "examples/digits/digits.onnx"


@pytest.fixture
def write_model(tmp_path):
    def write(text):
        path = tmp_path / "model.getxt"
        path.write_text(text, encoding="utf-8")
        return path

    return write


def svg_lines(path):
    texts = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return [text.text.replace("\xa0", " ").strip() for text in texts]


@needs_graphviz
def test_draw_keeps_names_as_text(cli, write_model, tmp_path):
    names = [
        'a"b',
        "<b>&amp;</b>",
        "\\N\\",
        "]]>",
        "}; x -> y",
        "模型",
        "$(ls)",
    ]
    lines = [
        f"{json.dumps(name, ensure_ascii=False)}: f32[2]" for name in names
    ]
    lines += ['"\\xff\\n": f32[2]', f'return "{"w" * 20000}" = "]]>"']
    picture = tmp_path / "a; b $(c).svg"
    cli("draw", write_model("\n".join(lines)), "-o", picture)
    assert {*names, "\\xff\\x0a", "w" * 64 + "..."} <= set(svg_lines(picture))


@needs_graphviz
def test_draw_shows_kernels_layouts_and_groups(cli, digits, tmp_path):
    cli("draw", digits, "--compiled", "-o", tmp_path / "digits.svg")
    text = "\n".join(svg_lines(tmp_path / "digits.svg"))
    for part in ("Fused", "cpu: Conv/", "NC1HWC0", "Relu"):
        assert part in text


@needs_graphviz
def test_draw_shows_subgraphs_and_unsupported_ops(cli, write_model, tmp_path):
    model = write_model("""
        c: bool[]; x: f32[2]
        a = If(c, x, then_body={x: f32[2]; y = Neg(x)},
               else_body={x: f32[2]; return x})
        y = Opaque(a, type="com.example.Mystery")
    """)
    done = cli("draw", model, "-o", tmp_path / "model.svg")
    assert done.stderr == ""
    expected = {
        "then_body",
        "else_body",
        "Neg",
        "com.example.Mystery",
        "not supported",
    }
    assert expected <= set(svg_lines(tmp_path / "model.svg"))


def test_draw_needs_graphviz_only_for_pictures(cli, digits, tmp_path):
    bare = {"PATH": str(tmp_path)}
    assert cli("draw", digits, env=bare).stdout.startswith("digraph")
    done = cli("draw", digits, "-o", tmp_path / "a.png", env=bare, status=1)
    assert "install Graphviz" in done.stderr
    assert (
        ".svg" in cli("draw", digits, "-o", tmp_path / "a.bmp", status=2).stderr
    )
    assert not list(tmp_path.iterdir())


def test_explain_follows_the_shape(cli, write_model):
    model = write_model("""
        x: f32[n,64]
        a = MatMul(x, f32[64,32] {1}) @project
        b = Relu(a) @activate
        y = MatMul(b, f32[32,2] {1})
    """)
    small, large = (
        json.loads(
            cli("explain", model, "--shape", f"x={n}x64", "--json").stdout
        )
        for n in (1, 1000)
    )
    step = large["steps"][0]
    assert step["sources"] == ["project", "activate"]
    assert (step["device"], step["reference"]) == ("cpu", False)
    assert step["written_bytes"] == 1000 * 32 * 4
    assert large["arena_bytes"] >= small["arena_bytes"]
    assert 0 < large["peak_live_bytes"] <= large["arena_bytes"]
    wrong = cli("explain", model, "--shape", "x=1x63", status=1)
    assert "[1,63]" in wrong.stderr


def test_explain_marks_the_reference(cli, write_model):
    model = write_model("x: f32[4,2,2]; d = Determinant(x); y = NonZero(d)")
    text = cli("explain", model).stdout
    assert "Determinant/reference *" in text
    assert "arena: depends on the data" in text


def test_explain_takes_sequences(cli, write_model):
    model = write_model("x: sequence<f32[2]>; return x")
    assert (
        json.loads(cli("explain", model, "--json").stdout)["arena_bytes"]
        is None
    )


def test_profile_adds_up_a_loop_whose_body_has_unnamed_outputs(
    cli, write_model
):
    model = write_model("""
        x: f32[2]
        y = Loop(3, bool[] {true}, x, states=1, body={
          i: i64[]; s: f32[2]; %0 = Neg(s); return bool[] {true}, %0
        })
    """)
    done = cli("bench", model, "--runs", 1, "--profile", "--json")
    [step] = json.loads(done.stdout)["steps"]
    assert (step["ops"], step["calls"]) == ("Neg", 3)


def test_a_weight_smaller_than_its_layout_is_refused(cli, write_model):
    model = write_model("""
        x: f32[1,3,4,4]
        y = Add(x, f32[1,3,4,4]<format=NCHW, storage=NC1HWC0/16[48]> {1})
    """)
    assert "as [1,1,4,4,16], got [48]" in cli("verify", model, status=1).stderr


def test_profile_and_trace_cover_every_step(cli, digits, tmp_path):
    trace = tmp_path / "trace.json"
    done = cli(
        "bench", digits, "--runs", 3, "--profile", "--trace", trace, "--json"
    )
    steps = json.loads(done.stdout)["steps"]
    assert max(step["flops"] for step in steps) > 1000
    events = json.loads(trace.read_text())["traceEvents"]
    assert [event["name"] for event in events] == [
        step["ops"] for step in steps
    ]
    assert all(event["ph"] == "X" and event["dur"] >= 0 for event in events)
    assert "GFLOP/s" in cli("bench", digits, "--runs", 1, "--profile").stdout


def test_verify_accepts_a_sound_model(cli, digits):
    report = json.loads(cli("verify", digits, "--json").stdout)
    assert report["matches"]
    assert report["outputs"][0]["error"] < 1e-5


def test_verify_fails_past_the_tolerance(cli, digits):
    done = cli("verify", digits, "--tolerance", 0, status=1)
    assert "First value that differs" in done.stdout
    assert "At fault: " in done.stdout
