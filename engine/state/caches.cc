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
                                      int64_t sequences, int64_t rows,
                                      DeviceMemory* device) {
  Caches caches;
  caches.sequences_ = sequences;
  caches.rows_ = rows;
  caches.device_ = device;
  for (const CacheShape& shape : shapes) {
    const std::vector dims = {sequences, shape.heads, rows, shape.width};
    GE_ASSIGN_OR_RETURN(const int64_t bytes, CountBytes(shape.dtype, dims));
    GE_ASSIGN_OR_RETURN(Buffer memory,
                        device ? device->Allocate(bytes) : MapSparse(bytes));
    caches.caches_.push_back({shape, std::move(memory)});
  }
  return caches;
}

Caches::Planes Caches::PlanesOf(const Cache& cache, int64_t sequence) const {
  const auto& [dtype, heads, width] = cache.shape;
  const int64_t pitch = rows_ * width * ElementSize(dtype);
  return {dtype,
          {cache.memory.data() + sequence * heads * pitch, pitch,
           device_ != nullptr}};
}

Caches::Planes Caches::PlanesOf(const GeTensor& tensor) {
  const Buffer& data = tensor.GetData();
  const int64_t pitch =
      DimsOf(tensor)[2] * DimsOf(tensor)[3] * ElementSize(TypeOf(tensor));
  return {TypeOf(tensor),
          {data.data(), pitch, data.GetDevice().kind != Device::kHost}};
}

const ir::Data& Caches::Views(int64_t first, int64_t count) {
  if (first == first_viewed_ && count == viewed_) return views_;
  viewed_ = 0;
  views_.clear();
  for (const Cache& cache : caches_) {
    const auto& [dtype, heads, width] = cache.shape;
    const ByteRuns runs = PlanesOf(cache, first).runs;
    views_.emplace_back(GeTensor::FromBuffer(
        GeTensorDesc(GeShape({count, heads, rows_, width}), FORMAT_ND, dtype),
        Buffer::Borrow(const_cast<uint8_t*>(runs.first),
                       count * heads * runs.pitch, cache.memory.GetDevice())));
  }
  first_viewed_ = first;
  viewed_ = count;
  return views_;
}

absl::Status Caches::Copy(const Planes& from, const Planes& to, int64_t planes,
                          int64_t elements) const {
  if (!from.runs.on_device && !to.runs.on_device) {
    for (int64_t i = 0; i < planes; ++i) {
      CastElements(from.dtype, from.runs.first + i * from.runs.pitch, to.dtype,
                   const_cast<uint8_t*>(to.runs.first) + i * to.runs.pitch,
                   elements);
    }
    return absl::OkStatus();
  }
  if (from.dtype == to.dtype) {
    return device_->Copy(from.runs, to.runs, planes,
                         elements * ElementSize(to.dtype));
  }
  // The host converts.
  const DataType dtype = from.runs.on_device ? from.dtype : to.dtype;
  GE_ASSIGN_OR_RETURN(const GeTensor between,
                      AllocateTensor(dtype, {1, planes, 1, elements}));
  GE_RETURN_IF_ERROR(Copy(from, PlanesOf(between), planes, elements));
  return Copy(PlanesOf(between), to, planes, elements);
}

absl::Status Caches::CopySequence(const Caches& other, int64_t from, int64_t to,
                                  int64_t length) {
  for (size_t i = 0; i < caches_.size(); ++i) {
    const CacheShape& shape = caches_[i].shape;
    GE_RETURN_IF_ERROR(Copy(other.PlanesOf(other.caches_[i], from),
                            PlanesOf(caches_[i], to), shape.heads,
                            length * shape.width));
  }
  return absl::OkStatus();
}

absl::Status Caches::Read(size_t index, GeTensor& tensor) const {
  const std::vector<int64_t>& dims = DimsOf(tensor);
  return Copy(PlanesOf(caches_[index]), PlanesOf(tensor), dims[0] * dims[1],
              dims[2] * dims[3]);
}

absl::Status Caches::Write(size_t index, const GeTensor& tensor) {
  const std::vector<int64_t>& dims = DimsOf(tensor);
  return Copy(PlanesOf(tensor), PlanesOf(caches_[index]), dims[0] * dims[1],
              dims[2] * dims[3]);
}

}  // namespace ge::engine
