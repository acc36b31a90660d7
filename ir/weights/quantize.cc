#include "ir/weights/quantize.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <utility>

#include "base/memory.h"
#include "graph/host_tensor.h"
#include "graph/stored_constant.h"
#include "ir/weights/quantization_plan.h"

namespace ge::ir {
namespace {

using QuantizedMatrices = std::map<MatrixKey, StoredMatrix>;

bool HasSameBytes(const GeTensor& a, const GeTensor& b) {
  return DimsOf(a) == DimsOf(b) && TypeOf(a) == TypeOf(b) &&
         std::ranges::equal(ElementsOf<uint8_t>(a), ElementsOf<uint8_t>(b));
}

// A constant that gives the bytes of `first.*part` to its first reader.
ConstantPtr ReadOnce(const QuantizedMatrix& first,
                     GeTensor QuantizedMatrix::* part,
                     const MatrixRecipe& recipe) {
  struct Held {
    Buffer data;
    std::atomic<bool> is_taken = false;
  };
  const auto held = std::make_shared<Held>();
  held->data = (first.*part).GetData();
  const auto load = [held, part, recipe]() -> absl::StatusOr<Buffer> {
    if (!held->is_taken.exchange(true)) {
      // The matrices before this one have been packed into other pages.
      ReturnFreedMemory();
      return std::exchange(held->data, {});
    }
    ThreadPool alone(1);
    GE_ASSIGN_OR_RETURN(const auto again, QuantizeMatrix(recipe, alone));
    if (!again) return DataLoss("it has changed since it was quantised");
    return ((*again).*part).GetData();
  };
  return OpenConstant((first.*part).GetTensorDesc(), load);
}

StoredMatrix Store(const PlannedMatrix& planned, const QuantizedMatrix& matrix,
                   bool reads_once) {
  const auto constant = [&](GeTensor QuantizedMatrix::* part) {
    // Each body is compiled by itself, and reads its weights.
    return reads_once && !planned.is_read_in_body
               ? ReadOnce(matrix, part, planned.recipe)
               : std::make_shared<const Constant>(matrix.*part);
  };
  return {.name = planned.name,
          .format = planned.recipe.format(),
          .weights = constant(&QuantizedMatrix::weights),
          .scales = constant(&QuantizedMatrix::scales)};
}

// The plan must outlive the result, since its keys are addresses.
absl::StatusOr<QuantizedMatrices> CarryOut(std::vector<PlannedMatrix>& plan,
                                           const QuantizeOptions& options,
                                           ThreadPool& pool) {
  QuantizedMatrices stored;
  std::vector<std::pair<QuantizedMatrix, const StoredMatrix*>> made;
  for (PlannedMatrix& planned : plan) {
    planned.recipe.isa = options.isa;
    const auto result = QuantizeMatrix(planned.recipe, pool);
    if (!result.ok()) {
      return WithContext(result.status(),
                         StrCat("weight ", Quoted(planned.name)));
    }
    if (!result->has_value()) continue;
    const QuantizedMatrix& matrix = **result;
    // Exporters store a tied matrix twice, once transposed.
    const auto twin = std::ranges::find_if(made, [&](const auto& earlier) {
      return earlier.second->format.depth == planned.recipe.depth() &&
             HasSameBytes(earlier.first.scales, matrix.scales) &&
             HasSameBytes(earlier.first.weights, matrix.weights);
    });
    if (twin != made.end()) {
      stored[planned.key] = *twin->second;
      continue;
    }
    stored[planned.key] = Store(planned, matrix, options.reads_once);
    made.emplace_back(matrix, &stored[planned.key]);
  }
  return stored;
}

// What takes the place of the matrix that `use` reads, or null.
const StoredMatrix* FindQuantized(const QuantizedMatrices& matrices,
                                  const std::optional<MatrixUse>& use) {
  const std::optional<MatrixKey> key = use ? KeyOfMatrix(*use) : std::nullopt;
  const auto found = key ? matrices.find(*key) : matrices.end();
  return found != matrices.end() ? &found->second : nullptr;
}

}  // namespace

absl::Status QuantizeWeights(Graph& graph, const QuantizeOptions& options,
                             ThreadPool& pool) {
  std::vector<PlannedMatrix> plan = PlanQuantization(graph, options.bits);
  GE_ASSIGN_OR_RETURN(const auto matrices, CarryOut(plan, options, pool));
  Rewriter rewriter(graph);
  return ApplyInBodiesToo(rewriter, [&](Node& root, Rewriter& r) {
    const std::optional<MatrixUse> use = MatrixUse::Of(root);
    if (const StoredMatrix* matrix = FindQuantized(matrices, use)) {
      r.Replace(use->Emit(r.builder(), *matrix, /*quantize_input=*/true));
    }
  });
}

absl::StatusOr<std::vector<QuantizedTwin>> AddQuantizedTwins(
    Graph& graph, const QuantizeOptions& options, ThreadPool& pool) {
  std::vector<PlannedMatrix> plan = PlanQuantization(graph, options.bits);
  GE_ASSIGN_OR_RETURN(const auto matrices, CarryOut(plan, options, pool));
  std::vector<QuantizedTwin> twins;
  for (Node& node : graph.nodes()) {
    const std::optional<MatrixUse> use = MatrixUse::Of(node);
    const StoredMatrix* matrix = FindQuantized(matrices, use);
    if (matrix == nullptr) continue;
    Builder b(graph, &node);
    Value* twin = use->Emit(b, *matrix, /*quantize_input=*/true);
    GE_RETURN_IF_ERROR(b.status());
    graph.AddOutput(StrCat("@float ", twins.size()), node.result());
    graph.AddOutput(StrCat("@quantized ", twins.size()), twin);
    twins.push_back({node.name.empty() ? use->source->name : node.name,
                     matrix->format.bits});
  }
  return twins;
}

}  // namespace ge::ir
