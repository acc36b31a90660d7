"""Passes that are made of a pattern and a replacement."""

import subprocess
import sys
import textwrap

import gearshift
import numpy as np
import pytest
from editing_testing import answer, graph_of, ops, refused


def rewritten(pattern, replacement, text):
    gearshift.register_pass("UnderTest", pattern, replacement)
    return graph_of("x: f32[2,2];" + text).optimize(["UnderTest"])


@pytest.mark.parametrize(
    ("pattern", "replacement", "text", "expected"),
    [
        ("Mul(x, Sigmoid(x))", "Silu(x)", "s=Sigmoid(x); y=Mul(s,x)", "Silu"),
        ("Mul(x, 2)", "Add(x, x)", "y=Mul(f32[] {2}, x)", "Add"),
        ("Neg(x)", "Mul(x, -1)", "a=Neg(x); y=Neg(a)", "Mul Mul"),
        ("Relu(x)", "Relu(Abs(x))", "y=Relu(x)", "Abs Relu"),
        ("Neg(n: Neg(x))", "x", "a=Neg(x); b=Neg(a); y=Abs(b)", "Abs"),
        ("LeakyRelu(x, ...)", "Abs(x)", "y=LeakyRelu(x, slope=2)", "Abs"),
        ("LeakyRelu(x, slope=0.01)", "Abs(x)", "y=LeakyRelu(x)", "Abs"),
        ("y: Relu(x)", "Min(y, 6)", "y=Relu(x)", "Relu Min"),
        ("Neg(x)", "Add(Gather(x, 1), x)", "y=Neg(x)", "Gather Add"),
        ("TopK(x, k, ...)", "x", "v,i=TopK(x,2); y=Abs(v)", "Abs"),
        ("Concat(x, ...)", "Concat(x, x, x)", "y=Concat(x,x,x)", "Concat"),
    ],
)
def test_a_match_is_replaced(pattern, replacement, text, expected):
    assert ops(rewritten(pattern, replacement, text)) == expected


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("Mul(x, Sigmoid(x))", "n=Neg(x); s=Sigmoid(n); y=Mul(s,x)"),
        ("Mul(x, Sigmoid(x))", "s=Sigmoid(x); y=Mul(s,x); return y, s"),
        ("Mul(x, 2)", "y=Mul(x, f32[] {3})"),
        ("Sub(1, x)", "y=Sub(x, f32[] {1})"),
        ("LeakyRelu(x)", "y=LeakyRelu(x, slope=0.5)"),
        ("LeakyRelu(x, slope=2, ...)", "y=LeakyRelu(x, slope=0.5)"),
        ("Concat(x, x)", "y=Concat(x,x,x)"),
        ("Neg(Split(x, ...))", "a,b=Split(x, parts=2); y=Neg(b)"),
    ],
)
def test_a_near_miss_stays(pattern, text):
    assert "Cos" not in ops(rewritten(pattern, "Cos(x)", text))


def test_a_function_computes_weights_and_may_decline():
    def merge(editor, x, a, b):
        if a.is_constant and b.is_constant:
            return editor.op("MatMul", x, a.data @ b.data)
        return None

    pattern = "MatMul(MatMul(x, a), b)"
    text = "h = MatMul(x, f32[2,3] {1}); y = MatMul(h, f32[3,1] {2}) @last"
    graph = rewritten(pattern, merge, text)
    assert [(n.op, n.name) for n in graph.nodes] == [("MatMul", "last")]
    assert answer(graph, x=np.eye(2, dtype="f")).tolist() == [[6], [6]]
    kept = rewritten(pattern, merge, "h = MatMul(x, x); y = MatMul(h, x)")
    assert ops(kept) == "MatMul MatMul"


def test_an_integer_cannot_become_a_fraction():
    with refused("int32 cannot hold the number 0.5"):
        rewritten("Neg(x)", "Mul(x, 0.5)", "i = Cast(x, to=i32); y = Neg(i)")


