#include "engine/inspect/verify.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/compile/defaults.h"
#include "engine/compile/model.h"
#include "engine/compile/placement/device_ops.h"
#include "engine/compile/session.h"
#include "engine/cpu/passes/passes.h"
#include "engine/inspect/steps.h"
#include "formats/compare.h"
#include "ir/evaluate.h"
#include "ir/weights/matrix_use.h"

namespace ge::engine {
namespace {

using ir::Arguments;
using ir::Data;
using ir::Datum;
using ir::Graph;
using ir::Node;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool RoundsInputs(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node& node) {
    const auto* product = node.As<ir::BlockQuantizedMatMul>();
    return (product && product->quantize_input) ||
           std::ranges::any_of(BodiesOf(node), [](const Graph* body) {
             return RoundsInputs(*body);
           });
  });
}

void KeepInputExact(Node& root, ir::Rewriter& rewriter) {
  const auto* product = root.As<ir::BlockQuantizedMatMul>();
  if (product == nullptr || !product->quantize_input) return;
  rewriter.Replace(ir::BlockQuantizedMatMul{product->matrix}, root.operands());
}

// The least difference may round to either of two neighbouring 16-bit floats,
// or bytes. This is how far apart those are, relative to them or to the largest
// byte; 0 if nothing rounds so.
double RoundingStep(const Graph& graph) {
  if (RoundsInputs(graph)) return 1.0 / 127;
  double step = 0;
  for (const Node& node : graph.nodes()) {
    for (const ir::Value* result : node.results()) {
      if (result->type.dtype == DT_FLOAT16) step = std::max(step, 0x1p-10);
      if (result->type.dtype == DT_BF16) step = 0x1p-7;
    }
  }
  return step;
}

// The references, with float32 between nodes where the CPU keeps that.
absl::StatusOr<Data> Evaluate(const Graph& graph, Arguments inputs,
                              ir::Observer observe) {
  Graph wide = graph.Clone();
  GE_RETURN_IF_ERROR(RunPasses(wide, ir::Passes{cpu::KeepFloat32Pass()}));
  return EvaluateGraph(wide, inputs, observe);
}

absl::StatusOr<Difference> CompareElements(const GeTensor& stored_actual,
                                           const GeTensor& stored_expected) {
  GE_ASSIGN_OR_RETURN(const GeTensor actual, ir::Unpacked(stored_actual));
  GE_ASSIGN_OR_RETURN(const GeTensor expected, ir::Unpacked(stored_expected));
  GE_ASSIGN_OR_RETURN(const Comparison comparison,
                      CompareTensors(actual, expected));
  if (comparison.mismatches == 0) return Difference();
  double scale = 0;
  if (IsFloat(TypeOf(expected)) || IsComplex(TypeOf(expected))) {
    const Statistics range = ComputeStatistics(expected).value_or(Statistics());
    scale = std::max({0.0, -range.min, range.max});
  }
  const int64_t at = comparison.max_error_position;
  return Difference{
      .error = scale > 0 ? comparison.max_error / scale : kInfinity,
      .detail = StrCat(
          "element ", FormatList(IndexOfPosition(at, DimsOf(expected))), " is ",
          FormatElement(actual, at), ", not ", FormatElement(expected, at))};
}

Difference Failed(const absl::Status& error) {
  return {.error = kInfinity, .detail = StrCat(error.message())};
}

std::string DescribeType(const Datum& datum) {
  if (!datum.is_sequence()) return ToString(ExactType(datum));
  return StrCat("a sequence of ", datum.sequence().tensors.size());
}

// The two may be stored in different layouts.
Difference Compare(std::string name, const Datum& actual,
                   const Datum& expected) {
  Difference worst;
  if (DescribeType(actual) != DescribeType(expected)) {
    worst = {.error = kInfinity,
             .detail = StrCat("it is ", DescribeType(actual), ", not ",
                              DescribeType(expected))};
  } else if (expected.is_tensor()) {
    const auto found = CompareElements(actual.tensor(), expected.tensor());
    worst = found.ok() ? *found : Failed(found.status());
  } else if (expected.is_sequence()) {
    for (size_t i = 0; i < expected.sequence().tensors.size(); ++i) {
      const Difference next = Compare("", actual.sequence().tensors[i],
                                      expected.sequence().tensors[i]);
      if (next.error <= worst.error) continue;
      worst = {.error = next.error,
               .detail = StrCat("in tensor ", i, ", ", next.detail)};
    }
  }
  worst.name = std::move(name);
  return worst;
}

