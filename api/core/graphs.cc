#include "api/core/graphs.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/match.h"
#include "adapters/onnx_export/export.h"
#include "adapters/tensor/tensor_file.h"
#include "api/core/graph_formats.h"
#include "base/limits.h"
#include "base/logging.h"
#include "engine/compile/compiled_file.h"
#include "engine/kernel/option_table.h"
#include "ir/edit/names.h"
#include "ir/edit/retype.h"
#include "ir/evaluate.h"
#include "ir/ge_file.h"
#include "ir/ops/block_quantized.h"
#include "ir/ops/normalization.h"
#include "ir/ops/opaque.h"
#include "ir/ops/registry.h"
#include "ir/passes/constant_folding.h"
#include "ir/passes/pass.h"
#include "ir/passes/user_passes.h"
#include "ir/unsupported.h"
#include "ir/verifier.h"
#include "ir/weights/keep_narrow.h"

namespace ge::api {
namespace {

class WeightLister {
 public:
  void Add(const ir::Graph& graph) {
    for (const ir::Input& input : graph.inputs()) {
      if (input.default_value) Add(input.value->name, input.default_value);
    }
    for (const ir::Value* value : graph.constants()) {
      Add(value->name, value->constant());
    }
    for (const ir::Node& node : graph.nodes()) {
      for (const ir::GraphPtr& subgraph : SubgraphsOf(node)) {
        if (seen_.insert(subgraph.get()).second) Add(*subgraph);
      }
    }
  }

  std::vector<Weight> Take() { return std::move(weights_); }

 private:
  void Add(const std::string& name, const ir::ConstantPtr& constant) {
    if (!seen_.insert(constant.get()).second) return;
    std::string unique = name;
    for (size_t n = weights_.size(); !names_.insert(unique).second; ++n) {
      unique = StrCat(name.empty() ? "constant" : name, "_", n);
    }
    weights_.push_back({std::move(unique), constant});
  }

  std::set<const void*> seen_;
  std::set<std::string> names_ = {""};
  std::vector<Weight> weights_;
};

bool NamesWeightsFile(const std::string& path) {
  return absl::EndsWithIgnoreCase(path, ".npz") ||
         absl::EndsWithIgnoreCase(path, ".safetensors");
}

absl::Status SaveWeights(const ir::Graph& graph, const std::string& path) {
  GE_RETURN_IF_ERROR(ir::VerifyBody(graph));
  std::vector<GeTensor> tensors;
  for (const Weight& weight : ListWeights(graph)) {
    absl::StatusOr<GeTensor> data = weight.constant->tensor();
    if (data.ok()) data = ir::Unpacked(*data);
    if (!data.ok()) {
      return WithContext(data.status(), StrCat("weight ", Quoted(weight.name)));
    }
    GeTensor& named = tensors.emplace_back(Reshaped(*data, DimsOf(*data)));
    named.MutableTensorDesc().SetName(weight.name);
  }
  return WriteTensorFile(path, tensors, graph.metadata);
}

// Passes build declared shapes into the graph, where an op that is registered
// later could not correct them. So a node whose declared shape is read stays
// opaque for good. Returns whether there is such a node.
bool SealOpaqueNodes(ir::Graph& graph, bool is_body = false) {
  const auto is_relied_on = [&](const ir::Value* result) {
    return result->type.shape &&
           (is_body ? result->is_used() : !result->uses().empty());
  };
  bool has_sealed = false;
  for (ir::Node& node : graph.nodes()) {
    if (const auto* opaque = node.As<ir::Opaque>()) {
      if (std::ranges::none_of(node.results(), is_relied_on)) continue;
      ir::Opaque sealed = *opaque;
      sealed.bridge.clear();
      graph.SetOp(node, ir::MakeOp(sealed));
      has_sealed = true;
      continue;
    }
    ir::Attributes attributes = node.op().attributes();
    for (ir::Attribute& attribute : attributes) {
      auto* body = std::get_if<ir::GraphPtr>(&attribute.value);
      if (body == nullptr) continue;
      auto copy = std::make_shared<ir::Graph>((*body)->Clone());
      if (!SealOpaqueNodes(*copy, /*is_body=*/true)) continue;
      *body = std::move(copy);
      graph.SetOp(node, *ir::MakeOp(node.op().name(), attributes));
      has_sealed = true;
    }
  }
  return has_sealed;
}

// What "default" stands for. Unlike a compiled model, the result is kept as a
// graph, so it should not grow.
ir::Passes PassesForSaving(const ir::Graph& graph) {
  // Constant folding would widen quantised and 16-bit weights.
  ir::Passes passes = ir::KeepingWeightsQuantized(ir::DefaultPasses());
  passes.insert(passes.begin(), ir::KeepWeightsNarrowPass(/*halves=*/true));
  // Only compiling takes defaults for constants, and folds what they give.
  const bool has_fed_norms =
      std::ranges::any_of(graph.inputs(), [](const ir::Input& in) {
        return in.default_value &&
               std::ranges::any_of(in.value->uses(), [](const ir::Use& use) {
                 return use.node->Is<ir::BatchNorm>();
               });
      });
  std::erase_if(passes, [&](const ir::Pass& pass) {
    return has_fed_norms && pass.name == "LowerBatchNorm";
  });
  return passes;
}

// A user's pass runs only when it is asked for, and ours may run again later.
bool AreAllBuiltIn(std::span<const std::string> names) {
  const ir::Passes ours = ir::DefaultPasses();
  return !ir::HasFollowers() &&
         std::ranges::all_of(names, [&](const std::string& name) {
           return name == "default" || ir::FindPass(name, ours).ok();
         });
}

// Whether each fixed extent of `declared` is the same in `graph`'s inputs.
bool KeepsFixedExtents(const ir::Types& declared, const ir::Graph& graph) {
  for (size_t i = 0; i < declared.size(); ++i) {
    const ir::ValueType& type = graph.inputs()[i].value->type;
    if (type.rank() != declared[i].rank()) continue;
    for (int64_t axis = 0; axis < type.rank(); ++axis) {
      const ir::Dim extent = declared[i].dim(axis);
      if (extent.is_constant() && extent != type.dim(axis)) return false;
    }
  }
  return true;
}

// Lets `edited`, which is `edit` of `source`, be imported again like `source`.
void KeepImporter(
    const ir::Graph& source, ir::Graph& edited,
    std::function<absl::StatusOr<ir::Graph>(const ir::Graph&)> edit) {
  if (!source.reimport) return;
  edited.assumes_ranks = source.assumes_ranks;
  edited.reimport = [reimport = source.reimport, edit = std::move(edit)](
                        const ir::Types& inputs,
                        bool assume_ranks) -> absl::StatusOr<ir::Graph> {
    GE_ASSIGN_OR_RETURN(const ir::Graph again, reimport(inputs, assume_ranks));
    return edit(again);
  };
}

bool HasQuantizedWeights(const ir::Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const ir::Node& node) {
    return node.Is<ir::BlockQuantizedMatMul>() ||
           node.Is<ir::BlockQuantizedGather>() ||
           std::ranges::any_of(SubgraphsOf(node), [](const ir::GraphPtr& body) {
             return HasQuantizedWeights(*body);
           });
  });
}

}  // namespace

