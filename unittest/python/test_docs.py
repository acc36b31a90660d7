"""The examples in the README and docs/, and the links between the pages."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from gearshift import backend
from installation import output_of
from stand_ins import write_model_of_x, write_named_models, write_stand_ins

from tools.ranks import mpirun

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    """Each block of code, with the output that its page shows after it."""
    pattern = rf"^```{language}\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    return [
        pytest.param(language, *block, id=f"{page.name}-{language}-{number}")
        for page in PAGES
        if page.name != "tutorial.md"  # test_tutorial.py follows that one.
        for number, block in enumerate(
            re.findall(pattern, page.read_text(), re.MULTILINE | re.DOTALL)
        )
    ]


@pytest.fixture
def files(as_user, tmp_path):
    """Those that the examples name."""
    shutil.copy(tmp_path / "digits.onnx", tmp_path / "model.onnx")
    as_user("sh", "gearshift convert model.onnx -o model.ge")
    x = np.ones((2, 1, 8, 8), np.float32)
    for name in ("x", "y", "ours", "reference"):
        np.save(tmp_path / name, x)
    np.savez(tmp_path / "weights", w=x)


@pytest.mark.parametrize(
    ("language", "code", "shown"),
    [
        block
        for language in ("c", "cpp")
        for block in blocks(language)
        if "int main(" in block.values[1]
    ],
)
def test_programs_print_what_the_page_shows(
    as_user, tmp_path, language, code, shown
):
    write_named_models(code, tmp_path)
    assert as_user(language, code) == shown


@pytest.mark.parametrize(("language", "code", "shown"), blocks("python"))
def test_python_runs(as_user, files, tmp_path, language, code, shown):
    if "torch.cuda" in code:
        compile(code, "example", "exec")
        pytest.skip("only its syntax is checked")
    shape = (2, 3, 4, 5) if "convert_layout" in code else (2, 1, 8, 8)
    start = f"import gearshift, numpy\nx = numpy.ones({shape}, 'f')\n"
    write_named_models(code, tmp_path)
    if "parallel=" in code:
        write_model_of_x(tmp_path / "model.ge")
        job = mpirun("-n", 2, sys.executable, "-c", start + code)
        assert as_user("sh", shlex.join(job)) == shown
    else:
        assert as_user(language, start + code) == shown


@pytest.mark.parametrize(
    ("language", "code", "shown"),
    [
        b
        for b in blocks("sh")
        if re.search(
            "^(build/|mpirun .*)?gearshift ", b.values[1], re.MULTILINE
        )
    ],
)
def test_commands_run(as_user, files, cli, tmp_path, language, code, shown):
    for line in code.replace("build/gearshift", "gearshift").splitlines():
        # A job that names no other machines can run here.
        if job := re.fullmatch(r"mpirun -n (\d+) (gearshift .*)", line):
            as_user(language, f"{shlex.join(mpirun('-n', job[1]))} {job[2]}")
        if not line.startswith("gearshift "):
            continue
        words = shlex.split(line, comments=True)[1:]
        write_stand_ins(words, tmp_path, cli)
        if re.search("run .*cuda", line) and not backend.supports_device(
            "CUDA"
        ):
            # The GPU must be all that it lacks.
            refusal = cli(*words, status=1, cwd=tmp_path).stderr
            assert 'device "cuda" is not available' in refusal
            line = line.replace("--device cuda", "--device auto")
        as_user(language, line + (" --runs 3" if " bench " in line else ""))


def fragments(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(
        rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL
    )


def test_the_recipes_are_short():
    recipes = fragments("recipes.md", "python")
    assert len(recipes) == 7
    assert max(len(code.splitlines()) for code in recipes) < 15


def test_the_extension_example_runs(as_user):
    op, kernel, *_ = fragments("extending.md", "cpp")
    code = f"""
        #include <gearshift/extension.h>
        #include <cstdio>
        int main() {{
          {op} {kernel}
          ge::Builder b;
          const ge::Value x = b.Input("x", ge::DT_FLOAT, {{1}});
          b.Output("y", b.Op(op.name, {{x}}, {{{{"factor", 3.0}}}}));
          float two = 2;
          const ge::TensorDesc desc(ge::Shape({{1}}));
          auto session = b.Build()->Compile()->CreateSession();
          const auto in = ge::Tensor::Borrow(desc, &two, 4);
          auto out = session->Run({{{{"x", in}}}});
          std::printf("%g", *reinterpret_cast<float*>(out->at("y").GetData()));
          return !status.ok();
        }}
    """
    assert as_user("cpp", code) == "6"


def test_the_plug_in_example_loads(as_user, tmp_path):
    (tmp_path / "my_plugin.cc").write_text(fragments("extending.md", "cpp")[2])
    (commands,) = fragments("extending.md", "console")
    assert "match the reference" in as_user("sh", commands.replace("$ ", ""))


def test_the_fragments_on_tensors_and_pins_run(as_user):
    (tensors,) = fragments("tensors.md", "cpp")
    includes, body = tensors.split("using namespace ge;")
    check = "return tensor.GetTensorDesc().GetFormat() != FORMAT_ND;"
    as_user(
        "cpp", f"{includes} using namespace ge; int main() {{{body}{check}}}"
    )
    (pins,) = fragments("devices.md", "c")
    header = "#include <gearshift/c_api.h>\n"
    as_user("c", f"{header} int main(void) {{ {pins} return !options.pins; }}")


def test_the_fragments_for_contributors_compile(build_dir, tmp_path):
    rule, rule_tests = fragments("passes.md", "cpp")
    headers = (
        "adapters/bridge.h",
        "formats/converter.h",
        "ir/emit.h",
        "ir/ops/activations.h",
        "ir/ops/elementwise.h",
        "unittest/ir/passes/pass_testing.h",
    )
    source = tmp_path / "fragments.cc"
    operator, registration = fragments("onnx.md", "cpp")[0].split("bridge.Add")
    source.write_text(
        "".join(
            f'#include "{header}"\n'
            for header in (*headers, "ir/passes/rewriter.h")
        )
        + f"""
        namespace ge::ir::docs {{
        {fragments("extending.md", "cpp")[-1]}
        void RecognizeGelu(Node&, Rewriter&);
        {rule}
        void Test() {{ {rule_tests} }}
        {operator}
        void Register(Bridge& bridge) {{ bridge.Add{registration} }}
        absl::Status Pack(std::vector<int64_t> dims, const void* source,
                          void* target, ThreadPool& pool) {{
          {fragments("layouts.md", "cpp")[0]} return {{}};
        }} }}"""
    )
    units = json.loads((build_dir / "compile_commands.json").read_text())
    unit = next(u for u in units if "/passes_test.p/" in u["output"])
    command = shlex.split(unit["command"].split(" -MD ")[0])
    output_of(*command, "-fsyntax-only", source, cwd=build_dir)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
