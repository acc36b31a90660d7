#include "adapters/onnx_export/upgrade.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/strings/str_split.h"

namespace ge::onnx_export {
namespace {

// Before it, most operators had attributes that are gone.
constexpr int64_t kOldestUpgradedOpset = 7;

std::vector<std::string> WordsOf(std::string_view text) {
  return absl::StrSplit(ToAbsl(text), ' ', absl::SkipEmpty());
}

std::optional<ForeignValue> TakeAttribute(ForeignNode& node,
                                          std::string_view name) {
  const auto found = std::ranges::find_if(
      node.attributes, [&](const auto& each) { return each.first == name; });
  if (found == node.attributes.end()) return std::nullopt;
  std::optional<ForeignValue> value = std::move(found->second);
  node.attributes.erase(found);
  return value;
}

// Integers become a vector, and a float a scalar of the first input's type.
Value* AsInput(Context& n, const ForeignValue& value, Value* first) {
  if (const auto* list = std::get_if<std::vector<int64_t>>(&value)) {
    return n.Ints(*list);
  }
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return n.Ints({*integer});
  }
  const auto* real = std::get_if<double>(&value);
  if (real == nullptr) return n.Refuse("an attribute is of the wrong kind");
  return n.Onnx("CastLike", {n.Scalar(DT_FLOAT, *real), first})
      .Since(15)
      .Emit({});
}

void MoveToInputs(Context& n, ForeignNode& node, std::string_view attributes) {
  node.inputs.resize(1);
  for (const std::string& name : WordsOf(attributes)) {
    const std::optional<ForeignValue> value = TakeAttribute(node, name);
    node.inputs.push_back(value ? AsInput(n, *value, node.inputs[0]) : nullptr);
  }
}

// These once took all the axes from `axis` on as one.
Value* UpgradeSoftmax(Context& n, ForeignNode& node) {
  const ForeignValue given = TakeAttribute(node, "axis").value_or(int64_t{1});
  const auto* axis = std::get_if<int64_t>(&given);
  if (axis == nullptr) return n.Refuse("the axis must be an integer");
  if (*axis == -1 || (*axis >= 0 && *axis == n.result_type().rank() - 1)) {
    return nullptr;
  }
  Value* x = node.inputs[0];
  Value* rows = n.Onnx("Flatten", {x}).Int("axis", *axis).Emit({});
  return n
      .Onnx("Reshape",
            {n.Onnx(node.type, {rows}).Emit({}), n.Onnx("Shape", {x}).Emit({})})
      .Foreign()
      .Emit();
}

Value* UpgradeSplit(Context& /*n*/, ForeignNode& node) {
  if (node.inputs.size() < 2 || node.inputs[1] == nullptr) {
    node.attributes.emplace_back("num_outputs", std::ssize(node.outputs));
  }
  return nullptr;
}

Value* UpgradeBatchNorm(Context& n, ForeignNode& node) {
  const ForeignValue spatial =
      TakeAttribute(node, "spatial").value_or(int64_t{1});
  const auto* flag = std::get_if<int64_t>(&spatial);
  if (node.outputs.size() == 1 && flag && *flag == 1) return nullptr;
  return n.Refuse("only its form for inference exists in opset ", n.opset());
}

Value* UpgradeDropout(Context& /*n*/, ForeignNode& node) {
  TakeAttribute(node, "ratio");  // It counts only in training.
  return nullptr;
}

Value* UpgradeResize(Context& n, ForeignNode& node) {
  for (const auto& [name, value] : node.attributes) {
    const auto* text = std::get_if<std::string>(&value);
    if (text && *text == "tf_half_pixel_for_nn") {
      return n.Refuse(*text, " does not exist in opset ", n.opset());
    }
  }
  return nullptr;
}

Value* UpgradeRoiAlign(Context& /*n*/, ForeignNode& node) {
  node.attributes.emplace_back("coordinate_transformation_mode",
                               std::string("output_half_pixel"));
  return nullptr;
}

Value* UpgradeGridSample(Context& /*n*/, ForeignNode& node) {
  for (auto& [name, value] : node.attributes) {
    auto* mode = name == "mode" ? std::get_if<std::string>(&value) : nullptr;
    if (mode && mode->starts_with("bi")) mode->erase(0, 2);
  }
  return nullptr;
}

// What an opset did to some operators. With neither of the last two members,
// an older node is refused.
struct Change {
  std::string_view types;
  int64_t opset;
  std::string_view moved;  // Attributes that became the next inputs.
  Value* (*upgrade)(Context&, ForeignNode&) = nullptr;
};

// For each operator, in the order of the opsets.
constexpr Change kChanges[] = {
    {"Scan", 9},
    {"Slice", 10, "starts ends axes"},
    {"TopK", 10, "k"},
    {"Upsample", 10},
    {"Clip", 11, "min max"},
    {"Pad", 11, "pads value"},
    {"Resize Scatter", 11},
    {"Dropout", 12, "", UpgradeDropout},
    {"ReduceSum Squeeze Unsqueeze", 13, "axes"},
    {"Split", 13, "split"},
    {"Resize", 13, "", UpgradeResize},
    {"Hardmax LogSoftmax Softmax", 13, "", UpgradeSoftmax},
    {"BatchNormalization", 9, "", UpgradeBatchNorm},
    {"BatchNormalization", 14, "", UpgradeBatchNorm},
    {"RoiAlign", 16, "", UpgradeRoiAlign},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean "
     "ReduceMin ReduceProd ReduceSumSquare",
     18, "axes"},
    {"Split", 18, "", UpgradeSplit},
    {"DFT", 20},
    {"GridSample", 20, "", UpgradeGridSample},
    {"GroupNormalization", 21},
    {"ai.onnx.ml.LabelEncoder", 2},
    {"ai.onnx.ml.TreeEnsembleClassifier ai.onnx.ml.TreeEnsembleRegressor", 5},
};

}  // namespace

Value* Upgrade(Context& n, ForeignNode& node) {
  const size_t dot = node.type.rfind('.');
  const bool is_default = dot == std::string::npos;
  const std::string domain = is_default ? "" : node.type.substr(0, dot);
  const int64_t opset = n.opset(domain);
  const auto refuse = [&] {
    return n.Refuse("it was not imported, and its form of opset ", node.version,
                    " does not exist in opset ", opset,
                    ", which the rest of the model needs");
  };
  if (is_default && node.version < kOldestUpgradedOpset) return refuse();
  if (!is_default && domain != kMlDomain && node.version < opset) {
    return n.Refuse("it needs version ", node.version, " of ", Quoted(domain),
                    ", and another node needs version ", opset);
  }
  for (const Change& change : kChanges) {
    if (change.opset <= node.version || change.opset > opset ||
        std::ranges::count(WordsOf(change.types), node.type) == 0) {
      continue;
    }
    if (node.inputs.empty() || node.inputs[0] == nullptr) return refuse();
    if (!change.moved.empty()) {
      MoveToInputs(n, node, change.moved);
    } else if (change.upgrade == nullptr) {
      return refuse();
    } else if (Value* result = change.upgrade(n, node)) {
      return result;
    }
  }
  return nullptr;
}

}  // namespace ge::onnx_export
