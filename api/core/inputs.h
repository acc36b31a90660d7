#ifndef GEARSHIFT_API_CORE_INPUTS_H_
#define GEARSHIFT_API_CORE_INPUTS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/core/labels.h"
#include "base/status.h"
#include "engine/compile/session.h"
#include "graph/graph.h"

// A graph's inputs and outputs, as callers name them.
namespace ge::api {

// The position of an input. The error lists those that there are.
absl::StatusOr<size_t> FindInput(const ir::Graph& graph, std::string_view name);

// The same for an output.
absl::StatusOr<size_t> FindOutput(const ir::Graph& graph,
                                  std::string_view name);

// Whether a run fails without it.
bool IsRequired(const ir::Input& input);

// Puts `tensor` at its position in `inputs`, which has one for each input of
// `graph`. Refuses an input that has a value already. Without `format`, the
// input has the one that it declares.
absl::Status SetInput(const ir::Graph& graph, std::string_view name,
                      const GeTensor& tensor, ir::Data& inputs,
                      std::optional<InputFormat> format = std::nullopt);

// By the name of the input.
using InputShapes = std::map<std::string, std::vector<int64_t>>;

// The arena that a run on these shapes needs. Inputs of a fixed shape, or with
// a default, may be left out.
absl::StatusOr<int64_t> ArenaBytes(engine::Session& session,
                                   const InputShapes& shapes);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_INPUTS_H_
