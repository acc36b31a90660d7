#include "adapters/onnx_export/export.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "adapters/onnx_export/file_writer.h"
#include "adapters/onnx_export/graph_writer.h"
#include "adapters/onnx_export/lower.h"
#include "adapters/onnx_export/output_types.h"
#include "graph/declarations.h"
#include "ir/edit/retype.h"
#include "ir/verifier.h"
#include "proto/arena_message.h"
#include "proto/gearshift_onnx.pb.h"

namespace ge {
namespace onnx_export {
namespace {

// The oldest version of the file format that has these operator sets.
int64_t IrVersionFor(const Opsets& opsets) {
  struct Release {
    int64_t ir_version;
    int64_t opset;
    int64_t ml_opset;
  };
  constexpr Release kReleases[] = {{7, 14, 2},  {8, 18, 3},  {9, 20, 4},
                                   {10, 22, 5}, {11, 23, 5}, {12, 24, 5}};
  constexpr int64_t kNewest = 13;
  const auto ml = opsets.find(kMlDomain);
  for (const Release& release : kReleases) {
    if (opsets.at("") <= release.opset &&
        (ml == opsets.end() || ml->second <= release.ml_opset)) {
      return release.ir_version;
    }
  }
  return kNewest;
}

void WriteHeader(const ir::Graph& graph, const Opsets& opsets,
                 wire::ModelProto& model) {
  model.set_ir_version(IrVersionFor(opsets));
  model.set_producer_name("gearshift");
  model.set_producer_version(GEARSHIFT_VERSION);
  for (const auto& [domain, version] : opsets) {
    wire::OperatorSetIdProto& opset = *model.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }
  if (const ir::Declarations* declared = graph.declarations.get()) {
    if (!declared->domain.empty()) model.set_domain(declared->domain);
    if (declared->version != INT64_MAX) {
      model.set_model_version(declared->version);
    }
  }
}

// The inverse of adapters/onnx/metadata.h.
void WriteMetadata(const ir::Graph& graph, wire::ModelProto& model) {
  for (const auto& [key, value] : graph.metadata) {
    if (key == "doc_string" && !value.empty()) {
      model.set_doc_string(value);
    } else if (key == "graph_doc_string" && !value.empty()) {
      model.mutable_graph()->set_doc_string(value);
    } else {
      wire::StringStringEntryProto& entry = *model.add_metadata_props();
      entry.set_key(key);
      entry.set_value(value);
    }
  }
}

absl::Status CheckOutputs(const ir::Graph& graph) {
  if (graph.outputs().empty()) return InvalidArgument("it has no output");
  std::map<std::string_view, const Value*> inputs;
  for (const ir::Input& input : graph.inputs()) {
    inputs[input.value->name] = input.value;
  }
  for (const auto& [name, value] : graph.outputs()) {
    const auto input = inputs.find(name);
    if (input == inputs.end() || input->second == value) continue;
    return Unimplemented("the output ", Quoted(name),
                         " has the name of an input, and must be renamed");
  }
  return absl::OkStatus();
}

// Exporters give one name to extents that differ, and runtimes let them. So
// what is written is the model imported without relying on the names. Nothing
// if none repeats, or if `graph` no longer has its importer.
std::optional<ir::Graph> WithoutSharedNames(const ir::Graph& graph) {
  if (!graph.reimport) return std::nullopt;
  ir::Types types = ir::InputTypes(graph);
  std::map<std::string, std::vector<ir::Dim*>> uses;
  for (ir::ValueType& type : types) {
    if (type.is_sequence || !type.shape) continue;
    for (ir::Dim& dim : *type.shape) {
      if (const auto name = dim.symbol()) {
        uses[std::string(*name)].push_back(&dim);
      }
    }
  }
  std::erase_if(uses, [](const auto& each) { return each.second.size() < 2; });
  if (uses.empty()) return std::nullopt;
  for (const auto& [name, dims] : uses) {
    for (ir::Dim* dim : dims) *dim = ir::Dim();
  }
  absl::StatusOr<ir::Graph> again =
      graph.reimport(types, /*assume_ranks=*/true);
  if (!again.ok()) return std::nullopt;
  return *std::move(again);
}

absl::StatusOr<LoweredModel> Lower(const ir::Graph& graph) {
  const std::optional<ir::Graph> general = WithoutSharedNames(graph);
  absl::StatusOr<LoweredModel> lowered = LowerModel(general ? *general : graph);
  if (!general || !lowered.ok()) return lowered;
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    lowered->graph.inputs()[i].value->type = graph.inputs()[i].value->type;
  }
  return lowered;
}

absl::Status Export(const ir::Graph& graph, const std::string& path,
                    int64_t max_file_bytes) {
  GE_RETURN_IF_ERROR(ir::Verify(graph));
  GE_RETURN_IF_ERROR(CheckOutputs(graph));
  GE_ASSIGN_OR_RETURN(const LoweredModel lowered, Lower(graph));
  const ArenaMessage<wire::ModelProto> model;
  WriteHeader(graph, lowered.state.opsets, *model);
  WriteMetadata(graph, *model);
  GE_ASSIGN_OR_RETURN(
      const std::vector<Weight> weights,
      WriteGraph(lowered, DeclareOutputs(graph), *model->mutable_graph()));
  return WriteModelFiles(*model, weights, path, max_file_bytes);
}

}  // namespace
}  // namespace onnx_export

absl::Status SaveOnnx(const ir::Graph& graph, const std::string& path,
                      int64_t max_file_bytes) {
  return WithContext(onnx_export::Export(graph, path, max_file_bytes),
                     "cannot save the graph as ONNX");
}

}  // namespace ge
