#include "engine/compile/stored_weights.h"

#include <algorithm>
#include <map>
#include <memory>
#include <new>
#include <set>
#include <vector>

#include "base/checked_math.h"
#include "base/memory.h"
#include "engine/kernel/weight_cache.h"
#include "graph/stored_constant.h"
#include "ir/ops/block_quantized.h"
#include "ir/ops/structural.h"
#include "ir/passes/bounds.h"
#include "ir/weights/matrix_use.h"

namespace ge::engine {
namespace {

using ir::ConstantPtr;

// Lists the constants that have data and that a node reads, including those
// inside fused groups.
void ListWeights(const ir::Graph& graph, std::vector<const ir::Value*>& list) {
  for (const ir::Node& node : graph.nodes()) {
    for (const ir::Value* operand : node.operands()) {
      if (operand && operand->constant() && operand->constant()->has_data()) {
        list.push_back(operand);
      }
    }
    if (const auto* fused = node.As<ir::Fused>()) {
      ListWeights(*fused->body, list);
    }
  }
}

// Returns an equal constant that loads its data into `block` at `offset`.
ConstantPtr PlacedIn(const std::shared_ptr<uint8_t>& block, int64_t offset,
                     const ConstantPtr& constant) {
  const Buffer place =
      Buffer::Share(block.get() + offset, ByteCount(*constant), block);
  const auto load = [place,
                     source = SourceOf(constant)]() -> absl::StatusOr<Buffer> {
    Buffer data = place;
    GE_RETURN_IF_ERROR(source->load_into(data.data()));
    return data;
  };
  return std::make_shared<const ir::Constant>(constant->desc(), load);
}

// Puts the packed weights side by side in one block of huge pages. Weights that
// are mapped from the file stay where they are.
absl::Status PlaceInOneBlock(std::vector<ir::PackedWeight>& forms) {
  std::map<ConstantPtr, int64_t> offsets;
  int64_t size = 0;
  for (const ir::PackedWeight& form : forms) {
    if (SourceOf(form.packed)->load_into &&
        offsets.emplace(form.packed, size).second) {
      size += RoundUp(ByteCount(*form.packed), kAlignment);
    }
  }
  GE_ASSIGN_OR_RETURN(const auto block, AllocateLasting(size));
  std::map<ConstantPtr, ConstantPtr> placed;
  for (const auto& [packed, offset] : offsets) {
    placed[packed] = PlacedIn(block, offset, packed);
  }
  for (ir::PackedWeight& form : forms) {
    if (placed.contains(form.packed)) form.packed = placed[form.packed];
  }
  return absl::OkStatus();
}

// Constants, and those without data that are to take their places.
using Placeholders = std::map<ConstantPtr, ConstantPtr>;

void KeepAllOf(const ir::Graph& graph, Placeholders& placeholders) {
  for (const ir::Value* weight : WeightsOf(graph)) {
    placeholders.erase(weight->constant());
  }
}

// Only the block-quantised ops are known to read nothing but packed forms.
void KeepWhatIsRead(const ir::Graph& graph, Placeholders& placeholders) {
  const auto is_packed = [](const ir::Use& use) {
    return use.index > 0 && (use.node->Is<ir::BlockQuantizedMatMul>() ||
                             use.node->Is<ir::BlockQuantizedGather>());
  };
  for (const ir::Value* value : graph.constants()) {
    if (value->is_output() || !std::ranges::all_of(value->uses(), is_packed)) {
      placeholders.erase(value->constant());
    }
  }
  for (const ir::Node& node : graph.nodes()) {
    for (const ir::Graph* body : BodiesOf(node)) KeepAllOf(*body, placeholders);
    if (const auto* fused = node.As<ir::Fused>()) {
      KeepWhatIsRead(*fused->body, placeholders);
    }
  }
}

void Substitute(const Placeholders& placeholders, ir::Graph& graph) {
  for (ir::Value* value : graph.constants()) {
    const auto found = placeholders.find(value->constant());
    if (found == placeholders.end()) continue;
    graph.ReplaceUses(*value, *graph.AddConstant(found->second, value->name));
    graph.RemoveConstant(*value);
  }
  for (ir::Node& node : graph.nodes()) {
    if (const auto* fused = node.As<ir::Fused>()) {
      auto body = std::make_shared<ir::Graph>(fused->body->Clone());
      Substitute(placeholders, *body);
      graph.SetOp(node, ir::MakeOp(ir::Fused{.body = std::move(body)}));
    }
  }
}

}  // namespace

void DropUnreadWeights(const ir::Graph& source, ir::Compilation& compilation) {
  Placeholders placeholders;
  for (const ir::PackedWeight& form : compilation.packed) {
    // The contents of a small constant may be part of its type.
    if (ByteCount(*form.weight) <= ir::kMaxTrackedElements) continue;
    placeholders[form.weight] =
        std::make_shared<const ir::Constant>(form.weight->desc(), nullptr);
  }
  KeepAllOf(source, placeholders);
  KeepWhatIsRead(compilation.graph, placeholders);
  if (placeholders.empty()) return;
  Substitute(placeholders, compilation.graph);
  for (ir::PackedWeight& form : compilation.packed) {
    const auto found = placeholders.find(form.weight);
    if (found != placeholders.end()) form.weight = found->second;
  }
}

absl::Status ReadStoredWeights(ir::Compilation& stored, ThreadPool& pool) {
  GE_RETURN_IF_ERROR(PlaceInOneBlock(stored.packed));
  std::set<ConstantPtr> seen;
  for (const ir::PackedWeight& form : stored.packed) seen.insert(form.weight);
  std::vector<const ir::Value*> values;
  ListWeights(stored.graph, values);
  std::vector<ConstantPtr> needed;
  for (const ir::Value* value : values) {
    if (seen.insert(value->constant()).second) {
      needed.push_back(value->constant());
    }
  }
  for (const ir::PackedWeight& form : stored.packed) {
    needed.push_back(form.packed);
  }
  pool.For(std::ssize(needed), [&](int64_t i, int /*worker*/) {
    try {
      needed[i]->tensor().IgnoreError();
    } catch (const std::bad_alloc&) {
      return;  // A task must not throw. The kernel will ask again.
    }
  });
  return absl::OkStatus();
}

absl::Status ReadKeptWeights(const ir::Graph& graph) {
  std::vector<const ir::Value*> values;
  ListWeights(graph, values);
  for (const ir::Value* value : values) {
    GE_RETURN_IF_ERROR(ReadWeight(*value).status());
  }
  return absl::OkStatus();
}

}  // namespace ge::engine
