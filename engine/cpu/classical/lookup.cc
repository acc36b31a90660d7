// Look-ups in a vocabulary that is hashed once, while compiling.
#include "ir/ops/lookup.h"

#include <algorithm>
#include <functional>
#include <memory>

#include "engine/cpu/classical/kernels.h"

namespace ge::cpu {
namespace {

absl::Status CheckKeys(bool strings, const ir::Node& node,
                       const KernelContext& context) {
  GE_RETURN_IF_ERROR(
      Needs(TouchesStrings(node) == strings, strings ? "strings" : "numbers"));
  return CheckConstantTable(node, context);
}

// Compiling has read the keys, and so has found any fault in them.
std::shared_ptr<const ir::KeyIndex> IndexKeys(const ir::Node& node) {
  return std::make_shared<const ir::KeyIndex>(
      *node.operand(1)->constant()->tensor());
}

engine::Evaluator CreateStringLookup(const ir::Node& node,
                                     const KernelContext& /*context*/) {
  return [index = IndexKeys(node)](ir::OwnedArguments in, ir::Results out,
                                   ThreadPool& /*pool*/) -> absl::Status {
    GE_ASSIGN_OR_RETURN(out[0], AllocateTensor(DT_INT64, in[0].dims()));
    index->Find(in[0], MutableElementsOf<int64_t>(out[0].tensor()).data());
    return absl::OkStatus();
  };
}

absl::StatusOr<Binder> CreateNumberLookup(const ir::Node& node,
                                          KernelContext& /*context*/) {
  return [index = IndexKeys(node)](const ir::Operands& operands,
                                   const ir::Types& /*results*/) {
    const int64_t count = operands[0].ElementCount().value();
    return Launch{
        [index, count, dtype = operands[0].dtype](const Frame& frame) {
          index->FindNumbers(dtype, frame.operands[0], count,
                             frame.result<int64_t>());
          return absl::OkStatus();
        }};
  };
}

absl::StatusOr<Binder> CreateNgramCounter(const ir::Node& node,
                                          KernelContext& /*context*/) {
  const ir::CountNgrams& op = *node.As<ir::CountNgrams>();
  GE_ASSIGN_OR_RETURN(const ir::Data table, ReadTable(node));
  GE_ASSIGN_OR_RETURN(ir::NgramIndex made, ir::NgramIndex::Create(op, table));
  auto index = std::make_shared<const ir::NgramIndex>(std::move(made));
  return [index, width = op.width](const ir::Operands& operands,
                                   const ir::Types& /*results*/) {
    return Launch{[index, width,
                   dims = StoredDims(operands[0])](const Frame& frame) {
      constexpr int64_t kLookupWork = 32;
      ForTasks(frame.pool, dims[0], dims[0] * (dims[1] * kLookupWork + width),
               [&](int64_t row, int /*worker*/) {
                 const int64_t* ids = frame.operand<int64_t>(0) + row * dims[1];
                 index->Count({ids, ids + dims[1]},
                              frame.result<float>() + row * width);
               });
      return absl::OkStatus();
    }};
  };
}

}  // namespace

absl::Status CheckConstantTable(const ir::Node& node,
                                const KernelContext& /*context*/) {
  const auto is_plain = [](const ir::Value* value) {
    return value->constant() && !value->type.storage;
  };
  return Needs(
      std::all_of(node.operands().begin() + 1, node.operands().end(), is_plain),
      "a constant table");
}

absl::StatusOr<ir::Data> ReadTable(const ir::Node& node) {
  ir::Data table;
  for (size_t i = 1; i < node.operands().size(); ++i) {
    GE_ASSIGN_OR_RETURN(table.emplace_back(),
                        engine::ReadWeight(*node.operand(i)));
  }
  return table;
}

void AddLookupKernels(KernelRegistry& registry) {
  registry.Add({.key = KeyOf("IndexOf", DT_UNDEFINED, FORMAT_ND, "numbers"),
                .check = std::bind_front(CheckKeys, false),
                .create = CreateNumberLookup});
  registry.Add({.key = KeyOf("IndexOf", DT_UNDEFINED, FORMAT_ND, "strings"),
                .check = std::bind_front(CheckKeys, true),
                .create_evaluator = CreateStringLookup});
  registry.Add({.key = KeyOf("CountNgrams", DT_UNDEFINED, FORMAT_ND, "hashed"),
                .check = CheckConstantTable,
                .create = CreateNgramCounter});
}

}  // namespace ge::cpu
