#include "bridges.h"

#include <utility>
#include <vector>

namespace npu {
namespace {

using ge::Status;
using ge::ext::NodeView;
using ge::ext::ValueView;

constexpr size_t kFilter = 1;
constexpr size_t kBias = 2;

Status Refuse(const std::string& reason) {
  return {ge::StatusCode::kUnimplemented, reason};
}

Operand OperandOf(const ValueView& value) {
  const std::vector<int64_t>& shape = value.shape();
  return {value.id(), {shape[0], shape[1], shape[2], shape[3]}};
}
Operand In(const NodeView& node, size_t i) {
  return OperandOf(node.operands()[i]);
}
Operand Out(const NodeView& node) { return OperandOf(node.results()[0]); }

bool HasBias(const NodeView& conv) {
  return conv.operands().size() > kBias && conv.operands()[kBias].is_present();
}

size_t AxisOf(const NodeView& node) { return (node.GetInt("axis") + 4) % 4; }

Window WindowOf(const NodeView& node, int64_t height, int64_t width) {
  const auto pair = [&](const char* name, int64_t fallback) {
    const std::vector<int64_t> values =
        node.GetInts(name, {fallback, fallback});
    return std::array<int64_t, 2>{values[0], values[1]};
  };
  return {{height, width},
          pair("strides", 1),
          pair("dilations", 1),
          pair("pads", 0)};
}

Status CheckConv(const NodeView& node) {
  if (!HasBias(node) || node.operands()[kBias].is_constant()) return {};
  return Refuse("a bias must be a constant");
}

void EmitConv(const NodeView& node, Program& program) {
  const Operand filter = In(node, kFilter);
  program.emplace_back(
      Convolve{In(node, 0), filter, Out(node),
               WindowOf(node, filter.extents[2], filter.extents[3]),
               HasBias(node), HasBias(node) ? node.operands()[kBias].id() : 0});
}

void EmitAdd(const NodeView& node, Program& program) {
  program.emplace_back(Add{In(node, 0), In(node, 1), Out(node)});
}

void EmitRelu(const NodeView& node, Program& program) {
  program.emplace_back(Relu{In(node, 0), Out(node)});
}

void EmitPool(const NodeView& node, Program& program) {
  const std::vector<int64_t> size = node.GetInts("size");
  Pool pool = {In(node, 0), Out(node), WindowOf(node, size[0], size[1])};
  if (node.op() == "AveragePool") {
    pool.kind = node.GetInt("count_padding") != 0 ? Pool::Kind::kMeanWithPadding
                                                  : Pool::Kind::kMean;
  }
  program.emplace_back(pool);
}

void EmitConcat(const NodeView& node, Program& program) {
  Extents position = {};
  for (const ValueView& value : node.operands()) {
    const Operand part = OperandOf(value);
    program.emplace_back(Move{part, Out(node), {}, position, part.extents});
    position[AxisOf(node)] += part.extents[AxisOf(node)];
  }
}

// The shapes of the results tell the sizes.
void EmitSplit(const NodeView& node, Program& program) {
  Extents position = {};
  for (const ValueView& value : node.results()) {
    const Operand part = OperandOf(value);
    program.emplace_back(Move{In(node, 0), part, position, {}, part.extents});
    position[AxisOf(node)] += part.extents[AxisOf(node)];
  }
}

// All operands but a bias and the sizes of a split.
bool IsData(const NodeView& node, size_t index) {
  if (node.op() == "Split") return index == 0;
  return node.op() != "Conv" || index != kBias;
}

}  // namespace

BridgeRegistry StandardBridges() {
  BridgeRegistry registry;
  registry.Add("Conv", {{"strides", "dilations", "pads"}, CheckConv, EmitConv});
  registry.Add("Add", {{}, nullptr, EmitAdd});
  registry.Add("Relu", {{}, nullptr, EmitRelu});
  for (const char* op : {"MaxPool", "AveragePool"}) {
    registry.Add(op, {{"size", "strides", "dilations", "pads", "count_padding"},
                      nullptr,
                      EmitPool});
  }
  registry.Add("Concat", {{"axis"}, nullptr, EmitConcat});
  registry.Add("Split", {{"axis", "parts"}, nullptr, EmitSplit});
  return registry;
}

Status Check(const BridgeRegistry& bridges, const NodeView& node) {
  if (Status status = bridges.Check(node); !status.ok()) return status;
  for (size_t i = 0; i < node.operands().size(); ++i) {
    const ValueView& operand = node.operands()[i];
    if (!IsData(node, i)) continue;
    if (operand.dtype() != ge::DT_FLOAT && operand.dtype() != ge::DT_FLOAT16) {
      return Refuse("it takes only float32 and float16");
    }
    if (operand.shape().size() != 4) return Refuse("it takes only rank 4");
  }
  return {};
}

ge::Result<Program> Translate(const BridgeRegistry& bridges,
                              const ge::ext::PartitionView& partition) {
  Program program;
  for (const NodeView& node : partition.nodes()) {
    for (const ValueView& result : node.results()) {
      program.emplace_back(Clear{OperandOf(result)});
    }
  }
  if (Status status = bridges.Translate(partition, program); !status.ok())
    return status;
  return program;
}

ge::ext::Form OperandForm(const NodeView& node, size_t index) {
  if (node.op() != "Conv" || index == 0) return kImageForm;
  // A vector of C elements has the bytes of [1, C, 1, 1] in NC1HWC0, less the
  // padding, which is never read.
  return {ge::DT_FLOAT16,
          index == kFilter ? ge::FORMAT_FRACTAL_Z : ge::FORMAT_ND};
}

}  // namespace npu
