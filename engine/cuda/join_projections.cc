// q = x Wq + bq, k = x Wk + bk, v = x Wv + bv
//     => q, k, v = Split(x [Wq Wk Wv] + [bq bk bv])
//
// One product fills the GPU better than three, and attention reads its parts
// where they lie. Only products that lead to one attention are joined, since
// others would lose their fused activations.

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "engine/cuda/lowering.h"
#include "engine/kernel/weight_cache.h"
#include "ir/emit.h"
#include "ir/ops/attention.h"
#include "ir/ops/block_quantized.h"
#include "ir/ops/cache.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/passes/rewriter.h"

namespace ge::cuda {
namespace {

// From a product to attention there may be reshapes, a norm, rotary positions
// that are spelt out, a cache and the repetition of heads.
constexpr int kMaxStepsToAttention = 24;

bool IsReadableConstant(const ir::Value* value) {
  return value == nullptr ||
         (value->constant() && value->constant()->has_data());
}

bool HaveOneForm(const ir::Node& a, const ir::Node& b) {
  if (a.Is<ir::MatMul>() && b.Is<ir::MatMul>()) {
    return a.As<ir::MatMul>()->transpose_b == b.As<ir::MatMul>()->transpose_b;
  }
  const auto* x = a.As<ir::BlockQuantizedMatMul>();
  const auto* y = b.As<ir::BlockQuantizedMatMul>();
  return x && y && x->quantize_input == y->quantize_input &&
         x->matrix.bits == y->matrix.bits &&
         x->matrix.block == y->matrix.block &&
         x->matrix.levels == y->matrix.levels;
}

// A product by constant weights, and the bias that is added to it.
struct Part {
  static std::optional<Part> Of(ir::Value* value) {
    Part part = {value, value->producer()};
    if (part.product->Is<ir::Add>()) {
      const size_t side = part.product->operand(0)->constant() ? 1 : 0;
      const ir::Value* sum = part.product->operand(side);
      part.bias = part.product->operand(1 - side);
      part.product = sum->producer();
      if (!part.product || !sum->sole_consumer() ||
          part.bias->type.shape != ir::Dims{sum->type.dim(-1)}) {
        return std::nullopt;
      }
    }
    const ir::Node& node = *part.product;
    const auto* plain = node.As<ir::MatMul>();
    const bool is_product =
        node.Is<ir::BlockQuantizedMatMul>() ||
        (plain && !plain->transpose_a && node.operand(1)->type.rank() == 2);
    if (!is_product || !IsReadableConstant(part.bias) || part.columns() < 1 ||
        node.operand(1)->type.ElementCount() == 0 ||
        !std::all_of(node.operands().begin() + 1, node.operands().end(),
                     IsReadableConstant)) {
      return std::nullopt;
    }
    return part;
  }

  int64_t columns() const { return product->result()->type.dim(-1).value(); }

  // Whether the two differ only in the number and the values of their columns.
  bool IsLike(const Part& other) const {
    if (product->operand(0) != other.product->operand(0) ||
        product->operands().size() != other.product->operands().size() ||
        !HaveOneForm(*product, *other.product)) {
      return false;
    }
    for (size_t i = 1; i < product->operands().size(); ++i) {
      const ir::ValueType& own = product->operand(i)->type;
      const ir::ValueType& their = other.product->operand(i)->type;
      if (own.dtype != their.dtype ||
          own.ElementCount().value() / columns() !=
              their.ElementCount().value() / other.columns()) {
        return false;
      }
    }
    return true;
  }

  ir::Value* result;
  ir::Node* product;
  ir::Value* bias = nullptr;
};

// The product from which attention's operand `value` seems to come. A wrong
// guess is harmless, since any products of one operand can be joined.
std::optional<Part> FindPart(ir::Value* value) {
  for (int step = 0; step < kMaxStepsToAttention && value->producer(); ++step) {
    if (std::optional<Part> part = Part::Of(value)) return part;
    const ir::Node& node = *value->producer();
    if (node.operands().empty() ||
        node.op().traits().kind == ir::OpKind::kContraction) {
      break;
    }
    const bool appends = node.Is<ir::Concat>() || node.Is<ir::AppendCache>();
    value = appends || node.operand(0)->constant() ? node.operands().back()
                                                   : node.operand(0);
  }
  return std::nullopt;
}

std::vector<Part> FindAlikeParts(const ir::Node& attention) {
  std::vector<Part> parts;
  for (const size_t operand : {0, 1, 2}) {
    const std::optional<Part> part = FindPart(attention.operand(operand));
    if (part && std::ranges::count(parts, part->product, &Part::product) == 0) {
      parts.push_back(*part);
    }
  }
  if (parts.size() < 2) return {};
  // The keys may be like the queries, the values or both.
  const Part middle = parts[1];
  std::erase_if(parts, [&](const Part& part) { return !part.IsLike(middle); });
  return parts;
}

class Joiner {
 public:
  explicit Joiner(ir::Graph& graph) : graph_(graph) {
    for (const ir::Node& node : graph.nodes()) {
      positions_.emplace(&node, positions_.size());
    }
  }

