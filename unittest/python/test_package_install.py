"""What `meson install` gives, tried with the examples in the docs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
COMPILERS = {
    "c": [*shlex.split(os.environ.get("CC", "cc")), "-std=c99", *STRICT],
    "cpp": [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++17", *STRICT],
}


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def examples(page, language):
    """Each block of code, with the output that the page shows after it."""
    blocks = re.findall(
        rf"^```{language}\n(.*?)^```\n(?:\n```text\n(.*?)^```)?",
        (DOCS / page).read_text(),
        re.MULTILINE | re.DOTALL,
    )
    assert blocks
    return [
        pytest.param(language, *block, id=f"{page}-{number}")
        for number, block in enumerate(blocks)
    ]


@pytest.fixture(scope="module")
def installed(build_dir, library_path, tmp_path_factory):
    """The environment of a user of a fresh installation."""
    root = tmp_path_factory.mktemp("root")
    output_of(
        "meson", "install", "-C", build_dir, "--no-rebuild", "--destdir", root
    )
    (pkg_config,) = root.rglob("gearshift.pc")
    (command,) = root.rglob("bin/gearshift")
    (package,) = root.rglob("py.typed")
    return {
        **os.environ,
        "PKG_CONFIG_SYSROOT_DIR": str(root),
        "PKG_CONFIG_LIBDIR": str(pkg_config.parent),
        "LD_LIBRARY_PATH": str(pkg_config.parents[1]),
        "PYTHONPATH": str(package.parents[1]),
        "PATH": f"{command.parent}:{os.environ['PATH']}",
    }


@pytest.fixture
def run(installed, source_dir, tmp_path):
    """Runs source code in a folder that holds the demo's model."""
    shutil.copy(source_dir / "examples/digits/digits.onnx", tmp_path)
    options = {"cwd": tmp_path, "env": installed}

    def run(language, code, *arguments):
        if language == "python":
            return output_of(sys.executable, "-c", code, **options)
        if language == "sh":
            return output_of("sh", "-ec", code, **options)
        flags = output_of(
            "pkg-config", "--cflags", "--libs", "gearshift", **options
        )
        source = tmp_path / f"main.{language}"
        source.write_text(code)
        output_of(*COMPILERS[language], source, *flags.split(), **options)
        return output_of("./a.out", *arguments, **options)

    return run


@pytest.mark.parametrize(
    ("language", "code", "shown"),
    [
        *examples("c-api.md", "c"),
        *examples("cpp-api.md", "cpp"),
        *examples("python.md", "python"),
        examples("cli.md", "sh")[0],
    ],
)
def test_the_examples_in_the_docs_work(run, language, code, shown):
    printed = run(language, code)
    assert not shown or printed == shown


def test_the_c_example_classifies_the_digits(run, source_dir):
    run("sh", "gearshift convert digits.onnx -o digits.ge")
    code = (source_dir / "examples/classify_digits.c").read_text()
    samples = source_dir / "examples/digits/samples.txt"
    assert "10 of 10 correct" in run("c", code, "digits.ge", samples)


def test_graph_engine_programs_find_their_headers(run):
    code = """
        #include <cstdio>
        #include "graph/ge_attr_value.h"
        #include "graph/tensor.h"
        #include "graph/utils/tensor_adapter.h"
        #include "graph/utils/tensor_utils.h"
        #include <gearshift/c_api.h>
        #include <gearshift/gearshift.h>
        using namespace std;
        using namespace ge;
        int main() {
          Tensor tensor(TensorDesc(Shape({2})), vector<uint8_t>(8));
          GeTensor twin = TensorAdapter::AsGeTensor(tensor);
          TensorUtils::SetSize(twin.MutableTensorDesc(), 8);
          printf("%d", static_cast<int>(tensor.GetTensorDesc().GetSize()));
        }
    """
    assert run("cpp", code) == "8"


def test_cmake_finds_the_package(run, installed, tmp_path):
    if not shutil.which("cmake"):
        pytest.skip("CMake is not installed")
    (tmp_path / "main.c").write_text(examples("c-api.md", "c")[0].values[1])
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(gearshift REQUIRED)
        add_executable(main main.c)
        target_link_libraries(main gearshift::gearshift)
    """)
    folder = Path(installed["LD_LIBRARY_PATH"]) / "cmake/gearshift"
    run("sh", f"cmake -B b -Dgearshift_DIR='{folder}' && cmake --build b")
    assert run("sh", "b/main") == "10 scores\n"


def exported(library):
    listing = output_of("nm", "-DC", "--defined-only", library)
    return [line.split(maxsplit=2)[2] for line in listing.splitlines()]


def test_the_library_exports_its_public_api_alone(library_path, source_dir):
    names = exported(library_path)
    promised = (source_dir / "unittest/api/c_symbols.txt").read_text().split()
    assert sorted(name for name in names if "::" not in name) == promised
    public = re.compile(
        r"ge::(v1|Buffer|ShapeBase|(Ge)?Tensor|TensorAdapter|TensorUtils)::"
    )
    assert [n for n in names if "::" in n and not public.match(n)] == []


def test_the_extension_exports_its_entry_point_alone(build_dir):
    (extension,) = build_dir.glob("python/gearshift/_native.*.so")
    assert exported(extension) == ["PyInit__native"]
