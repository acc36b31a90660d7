#include "engine/compile/compiled_file.h"

#include <cstdlib>
#include <string_view>
#include <utility>
#include <vector>

#include "base/logging.h"
#include "engine/compile/devices.h"
#include "engine/compile/model.h"
#include "engine/compile/stored_weights.h"
#include "engine/kernel/option_table.h"
#include "engine/kernel/registry.h"
#include "ir/ge_file/compilation.h"
#include "ir/passes/user_passes.h"

namespace ge::engine {

// Defined in source_digest.cc.in.
const char* SourceDigest();

namespace {

// The instruction set, and the further features that choose microkernels.
// Cache sizes are left out: they matter only once shapes are bound.
std::string Describe(const Processor& processor) {
  const std::string extras =
      ToString(processor.features - FeaturesOf(processor.Isas().back()));
  return StrCat(processor.isa, extras.empty() ? "" : "+", extras);
}

// Names what takes part in compiling that no target can describe. A file is
// saved or reused only if there is nothing.
std::vector<std::string_view> ObstaclesToFiles(const CompileOptions& options) {
  std::vector<std::string_view> obstacles = OptionsRulingOutFiles(options);
  if (options.internal.has_extensions() || ir::HasFollowers()) {
    obstacles.push_back("extensions");
  }
  if (!options.internal.fed_defaults.empty()) obstacles.push_back("fed inputs");
  return obstacles;
}

}  // namespace

std::string TargetOf(const CompileOptions& options) {
  std::string target =
      StrCat(Describe(options.internal.processor), ", ", OptionsKey(options));
  const char* disabled = std::getenv("GEARSHIFT_DISABLE_PASSES");
  if (disabled != nullptr && *disabled != '\0') {
    target += StrCat(", without ", disabled);
  }
  return StrCat(target, ", Gearshift " GEARSHIFT_VERSION " (", SourceDigest(),
                ")");
}

absl::Status SaveCompiled(const ir::Graph& graph, CompileOptions options,
                          const std::string& path) {
  if (options.device == "auto") options.device = "cpu";
  const std::vector<std::string_view> obstacles = ObstaclesToFiles(options);
  if (options.device != "cpu" || !obstacles.empty()) {
    return InvalidArgument(
        "a compiled file holds the work of the built-in CPU executor alone, "
        "got device ",
        Quoted(options.device), obstacles.empty() ? "" : " with ",
        StrJoin(obstacles, " and "), "; any device can load such a file");
  }
  ir::Compilation compilation = {.target = TargetOf(options)};
  options.internal.keep_weights = true;
  options.internal.after_packing = [&](const WeightCache& weights) {
    compilation.packed = weights.List();
  };
  GE_ASSIGN_OR_RETURN(const auto model, Model::Compile(graph, options));
  compilation.graph = model->graph().Clone();
  DropUnreadWeights(graph, compilation);
  return ir::SaveGeFile(graph, compilation, path);
}

std::optional<ir::Graph> UseStoredCompilation(const ir::Graph& source,
                                              KernelContext& context) {
  const CompileOptions& options = context.options;
  // An observer expects the passes and the packing to take place.
  if (options.internal.after_pass || options.internal.after_packing ||
      !ObstaclesToFiles(options).empty()) {
    return std::nullopt;
  }
  const std::optional<std::string> target = StoredTarget(source);
  if (!target) return std::nullopt;
  absl::StatusOr<ir::Compilation> stored =
      *target == TargetOf(options)
          ? LoadCompilation(source)
          : Unimplemented("the file is for ", *target, ", not for ",
                          TargetOf(options));
  absl::Status status = stored.status();
  if (status.ok()) status = BuiltinHost().check_lowered(stored->graph, context);
  if (status.ok()) status = ReadStoredWeights(*stored, context.pool);
  if (!status.ok()) {
    Log(Severity::kWarning, StrCat("compiling afresh: ", status.message()));
    return std::nullopt;
  }
  for (const ir::PackedWeight& packed : stored->packed)
    context.weights.Add(packed);
  // A file cannot say that an unpacked output has no format, as the source
  // does.
  const auto& outputs = stored->graph.outputs();
  for (size_t i = 0; i < outputs.size() && i < source.outputs().size(); ++i) {
    ir::ValueType& type = outputs[i].value->type;
    if (!type.storage) type.format = source.outputs()[i].value->type.format;
  }
  return std::move(stored->graph);
}

}  // namespace ge::engine
