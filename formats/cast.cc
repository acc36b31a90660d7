#include "formats/cast.h"

#include <cstdint>
#include <utility>

#include "formats/scalar_cast.h"
#include "formats/vector_cast.h"
#include "graph/data_type.h"
#include "graph/host_tensor.h"

namespace ge {

absl::Status CheckCastable(DataType from, DataType to) {
  if (ElementSize(from) == 0 || ElementSize(to) == 0) {
    return Unimplemented("cannot cast ", from, " to ", to,
                         ": both types must be numeric");
  }
  return absl::OkStatus();
}

void CastElements(DataType from, const void* source, DataType to, void* target,
                  int64_t count, Isa isa) {
  const int64_t done = VectorCast(from, source, to, target, count, isa);
  if (done == count) return;
  if (done > 0) {
    source = static_cast<const char*>(source) + (done * ElementSize(from));
    target = static_cast<char*>(target) + (done * ElementSize(to));
  }
  ScalarCast(from, source, to, target, count - done);
}

absl::StatusOr<GeTensor> CastTensor(const GeTensor& tensor, DataType to) {
  const DataType from = TypeOf(tensor);
  GE_RETURN_IF_ERROR(CheckCastable(from, to));
  GE_RETURN_IF_ERROR(CheckReadable(tensor));
  GeTensorDesc desc = tensor.GetTensorDesc();
  const Buffer& source = tensor.GetData();
  if (from == to) return GeTensor::FromBuffer(std::move(desc), source);

  GE_ASSIGN_OR_RETURN(GeTensor result, AllocateTensor(to, desc.dims()));
  Buffer& target = result.MutableData();
  CastElements(from, source.data(), to, target.data(),
               desc.MutableShape().GetElementCount());
  desc.SetDataType(to);
  if (desc.GetSize() != 0) desc.SetSize(static_cast<int64_t>(target.size()));
  result.MutableTensorDesc() = std::move(desc);
  return result;
}

}  // namespace ge
