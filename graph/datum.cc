#include "graph/datum.h"

#include <atomic>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <utility>

namespace ge::ir {
namespace {

// Reads a little-endian integer of any of our widths.
Dim ReadInteger(DataType dtype, const uint8_t* element) {
  uint64_t bits = 0;
  std::memcpy(&bits, element, ElementSize(dtype));
  const int unused = 64 - BitWidth(dtype);
  bits <<= unused;
  if (dtype == DT_BOOL) return bits != 0 ? 1 : 0;
  if (!IsUnsigned(dtype)) return static_cast<int64_t>(bits) >> unused;
  const auto value = static_cast<int64_t>(bits >> unused);
  return value >= 0 ? Dim(value) : Dim();
}

}  // namespace

Datum::Datum(Sequence sequence)
    : held_(std::make_shared<Sequence>(std::move(sequence))) {}

Sequence& Datum::mutable_sequence() {
  auto& shared = std::get<Shared>(held_);
  if (shared.use_count() > 1) shared = std::make_shared<Sequence>(*shared);
  // Orders our writes after the reads of a thread that has just let go of it.
  std::atomic_thread_fence(std::memory_order_acquire);
  return *shared;
}

int64_t Datum::count() const {
  return std::reduce(dims().begin(), dims().end(), int64_t{1},
                     std::multiplies());
}

ValueType ExactType(const Datum& datum) {
  if (!datum.has_value()) return {.is_optional = true};
  if (datum.is_sequence()) {
    return {.dtype = datum.sequence().dtype, .is_sequence = true};
  }
  ValueType type = FromDesc(datum.tensor().GetTensorDesc());
  const bool integral = IsInteger(type.dtype) || type.dtype == DT_BOOL;
  if (integral && !type.storage && datum.count() <= kMaxTrackedElements) {
    const int64_t size = ElementSize(type.dtype);
    Dims& elements = type.elements.emplace();
    for (int64_t i = 0; i < datum.count(); ++i) {
      elements.push_back(ReadInteger(type.dtype, datum.bytes() + i * size));
    }
  }
  return type;
}

}  // namespace ge::ir
