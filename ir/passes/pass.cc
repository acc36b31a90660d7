#include "ir/passes/pass.h"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "base/memory_limit.h"
#include "base/nearest.h"
#include "base/output_file.h"
#include "ir/passes/bounds.h"
#include "ir/passes/rewriter.h"
#include "ir/passes/user_passes.h"
#include "ir/text.h"
#include "ir/verifier.h"

namespace ge::ir {
namespace {

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> DisabledNames(const PipelineOptions& options) {
  std::vector<std::string> names = options.disabled;
  names.emplace_back();
  for (const char c : Environment("GEARSHIFT_DISABLE_PASSES")) {
    if (c == ',') {
      names.emplace_back();
    } else {
      names.back() += c;
    }
  }
  std::erase(names, "");
  return names;
}

absl::Status MakeFolders(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    if (mkdir(path.substr(0, end).c_str(), 0777) != 0 && errno != EEXIST) {
      return ErrnoStatus(StrCat("cannot make the folder ", Quoted(path)));
    }
  }
  return absl::OkStatus();
}

// Numbers run on through the process, since one compilation is several runs.
absl::Status Dump(const Graph& graph, const std::string& pass,
                  const std::string& folder) {
  static std::atomic<int> count = 0;
  std::string number = std::to_string(++count);
  if (number.size() < 3) number.insert(0, 3 - number.size(), '0');
  GE_RETURN_IF_ERROR(MakeFolders(folder));
  return WriteFile(
      StrCat(folder, "/", number, "-", pass, ".getxt"),
      PrintText(graph, {.header = true, .types = true, .elide_weights = true}));
}

absl::Status RunPass(Graph& graph, const Pass& pass,
                     const PipelineOptions& options) {
  Rewriter rewriter(graph, options.folding_budget);
  GE_RETURN_IF_ERROR(pass.run(rewriter));
  if (!rewriter.changed()) return absl::OkStatus();
  GE_RETURN_IF_ERROR(VerifyBody(graph));
  const std::string folder = options.dump_folder.empty()
                                 ? Environment("GEARSHIFT_DUMP_IR")
                                 : options.dump_folder;
  if (!folder.empty()) GE_RETURN_IF_ERROR(Dump(graph, pass.name, folder));
  return options.after_pass ? options.after_pass(pass.name, graph)
                            : absl::OkStatus();
}

}  // namespace

absl::StatusOr<Pass> FindPass(std::string_view name,
                              std::span<const Pass> known) {
  std::vector<std::string_view> names;
  for (const Pass& pass : known) {
    if (PassKey(pass.name) == PassKey(name)) return pass;
    names.push_back(pass.name);
  }
  return NotFound("there is no pass ", Quoted(name), "; ",
                  NearestNames(name, names));
}

absl::Status CheckDisabledPasses(const PipelineOptions& options,
                                 std::span<const Pass> known) {
  for (const std::string& name : DisabledNames(options)) {
    if (PassKey(name) == "all") continue;
    GE_ASSIGN_OR_RETURN(const Pass pass, FindPass(name, known));
    if (!pass.optional) {
      return InvalidArgument("pass ", pass.name, " cannot be disabled");
    }
  }
  return absl::OkStatus();
}

absl::Status RunPasses(Graph& graph, std::span<const Pass> passes,
                       const PipelineOptions& options) {
  if (options.folding_budget == nullptr) {
    CompileBounds bounds = CompileBounds::Of(graph);
    std::optional<MemoryLimit> limit;
    if (!MemoryLimit::IsInForce())
      limit.emplace(bounds.memory_bytes, "optimising");
    PipelineOptions bounded = options;
    bounded.folding_budget = &bounds.folding_work;
    return RunPasses(graph, passes, bounded);
  }
  const std::vector<std::string> disabled = DisabledNames(options);
  for (const Pass& pass : passes) {
    const auto names_it = [&](const std::string& name) {
      return PassKey(name) == "all" || PassKey(name) == PassKey(pass.name);
    };
    if (pass.optional && std::ranges::any_of(disabled, names_it)) continue;
    GE_RETURN_IF_ERROR(
        WithContext(RunPass(graph, pass, options), StrCat("pass ", pass.name)));
  }
  return absl::OkStatus();
}

}  // namespace ge::ir
