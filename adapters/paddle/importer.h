#ifndef GEARSHIFT_ADAPTERS_PADDLE_IMPORTER_H_
#define GEARSHIFT_ADAPTERS_PADDLE_IMPORTER_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_bytes.h"
#include "base/status.h"
#include "graph/graph.h"

namespace ge::paddle {

inline constexpr std::string_view kCheckpoint =
    "a Paddle training checkpoint, which holds weights but no program; export "
    "an inference model with paddle.jit.save";

// Whether `bytes` are a Paddle program of any generation.
bool LooksLikeProgram(std::string_view bytes);

// Lowers the program that `file` holds. `path` locates its parameters, and is
// empty if the file came from memory.
absl::StatusOr<ir::Graph> Import(const FileBytes& file,
                                 const std::string& path);

// The paths of the programs in `folder`, sorted. Where it has none, those of
// Paddle's other files, so that loading one says what it is.
std::vector<std::string> FindPrograms(const std::string& folder);

// Words for those of Paddle's files that are no program, to follow "got ".
std::optional<std::string_view> IdentifyOtherFile(std::string_view bytes,
                                                  std::string_view path);

}  // namespace ge::paddle

#endif  // GEARSHIFT_ADAPTERS_PADDLE_IMPORTER_H_
