"""Every row of the table of compile options reaches Python and the command.

unittest/engine/kernel/option_table_test.cc checks the C and C++ structs.
"""

import inspect
import json
import re
from pathlib import Path

import gearshift
import pytest

TABLE = Path(__file__).parents[2] / "engine/kernel/option_table.h"
MODEL = f"x: f32[1,32]; y = MatMul(x, f32[32,32] {{{', '.join('1' * 1024)}}})"


def read_rows():
    """Each row as a dict of its members, with its struct field as "field"."""
    return [
        dict(
            re.findall(r'\.(\w+) =\s+"?(?:FileRole::)?([-\w]+)', members),
            field=field,
        )
        for members, field in re.findall(
            r"visit\(\s*\{(.*?)\},\s+of\.(\w+)\.\.\.\);",
            TABLE.read_text(),
            re.S,
        )
    ]


ROWS = read_rows()


def keywords_of(rows):
    names = {row["name"] for row in rows}
    if "pins" in names:
        names ^= {"pins", "pin_nodes", "pin_ops"}
    return names


def parameters_of(method):
    return set(inspect.signature(method).parameters) - {"self", "path"}


@pytest.fixture
def graph():
    return gearshift.load(MODEL.encode())


@pytest.fixture
def target_of(cli):
    return lambda path: json.loads(cli("info", path, "--json").stdout)[
        "compiled_for"
    ]


def test_each_row_is_named_like_its_field():
    assert len(ROWS) == TABLE.read_text().count("  visit(") > 0
    assert [row["name"] for row in ROWS] == [row["field"] for row in ROWS]


def test_compile_has_and_describes_a_keyword_for_each_row():
    assert parameters_of(gearshift.Graph.compile) == keywords_of(ROWS)
    described = re.findall(
        r"^    (\w+): ", inspect.getdoc(gearshift.Graph.compile), re.M
    )
    assert set(described) == keywords_of(ROWS)


def test_save_compiled_has_the_keywords_that_shape_the_file():
    rows = [row for row in ROWS if row["in_file"] in ("kInKey", "kInGraph")]
    assert parameters_of(gearshift.Graph.save_compiled) == keywords_of(rows)


class Unreadable:
    def __bool__(self):
        raise TypeError("no truth value")


@pytest.mark.parametrize("keyword", sorted(keywords_of(ROWS)))
def test_each_keyword_is_read(graph, keyword):
    with pytest.raises((gearshift.Error, TypeError), match=r"Unreadable|truth"):
        graph.compile(**{keyword: Unreadable()})


def test_a_keyword_without_a_row_is_refused(graph):
    with pytest.raises(TypeError, match='unknown compile options: "colour"'):
        gearshift.Model(graph._handle, {"colour": "red"})


def test_an_integer_is_checked_before_it_is_narrowed(graph, cli):
    with pytest.raises(gearshift.Error, match=r"threads.*got 4294967297"):
        graph.compile(threads=2**32 + 1)
    done = cli("explain", "absent.onnx", "--threads", 2**32 + 1, status=2)
    assert re.search("--threads.*got 4294967297", done.stderr)


@pytest.mark.parametrize(
    "command", ["run", "bench", "explain", "verify", "draw", "compile"]
)
def test_the_help_has_a_flag_for_each_row(cli, command):
    text = cli(command, "--help").stdout
    for row in ROWS:
        if row["name"] == "pool":
            continue
        if "run_only" in row:
            expected = command == "run"
        else:
            expected = command != "compile" or row["in_file"] != "kRulesOut"
        assert (f"  {row['flag']} " in text) == expected, row["name"]
    assert "fp32, bf16, fp16 or tf32 (default: fp32)" in text


def test_flags_and_keywords_give_the_same_key(graph, cli, target_of, tmp_path):
    source, saved = tmp_path / "m.ge", tmp_path / "compiled.ge"
    graph.save(source)
    cases = {
        "": {},
        "--precision bf16": {"precision": "bf16"},
        "--no-winograd": {"winograd": False},
        "--disable-passes all,ConstantFolding": {
            "disabled_passes": ["all", "ConstantFolding"]
        },
    }
    targets = set()
    for flags, keywords in cases.items():
        cli("compile", source, "-o", saved, *flags.split())
        target = target_of(saved)
        graph.save_compiled(saved, **keywords)
        assert target_of(saved) == target
        targets.add(target)
    assert len(targets) == len(cases)


def test_compile_and_save_compiled_have_the_same_defaults():
    usual = inspect.signature(gearshift.Graph.compile).parameters
    saved = inspect.signature(gearshift.Graph.save_compiled).parameters
    for name in parameters_of(gearshift.Graph.save_compiled):
        assert saved[name] == usual[name]
