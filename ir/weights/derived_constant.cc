#include "ir/weights/derived_constant.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>

#include "graph/host_tensor.h"
#include "graph/stored_constant.h"
#include "ir/passes/bounds.h"

namespace ge::ir {
namespace {

template <int64_t kSize>
void TransposeElements(int64_t rows, int64_t columns, const uint8_t* from,
                       uint8_t* to) {
  constexpr int64_t kBand = 64 / kSize;  // The rows that fill a cache line.
  for (int64_t first = 0; first < rows; first += kBand) {
    const int64_t end = std::min(first + kBand, rows);
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = first; row < end; ++row) {
        std::memcpy(to + (column * rows + row) * kSize,
                    from + (row * columns + column) * kSize, kSize);
      }
    }
  }
}

}  // namespace

bool IsPlainData(const ConstantPtr& constant) {
  return constant && constant->has_data() &&
         !FromDesc(constant->desc()).storage;
}

const void* IdentityOf(const ConstantPtr& constant) {
  if (const ConstantSourcePtr source = SourceOf(constant)) return source.get();
  return constant.get();
}

absl::StatusOr<Buffer> PeekAtAll(const ConstantPtr& constant) {
  GE_ASSIGN_OR_RETURN(Buffer data, PeekAt(constant));
  if (std::cmp_equal(data.size(), ByteCount(*constant))) return data;
  return DataLoss("expected ", ByteCount(*constant), " bytes, got ",
                  data.size());
}

ConstantPtr DeriveConstant(ConstantPtr from, DataType dtype,
                           std::vector<int64_t> dims, Derivation derive) {
  GeTensorDesc desc(GeShape(dims), FORMAT_ND, dtype);
  auto load = [from = std::move(from), dtype, dims = std::move(dims),
               derive = std::move(derive)]() -> absl::StatusOr<Buffer> {
    GE_ASSIGN_OR_RETURN(const Buffer given, PeekAtAll(from));
    GE_ASSIGN_OR_RETURN(GeTensor derived, AllocateTensor(dtype, dims));
    derive(given.data(), derived.MutableData().data());
    return derived.GetData();
  };
  return OpenConstant(std::move(desc), std::move(load));
}

ConstantPtr DeriveTransposed(ConstantPtr matrix) {
  const DataType dtype = matrix->desc().GetDataType();
  const int64_t rows = matrix->desc().dims()[0];
  const int64_t columns = matrix->desc().dims()[1];
  const int64_t size = ElementSize(dtype);
  const auto transpose = size == 1   ? TransposeElements<1>
                         : size == 2 ? TransposeElements<2>
                         : size == 4 ? TransposeElements<4>
                                     : TransposeElements<8>;
  return DeriveConstant(std::move(matrix), dtype, {columns, rows},
                        std::bind_front(transpose, rows, columns));
}

std::vector<ConstantPtr> DeriveParts(const ConstantPtr& whole) {
  struct Reading {
    ProcessMutex mutex;
    std::optional<Buffer> data;
  };
  const auto reading = std::make_shared<Reading>();
  const std::vector<int64_t>& dims = whole->desc().dims();
  const GeTensorDesc desc(GeShape(std::vector(dims.begin() + 1, dims.end())),
                          FORMAT_ND, whole->desc().GetDataType());
  std::vector<ConstantPtr> parts;
  for (int64_t i = 0; i < dims[0]; ++i) {
    const auto load = [=, count = dims[0]]() -> absl::StatusOr<Buffer> {
      const std::scoped_lock lock(reading->mutex);
      if (!reading->data) {
        GE_ASSIGN_OR_RETURN(reading->data, PeekAtAll(whole));
      }
      const size_t size = reading->data->size() / count;
      Buffer part = Buffer::CopyFrom(reading->data->data() + i * size, size);
      if (i + 1 == count) reading->data.reset();
      return part;
    };
    parts.push_back(OpenConstant(desc, load));
  }
  return parts;
}

}  // namespace ge::ir
