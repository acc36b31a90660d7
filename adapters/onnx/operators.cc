#include "adapters/onnx/operators.h"

#include <algorithm>
#include <utility>

#include "adapters/tensor/onnx_tensor.h"
#include "graph/string_tensor.h"

namespace ge::onnx {

// Each family's file defines one of these.
void AddActivations(Bridge& bridge);
void AddArithmetic(Bridge& bridge);
void AddAttention(Bridge& bridge);
void AddCasts(Bridge& bridge);
void AddContainers(Bridge& bridge);
void AddControlFlow(Bridge& bridge);
void AddConvolutions(Bridge& bridge);
void AddEinsum(Bridge& bridge);
void AddEncoders(Bridge& bridge);
void AddExperimental(Bridge& bridge);
void AddExperts(Bridge& bridge);
void AddFeatures(Bridge& bridge);
void AddGenerators(Bridge& bridge);
void AddIndexing(Bridge& bridge);
void AddLinearModels(Bridge& bridge);
void AddLosses(Bridge& bridge);
void AddMicrosoftAttention(Bridge& bridge);
void AddMicrosoftBlocks(Bridge& bridge);
void AddMicrosoftFusions(Bridge& bridge);
void AddMicrosoftImages(Bridge& bridge);
void AddMicrosoftLinearAttention(Bridge& bridge);
void AddMicrosoftQuantization(Bridge& bridge);
void AddMicrosoftSparseAttention(Bridge& bridge);
void AddMicrosoftTensors(Bridge& bridge);
void AddMicrosoftWeights(Bridge& bridge);
void AddMovement(Bridge& bridge);
void AddNormalization(Bridge& bridge);
void AddOmissions(Bridge& bridge);
void AddPooling(Bridge& bridge);
void AddProducts(Bridge& bridge);
void AddQuantization(Bridge& bridge);
void AddRandom(Bridge& bridge);
void AddRecurrent(Bridge& bridge);
void AddReductions(Bridge& bridge);
void AddResize(Bridge& bridge);
void AddSampling(Bridge& bridge);
void AddShapes(Bridge& bridge);
void AddSignal(Bridge& bridge);
void AddText(Bridge& bridge);
void AddTrees(Bridge& bridge);
void AddUnpooling(Bridge& bridge);

const Bridge& OnnxBridge() {
  static const Bridge* const kBridge = [] {
    auto* bridge = new Bridge("ONNX");
    AddActivations(*bridge);
    AddArithmetic(*bridge);
    AddAttention(*bridge);
    AddCasts(*bridge);
    AddContainers(*bridge);
    AddControlFlow(*bridge);
    AddConvolutions(*bridge);
    AddEinsum(*bridge);
    AddEncoders(*bridge);
    AddExperimental(*bridge);
    AddExperts(*bridge);
    AddFeatures(*bridge);
    AddGenerators(*bridge);
    AddIndexing(*bridge);
    AddLinearModels(*bridge);
    AddLosses(*bridge);
    AddMicrosoftAttention(*bridge);
    AddMicrosoftBlocks(*bridge);
    AddMicrosoftFusions(*bridge);
    AddMicrosoftImages(*bridge);
    AddMicrosoftLinearAttention(*bridge);
    AddMicrosoftQuantization(*bridge);
    AddMicrosoftSparseAttention(*bridge);
    AddMicrosoftTensors(*bridge);
    AddMicrosoftWeights(*bridge);
    AddMovement(*bridge);
    AddNormalization(*bridge);
    AddOmissions(*bridge);
    AddPooling(*bridge);
    AddProducts(*bridge);
    AddQuantization(*bridge);
    AddRandom(*bridge);
    AddRecurrent(*bridge);
    AddReductions(*bridge);
    AddResize(*bridge);
    AddSampling(*bridge);
    AddShapes(*bridge);
    AddSignal(*bridge);
    AddText(*bridge);
    AddTrees(*bridge);
    AddUnpooling(*bridge);
    return bridge;
  }();
  return *kBridge;
}

DataType GetDataType(NodeContext& n, std::string_view name,
                     std::optional<DataType> fallback) {
  const int64_t number = fallback ? n.GetInt(name, 0) : n.GetInt(name);
  if (fallback && number == 0) return *fallback;
  absl::StatusOr<DataType> type = DataTypeFromOnnx(number);
  if (type.ok() && !IsTensorType(*type)) {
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

Value* EmitOperator(ir::Builder& b, std::string_view type, Values inputs,
                    ForeignAttributes attributes) {
  return OnnxBridge().Emit(b, type, kNewestOpset, std::move(inputs),
                           std::move(attributes))[0];
}

ForeignAttributes PassOn(NodeContext& n,
                         std::initializer_list<std::string_view> names) {
  ForeignAttributes attributes;
  for (const auto& attribute : n.node().attributes) {
    if (std::ranges::count(names, attribute.first) == 0) continue;
    n.Ignore(attribute.first);
    attributes.push_back(attribute);
  }
  return attributes;
}

Value* StringVector(ir::Builder& b, const std::vector<std::string>& texts) {
  const auto tensor = MakeStringTensor({std::ssize(texts)}, texts);
  return tensor.ok() ? b.Constant(*tensor) : b.Fail(tensor.status());
}

Value* StringScalar(ir::Builder& b, const std::string& text) {
  const auto tensor = MakeStringTensor({}, {&text, 1});
  return tensor.ok() ? b.Constant(*tensor) : b.Fail(tensor.status());
}

Value* AsScalar(NodeContext& n, Value* x) {
  return x->type.rank() == 0 ? x : emit::Reshape(n, x, {});
}

}  // namespace ge::onnx
