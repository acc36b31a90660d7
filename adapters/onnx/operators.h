#ifndef GEARSHIFT_ADAPTERS_ONNX_OPERATORS_H_
#define GEARSHIFT_ADAPTERS_ONNX_OPERATORS_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/bridge.h"            // IWYU pragma: export
#include "adapters/shared_lowerings.h"  // IWYU pragma: export
#include "ir/emit.h"                    // IWYU pragma: export

// What the files that lower ONNX's operators share. Operators outside the
// default domain are named with theirs: "com.microsoft.Gelu".
namespace ge::onnx {

using ir::Value;
using ir::Values;
namespace emit = ir::emit;

inline constexpr int64_t kNewestOpset = 27;

const Bridge& OnnxBridge();

// For an operator that means just what our op does.
template <typename Op>
Value* Direct(NodeContext& n) {
  return n.Emit(Op{}, n.inputs());
}

// An attribute that holds ONNX's number of a type that tensors can have.
// Without a fallback it is required; with one, 0 stands for that too.
DataType GetDataType(NodeContext& n, std::string_view name,
                     std::optional<DataType> fallback = {});

// The integers that were the attribute `name` before opset `moved`, and have
// been input `index` since. Null if absent.
Value* MovedInts(NodeContext& n, std::string_view name, size_t index,
                 int64_t moved);

// Bridge::Emit() for an operator of the newest opset, with its first output.
Value* EmitOperator(ir::Builder& b, std::string_view type, Values inputs,
                    ForeignAttributes attributes = {});

// The attributes of the node that have these names, to hand on to an operator.
ForeignAttributes PassOn(NodeContext& n,
                         std::initializer_list<std::string_view> names);

// A constant vector of strings, or a scalar.
Value* StringVector(ir::Builder& b, const std::vector<std::string>& texts);
Value* StringScalar(ir::Builder& b, const std::string& text);

// A value of one element with rank 0, whatever rank the exporter gave it.
Value* AsScalar(NodeContext& n, Value* x);

}  // namespace ge::onnx

#endif  // GEARSHIFT_ADAPTERS_ONNX_OPERATORS_H_
