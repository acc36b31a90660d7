#include "ir/weights/quantization_plan.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "ir/ops/contractions.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/normalization.h"
#include "ir/ops/searching.h"
#include "ir/weights/derived_constant.h"

namespace ge::ir {
namespace {

// A smaller product would not fill a block or a vector, or saves next to
// nothing.
constexpr int64_t kMinQuantizedDepth = 32;
constexpr int64_t kMinQuantizedRows = 16;
constexpr int64_t kMinQuantizedElements = 1 << 12;
// Tables of rotary angles have rows of up to this length, and must stay exact.
constexpr int64_t kMaxAngleTableDepth = 128;
constexpr int64_t kMinTableElements = 1 << 16;
// No layer inside a model widens by more than this, but a vocabulary does.
constexpr int64_t kMaxLayerWidening = 8;

// The products whose results reach an output through no further layer, and
// whether that output is called logits.
using LastProducts = std::map<const Node*, bool>;

void FindLastProducts(const Value* output, bool is_logits, LastProducts& last) {
  std::set<const Value*> seen;
  for (std::vector<const Value*> pending = {output}; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    const Node* node = value ? value->producer() : nullptr;
    if (node == nullptr || !seen.insert(value).second) continue;
    const OpKind kind = node->op().traits().kind;
    if (node->Is<MatMul>()) {
      last[node] |= is_logits;
    } else if (node->Is<If>()) {
      for (const Graph* body : BodiesOf(*node)) {
        pending.push_back(body->outputs()[value->result_index()].value);
      }
    } else if (kind == OpKind::kElementwise || kind == OpKind::kView ||
               kind == OpKind::kInjective || node->Is<Softmax>() ||
               node->Is<ArgMax>()) {
      pending.insert(pending.end(), node->operands().begin(),
                     node->operands().end());
    }
  }
}

class QuantizationPlanner {
 public:
  QuantizationPlanner(const Graph& graph, int bits) : bits_(bits) {
    for (const auto& [name, value] : graph.outputs()) {
      FindLastProducts(value, name.find("logits") != std::string::npos, last_);
    }
    // Products go first, because a table that one reads is tied to it.
    Survey(graph, /*gathers=*/false, /*is_body=*/false);
    Survey(graph, /*gathers=*/true, /*is_body=*/false);
  }

  std::vector<PlannedMatrix> Take() {
    std::ranges::sort(plan_, std::greater(), [](const PlannedMatrix& m) {
      return m.recipe.rows() * m.recipe.depth();
    });
    return std::move(plan_);
  }

 private:
  void Survey(const Graph& graph, bool gathers, bool is_body) {
    for (const Node& node : graph.nodes()) {
      for (const Graph* body : BodiesOf(node)) Survey(*body, gathers, true);
      const std::optional<MatrixUse> use = MatrixUse::Of(node);
      if (use && use->is_gather == gathers) Add(node, *use, is_body);
    }
  }

  void Add(const Node& node, const MatrixUse& use, bool is_body) {
    const std::optional<MatrixKey> key = KeyOfMatrix(use);
    if (!key) return;
    MatrixRecipe recipe = {use.source->constant(), use.transposed, bits_};
    if (use.is_gather || GivesLogits(node, recipe)) recipe.bits = 8;
    if (!positions_.contains(*key)) {
      if (!IsWorthIt(recipe, use.is_gather)) return;
      positions_[*key] = plan_.size();
      plan_.push_back({*key, use.source->name, recipe});
    }
    PlannedMatrix& planned = plan_[positions_[*key]];
    planned.recipe.bits = std::max(planned.recipe.bits, recipe.bits);
    planned.is_read_in_body |= is_body;
  }

  bool GivesLogits(const Node& node, const MatrixRecipe& matrix) const {
    const auto found = last_.find(&node);
    return found != last_.end() &&
           (found->second ||
            matrix.rows() > kMaxLayerWidening * matrix.depth());
  }

  static bool IsWorthIt(const MatrixRecipe& matrix, bool is_table) {
    const int64_t count = matrix.rows() * matrix.depth();
    if (is_table) {
      return matrix.depth() > kMaxAngleTableDepth && count >= kMinTableElements;
    }
    return matrix.depth() >= kMinQuantizedDepth &&
           matrix.rows() >= kMinQuantizedRows && count >= kMinQuantizedElements;
  }

  int bits_;
  LastProducts last_;
  std::vector<PlannedMatrix> plan_;
  std::map<MatrixKey, size_t> positions_;
};

}  // namespace

std::optional<MatrixKey> KeyOfMatrix(const MatrixUse& use) {
  const ConstantPtr& constant = use.source->constant();
  if (!IsPlainData(constant) || use.other->constant()) return std::nullopt;
  return MatrixKey(IdentityOf(constant), use.transposed);
}

std::vector<PlannedMatrix> PlanQuantization(const Graph& graph, int bits) {
  return QuantizationPlanner(graph, bits).Take();
}

}  // namespace ge::ir
