#include "adapters/onnx_export/constants.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "base/checked_math.h"
#include "formats/cast.h"
#include "graph/data_type.h"
#include "graph/host_tensor.h"
#include "graph/stored_constant.h"
#include "ir/emit.h"
#include "ir/evaluate.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/shapes.h"

namespace ge::onnx_export {
namespace {

using Constants = std::vector<ir::ConstantPtr>;

// By how many bytes a folded result may exceed its operands.
constexpr int64_t kMaxGrowth = 16 << 10;
// A larger result is not kept in memory.
constexpr int64_t kMaxResidentBytes = 64 << 10;
constexpr int kMaxDeferredDepth = 4;

// The shape must be static. A string counts as a byte.
int64_t BytesIn(const ir::Value* value) {
  if (value == nullptr) return 0;
  return value->type.ElementCount().value() *
         std::max<int64_t>(ElementSize(value->type.dtype), 1);
}

bool OnlyMoves(const ir::Node& node) {
  const ir::OpKind kind = node.op().traits().kind;
  return kind == ir::OpKind::kView || kind == ir::OpKind::kInjective;
}

bool IsFoldable(const ir::Node& node) {
  const ir::OpKind kind = node.op().traits().kind;
  if (kind == ir::OpKind::kContraction ||
      (kind == ir::OpKind::kOther && !node.Is<ir::Iota>())) {
    return false;
  }
  int64_t growth = 0;
  for (const ir::Value* operand : node.operands()) {
    if (operand && (!operand->constant() || !operand->constant()->has_data())) {
      return false;
    }
    growth -= BytesIn(operand);
  }
  for (const ir::Value* result : node.results()) growth += BytesIn(result);
  return growth <= kMaxGrowth;
}

Constants ConstantsOf(const ir::Node& node) {
  Constants constants;
  for (const ir::Value* operand : node.operands()) {
    constants.push_back(operand ? operand->constant() : nullptr);
  }
  return constants;
}

absl::StatusOr<ir::Data> EvaluateOn(const ir::Op& op,
                                    const Constants& operands) {
  ir::Data arguments(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i]) continue;
    GE_ASSIGN_OR_RETURN(arguments[i], ReadOnce(operands[i]));
  }
  return ir::EvaluateOp(op, arguments);
}

// Empty if the node fails, which is then left to the run.
Constants EvaluateNow(const ir::Node& node) {
  Constants results;
  for (const ir::Datum& result :
       EvaluateOn(node.op(), ConstantsOf(node)).value_or(ir::Data())) {
    GeTensor tensor = Reshaped(result.tensor(), result.dims());
    tensor.MutableTensorDesc().SetName("");
    results.push_back(std::make_shared<const ir::Constant>(tensor));
  }
  return results;
}

// Null unless the shape rules have worked out every element.
ir::ConstantPtr FromTrackedElements(const ir::ValueType& type) {
  const auto elements = type.StaticElements();
  if (!elements) return nullptr;
  const absl::StatusOr<GeTensor> tensor =
      CastTensor(MakeTensor(*type.StaticShape(), *elements), type.dtype);
  return tensor.ok() ? std::make_shared<const ir::Constant>(*tensor) : nullptr;
}

}  // namespace

absl::StatusOr<GeTensor> ReadOnce(const ir::ConstantPtr& constant) {
  GE_ASSIGN_OR_RETURN(Buffer data, ir::PeekAt(constant));
  const GeTensor tensor =
      GeTensor::FromBuffer(constant->desc(), std::move(data));
  GE_RETURN_IF_ERROR(CheckReadable(tensor));
  return ir::Unpacked(tensor);
}

int64_t FileBytesOf(const ir::Constant& constant) {
  const ir::ValueType type = ir::FromDesc(constant.desc());
  if (ElementSize(type.dtype) == 0) return 0;
  return CeilDiv(type.ElementCount().value() * BitWidth(type.dtype), 8);
}

bool IsOutOfHalfRange(const ir::Value* value) {
  constexpr double kLargest = 65504;
  constexpr double kLeastNormal = 0x1p-14;
  const ir::Node* node = value ? value->producer() : nullptr;
  const auto* cast = node ? node->As<ir::Cast>() : nullptr;
  if (!cast || !cast->relaxed || cast->to != DT_FLOAT16) return false;
  const double size =
      std::abs(ir::emit::ConstantScalar(node->operand(0)).value_or(0));
  return std::isnormal(size) && (size > kLargest || size < kLeastNormal);
}

ir::ConstantPtr HelperFolder::Defer(const ir::Node& node) {
  if (!OnlyMoves(node) || node.results().size() != 1 || TouchesStrings(node)) {
    return nullptr;
  }
  int depth = 1;
  for (const ir::Value* operand : node.operands()) {
    if (BytesIn(operand) <= kMaxResidentBytes) continue;
    // The file would hold a weight that other nodes read in two forms.
    if (operand->sole_consumer() != &node &&
        2 * BytesIn(node.result()) > BytesIn(operand)) {
      return nullptr;
    }
    const auto found = depths_.find(operand->constant());
    if (found != depths_.end()) depth += found->second;
  }
  if (depth > kMaxDeferredDepth) return nullptr;
  const ir::ValueType& type = node.result()->type;
  ir::ConstantPtr constant = ir::OpenConstant(
      GeTensorDesc(GeShape(*type.StaticShape()), FORMAT_ND, type.dtype),
      [op = node.shared_op(),
       operands = ConstantsOf(node)]() -> absl::StatusOr<Buffer> {
        GE_ASSIGN_OR_RETURN(const ir::Data data, EvaluateOn(*op, operands));
        return data[0].tensor().GetData();
      });
  depths_[constant] = depth;
  return constant;
}

void HelperFolder::Fold(ir::Node& node, ir::Graph& graph) {
  const auto is_helper = [](const ir::Value* result) {
    return result->name.empty() && result->type.is_tensor() &&
           result->type.StaticShape() && !IsOutOfHalfRange(result);
  };
  if (node.op().traits().random || node.results().empty() ||
      !std::ranges::all_of(node.results(), is_helper)) {
    return;
  }
  Constants folded = {FromTrackedElements(node.result()->type)};
  const bool is_tracked = folded[0] && node.results().size() == 1;
  if (!is_tracked) {
    if (!IsFoldable(node)) return;
    folded = BytesIn(node.result()) > kMaxResidentBytes ? Constants{Defer(node)}
                                                        : EvaluateNow(node);
    if (folded.empty() || !folded[0]) return;
  }
  // A weight that is only rearranged keeps its name.
  const std::string name =
      !is_tracked && OnlyMoves(node) ? node.operand(0)->name : "";
  for (size_t i = 0; i < folded.size(); ++i) {
    graph.ReplaceUses(*node.result(i), *graph.AddConstant(folded[i], name));
  }
  graph.RemoveNode(node);
}

}  // namespace ge::onnx_export
