#ifndef GEARSHIFT_GRAPH_STORED_CONSTANT_H_
#define GEARSHIFT_GRAPH_STORED_CONSTANT_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "base/file_bytes.h"
#include "graph/constant.h"

// Constants whose bytes stay in a file. A Constant keeps its data once it has
// been read, so whoever needs that only for a while opens one of their own.
namespace ge::ir {

struct CompiledFile;  // ir/ge_file/model_message.h

struct ConstantSource {
  // Runs once for each constant that is opened, on any thread.
  Constant::Loader load;
  // Set for weight `number` of a .ge file that holds a compilation.
  std::shared_ptr<const CompiledFile> compiled_file;
  int64_t number = 0;
  // If set, does what `load` does in memory of the caller's.
  std::function<absl::Status(uint8_t* target)> load_into;
  // Empty unless what `load` gives is a view of these bytes.
  FileBytes shared_with;
};
using ConstantSourcePtr = std::shared_ptr<const ConstantSource>;

ConstantPtr OpenConstant(GeTensorDesc desc, ConstantSourcePtr source);
// From a new source. With an empty `load`, the constant has no data.
ConstantPtr OpenConstant(GeTensorDesc desc, Constant::Loader load);

// Null unless OpenConstant() made `constant`.
ConstantSourcePtr SourceOf(const ConstantPtr& constant);

// The data for a caller that passes over it once. Unlike Constant::tensor(),
// this reads a stored constant anew and leaves none of it in memory.
absl::StatusOr<Buffer> PeekAt(const ConstantPtr& constant);

}  // namespace ge::ir

#endif  // GEARSHIFT_GRAPH_STORED_CONSTANT_H_
