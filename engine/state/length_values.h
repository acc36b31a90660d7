#ifndef GEARSHIFT_ENGINE_STATE_LENGTH_VALUES_H_
#define GEARSHIFT_ENGINE_STATE_LENGTH_VALUES_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "engine/state/index_forms.h"
#include "engine/state/related_graph.h"

namespace ge::engine {

// Emits what a decoder computes from its lengths, in a graph that has those as
// data. It adds the three further inputs of an InPlaceModel to that graph.
class LengthValues {
 public:
  // The graph must have all its other inputs.
  LengthValues(ir::Builder& b, Lengths lengths);

  ir::Value* starts() const { return starts_; }
  ir::Value* start() const { return start_; }
  ir::Value* ruler() const { return ruler_; }
  // The lengths after the run, of [batch].
  ir::Value* ends() const { return ends_; }

  // A tensor of `values`, which are computed while planning.
  ir::Value* Extents(const ir::Dims& values, const std::vector<int64_t>& shape,
                     DataType dtype = DT_INT64);
  // The same for a type whose elements are all known. Otherwise null.
  ir::Value* AsExtents(const ir::ValueType& type);
  // A tensor of that form and type, which is computed in each run. Null if its
  // shape depends on the caches' length.
  ir::Value* FromStarts(const Affine& form, const ir::ValueType& type);

 private:
  ir::Builder& b_;
  Lengths lengths_;
  // An axis of an input for each symbol.
  std::map<std::string, std::pair<ir::Value*, int64_t>, std::less<>> symbols_;
  ir::Value* starts_;
  ir::Value* start_;
  ir::Value* ruler_;
  ir::Value* ends_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_LENGTH_VALUES_H_
