#ifndef GEARSHIFT_IR_GE_FILE_MODEL_MESSAGE_H_
#define GEARSHIFT_IR_GE_FILE_MODEL_MESSAGE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_bytes.h"
#include "base/status.h"
#include "graph/graph.h"
#include "ir/ge_file/compilation.h"
#include "ir/ge_file/weight_source.h"  // IWYU pragma: export

// Between a graph and the Model message of proto/gearshift_ir.proto.
namespace ge::ir {

struct EncodedModel {
  // A weight at an offset in the file's data.
  struct Piece {
    int64_t offset;
    ConstantPtr weight;
  };

  std::string message;
  std::vector<Piece> pieces;  // By offset.
  int64_t data_size = 0;
};

// A loaded file that holds a compilation. The sources of its weights own this.
struct CompiledFile {
  std::string message;
  FileBytes data;
  std::string target;
  uint64_t fingerprint = 0;  // Of its graph, as loaded.
};

// For graphs that have passed Verify(). `compilation` may be null.
absl::StatusOr<EncodedModel> EncodeModel(const Graph& graph,
                                         const Compilation* compilation);

// Changes with any edit to a graph whose weights all come from a CompiledFile.
// Reads no weight, and means nothing to another process.
uint64_t Fingerprint(const Graph& graph);

// The graph is not yet verified.
absl::StatusOr<Graph> DecodeModel(std::string_view message,
                                  const FileBytes& data);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_GE_FILE_MODEL_MESSAGE_H_
