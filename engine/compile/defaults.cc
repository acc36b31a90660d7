#include "engine/compile/defaults.h"

#include <algorithm>
#include <iterator>
#include <mutex>
#include <utility>

#include "engine/compile/model.h"
#include "engine/kernel/weight_cache.h"
#include "ir/passes/bounds.h"
#include "ir/passes/rewriter.h"

namespace ge::engine {
namespace {

// Each variant has packed weights of its own. Past this many, one variant in
// which nothing is frozen serves all further sets of inputs.
constexpr size_t kMaxVariants = 3;
// A model with frozen inputs keeps its other weights twice, plain and packed.
// It freezes nothing if they outweigh the defaults by more than this.
constexpr int64_t kMaxKeptBytes = 64 << 20;

bool CanFreeze(const ir::Input& input) {
  const ir::ValueType& type = input.value->type;
  return input.default_value && input.default_value->has_data() &&
         input.value->is_used() && type.is_tensor() && !type.storage &&
         type.StaticShape();
}

bool IsWorthFreezing(const ir::Graph& graph) {
  int64_t bytes = 0;
  for (const ir::Input& input : graph.inputs()) {
    if (CanFreeze(input)) bytes += ir::ByteCount(*input.default_value);
  }
  if (bytes == 0) return false;
  for (const ir::Value* weight : ir::WeightsOf(graph)) {
    bytes -= ir::ByteCount(*weight->constant());
  }
  return bytes + kMaxKeptBytes >= 0;
}

}  // namespace

ir::Pass FreezeDefaultsPass(const CompileOptions& options) {
  const auto freeze = [&internal = options.internal](ir::Rewriter& rewriter) {
    // Extra passes last only while the model compiles, so they could not take
    // part in compiling a variant.
    if (!internal.can_compile_later() || !IsWorthFreezing(rewriter.graph())) {
      return absl::OkStatus();
    }
    const std::vector<ir::Input>& inputs = rewriter.graph().inputs();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const auto& [input, default_value] = inputs[i];
      if (CanFreeze(inputs[i]) &&
          !std::ranges::binary_search(internal.fed_defaults, i)) {
        ir::Value* frozen =
            rewriter.Edit().AddConstant(default_value, input->name);
        frozen->type.format = input->type.format;
        rewriter.ReplaceUses(*input, *frozen);
      }
    }
    // A default may be a shape, from which more is now known.
    return rewriter.Apply({[](ir::Node& root, ir::Rewriter& refining) {
      refining.RefreshTypes(root);
    }});
  };
  return {"FreezeDefaults", freeze};
}

std::optional<CompileOptions> WithNothingFrozen(const ir::Graph& graph,
                                                CompileOptions options) {
  std::vector<size_t> all;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    if (CanFreeze(graph.inputs()[i])) all.push_back(i);
  }
  if (std::ranges::includes(options.internal.fed_defaults, all))
    return std::nullopt;
  options.internal.fed_defaults = std::move(all);
  return options;
}

std::vector<size_t> FedDefaults(const ir::Graph& graph, ir::Arguments inputs) {
  std::vector<size_t> fed;
  for (size_t i = 0; i < std::min(inputs.size(), graph.inputs().size()); ++i) {
    if (inputs[i].has_value() && graph.inputs()[i].default_value) {
      fed.push_back(i);
    }
  }
  return fed;
}

absl::StatusOr<std::unique_ptr<Variants>> Variants::Create(
    const ir::Graph& source, const ir::Graph& compiled, CompileOptions options,
    std::shared_ptr<ThreadPool> pool) {
  InternalOptions& internal = options.internal;
  if (!internal.can_compile_later() || !IsWorthFreezing(source)) return nullptr;
  std::unique_ptr<Variants> variants(new Variants);
  for (size_t i = 0; i < source.inputs().size(); ++i) {
    if (CanFreeze(source.inputs()[i]) &&
        !compiled.inputs()[i].value->is_used() &&
        !std::ranges::binary_search(internal.fed_defaults, i)) {
      variants->frozen_.push_back(i);
    }
  }
  if (variants->frozen_.empty()) return nullptr;
  // The file may be gone by the time that a variant is compiled.
  for (const ir::Value* weight : ir::WeightsOf(source)) {
    GE_RETURN_IF_ERROR(ReadWeight(*weight).status());
  }
  for (const ir::Input& input : source.inputs()) {
    if (CanFreeze(input))
      GE_RETURN_IF_ERROR(input.default_value->tensor().status());
  }
  internal.keep_weights = true;
  internal.after_pass = nullptr;
  internal.after_packing = nullptr;
  options.pool = std::move(pool);
  options.threads = 0;
  variants->source_ = source.Clone();
  variants->options_ = std::move(options);
  return variants;
}

absl::StatusOr<std::shared_ptr<const Model>> Variants::For(
    ir::Arguments inputs) {
  std::vector<size_t> fed;
  std::ranges::copy_if(frozen_, std::back_inserter(fed), [&](size_t i) {
    return i < inputs.size() && inputs[i].has_value();
  });
  if (fed.empty()) return nullptr;

  {
    const std::scoped_lock lock(mutex_);
    if (!models_.contains(fed) && models_.size() >= kMaxVariants) fed = frozen_;
    if (const auto known = models_.find(fed); known != models_.end()) {
      return known->second;
    }
  }
  // Other runs do not wait for this, even if they then compile the same.
  CompileOptions options = options_;
  options.internal.fed_defaults.clear();
  std::ranges::merge(fed, options_.internal.fed_defaults,
                     std::back_inserter(options.internal.fed_defaults));
  GE_ASSIGN_OR_RETURN(const auto model, Model::Compile(source_, options));
  const std::scoped_lock lock(mutex_);
  return models_.try_emplace(fed, model).first->second;
}

}  // namespace ge::engine