absl::Status Save(const ir::Graph& graph, const std::string& path) {
  if (NamesWeightsFile(path)) return SaveWeights(graph, path);
  if (absl::EndsWithIgnoreCase(path, ".onnx")) return SaveOnnx(graph, path);
  if (absl::EndsWithIgnoreCase(path, ".ge") ||
      absl::EndsWithIgnoreCase(path, ".getxt")) {
    return ir::SaveGraph(graph, path);
  }
  return InvalidArgument("cannot tell what to write to ", Quoted(path),
                         ": expected .onnx, .ge or .getxt for the graph, or "
                         ".npz or .safetensors for its weights");
}

absl::Status Save(const ir::Graph& graph, const std::string& path,
                  const SaveOptions& options) {
  if (!options.side_weights && options.types) return Save(graph, path);
  if (!absl::EndsWithIgnoreCase(path, ".getxt")) {
    return InvalidArgument(
        "only a .getxt file can leave out its weights or "
        "types, got ",
        Quoted(path));
  }
  return SaveTextFile(
      graph, path,
      options.side_weights ? ListWeights(graph) : std::vector<Weight>(),
      options.types);
}

absl::StatusOr<ir::Graph> ApplyPasses(const ir::Graph& graph,
                                      std::span<const std::string> names) {
  const ir::Passes known = ir::AllPasses();
  ir::Passes passes;
  for (const std::string& name : names) {
    if (name == "default") {
      std::ranges::move(PassesForSaving(graph), std::back_inserter(passes));
      continue;
    }
    GE_ASSIGN_OR_RETURN(passes.emplace_back(), ir::FindPass(name, known));
  }
  GE_RETURN_IF_ERROR(CheckFormats(graph));
  ir::Graph result = graph.Clone();
  const bool has_sealed = SealOpaqueNodes(result);
  GE_RETURN_IF_ERROR(ir::RunPasses(result, passes));
  if (has_sealed && ir::CheckSupported(result).ok() &&
      !ir::CheckSupported(graph).ok()) {
    return WithContext(ir::CheckSupported(graph),
                       "the passes would replace an operator by its declared "
                       "shape, which nothing confirms");
  }
  KeepInputFormats(graph, result);
  result.declarations = graph.declarations;
  if (!AreAllBuiltIn(names)) return result;
  KeepImporter(graph, result,
               [kept = std::vector(names.begin(), names.end()),
                declared = ir::InputTypes(graph)](
                   const ir::Graph& again) -> absl::StatusOr<ir::Graph> {
                 // The model's constants would still hold the old extents.
                 if (!KeepsFixedExtents(declared, again)) {
                   return Unimplemented("the passes relied on fixed extents");
                 }
                 return ApplyPasses(again, kept);
               });
  return result;
}

