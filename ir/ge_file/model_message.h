#ifndef GEARSHIFT_IR_GE_FILE_MODEL_MESSAGE_H_
#define GEARSHIFT_IR_GE_FILE_MODEL_MESSAGE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/mapped_file.h"
#include "base/status.h"
#include "graph/graph.h"
#include "ir/ge_file/compilation.h"

// Between a graph and the Model message of proto/gearshift_ir.proto.
namespace ge::ir {

struct EncodedModel {
  // Bytes at an offset in the file's data.
  struct Piece {
    std::string_view bytes() const {
      return {reinterpret_cast<const char*>(data.data()), data.size()};
    }

    int64_t offset;
    ConstantPtr weight;
    Buffer data;  // From PeekAt().
  };

  std::string message;
  std::vector<Piece> pieces;  // By offset.
  int64_t data_size = 0;
};

// A loaded file that holds a compilation. The sources of its weights own this.
struct CompiledFile {
  std::shared_ptr<const MappedFile> file;
  std::string_view message;
  std::string_view data;
  std::string target;
  uint64_t fingerprint = 0;  // Of its graph, as loaded.
};

// For graphs that have passed Verify(). `compilation` may be null.
absl::StatusOr<EncodedModel> EncodeModel(const Graph& graph,
                                         const Compilation* compilation);

// Changes with any edit to a graph whose weights all come from a CompiledFile.
// Reads no weight, and means nothing to another process.
uint64_t Fingerprint(const Graph& graph);

// `data` lies in `file`. The graph is not yet verified.
absl::StatusOr<Graph> DecodeModel(std::string_view message,
                                  std::string_view data,
                                  std::shared_ptr<const MappedFile> file);

uint64_t Checksum(std::string_view bytes);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_GE_FILE_MODEL_MESSAGE_H_
