#include "engine/compile/departures.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "engine/compile/model.h"
#include "engine/runtime/input_checker.h"

namespace ge::engine {
namespace {

// Each variant has packed weights of its own. Past this many, further variants
// rely on no name, and leave it to the run to reshape a single element.
constexpr size_t kMaxDepartures = 3;

}  // namespace

std::unique_ptr<Departures> Departures::Create(
    const ir::Graph& source, CompileOptions options,
    std::shared_ptr<ThreadPool> pool) {
  // Extensions last only while the model compiles.
  if (!source.reimport || options.internal.has_extensions()) return nullptr;
  std::unique_ptr<Departures> made(new Departures);
  for (size_t i = 0; i < source.inputs().size(); ++i) {
    const auto& [value, default_value] = source.inputs()[i];
    const ir::ValueType& type = made->declared_.emplace_back(value->type);
    if (!type.is_tensor() || !type.shape) continue;
    if (IsSingleElement(type) && !default_value) {
      made->single_elements_.push_back(i);
    }
    for (size_t axis = 0; axis < type.shape->size(); ++axis) {
      if (const auto name = (*type.shape)[axis].symbol()) {
        made->shared_names_[std::string(*name)].push_back({i, axis});
      }
    }
  }
  std::erase_if(made->shared_names_,
                [](const auto& entry) { return entry.second.size() < 2; });
  if (made->shared_names_.empty() && made->single_elements_.empty()) {
    return nullptr;
  }
  options.internal.after_pass = nullptr;
  options.internal.after_packing = nullptr;
  options.pool = std::move(pool);
  options.threads = 0;
  made->options_ = std::move(options);
  made->reimport_ = source.reimport;
  return made;
}

// Inputs that are wrong in other ways are left for the run to refuse.
Departures::Departure Departures::Of(ir::Arguments inputs) const {
  Departure departure;
  if (inputs.size() != declared_.size()) return departure;
  const auto has_declared_rank = [&](size_t i) {
    return inputs[i].is_tensor() && inputs[i].rank() == declared_[i].rank() &&
           !inputs[i].tensor().GetTensorDesc().IsOriginShapeInitialized();
  };
  for (const auto& [name, axes] : shared_names_) {
    int64_t first = -1;
    for (const auto [input, axis] : axes) {
      if (!has_declared_rank(input)) continue;
      const int64_t extent = inputs[input].dims()[axis];
      if (first < 0) first = extent;
      if (extent != first) departure.names.insert(name);
    }
  }
  for (const size_t i : single_elements_) {
    if (HasOtherRank(inputs[i], declared_[i])) departure.inputs.insert(i);
  }
  return departure;
}

ir::Types Departures::TypesFor(const Departure& departure) const {
  ir::Types types = declared_;
  for (const std::string& name : departure.names) {
    for (const auto [input, axis] : shared_names_.at(name)) {
      (*types[input].shape)[axis] = ir::Dim();
    }
  }
  for (const size_t i : departure.inputs) {
    types[i].shape = ir::Dims(1 - types[i].rank(), 1);
  }
  return types;
}

absl::StatusOr<std::shared_ptr<const Model>> Departures::Compile(
    const Departure& departure) const {
  GE_ASSIGN_OR_RETURN(ir::Graph graph, reimport_(TypesFor(departure)));
  graph.reimport = nullptr;
  auto model = Model::Compile(graph, options_);
  if (departure.inputs.empty() || !absl::IsInvalidArgument(model.status())) {
    return model;
  }
  // The operators need the declared rank, which a run can give a single
  // element.
  return departure.names.empty() ? nullptr : Compile({departure.names});
}

absl::StatusOr<std::shared_ptr<const Model>> Departures::For(
    ir::Arguments inputs) {
  Departure departure = Of(inputs);
  if (departure == Departure()) return nullptr;
  {
    const std::scoped_lock lock(mutex_);
    if (!models_.contains(departure) && models_.size() >= kMaxDepartures) {
      if (departure.names.empty()) return nullptr;
      departure.inputs.clear();
      for (const auto& [name, axes] : shared_names_)
        departure.names.insert(name);
    }
    if (const auto known = models_.find(departure); known != models_.end()) {
      return known->second;
    }
  }
  // Other runs do not wait for this, even if they then compile the same.
  const auto model = Compile(departure);
  if (!model.ok()) {
    return WithContext(model.status(),
                       "compiling for inputs that depart from their declared "
                       "shapes");
  }
  const std::scoped_lock lock(mutex_);
  return models_.try_emplace(departure, *model).first->second;
}

}  // namespace ge::engine
