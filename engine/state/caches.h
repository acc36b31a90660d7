#ifndef GEARSHIFT_ENGINE_STATE_CACHES_H_
#define GEARSHIFT_ENGINE_STATE_CACHES_H_

#include <cstdint>
#include <span>
#include <vector>

#include "base/status.h"
#include "engine/state/device_memory.h"
#include "graph/datum.h"

namespace ge::engine {

// One cache is a tensor of [sequences, heads, rows, width].
struct CacheShape {
  DataType dtype;
  int64_t heads;
  int64_t width;
};

// The keys and values that runs write in place. On the host, each cache has
// addresses for all its rows, but takes memory only for those that were
// written.
class Caches {
 public:
  Caches() = default;
  // They are on the host if `device` is null. Otherwise it must outlive them.
  static absl::StatusOr<Caches> Create(std::span<const CacheShape> shapes,
                                       int64_t sequences, int64_t rows,
                                       DeviceMemory* device);

  int64_t sequences() const { return sequences_; }
  int64_t rows() const { return rows_; }

  // Each cache, for `count` sequences from `first` on. Asking for the same
  // again allocates nothing.
  const ir::Data& Views(int64_t first, int64_t count);

  // Copies the first `length` rows of a sequence of `other`, which has the same
  // shapes, lies in the same memory, and may be this object.
  absl::Status CopySequence(const Caches& other, int64_t from, int64_t to,
                            int64_t length);
  // These two copy the start of a cache to or from a plain tensor of any float
  // type, whose shape says how many sequences and rows there are. One that is
  // on the device must have the cache's type.
  absl::Status Read(size_t index, GeTensor& tensor) const;
  absl::Status Write(size_t index, const GeTensor& tensor);

 private:
  struct Cache {
    CacheShape shape;
    Buffer memory;
  };
  // The heads of a cache or a tensor, from some sequence on.
  struct Planes {
    DataType dtype;
    ByteRuns runs;
  };

  Planes PlanesOf(const Cache& cache, int64_t sequence = 0) const;
  static Planes PlanesOf(const GeTensor& tensor);
  absl::Status Copy(const Planes& from, const Planes& to, int64_t planes,
                    int64_t elements) const;

  std::vector<Cache> caches_;
  int64_t sequences_ = 0;
  int64_t rows_ = 0;
  DeviceMemory* device_ = nullptr;
  ir::Data views_;
  int64_t first_viewed_ = 0;
  int64_t viewed_ = 0;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_CACHES_H_
