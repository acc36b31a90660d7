#include "engine/compile/stored_weights.h"

#include <map>
#include <memory>
#include <new>
#include <set>
#include <vector>

#include "base/checked_math.h"
#include "base/memory.h"
#include "engine/kernel/weight_cache.h"
#include "graph/stored_constant.h"
#include "ir/ops/structural.h"
#include "ir/passes/bounds.h"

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

}  // namespace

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
