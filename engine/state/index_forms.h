#ifndef GEARSHIFT_ENGINE_STATE_INDEX_FORMS_H_
#define GEARSHIFT_ENGINE_STATE_INDEX_FORMS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "graph/graph.h"

// Exporters spell positions and causal masks in many ways. This works out what
// they come to, as functions of an element's index, by following the ops that
// compute them. What it finds holds for every length.
namespace ge::engine {

// A tensor of whole numbers whose element is offset + sum(slope * index) over
// `slopes`, which are keyed by axis, counted from the end as -1, -2, ...
struct Affine {
  ir::Dim offset;
  std::map<int64_t, int64_t> slopes;
};

// A tensor of [..., queries, keys] whose element depends only on how far its
// key is after its query: key - (past + query). It is values[n] where that
// distance has reached n of the ascending `cuts`.
struct Bands {
  std::vector<int64_t> cuts;
  std::vector<double> values;
};

// Either may be unknown. One number throughout an integer tensor is both.
struct IndexForm {
  // Whether every element is `value`.
  bool Is(const ir::Dim& value) const {
    return affine && affine->slopes.empty() && affine->offset == value;
  }

  std::optional<Affine> affine;
  std::optional<Bands> bands;
};

// The form of each value, by id. `past` is the length of the caches, and the
// input `ones`, which may be null, is taken to hold nothing but 1.
std::vector<IndexForm> FindIndexForms(const ir::Graph& graph,
                                      const ir::Dim& past,
                                      const ir::Value* ones);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_INDEX_FORMS_H_
