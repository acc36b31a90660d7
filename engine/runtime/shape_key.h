#ifndef GEARSHIFT_ENGINE_RUNTIME_SHAPE_KEY_H_
#define GEARSHIFT_ENGINE_RUNTIME_SHAPE_KEY_H_

#include <cstdint>
#include <vector>

#include "engine/runtime/lru_cache.h"
#include "graph/graph.h"

namespace ge::engine {

// Identifies the inputs that a plan or a binding was made for. It holds the
// shape of every input, and the contents of the inputs from which other shapes
// are computed.
class ShapeKey {
 public:
  // Keeps the memory, so that a key can be rebuilt without allocating.
  void Clear() { bytes_.clear(); }

  void AddShape(const GeTensor& tensor) {
    const GeTensorDesc& desc = tensor.GetTensorDesc();
    AddDims(desc.dims());
    if (desc.IsOriginShapeInitialized()) AddDims(desc.origin_dims());
  }
  void AddContents(const GeTensor& tensor) {
    Append(tensor.GetData().data(), tensor.GetData().size());
  }

  bool operator==(const ShapeKey&) const = default;

 private:
  void AddDims(const std::vector<int64_t>& dims) {
    bytes_.push_back(static_cast<uint8_t>(dims.size()));
    Append(dims.data(), dims.size() * sizeof(int64_t));
  }
  void Append(const void* start, size_t size) {
    const auto* bytes = static_cast<const uint8_t*>(start);
    bytes_.insert(bytes_.end(), bytes, bytes + size);
  }

  std::vector<uint8_t> bytes_;
};

// How many sets of input shapes a session remembers for a stage or partition.
// It is an estimate that keeps the linear search short. Shapes that were
// forgotten are only bound again.
inline constexpr size_t kRememberedShapes = 32;

template <typename Value>
using ShapeCache = LruCache<ShapeKey, Value, kRememberedShapes>;

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_RUNTIME_SHAPE_KEY_H_