def test_subgraphs_are_rewritten_too():
    text = """c: bool[]; y = If(c, x, then_body={u: f32[2,2]; r = Neg(u)},
        else_body={u: f32[2,2]; r = Abs(u)})"""
    (branch,) = rewritten("Neg(x)", "Cos(x)", text).nodes
    assert ops(branch.subgraphs["then_body"]) == "Cos"


def test_an_interrupt_stays_an_interrupt():
    def interrupted(editor, x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rewritten("Neg(x)", interrupted, "y = Neg(x)")


def test_python_may_exit_while_a_thread_is_in_a_pass(build_dir):
    script = """
        import gearshift, threading
        called = threading.Event()
        def leave(editor, x):
            called.set()
            sum(i for i in range(1000))
        gearshift.register_pass("Leave", "Neg(x)", leave)
        graph = gearshift.load(b"x: f32[4]; y = Neg(x)")
        def work():
            while True:
                graph.optimize(["Leave"])
        threading.Thread(target=work, daemon=True).start()
        called.wait()
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    subprocess.run(command, cwd=build_dir / "python", check=True)


def test_a_function_edits_the_match():
    def steepen(editor, y):
        slope = y.producer.attributes["slope"]
        editor.set_attribute(y.producer, "slope", 2 * slope)
        return y

    graph = rewritten("y: LeakyRelu(...)", steepen, "y=LeakyRelu(x, slope=2)")
    assert graph.nodes[0].attributes == {"slope": 4}


@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        ("Concat(x, x)", r"gives f32\[2,2\], but its replacement .*\[4,2\]"),
        ("Not(x)", "its replacement: "),
        (lambda editor, x: 1 / 0, "(?s)ZeroDivisionError"),
        (lambda editor, x: "x", "(?s)expected a Value"),
        (lambda e, x: e.input("new", "float32", [2, 2]), "cannot change"),
    ],
)
def test_a_wrong_replacement_is_blamed_on_the_pass(replacement, message):
    with refused(message) as error:
        rewritten("Relu(x)", replacement, "y = Relu(x) @act")
    assert 'pass UnderTest: node "act"' in str(error.value)


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "message"),
    [
        ("P", "Rleu(x)", "x", 'nearest are "Relu"'),
        ("P", "Relu(x", "x", "the pattern: .*expected"),
        ("P", "x", "x", "expected an op"),
        ("P", "Add(x)", "x", "cannot have 1 operands"),
        ("P", "LeakyRelu(x, slop=1)", "x", "unknown attribute"),
        ("P", "Relu(x)", "Abs(z)", 'no value "z"'),
        ("P", "Relu(x)", "Abs(x, ...)", "only a pattern"),
        ("P", "Relu(" * 999 + "x" + ")" * 999, "x", "at most 64"),
        ("dead-code", "Relu(x)", "x", "built-in"),
        ("../P", "Relu(x)", "x", "must be letters"),
    ],
    ids=lambda text: text[:16],
)
def test_a_malformed_pass_is_refused(name, pattern, replacement, message):
    with refused(message):
        gearshift.register_pass(name, pattern, replacement)


def test_an_unknown_pass_gets_the_nearest():
    with refused('the nearest are "ConstantFolding"'):
        graph_of("x: f32[1]; y = Abs(x)").optimize(["constant-foldng"])


def test_compiling_runs_a_pass_that_follows_ours(build_dir):
    """In a process of its own, since the pass would stay."""
    script = """
        import gearshift
        graph = gearshift.load(b"x: f32[4]; s = Sin(x); y = Abs(s)")
        assert graph.verify()["matches"]
        gearshift.register_pass(
            "SmallAngles", "Sin(x)", lambda e, x: x, after="ConstantFolding")
        fault = graph.verify()["fault"]
        assert (fault["kind"], fault["culprit"]) == ("pass", "SmallAngles")
        assert graph.verify(disabled_passes=["SmallAngles"])["matches"]
        assert "Sin" not in str(graph.optimize())
    """
    subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        cwd=build_dir / "python",
        check=True,
    )
