#ifndef GEARSHIFT_ENGINE_STATE_STATE_LAYOUT_H_
#define GEARSHIFT_ENGINE_STATE_STATE_LAYOUT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "graph/graph.h"

// Which inputs and outputs of a model are state, and which others a session
// knows by their names.
namespace ge::engine {

// An output whose value the input takes in the next run.
struct StatePair {
  std::string input;
  std::string output;
};

// The pairs of a graph's inputs and outputs that have the usual names.
std::vector<StatePair> UsualStatePairs(const ir::Graph& graph);

struct StateSlot {
  enum class Kind {
    kFixed,   // Each run replaces it.
    kCache,   // Each run appends a row for each token.
    kBuffer,  // Each run writes a row for each token, and its length stays.
    kOnce,    // The first run computes it from an encoder's output.
  };

  size_t input;
  size_t output;
  Kind kind = Kind::kFixed;
  int64_t axis = 0;     // That of the rows of a cache or buffer.
  bool slides = false;  // Whether the model drops a cache's oldest rows.
  ir::ValueType type;   // The input's, with what the output's adds to it.
};

struct StateLayout {
  static absl::StatusOr<StateLayout> Of(const ir::Graph& graph,
                                        std::vector<StatePair> pairs);

  bool Has(StateSlot::Kind kind) const;
  // Whether a session knows where in a sequence it is.
  bool CountsTokens() const {
    return Has(StateSlot::Kind::kCache) || Has(StateSlot::Kind::kBuffer);
  }

  std::vector<StatePair> pairs;
  std::vector<StateSlot> slots;  // One for each pair.

  // The positions of the inputs with these meanings.
  std::optional<size_t> tokens;  // [batch, tokens, ...]
  std::optional<size_t> attention_mask;
  std::optional<size_t> position_ids;
  std::optional<size_t> cache_position;
  std::optional<size_t> num_logits_to_keep;
  std::optional<size_t> use_cache_branch;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_STATE_LAYOUT_H_