class Investigation {
 public:
  Investigation(const Graph& graph, CompileOptions options, Arguments inputs,
                double tolerance)
      : graph_(graph),
        options_(std::move(options)),
        inputs_(inputs),
        tolerance_(tolerance + RoundingStep(graph)) {
    options_.internal.keep_weights = true;
    options_.internal.fed_defaults = FedDefaults(graph, inputs);
  }

  absl::StatusOr<Verification> Run() {
    GE_ASSIGN_OR_RETURN(const auto model, Model::Compile(graph_, options_));
    GE_ASSIGN_OR_RETURN(const Data actual, Session(model).Run(inputs_));
    GE_ASSIGN_OR_RETURN(
        expected_, Evaluate(graph_, inputs_, [](const Node&, Arguments) {}));
    Verification result = {.tolerance = tolerance_,
                           .outputs = CompareOutputs(actual)};
    std::optional<Difference> wrong = FirstWrong(result.outputs);
    if (wrong && RoundsInputs(graph_)) {
      // Flips add up from step to step, so no single step gets more room.
      GE_ASSIGN_OR_RETURN(const Fault fault, FindWrongStep(*wrong));
      if (fault.kind == Fault::Kind::kKernel) {
        result.fault = fault;
        return result;
      }
      GE_RETURN_IF_ERROR(AllowForRoundedInputs());
      result.tolerance = tolerance_;
      wrong = FirstWrong(result.outputs);
    }
    if (!wrong) return result;

    GE_RETURN_IF_ERROR(RecordNamedValues());
    GE_ASSIGN_OR_RETURN(result.fault, FindWrongPass());
    if (result.fault) return result;
    GE_ASSIGN_OR_RETURN(result.fault, FindWrongStep(*wrong));
    return result;
  }

 private:
  // One input that rounds the other way flips more in the next layer, until two
  // right answers have rounded independently. Each is then about as far from
  // the answer without any rounding as the reference is.
  absl::Status AllowForRoundedInputs() {
    Graph exact = graph_.Clone();
    ir::Rewriter rewriter(exact);
    GE_RETURN_IF_ERROR(ApplyInBodiesToo(rewriter, KeepInputExact));
    GE_ASSIGN_OR_RETURN(
        const Data unrounded,
        Evaluate(exact, inputs_, [](const Node&, Arguments) {}));
    double noise = 0;
    for (const Difference& output : CompareOutputs(unrounded)) {
      if (std::isfinite(output.error)) noise = std::max(noise, output.error);
    }
    tolerance_ += 2 * noise;
    return absl::OkStatus();
  }

  std::vector<Difference> CompareOutputs(Arguments actual) const {
    std::vector<Difference> differences;
    for (size_t i = 0; i < actual.size(); ++i) {
      differences.push_back(
          Compare(graph_.outputs()[i].name, actual[i], expected_[i]));
    }
    return differences;
  }

  std::optional<Difference> FirstWrong(
      const std::vector<Difference>& differences) const {
    for (const Difference& difference : differences) {
      if (difference.error > tolerance_) return difference;
    }
    return std::nullopt;
  }

  absl::Status RecordNamedValues() {
    const auto record = [&](const Node& node, Arguments results) {
      for (const ir::Value* value : node.results()) {
        const auto [entry, is_new] =
            named_values_.emplace(value->name, results[value->result_index()]);
        if (!is_new || value->name.empty()) entry->second = Datum();
      }
    };
    return Evaluate(graph_, inputs_, record).status();
  }

  // The first of these results that differs from the value of the same
  // name in the source graph.
  std::optional<Difference> CompareByName(const Node& node,
                                          Arguments results) const {
    std::vector<Difference> differences;
    for (const ir::Value* value : node.results()) {
      const auto found = named_values_.find(value->name);
      if (found == named_values_.end() || !found->second.has_value()) continue;
      differences.push_back(
          Compare(value->name, results[value->result_index()], found->second));
    }
    return FirstWrong(differences);
  }

