#ifndef GEARSHIFT_GRAPH_STORED_CONSTANT_H_
#define GEARSHIFT_GRAPH_STORED_CONSTANT_H_

#include <cstdint>
#include <memory>

#include "base/mapped_file.h"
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
  // If set, gives the bytes in their file, at any alignment.
  Constant::Loader view;
  // Set if what `load` gives stays in this file.
  std::shared_ptr<const MappedFile> mapped_in;
};
using ConstantSourcePtr = std::shared_ptr<const ConstantSource>;

ConstantPtr OpenConstant(GeTensorDesc desc, ConstantSourcePtr source);
// From a new source. With an empty `load`, the constant has no data.
ConstantPtr OpenConstant(GeTensorDesc desc, Constant::Loader load);

// Null unless OpenConstant() made `constant`.
ConstantSourcePtr SourceOf(const ConstantPtr& constant);

// The data for a caller that passes over it once and keeps none of it. It may
// lie at any alignment, and is not copied out of its file if that can be
// helped.
absl::StatusOr<Buffer> PeekAt(const ConstantPtr& constant);
// Fails if the file has been written to, so that what the caller has read
// through PeekAt() may be a mixture.
absl::Status ConfirmPeek(const ConstantPtr& constant);

}  // namespace ge::ir

#endif  // GEARSHIFT_GRAPH_STORED_CONSTANT_H_
