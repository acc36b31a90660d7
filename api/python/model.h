#ifndef GEARSHIFT_API_PYTHON_MODEL_H_
#define GEARSHIFT_API_PYTHON_MODEL_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "api/core/compiled.h"
#include "api/python/border.h"
#include "engine/state/stateful_session.h"

// What models, sessions and generators share.
namespace ge::python {

// The arrays that a run is to write to. Both lists are indexed by output, and
// are empty if there are none.
struct Targets {
  // The caller's array for an output, or an invalid handle.
  nb::handle ArrayFor(size_t output) const {
    return arrays.empty() ? nb::handle() : nb::handle(arrays[output]);
  }

  ir::Data tensors;
  std::vector<nb::object> arrays;
};

// A compiled model, with its names as Python has them. Copies are cheap.
class NamedModel {
 public:
  explicit NamedModel(api::Compiled model);

  const api::Compiled& compiled() const { return model_; }
  const ir::Graph& graph() const { return model_.graph(); }
  const nb::str& output_name(size_t i) const { return output_names_[i]; }

  // An entry for each of the graph's inputs, from a mapping of their names.
  ir::Data ReadInputs(nb::handle feeds, uintptr_t stream = 0) const;
  // From None, or a mapping of the names of outputs.
  Targets ReadTargets(nb::handle out, uintptr_t stream = 0) const;
  // In `named`, which has all `outputs`, makes dicts of each map's two tensors.
  void JoinMaps(ir::Arguments outputs, nb::dict& named) const;

 private:
  size_t Position(nb::handle name) const;
  void ReadInput(nb::handle name, nb::handle object, uintptr_t stream,
                 ir::Data& inputs) const;

  api::Compiled model_;
  nb::dict input_positions_;
  std::vector<nb::str> output_names_;
  std::vector<std::pair<size_t, size_t>> map_outputs_;  // Keys and values.
};

// Raises TypeError unless `model` is a gearshift.Model.
const NamedModel& ReadModel(nb::handle model);

// These take None for the default.
double ReadTimeout(nb::handle timeout);
int64_t ReadMemoryLimit(nb::handle limit);
engine::StateOptions ReadCacheOptions(nb::handle capacity,
                                      nb::handle cache_dtype);

// Unwrap() for the result of work that a RunWatch may have stopped with an
// exception.
template <typename Result>
auto UnwrapWatched(Result result) {
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return Unwrap(std::move(result));
}

// While it lives, it keeps other calls out of an object that serves one at a
// time: those of other threads, and of callbacks and signal handlers.
class Exclusive {
 public:
  // The GIL guards `busy`.
  Exclusive(bool& busy, const char* what) : busy_(busy) {
    if (std::exchange(busy, true)) {
      Raise(absl::FailedPreconditionError(StrCat(
          "the ", what, " is in use by another call; give each thread a ", what,
          " of its own")));
    }
  }
  Exclusive(const Exclusive&) = delete;
  Exclusive& operator=(const Exclusive&) = delete;
  ~Exclusive() { busy_ = false; }

 private:
  bool& busy_;
};

}  // namespace ge::python

#endif  // GEARSHIFT_API_PYTHON_MODEL_H_