  std::optional<Difference> CheckRewritten(const Graph& rewritten) const {
    std::optional<Difference> inner;
    const absl::StatusOr<Data> outputs =
        Evaluate(rewritten, inputs_, [&](const Node& node, Arguments results) {
          if (!inner) inner = CompareByName(node, results);
        });
    if (!outputs.ok()) return Failed(outputs.status());
    const std::optional<Difference> output =
        FirstWrong(CompareOutputs(*outputs));
    return output && inner ? inner : output;
  }

  // The passes of subgraphs report too, but cannot be judged on these inputs.
  bool IsMainGraph(const Graph& graph) const {
    const auto input_name = [](const ir::Input& in) { return in.value->name; };
    return std::ranges::equal(graph.inputs(), graph_.inputs(), {}, input_name,
                              input_name) &&
           std::ranges::equal(graph.outputs(), graph_.outputs(), {},
                              &ir::Output::name, &ir::Output::name);
  }

  absl::StatusOr<std::optional<Fault>> FindWrongPass() const {
    std::optional<Fault> fault;
    CompileOptions options = options_;
    options.internal.after_pass = [&](std::string_view pass,
                                      const Graph& rewritten) {
      if (fault || !IsMainGraph(rewritten)) return absl::OkStatus();
      if (std::optional<Difference> wrong = CheckRewritten(rewritten)) {
        fault = Fault{.kind = Fault::Kind::kPass,
                      .culprit = std::string(pass),
                      .first = *std::move(wrong)};
      }
      return absl::OkStatus();
    };
    GE_RETURN_IF_ERROR(Model::Compile(graph_, options).status());
    return fault;
  }

  // Compares the results with the reference's for the step's own operands.
  absl::StatusOr<std::optional<Difference>> CheckStep(
      const StepReport& step) const {
    GE_ASSIGN_OR_RETURN(const Data expected,
                        EvaluateOp(step.node.op(), step.operands));
    std::vector<Difference> differences;
    for (size_t i = 0; i < expected.size(); ++i) {
      differences.push_back(
          Compare(step.node.result(i)->name, step.results[i], expected[i]));
    }
    return FirstWrong(differences);
  }

  absl::StatusOr<Fault> FindWrongStep(const Difference& output) const {
    // A compiled file may hold a weight in its packed form alone, which the
    // reference cannot read. An observer rules that file out.
    CompileOptions options = options_;
    options.internal.after_packing = [](const WeightCache& /*weights*/) {};
    GE_ASSIGN_OR_RETURN(const auto model, Model::Compile(graph_, options));
    Session session(model);
    std::optional<Fault> fault;
    std::optional<Difference> drifted;
    const auto check = [&](const StepReport& step) -> absl::Status {
      const bool repeatable =
          !step.node.op().traits().random || step.node.Is<Offload>();
      if (fault || !repeatable) return absl::OkStatus();
      if (!drifted) drifted = CompareByName(step.node, step.results);
      GE_ASSIGN_OR_RETURN(const auto wrong, CheckStep(step));
      if (!wrong) return absl::OkStatus();
      fault = Fault{.kind = Fault::Kind::kKernel,
                    .culprit = DescribeStep(session.model(), step.node).kernel,
                    .step = Describe(step.node),
                    .first = *wrong};
      return absl::OkStatus();
    };
    absl::Status status;
    const absl::StatusOr<Data> run = session.Run(
        inputs_, [&](const StepReport& step) { status.Update(check(step)); });
    GE_RETURN_IF_ERROR(run.status());
    GE_RETURN_IF_ERROR(status);
    return fault.value_or(Fault{.first = drifted.value_or(output)});
  }

  const Graph& graph_;
  CompileOptions options_;
  Arguments inputs_;
  double tolerance_;
  Data expected_;
  // The values of the source graph. A name that is not unique has no value.
  std::map<std::string, Datum> named_values_;
};

}  // namespace

absl::StatusOr<Verification> VerifyModel(const Graph& graph,
                                         const CompileOptions& options,
                                         Arguments inputs, double tolerance) {
  return Investigation(graph, options, inputs, tolerance).Run();
}

}  // namespace ge::engine