absl::StatusOr<ir::Graph> WithFetched(const ir::Graph& graph,
                                      std::span<const std::string> names) {
  ir::Graph result = graph.Clone();
  if (names.empty()) return result;
  const ir::ValueNames values(result);
  // Adding an output would move the names that `values` refers to.
  std::vector<ir::Output> added;
  for (const std::string& name : names) {
    const absl::StatusOr<ir::Value*> value = values.Find(name);
    if (!value.ok()) return WithContext(value.status(), "fetch");
    added.push_back({name, *value});
  }
  for (const auto& [name, value] : added) {
    if (std::ranges::count(result.outputs(), name, &ir::Output::name) == 0) {
      result.AddOutput(name, value);
    }
  }
  return result;
}

ir::QuantizeOptions QuantizationOf(const engine::CompileOptions& options) {
  return {.bits = options.weights == "int4" ? 4 : 8,
          .isa = options.internal.processor.isa};
}

absl::StatusOr<ir::Graph> WithOptions(const ir::Graph& graph,
                                      const engine::CompileOptions& options,
                                      bool reads_once) {
  GE_ASSIGN_OR_RETURN(ir::Graph result, WithFetched(graph, options.fetch));
  if (options.weights.empty()) return result;
  GE_RETURN_IF_ERROR(engine::CheckOptions(options));
  GE_RETURN_IF_ERROR(ir::Verify(result));
  ir::QuantizeOptions how = QuantizationOf(options);
  how.reads_once = reads_once;
  const auto pool = options.pool
                        ? options.pool
                        : std::make_shared<ThreadPool>(options.threads);
  GE_RETURN_IF_ERROR(ir::QuantizeWeights(result, how, *pool));
  if (!HasQuantizedWeights(result)) {
    Log(Severity::kWarning,
        StrCat("weights ", Quoted(options.weights),
               " changes nothing: the model has no product with a constant "
               "float matrix that can be quantised"));
  }
  return result;
}

absl::StatusOr<std::shared_ptr<const engine::Model>> Compile(
    const ir::Graph& graph, const engine::CompileOptions& options) {
  GE_RETURN_IF_ERROR(CheckFormats(graph));
  if (options.fetch.empty() && options.weights.empty()) {
    return engine::Model::Compile(graph, options);
  }
  GE_ASSIGN_OR_RETURN(ir::Graph edited,
                      WithOptions(graph, options, /*reads_once=*/true));
  KeepImporter(graph, edited, [options](const ir::Graph& again) {
    return WithOptions(again, options, /*reads_once=*/true);
  });
  return engine::Model::Compile(edited, options);
}

absl::Status SaveCompiled(const ir::Graph& graph,
                          const engine::CompileOptions& options,
                          const std::string& path) {
  if (NamesWeightsFile(path) || absl::EndsWithIgnoreCase(path, ".getxt") ||
      absl::EndsWithIgnoreCase(path, ".onnx")) {
    return InvalidArgument("a compiled file is a .ge file, but the name ",
                           Quoted(path), " stands for another format");
  }
  GE_RETURN_IF_ERROR(CheckFormats(graph));
  GE_ASSIGN_OR_RETURN(const ir::Graph edited, WithOptions(graph, options));
  return engine::SaveCompiled(edited, options, path);
}

absl::Status CheckThreads(int64_t threads) {
  if (threads >= 0 && threads <= kMaxThreads) return absl::OkStatus();
  return InvalidArgument("expected 1 to ", kMaxThreads,
                         " threads, or 0 for one for each physical core, got ",
                         threads);
}

std::vector<Weight> ListWeights(const ir::Graph& graph) {
  WeightLister lister;
  lister.Add(graph);
  return lister.Take();
}

std::vector<ir::GraphPtr> SubgraphsOf(const ir::Node& node) {
  std::vector<ir::GraphPtr> subgraphs;
  for (const ir::Attribute& attribute : node.op().attributes()) {
    const auto* subgraph = std::get_if<ir::GraphPtr>(&attribute.value);
    if (subgraph != nullptr && *subgraph) subgraphs.push_back(*subgraph);
  }
  return subgraphs;
}

std::string DimName(const ir::Dim& dim) {
  if (dim.is_constant() || dim.is_unknown()) return "";
  return dim.symbol() ? std::string(*dim.symbol()) : ToString(dim);
}

}  // namespace ge::api
