#include "api/cli/edit_flags.h"

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "adapters/model_file.h"
#include "api/cli/flags.h"
#include "api/core/graphs.h"
#include "ir/edit/extract.h"
#include "ir/edit/join.h"
#include "ir/edit/names.h"
#include "ir/edit/with_shapes.h"

namespace ge::cli {
namespace {

using Pairs = std::map<std::string, std::string>;

// Cuts each text at its last '='.
absl::StatusOr<Pairs> ReadPairs(std::string_view flag, std::string_view form,
                                const std::vector<std::string>& texts) {
  Pairs pairs;
  for (const std::string& text : texts) {
    const size_t cut = text.rfind('=');
    if (cut == std::string::npos || cut == 0) {
      return UsageError(StrCat(flag, " ", Quoted(text), ": expected ", form));
    }
    if (!pairs.emplace(text.substr(0, cut), text.substr(cut + 1)).second) {
      return UsageError(
          StrCat(flag, ": ", Quoted(text.substr(0, cut)), " is given twice"));
    }
  }
  return pairs;
}

// What ParseShape() reads, or "batch,3,?,?". A name may hold an x, so only
// commas divide a shape that has one.
absl::StatusOr<ir::Dims> ParseDims(std::string_view text) {
  if (const auto extents = ParseShape(text); extents.ok()) {
    return ir::ToDims(*extents);
  }
  if (text.starts_with('[') && text.ends_with(']')) {
    text = text.substr(1, text.size() - 2);
  }
  ir::Dims dims;
  for (absl::string_view item : absl::StrSplit(ToAbsl(text), ',')) {
    item = absl::StripAsciiWhitespace(item);
    if (int64_t extent = 0; absl::SimpleAtoi(item, &extent) && extent >= -1) {
      dims.push_back(extent < 0 ? ir::Dim() : ir::Dim(extent));
    } else if (item == "?") {
      dims.emplace_back();
    } else if (!item.empty() &&
               (absl::ascii_isalpha(item[0]) || item[0] == '_')) {
      dims.push_back(ir::Dim::Symbol(std::string(item)));
    } else {
      return UsageError(
          StrCat("--shape: expected a shape such as batch,3,224,224, got ",
                 Quoted(text)));
    }
  }
  return dims;
}

}  // namespace

void EditFlags::Declare(Options& options) {
  const auto list = [&](const char* names, std::vector<std::string>& target,
                        const char* help) {
    options.push_back({names, &target, "A,B", help, false, true});
  };
  options.push_back({"--shape", &shapes_, "INPUT=batch,3,224,224",
                     "Fix, free or change the dimensions of an input"});
  list("--inputs", inputs_, "Keep only the part that starts at these values");
  list("--outputs", outputs_, "Keep only the part that ends at these values");
  options.push_back(
      {"--prepend", &prepend_, "MODEL", "Put this model in front"});
  options.push_back({"--append", &append_, "MODEL", "Put this model behind"});
  options.push_back({"--link", &links_, "INPUT=OUTPUT",
                     "The output of the earlier model that feeds this input"});
  options.push_back({"--rename", &renames_, "OLD=NEW",
                     "Rename an input, an output, a value or a node"});
  list("--passes", passes_, "Run these passes; default stands for all");
}

absl::StatusOr<ir::Graph> EditFlags::Join(ir::Graph graph) const {
  GE_ASSIGN_OR_RETURN(const Pairs links,
                      ReadPairs("--link", "INPUT=OUTPUT", links_));
  if (!links.empty() && prepend_.empty() == append_.empty()) {
    return UsageError("--link needs one of --prepend and --append");
  }
  if (!prepend_.empty()) {
    GE_ASSIGN_OR_RETURN(const ir::Graph first, LoadModel(prepend_));
    GE_ASSIGN_OR_RETURN(graph, ir::Join(first, graph, links));
  }
  if (append_.empty()) return graph;
  GE_ASSIGN_OR_RETURN(const ir::Graph last, LoadModel(append_));
  return ir::Join(graph, last, links);
}

absl::StatusOr<ir::Graph> EditFlags::Apply(ir::Graph graph) const {
  GE_ASSIGN_OR_RETURN(const Pairs texts,
                      ReadPairs("--shape", "INPUT=SHAPE", shapes_));
  GE_ASSIGN_OR_RETURN(const Pairs names,
                      ReadPairs("--rename", "OLD=NEW", renames_));
  ir::NamedShapes shapes;
  for (const auto& [name, text] : texts) {
    GE_ASSIGN_OR_RETURN(shapes[name], ParseDims(text));
  }
  if (!shapes.empty()) {
    GE_ASSIGN_OR_RETURN(graph, ir::WithShapes(graph, shapes));
  }
  if (!inputs_.empty() || !outputs_.empty()) {
    GE_ASSIGN_OR_RETURN(graph, ir::Extract(graph, inputs_, outputs_));
  }
  GE_ASSIGN_OR_RETURN(graph, Join(std::move(graph)));
  if (!names.empty()) {
    GE_ASSIGN_OR_RETURN(graph, ir::Rename(graph, names));
  }
  if (passes_.empty()) return graph;
  return api::ApplyPasses(graph, passes_);
}

}  // namespace ge::cli
