"""`meson install`, then C and C++ programs built as a user builds them."""

import os
import shlex
import shutil
import subprocess

import pytest

CPP_PROGRAM = r"""
#include <gearshift/gearshift.h>

#include <cstdio>

int main() {
  ge::Builder builder;
  const ge::Value x = builder.Input("x", ge::DT_FLOAT, {"n"});
  builder.Output("y", builder.Op("Relu", {x}));
  const auto graph = builder.Build();
  if (!graph.ok()) return 1;
  const auto model = graph->Compile();
  if (!model.ok()) return 2;
  auto session = model->CreateSession();
  if (!session.ok()) return 3;

  const float values[] = {-1, 2};
  const ge::TensorDesc desc(ge::Shape({2}), ge::FORMAT_ND, ge::DT_FLOAT);
  const ge::Tensor input(desc, reinterpret_cast<const uint8_t*>(values),
                         sizeof(values));
  const auto outputs = session->Run({{"x", input}});
  if (!outputs.ok()) return 4;
  const auto* y = reinterpret_cast<const float*>(outputs->at("y").GetData());
  std::printf("%g %g", y[0], y[1]);
}
"""


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Installation:
    """An installed tree, staged under a temporary folder."""

    def __init__(self, stage):
        (package,) = stage.rglob("pkgconfig/gearshift.pc")
        (self.cli,) = stage.rglob("bin/gearshift")
        self.prefix = self.cli.parents[1]
        self._flags = output_of(
            "pkg-config",
            f"--define-variable=prefix={self.prefix}",
            *("--cflags", "--libs", package),
        )
        self._flags += f" -Wl,-rpath,{package.parents[1]}"

    def compile(self, compiler, source, *flags):
        """Builds `source` where it lies, with no sight of the checkout."""
        program = source.with_suffix("")
        users = (os.environ.get(name, "") for name in ("CPPFLAGS", "LDFLAGS"))
        output_of(
            *(compiler, "-Wall", "-Wextra", "-Wpedantic", "-Werror", *flags),
            *(source, "-o", program),
            *shlex.split(" ".join([self._flags, *users])),
            cwd=source.parent,
        )
        return program


@pytest.fixture(scope="module")
def installed(build_dir, tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    install = ("meson", "install", "--no-rebuild", "-C", build_dir)
    output_of(*install, "--destdir", stage)
    return Installation(stage)


def test_a_c_program_runs_what_the_installed_cli_converts(
    installed, source_dir, tmp_path
):
    examples = source_dir / "examples"
    model, source = tmp_path / "digits.ge", tmp_path / "classify.c"
    shutil.copyfile(examples / "classify_digits.c", source)
    onnx = examples / "digits" / "digits.onnx"
    output_of(installed.cli, "convert", onnx, "-o", model)
    program = installed.compile("cc", source, "-std=c99")
    printed = output_of(program, model, examples / "digits" / "samples.txt")
    assert "10 of 10 correct" in printed


def test_a_cpp_program_builds_and_runs_a_graph(installed, tmp_path):
    source = tmp_path / "relu.cc"
    source.write_text(CPP_PROGRAM)
    assert output_of(installed.compile("c++", source, "-std=c++17")) == "0 2"


def test_installed_headers_need_only_each_other(installed, tmp_path):
    headers = sorted((installed.prefix / "include").rglob("*.h"))
    assert {"c_api.h", "tensor_adapter.h"} <= {h.name for h in headers}
    source = tmp_path / "headers.cc"
    includes = "".join(f'#include "{header}"\n' for header in headers)
    source.write_text(includes + "int main() {}\n")
    used = installed.compile("c++", source, "-std=c++17", "-M").read_text()
    for library in ("absl", "google/protobuf", "hwy", "spdlog"):
        assert f"/{library}/" not in used
