"""`meson install`, then C and C++ programs built as a user builds them."""

import os
import shlex
import shutil

import gearshift
import numpy as np
import pytest
from installation import output_of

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


def seeded_resnet():
    """ResNet-18 for images of 128 by 128, with its batch norms folded."""
    random = np.random.default_rng(0)
    b = gearshift.Builder()

    def weight(*shape):
        scale = np.prod(shape[1:]) ** -0.5
        return b.constant(random.normal(0, scale, shape).astype(np.float32))

    def conv(x, inputs, outputs, size, stride=1):
        operands = (x, weight(outputs, inputs, size, size), weight(outputs))
        pads = [size // 2] * 4
        return b.op("Conv", *operands, strides=[stride] * 2, pads=pads)

    x = b.input("image", "float32", ["batch", 3, 128, 128])
    x = b.op("Relu", conv(x, 3, 64, 7, 2))
    x = b.op("MaxPool", x, size=[3, 3], strides=[2, 2], pads=[1] * 4)
    inputs = 64
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = width // inputs
        y = b.op("Relu", conv(x, inputs, width, 3, stride))
        skip = x if stride == 1 else conv(x, inputs, width, 1, stride)
        x = b.op("Relu", b.op("Add", conv(y, width, width, 3), skip))
        inputs = width
    pooled = b.op("ReduceMean", x, axes=[2, 3])
    b.output("logits", b.op("MatMul", pooled, weight(512, 1000)))
    return b.build()


class Installation:
    """An installed tree, staged under a temporary folder."""

    def __init__(self, stage):
        (package,) = stage.rglob("pkgconfig/gearshift.pc")
        (self.cli,) = stage.rglob("bin/gearshift")
        self.prefix = self.cli.parents[1]
        self._flags = output_of("pkg-config", "--cflags", "--libs", package)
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


@pytest.fixture(scope="module")
def npu_simulator(installed, source_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulator") / "sources"
    shutil.copytree(source_dir / "examples/npu_simulator", folder)
    others = ("bridges.cc", "machine.cc", "simulator.cc")
    flags = ("-std=c++17", "-O1", *others)
    return installed.compile("c++", folder / "main.cc", *flags)


def test_a_resnet_runs_split_between_the_simulator_and_the_cpu(
    npu_simulator, tmp_path
):
    model = tmp_path / "resnet.ge"
    seeded_resnet().save(model)
    *nodes, verdict = output_of(npu_simulator, model).splitlines()
    placed = {tuple(line.split()[:2]) for line in nodes}
    # The last ReLU lies at the border, where either side will do.
    assert placed - {("cpu", "Relu")} == {
        *(("npu-simulator", op) for op in ("Conv", "Relu", "MaxPool", "Add")),
        *(("cpu", op) for op in ("ReduceMean", "MatMul")),
    }
    assert 0 < float(verdict.split()[-1]) < 5e-3


def test_installed_headers_need_only_each_other(installed, tmp_path):
    headers = sorted((installed.prefix / "include").rglob("*.h"))
    assert {"c_api.h", "tensor_adapter.h"} <= {h.name for h in headers}
    source = tmp_path / "headers.cc"
    includes = "".join(f'#include "{header}"\n' for header in headers)
    source.write_text(includes + "int main() {}\n")
    used = installed.compile("c++", source, "-std=c++17", "-M").read_text()
    for library in ("absl", "google/protobuf", "hwy", "spdlog"):
        assert f"/{library}/" not in used
