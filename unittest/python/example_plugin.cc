// A plug-in with an op, a kernel and passes, for test_plugins.py.
#include <cstdint>
#include <string>
#include <vector>

#include "gearshift/extension.h"

namespace {

using ge::AttributeKind;
using ge::NodeView;
using ge::Result;
using ge::Status;
using ge::ext::Frame;

// Repeats the rows of x `times` times, multiplied by `factor`, plus `bias`.
Status Repeat(const NodeView& node, const Frame& frame) {
  const int64_t count = node.operands()[0].desc().GetSize() / sizeof(float);
  const Result<ge::Tensor> bias = node.GetTensor("bias");
  if (!bias.ok()) return bias.status();
  const float offset = *reinterpret_cast<const float*>(bias->GetData());
  for (int64_t i = 0; i < count * node.GetInt("times"); ++i) {
    frame.output<float>()[i] = static_cast<float>(
        (node.GetFloat("factor") * frame.input<float>(0)[i % count]) + offset);
  }
  return {};
}

ge::ext::Op RepeatOp() {
  const float zero = 0;
  const ge::Tensor bias(ge::TensorDesc(ge::Shape({1}), ge::FORMAT_ND),
                        reinterpret_cast<const uint8_t*>(&zero), sizeof(zero));
  ge::ext::Op op;
  op.name = "com.example.Repeat";
  op.meaning = "Repeats the rows.";
  op.max_operands = 3;
  op.attributes = {{"times", AttributeKind::kInt},
                   {"factor", AttributeKind::kFloat, 1.0, "The scale."},
                   {"bias", AttributeKind::kTensor, bias}};
  op.infer_symbolic =
      [](const NodeView& node) -> Result<std::vector<ge::ext::TensorType>> {
    std::vector<ge::Dimension> shape = node.operands()[0].dimensions();
    shape.at(0) = shape.at(0) * node.GetInt("times");
    return std::vector<ge::ext::TensorType>{{ge::DT_FLOAT, shape}};
  };
  op.compute = Repeat;
  return op;
}

ge::ext::Kernel RepeatKernel() {
  ge::ext::Kernel kernel;
  kernel.op = "com.example.Repeat";
  kernel.name = "example";
  kernel.compile = [](const NodeView&) -> Result<ge::ext::Kernel::Bind> {
    return ge::ext::Kernel::Bind(
        [](const NodeView& exact) -> Result<ge::ext::Launch> {
          return ge::ext::Launch(
              [exact](const Frame& frame) { return Repeat(exact, frame); });
        });
  };
  return kernel;
}

// It is wrong on purpose, for `verify` to blame.
ge::ext::Pass SmallAngles() {
  ge::ext::Pass pass;
  pass.name = "SmallAngles";
  pass.pattern = "Sin(x)";
  pass.replacement = "x";
  pass.after = "DeadCode";
  return pass;
}

}  // namespace

Status ge::ext::InitPlugin() {
  if (Status status = RegisterOp(RepeatOp()); !status.ok()) return status;
  if (Status status = RegisterKernel(RepeatKernel()); !status.ok())
    return status;
  return RegisterPass(SmallAngles());
}
