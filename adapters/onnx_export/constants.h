#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_CONSTANTS_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_CONSTANTS_H_

#include <cstdint>
#include <map>

#include "base/status.h"
#include "graph/constant.h"
#include "graph/graph.h"

// Reading and folding constants without keeping their data in memory.
namespace ge::onnx_export {

// The data in its logical layout. A constant in a file stays there.
absl::StatusOr<GeTensor> ReadOnce(const ir::ConstantPtr& constant);

// The size of that data as ONNX packs it. It is 0 for strings.
int64_t FileBytesOf(const ir::Constant& constant);

// Whether `value` is a float32 number that is given the type float16 only to
// match another operand, and is too large or too small for that type.
bool IsOutOfHalfRange(const ir::Value* value);

// Replaces by constants what importers and lowerings compute from constants on
// the way to a result. Those values have no names; the model's own are left.
class HelperFolder {
 public:
  // Removes `node` if it can be folded, and that does not enlarge the file.
  void Fold(ir::Node& node, ir::Graph& graph);

 private:
  // For a large result: a constant that is computed whenever it is read, or
  // null.
  ir::ConstantPtr Defer(const ir::Node& node);

  // How many deferred steps lie behind each such constant.
  std::map<ir::ConstantPtr, int> depths_;
};

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_CONSTANTS_H_