  absl::Status Join(const std::vector<Part>& parts) {
    const auto is_taken = [&](const Part& part) {
      return !part.result->is_used();
    };
    if (std::ranges::any_of(parts, is_taken)) return absl::OkStatus();
    ir::Node& first = *std::ranges::min(parts, {}, [&](const Part& part) {
                         return positions_.at(part.product);
                       }).product;
    const auto* plain = first.As<ir::MatMul>();
    // Weights with a row for each column are joined end to end.
    const int64_t lines = plain && !plain->transpose_b
                              ? first.operand(1)->type.dim(0).value()
                              : 1;
    std::vector<int64_t> sizes;
    int64_t columns = 0;
    for (const Part& part : parts)
      columns += sizes.emplace_back(part.columns());

    ir::Builder b(graph_, &first);
    b.set_node_name(first.name);
    ir::Values operands = {first.operand(0)};
    for (size_t i = 1; i < first.operands().size(); ++i) {
      ir::Values pieces;
      for (const Part& part : parts) pieces.push_back(part.product->operand(i));
      const int64_t each = pieces[0]->type.ElementCount().value() / sizes[0];
      const bool has_columns_last = plain && !plain->transpose_b;
      GE_ASSIGN_OR_RETURN(
          operands.emplace_back(),
          Concatenate(pieces, sizes, lines,
                      has_columns_last ? Extents{each, columns}
                                       : Extents{columns, each}));
    }
    ir::Value* all = b.EmitAll(first.shared_op(), operands)[0];
    GE_RETURN_IF_ERROR(b.status());
    ir::Node& product = *all->producer();
    if (std::ranges::any_of(parts, &Part::bias)) {
      ir::Values biases;
      for (const Part& part : parts) biases.push_back(part.bias);
      GE_ASSIGN_OR_RETURN(ir::Value* const bias,
                          Concatenate(biases, sizes, /*lines=*/1, {columns}));
      all = ir::emit::Add(b, all, bias);
    }
    const ir::Values results =
        b.EmitAll(MakeOp(ir::Split{.axis = -1, .parts = std::ssize(parts)}),
                  {all, b.Ints(sizes)});
    GE_RETURN_IF_ERROR(b.status());
    for (size_t i = 0; i < parts.size(); ++i) {
      InheritNames(parts[i], product);
      results[i]->name = parts[i].result->name;
      graph_.ReplaceUses(*parts[i].result, *results[i]);
    }
    return absl::OkStatus();
  }

 private:
  static void InheritNames(const Part& part, ir::Node& heir) {
    for (const ir::Node* node : {part.product, part.result->producer()}) {
      std::vector<std::string> names = node->sources;
      names.push_back(node->name);
      for (const std::string& name : names) {
        if (name.empty() || name == heir.name ||
            std::ranges::count(heir.sources, name) > 0) {
          continue;
        }
        heir.sources.push_back(name);
      }
    }
  }

  // A constant of `dims`, each of whose `lines` has a line of every piece in
  // turn. A null piece stands for zeros. Layers that share their weights share
  // the result too.
  absl::StatusOr<ir::Value*> Concatenate(const ir::Values& pieces,
                                         const std::vector<int64_t>& sizes,
                                         int64_t lines, const Extents& dims) {
    ir::Value*& joined = joined_[{pieces, sizes, dims}];
    if (joined != nullptr) return joined;
    const ir::Value& named =
        **std::ranges::find_if(pieces, [](const ir::Value* v) { return v; });
    GE_ASSIGN_OR_RETURN(GeTensor whole, AllocateTensor(named.type.dtype, dims));
    const std::span<uint8_t> bytes = MutableElementsOf<uint8_t>(whole);
    std::ranges::fill(bytes, 0);
    const int64_t line_bytes = std::ssize(bytes) / lines;
    const int64_t column_bytes =
        line_bytes / std::reduce(sizes.begin(), sizes.end());
    int64_t offset = 0;
    for (size_t i = 0; i < pieces.size(); ++i) {
      const int64_t width = sizes[i] * column_bytes;
      if (pieces[i] != nullptr) {
        GE_ASSIGN_OR_RETURN(const GeTensor piece,
                            engine::ReadWeight(*pieces[i]));
        for (int64_t line = 0; line < lines; ++line) {
          std::memcpy(&bytes[line * line_bytes + offset],
                      piece.GetData().data() + line * width, width);
        }
      }
      offset += width;
    }
    return joined = graph_.AddConstant(
               std::make_shared<const ir::Constant>(whole), named.name);
  }

  ir::Graph& graph_;
  std::map<const ir::Node*, size_t> positions_;
  std::map<std::tuple<ir::Values, Extents, Extents>, ir::Value*> joined_;
};

absl::Status JoinProjections(ir::Rewriter& rewriter) {
  std::vector<std::vector<Part>> groups;
  for (const ir::Node& node : rewriter.graph().nodes()) {
    if (!node.Is<ir::Attention>()) continue;
    std::vector<Part> parts = FindAlikeParts(node);
    if (parts.size() > 1) groups.push_back(std::move(parts));
  }
  if (groups.empty()) return absl::OkStatus();
  Joiner joiner(rewriter.Edit());
  for (const std::vector<Part>& parts : groups) {
    GE_RETURN_IF_ERROR(joiner.Join(parts));
  }
  return ir::FindPass("DeadCode")->run(rewriter);
}

}  // namespace

ir::Pass JoinProjectionsPass() {
  return {"CudaJoinProjections", JoinProjections};
}

}  // namespace ge::cuda
