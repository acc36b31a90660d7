#ifndef GEARSHIFT_ENGINE_STATE_CACHES_H_
#define GEARSHIFT_ENGINE_STATE_CACHES_H_

#include <cstdint>
#include <span>
#include <vector>

#include "base/status.h"
#include "graph/datum.h"

namespace ge::engine {

// One cache is a tensor of [sequences, heads, capacity, width].
struct CacheShape {
  DataType dtype;
  int64_t heads;
  int64_t width;
};

// The keys and values that runs write in place. Each cache has addresses for
// its whole capacity, but takes memory only for the rows that were written.
class Caches {
 public:
  Caches() = default;
  static absl::StatusOr<Caches> Create(std::span<const CacheShape> shapes,
                                       int64_t sequences, int64_t capacity);

  int64_t sequences() const { return sequences_; }

  // Each cache, for `count` sequences from `first` on. Asking for the same
  // again allocates nothing.
  const ir::Data& Views(int64_t first, int64_t count);

  // Copies the first `length` rows of a sequence of `other`, which has the same
  // shapes and may be this object.
  void CopySequence(const Caches& other, int64_t from, int64_t to,
                    int64_t length);
  // These two copy the start of a cache to or from a plain tensor of any float
  // type, whose shape says how many sequences and rows there are.
  void Read(size_t index, GeTensor& tensor) const;
  void Write(size_t index, const GeTensor& tensor);

 private:
  struct Cache {
    CacheShape shape;
    Buffer memory;
  };

  // `plane` counts the heads of all sequences.
  int64_t Offset(const CacheShape& shape, int64_t plane) const {
    return plane * capacity_ * shape.width * ElementSize(shape.dtype);
  }

  std::vector<Cache> caches_;
  int64_t sequences_ = 0;
  int64_t capacity_ = 0;
  ir::Data views_;
  int64_t first_viewed_ = 0;
  int64_t viewed_ = 0;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_CACHES_H_
