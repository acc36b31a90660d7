#ifndef GEARSHIFT_IR_GE_FILE_H_
#define GEARSHIFT_IR_GE_FILE_H_

#include <string>
#include <string_view>

#include "base/file_bytes.h"
#include "base/status.h"
#include "graph/graph.h"

// .ge files: one message of proto/gearshift_ir.proto, described in docs/ir.md.
namespace ge::ir {

// The newest version that LoadGeFile reads, and the one that files are saved
// in.
inline constexpr int kGeFileVersion = 2;

// Whether `bytes` start as a .ge file does.
bool LooksLikeGeFile(std::string_view bytes);

// Infers the types and verifies the graph. Its constants keep `file` open, and
// are read and checked against their checksums on first use.
absl::StatusOr<Graph> LoadGeFile(const FileBytes& file);

// The same graph always gives the same bytes. A failure leaves whatever was at
// `path`.
absl::Status SaveGeFile(const Graph& graph, const std::string& path);

// Fails if a weight is damaged. The text form would leave out its data.
absl::Status CheckWeights(const Graph& graph);

// Saves a .ge or a .getxt file, as the extension of `path` says.
absl::Status SaveGraph(const Graph& graph, const std::string& path);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_GE_FILE_H_
