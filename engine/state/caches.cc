#include "engine/state/caches.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "formats/cast.h"

namespace ge::engine {
namespace {

// Pages that take memory once they are written. Huge ones would take it for
// most of the capacity at the first token.
absl::StatusOr<Buffer> MapSparse(int64_t bytes) {
  const auto size = static_cast<size_t>(std::max<int64_t>(bytes, 1));
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) {
    return ResourceExhausted("cannot reserve ", bytes,
                             " bytes for a cache; give a smaller capacity");
  }
  madvise(memory, size, MADV_NOHUGEPAGE);
  return Buffer::Adopt(static_cast<uint8_t*>(memory), bytes,
                       [size](uint8_t* start) { munmap(start, size); });
}

}  // namespace

absl::StatusOr<Caches> Caches::Create(std::span<const CacheShape> shapes,
                                      int64_t sequences, int64_t capacity) {
  Caches caches;
  caches.sequences_ = sequences;
  caches.capacity_ = capacity;
  for (const CacheShape& shape : shapes) {
    const std::vector dims = {sequences, shape.heads, capacity, shape.width};
    GE_ASSIGN_OR_RETURN(const int64_t bytes, CountBytes(shape.dtype, dims));
    GE_ASSIGN_OR_RETURN(Buffer memory, MapSparse(bytes));
    caches.caches_.push_back({shape, std::move(memory)});
  }
  return caches;
}

const ir::Data& Caches::Views(int64_t first, int64_t count) {
  if (first == first_viewed_ && count == viewed_) return views_;
  viewed_ = 0;
  views_.clear();
  for (auto& [shape, memory] : caches_) {
    views_.emplace_back(GeTensor::FromBuffer(
        GeTensorDesc(GeShape({count, shape.heads, capacity_, shape.width}),
                     FORMAT_ND, shape.dtype),
        Buffer::Borrow(memory.data() + Offset(shape, first * shape.heads),
                       Offset(shape, count * shape.heads))));
  }
  first_viewed_ = first;
  viewed_ = count;
  return views_;
}

void Caches::CopySequence(const Caches& other, int64_t from, int64_t to,
                          int64_t length) {
  for (size_t i = 0; i < caches_.size(); ++i) {
    auto& [shape, memory] = caches_[i];
    for (int64_t head = 0; head < shape.heads; ++head) {
      std::copy_n(other.caches_[i].memory.data() +
                      Offset(shape, from * shape.heads + head),
                  length * shape.width * ElementSize(shape.dtype),
                  memory.data() + Offset(shape, to * shape.heads + head));
    }
  }
}

void Caches::Read(size_t index, GeTensor& tensor) const {
  const auto& [shape, memory] = caches_[index];
  const int64_t count = DimsOf(tensor)[2] * shape.width;
  const int64_t bytes = count * ElementSize(TypeOf(tensor));
  for (int64_t plane = 0; plane < DimsOf(tensor)[0] * shape.heads; ++plane) {
    CastElements(shape.dtype, memory.data() + Offset(shape, plane),
                 TypeOf(tensor), tensor.MutableData().data() + plane * bytes,
                 count);
  }
}

void Caches::Write(size_t index, const GeTensor& tensor) {
  auto& [shape, memory] = caches_[index];
  const int64_t count = DimsOf(tensor)[2] * shape.width;
  const int64_t bytes = count * ElementSize(TypeOf(tensor));
  for (int64_t plane = 0; plane < DimsOf(tensor)[0] * shape.heads; ++plane) {
    CastElements(TypeOf(tensor), tensor.GetData().data() + plane * bytes,
                 shape.dtype, memory.data() + Offset(shape, plane), count);
  }
}

}  // namespace ge::engine
