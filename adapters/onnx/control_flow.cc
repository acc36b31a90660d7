#include <algorithm>

#include "adapters/onnx/operators.h"
#include "adapters/subgraph.h"
#include "ir/ops/containers.h"

namespace ge::onnx {
namespace {

// Puts a condition that never ends a loop before the body's other outputs.
absl::StatusOr<Values> Unconditional(BodyBuilder& body,
                                     absl::StatusOr<Values> outputs) {
  if (outputs.ok()) outputs->insert(outputs->begin(), body.Scalar(DT_BOOL, 1));
  return outputs;
}

// The longest, so that inputs of different lengths fail the run.
Value* CommonLength(NodeContext& n, const Values& lengths) {
  Value* longest = lengths[0];
  for (Value* length : lengths) {
    const bool same =
        length == longest || (length->type.elements &&
                              length->type.elements == longest->type.elements);
    if (!same) longest = emit::Max(n, longest, length);
  }
  return longest;
}

Values If(NodeContext& n) {
  Value* condition = n.input(0);
  const ForeignGraph* then_branch = n.GetGraph("then_branch");
  const ForeignGraph* else_branch = n.GetGraph("else_branch");
  if (!n.ok()) return {};
  if (const std::optional<int64_t> known = KnownInt(condition)) {
    return n.InlineGraph(*known != 0 ? "then_branch" : "else_branch", {});
  }
  const auto writer = [](const ForeignGraph* branch) {
    return [branch](BodyBuilder& body, const Values& inputs) {
      return branch->Lower(body, inputs);
    };
  };
  return EmitIf(n, condition, writer(then_branch), writer(else_branch));
}

// As in ONNX Runtime, the body's condition counts even where the node has none,
// and a body that declares a rank for its counter or condition gets that rank.
Values Loop(NodeContext& n) {
  const ForeignGraph* graph = n.GetGraph("body");
  const LoopHeader header = {.limit = n.optional_input(0),
                             .condition = n.optional_input(1),
                             .state = n.inputs(2)};
  std::vector<bool> gives_optional;
  Values results = EmitLoop(n, header, [&](BodyBuilder& body, Values inputs) {
    const std::vector<ForeignGraph::Input> declared = graph->DeclaredInputs();
    const auto as_declared = [&](size_t i, Value* scalar, int64_t fallback) {
      const int64_t rank = i < declared.size() ? declared[i].type.rank() : -1;
      const auto axes =
          emit::AxisRange(0, rank >= 0 ? rank : std::max<int64_t>(fallback, 0));
      return axes.empty() ? scalar : emit::Unsqueeze(body, scalar, axes);
    };
    inputs[0] = as_declared(0, inputs[0], 0);
    inputs.insert(
        inputs.begin() + 1,
        as_declared(1, body.Scalar(DT_BOOL, 1),
                    header.condition ? header.condition->type.rank() : 0));
    absl::StatusOr<Values> outputs = graph->Lower(body, inputs);
    gives_optional.clear();
    for (const Value* output : outputs.value_or(Values())) {
      gives_optional.push_back(output->type.is_optional);
    }
    return outputs;
  });
  // A result has the type that the body gives, even if it started as optional.
  for (size_t i = 0; n.ok() && i < header.state.size(); ++i) {
    if (!results[i]->type.is_optional || gives_optional[1 + i]) continue;
    results[i] = n.Emit(ir::ValueOf{}, {results[i]});
  }
  return results;
}

// How Scan walks one of its inputs, or fills one of its outputs.
struct Walk {
  int64_t axis = 0;
  bool backwards = false;
};

std::vector<Walk> GetWalks(NodeContext& n, std::string_view axes_name,
                           std::string_view directions_name, size_t count) {
  const auto read = [&](std::string_view name) {
    std::vector<int64_t> values = n.GetInts(name);
    if (!values.empty() && values.size() != count) {
      n.Invalid("attribute ", Quoted(name), " must have ", count,
                " entries, got ", values.size());
    }
    values.resize(count);
    return values;
  };
  const std::vector<int64_t> axes = read(axes_name);
  std::vector<Walk> walks;
  for (const int64_t direction : read(directions_name)) {
    if (direction != 0 && direction != 1) {
      n.Refuse("attribute ", Quoted(directions_name), " must hold 0 or 1, got ",
               direction);
    }
    walks.push_back({axes[walks.size()], direction == 1});
  }
  return walks;
}

// Lays out items that are stacked along the first axis as `walk` says.
Value* Arrange(NodeContext& n, Value* stack, const Walk& walk) {
  if (walk.backwards) stack = emit::Slice(n, stack, 0, -1, INT64_MIN, -1);
  if (walk.axis == 0) return stack;
  const int64_t rank = n.RankOf(stack);
  emit::Axes perm = emit::AxisRange(1, rank);
  perm.insert(perm.begin() + n.ResolveAxis(walk.axis, rank), 0);
  return emit::Transpose(n, stack, perm);
}

// `inputs` are the state, then the `scanned` tensors.
Values ScanOne(NodeContext& n, const Values& inputs, int64_t scanned) {
  const ForeignGraph* graph = n.GetGraph("body");
  const Values state(inputs.begin(), inputs.end() - scanned);
  const Values sources(inputs.end() - scanned, inputs.end());
  const std::vector<Walk> reads = GetWalks(
      n, "scan_input_axes",
      n.version() < 9 ? "directions" : "scan_input_directions", scanned);
  Values lengths;
  for (int64_t i = 0; i < scanned; ++i) {
    lengths.push_back(emit::Extent(n, sources[i], reads[i].axis));
  }
  const LoopHeader header = {.limit = CommonLength(n, lengths), .state = state};
  Values results =
      EmitLoop(n, header, [&](BodyBuilder& body, const Values& in) {
        Values arguments(in.begin() + 1, in.end());
        for (int64_t i = 0; i < scanned; ++i) {
          Value* at = reads[i].backwards ? emit::Sub(body, -1, in[0]) : in[0];
          arguments.push_back(
              emit::Gather(body, body.Capture(sources[i]), at, reads[i].axis));
        }
        return Unconditional(body, graph->Lower(body, arguments));
      });
  if (!n.ok()) return {};
  const std::vector<Walk> writes =
      GetWalks(n, "scan_output_axes", "scan_output_directions",
               results.size() - state.size());
  for (size_t i = state.size(); i < results.size(); ++i) {
    results[i] = Arrange(n, results[i], writes[i - state.size()]);
  }
  return results;
}

// In opset 8 every input and output starts with a batch axis.
Values ScanBatch(NodeContext& n, const Values& inputs, int64_t scanned) {
  constexpr int64_t kMaxBatch = 256;
  const int64_t batch = inputs[0]->type.dim(0).value();
  if (batch < 1 || batch > kMaxBatch) {
    return {n.Refuse("in opset 8 the batch size must be fixed, from 1 to ",
                     kMaxBatch)};
  }
  std::vector<Values> rows;
  for (int64_t row = 0; row < batch; ++row) {
    Values slices;
    for (Value* x : inputs) slices.push_back(emit::Gather(n, x, row));
    const Values results = ScanOne(n, slices, scanned);
    rows.resize(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      rows[i].push_back(emit::Unsqueeze(n, results[i], {0}));
    }
  }
  Values results;
  for (const Values& parts : rows) results.push_back(emit::Concat(n, parts, 0));
  return results;
}

Values Scan(NodeContext& n) {
  const bool batched = n.version() < 9;
  const Values inputs = n.inputs(batched ? 1 : 0);
  const int64_t scanned = n.GetInt("num_scan_inputs");
  if (scanned < 1 || scanned > std::ssize(inputs)) {
    return {n.Invalid("expected num_scan_inputs from 1 to ", inputs.size(),
                      ", got ", scanned)};
  }
  return batched ? ScanBatch(n, inputs, scanned) : ScanOne(n, inputs, scanned);
}

Values SequenceMap(NodeContext& n) {
  const ForeignGraph* graph = n.GetGraph("body");
  Values lengths = {n.Emit(ir::SequenceLength{}, {n.input(0)})};
  for (Value* other : n.inputs(1)) {
    if (!other->type.is_sequence) continue;
    lengths.push_back(n.Emit(ir::SequenceLength{}, {other}));
  }
  const LoopHeader header = {.limit = CommonLength(n, lengths),
                             .as_sequences = true};
  return EmitLoop(n, header, [&](BodyBuilder& body, const Values& in) {
    Values arguments;
    for (Value* outer : n.inputs()) {
      Value* x = body.Capture(outer);
      arguments.push_back(
          x->type.is_sequence ? body.Emit(ir::SequenceAt{}, {x, in[0]}) : x);
    }
    return Unconditional(body, graph->Lower(body, arguments));
  });
}

}  // namespace

void AddControlFlow(Bridge& bridge) {
  bridge.Add("If", If);
  bridge.Add("Loop", Loop);
  bridge.Add("Scan", Scan);
  bridge.Add("SequenceMap", SequenceMap);
}

}  // namespace ge::onnx
