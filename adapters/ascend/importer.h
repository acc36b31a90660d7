#ifndef GEARSHIFT_ADAPTERS_ASCEND_IMPORTER_H_
#define GEARSHIFT_ADAPTERS_ASCEND_IMPORTER_H_

#include <string>
#include <string_view>

#include "adapters/node_context.h"
#include "base/file_bytes.h"
#include "base/status.h"
#include "graph/graph.h"

// The files of Ascend's GraphEngine, described in docs/ascend.md.
namespace ge::ascend {

// Whether `bytes` start as a binary ModelDef, a text dump or an .om file does.
bool LooksLikeModel(std::string_view bytes);

// `path` is where external weights are looked for, and is empty for a file in
// memory. Values are in their logical (origin) form: only the graph's inputs
// and outputs, and the results of opaque nodes, keep a storage form.
absl::StatusOr<ir::Graph> Import(const FileBytes& file,
                                 const std::string& path);

// Takes from the descriptors what the operator does not tell: the float type
// that a compiled kernel gives, and a shape that rests on a missing weight.
absl::Status Conform(const ForeignNode& node, ir::Values& results,
                     ir::Graph& graph);

}  // namespace ge::ascend

#endif  // GEARSHIFT_ADAPTERS_ASCEND_IMPORTER_H_
