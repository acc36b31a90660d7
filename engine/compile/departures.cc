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

Departures::Departures(const ir::Graph& source)
    : reimport_(source.reimport), assumes_ranks_(source.assumes_ranks) {
  for (size_t i = 0; i < source.inputs().size(); ++i) {
    const auto& [value, default_value] = source.inputs()[i];
    const ir::ValueType& type = declared_.emplace_back(value->type);
    if (type.is_sequence || !type.shape) continue;
    if (IsSingleElement(type) && !default_value) single_elements_.push_back(i);
    const std::vector<int64_t> defaults =
        default_value ? default_value->desc().dims() : std::vector<int64_t>();
    for (size_t axis = 0; axis < type.shape->size(); ++axis) {
      if (const auto name = (*type.shape)[axis].symbol()) {
        shared_names_[std::string(*name)].push_back(
            {i, axis, axis < defaults.size() ? defaults[axis] : -1});
      }
    }
  }
  std::erase_if(shared_names_,
                [](const auto& entry) { return entry.second.size() < 2; });
}

std::optional<ir::Graph> Departures::WithoutSharedNames(
    const ir::Graph& source) {
  const Departures hints(source);
  if (!source.reimport || hints.shared_names_.empty()) return std::nullopt;
  Departure departure;
  for (const auto& [name, axes] : hints.shared_names_)
    departure.names.insert(name);
  auto graph =
      source.reimport(hints.TypesFor(departure), /*assume_ranks=*/true);
  if (!graph.ok()) return std::nullopt;
  return *std::move(graph);
}

std::unique_ptr<Departures> Departures::Create(
    const ir::Graph& source, CompileOptions options,
    std::shared_ptr<ThreadPool> pool) {
  if (!source.reimport || !options.internal.can_compile_later()) return nullptr;
  std::unique_ptr<Departures> made(new Departures(source));
  if (made->shared_names_.empty() && made->single_elements_.empty() &&
      !source.assumes_ranks) {
    return nullptr;
  }
  options.internal.after_pass = nullptr;
  options.internal.after_packing = nullptr;
  options.pool = std::move(pool);
  options.threads = 0;
  made->options_ = std::move(options);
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
    for (const auto [input, axis, default_extent] : axes) {
      const int64_t extent = has_declared_rank(input)
                                 ? inputs[input].dims()[axis]
                                 : default_extent;
      if (first < 0) first = extent;
      if (extent >= 0 && extent != first) departure.names.insert(name);
    }
  }
  for (const size_t i : single_elements_) {
    const ir::Datum& given = inputs[i];
    if (!given.is_tensor() || given.rank() == declared_[i].rank()) continue;
    if (given.rank() == 0 || declared_[i].rank() == 0) {
      departure.shapes[i].assign(given.rank(), given.count() == 1 ? 1 : -1);
    }
  }
  return departure;
}

ir::Types Departures::TypesFor(const Departure& departure) const {
  ir::Types types = declared_;
  for (const std::string& name : departure.names) {
    for (const Axis& each : shared_names_.at(name)) {
      (*types[each.input].shape)[each.axis] = ir::Dim();
    }
  }
  for (const auto& [input, shape] : departure.shapes) {
    ir::Dims& dims = types[input].shape.emplace();
    for (const int64_t extent : shape)
      dims.push_back(extent < 0 ? ir::Dim() : ir::Dim(extent));
  }
  return types;
}

absl::StatusOr<std::shared_ptr<const Model>> Departures::Compile(
    const Departure& departure) const {
  GE_ASSIGN_OR_RETURN(ir::Graph graph,
                      reimport_(TypesFor(departure), !departure.has_any_ranks));
  graph.reimport = nullptr;
  auto model = Model::Compile(graph, options_);
  if (departure.shapes.empty() || !absl::IsInvalidArgument(model.status())) {
    return model;
  }
  // The operators need the declared rank, which a run can give a single
  // element.
  const Departure rest = {departure.names, {}, departure.has_any_ranks};
  return rest == Departure() ? nullptr : Compile(rest);
}

absl::StatusOr<std::shared_ptr<const Model>> Departures::For(
    ir::Arguments inputs) {
  Departure departure = Of(inputs);
  return departure == Departure() ? nullptr : Find(std::move(departure));
}

absl::StatusOr<std::shared_ptr<const Model>> Departures::ForAnyRanks(
    ir::Arguments inputs) {
  if (!assumes_ranks_) return nullptr;
  Departure departure = Of(inputs);
  departure.has_any_ranks = true;
  return Find(std::move(departure));
}

absl::StatusOr<std::shared_ptr<const Model>> Departures::Find(
    Departure departure) {
  {
    const std::scoped_lock lock(mutex_);
    if (!models_.contains(departure) && models_.size() >= kMaxDepartures) {
      if (departure.names.empty() && !departure.has_any_ranks) return nullptr;
      departure.shapes.clear();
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
