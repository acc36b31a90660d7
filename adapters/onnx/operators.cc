#include "adapters/onnx/operators.h"

#include "adapters/tensor/onnx_tensor.h"

namespace ge::onnx {

// Each family's file defines one of these.
void AddActivations(Bridge& bridge);
void AddArithmetic(Bridge& bridge);
void AddCasts(Bridge& bridge);
void AddContainers(Bridge& bridge);
void AddControlFlow(Bridge& bridge);
void AddEinsum(Bridge& bridge);
void AddFeatures(Bridge& bridge);
void AddGenerators(Bridge& bridge);
void AddIndexing(Bridge& bridge);
void AddMovement(Bridge& bridge);
void AddProducts(Bridge& bridge);
void AddRandom(Bridge& bridge);
void AddReductions(Bridge& bridge);
void AddShapes(Bridge& bridge);
void AddSignal(Bridge& bridge);

const Bridge& OnnxBridge() {
  static const Bridge* const kBridge = [] {
    auto* bridge = new Bridge("ONNX");
    AddActivations(*bridge);
    AddArithmetic(*bridge);
    AddCasts(*bridge);
    AddContainers(*bridge);
    AddControlFlow(*bridge);
    AddEinsum(*bridge);
    AddFeatures(*bridge);
    AddGenerators(*bridge);
    AddIndexing(*bridge);
    AddMovement(*bridge);
    AddProducts(*bridge);
    AddRandom(*bridge);
    AddReductions(*bridge);
    AddShapes(*bridge);
    AddSignal(*bridge);
    return bridge;
  }();
  return *kBridge;
}

DataType GetDataType(NodeContext& n, std::string_view name,
                     std::optional<DataType> fallback) {
  const int64_t number = fallback ? n.GetInt(name, 0) : n.GetInt(name);
  if (fallback && number == 0) return *fallback;
  absl::StatusOr<DataType> type = DataTypeFromOnnx(number);
  if (type.ok() && ElementSize(*type) == 0) {
    type = Unimplemented("the type ", *type, " is not supported");
  }
  if (type.ok()) return *type;
  n.Fail(WithContext(type.status(), StrCat("attribute ", Quoted(name))));
  return DT_FLOAT;
}

Value* MovedInts(NodeContext& n, std::string_view name, size_t index,
                 int64_t moved) {
  if (n.version() >= moved) return n.optional_input(index);
  return n.Has(name) ? n.Ints(n.GetInts(name)) : nullptr;
}

Value* AsScalar(NodeContext& n, Value* x) {
  return x->type.rank() == 0 ? x : emit::Reshape(n, x, {});
}

}  // namespace ge::onnx
