#include "adapters/paddle/importer.h"

#include <algorithm>
#include <set>
#include <utility>

#include "adapters/input_extents.h"
#include "adapters/paddle/lowering.h"
#include "ir/unsupported.h"

namespace ge::paddle {
namespace {

absl::StatusOr<ir::Types> InputTypes(const Program& program) {
  ir::Types types;
  std::set<std::string_view> names;
  for (const auto& [column, input] : program.inputs) {
    if (input.name.empty() || !names.insert(input.name).second) {
      return InvalidArgument("input ", column, " has no name of its own");
    }
    types.push_back(program.TypeOf(input.variable));
    if (types.back().dtype == DT_UNDEFINED) {
      return Unimplemented("the type of input ", Quoted(input.name),
                           " is not supported");
    }
  }
  return types;
}

bool HasConvolution(const Program& program) {
  return std::ranges::any_of(program.operations, [](const Operation& op) {
    return op.type.ends_with("conv2d");
  });
}

// Whether `graph` was lowered with nothing left open.
bool IsComplete(const absl::StatusOr<ir::Graph>& graph) {
  return graph.ok() && ir::FindGaps(*graph).empty() &&
         std::ranges::all_of(graph->nodes(), [](const ir::Node& node) {
           return node.result()->type.shape.has_value();
         });
}

// Paddle does not hold inputs to their recorded shapes, and image models are
// often run at another size than they were exported at. This gives the images
// among `types` symbols at `axes`, if those are fixed and the program takes
// larger extents there too. It gives the graph for the new types.
std::optional<ir::Graph> FreeImageAxes(const Program& program,
                                       const Parameters& parameters,
                                       const std::vector<int64_t>& axes,
                                       ir::Types& types) {
  constexpr int64_t kStep = 32;  // The overall stride of most networks.
  ir::Types larger = types;
  ir::Types freed = types;
  bool any = false;
  size_t i = 0;
  for (const auto& [column, input] : program.inputs) {
    const ir::ValueType recorded = program.TypeOf(input.variable);
    ir::Dims& trial = *larger[i].shape;
    ir::Dims& symbolic = *freed[i++].shape;
    // With symbols, a shape rule could not prove a mismatch.
    for (int64_t axis = 0; axis < recorded.rank(); ++axis) {
      trial[axis] = recorded.dim(axis);
      if (trial[axis].is_unknown()) trial[axis] = axis == 0 ? 1 : 8 * kStep;
    }
    const auto is_fixed = [&](int64_t axis) {
      return recorded.dim(axis).is_constant();
    };
    if (recorded.rank() != 4 || !std::ranges::all_of(axes, is_fixed)) continue;
    any = true;
    for (const int64_t axis : axes) {
      symbolic[axis] =
          SymbolWithUsualExtent(input.name, axis, trial[axis].value());
      trial[axis] = trial[axis] + kStep;
    }
  }
  if (!any || !IsComplete(Lower(program, parameters, larger))) {
    return std::nullopt;
  }
  absl::StatusOr<ir::Graph> graph = Lower(program, parameters, freed);
  if (!IsComplete(graph)) return std::nullopt;
  types = std::move(freed);
  return *std::move(graph);
}

}  // namespace

absl::StatusOr<ir::Graph> Import(const FileBytes& file,
                                 const std::string& path) {
  GE_ASSIGN_OR_RETURN(const std::string bytes, file.ReadString());
  GE_ASSIGN_OR_RETURN(const Program program, LooksLikeLegacyProgram(bytes)
                                                 ? ReadLegacyProgram(bytes)
                                                 : ReadPirProgram(bytes));
  if (program.outputs.empty()) {
    return InvalidArgument(
        "the Paddle program fetches no output, so it was saved for training; "
        "export an inference model with paddle.jit.save or "
        "paddle.static.save_inference_model");
  }
  GE_ASSIGN_OR_RETURN(const auto parameters, ReadParameters(program, path));
  GE_ASSIGN_OR_RETURN(ir::Types types, InputTypes(program));
  GE_ASSIGN_OR_RETURN(ir::Graph graph, Lower(program, parameters, types));
  if (!HasConvolution(program)) return graph;
  for (const std::vector<int64_t>& axes : {std::vector<int64_t>{2, 3}, {0}}) {
    if (auto freer = FreeImageAxes(program, parameters, axes, types)) {
      graph = *std::move(freer);
    }
  }
  return graph;
}

}  // namespace ge::paddle
