#ifndef GEARSHIFT_FORMATS_CAST_H_
#define GEARSHIFT_FORMATS_CAST_H_

#include <cstdint>

#include "base/processor.h"
#include "base/status.h"
#include "graph/ge_tensor.h"
#include "graph/types.h"

// Casts between any two of NumericTypes(), as NumPy and ml_dtypes define them:
//   to a float     rounds once, to nearest with ties to even. Overflow gives
//                  infinity, or NaN in a type without one, or else saturates.
//   to an integer  wraps an integer; truncates and saturates a float, NaN to 0.
//   to bool        tells whether the value is not zero.
//   from complex   drops the imaginary part, except to bool.
namespace ge {

absl::Status CheckCastable(DataType from, DataType to);

// The types must be castable. The arrays may have any alignment, and must not
// overlap.
void CastElements(DataType from, const void* source, DataType to, void* target,
                  int64_t count, Isa isa = DefaultIsa());

// Keeps the rest of the descriptor. Shares the data if it has that type
// already.
absl::StatusOr<GeTensor> CastTensor(const GeTensor& tensor, DataType to);

}  // namespace ge

#endif  // GEARSHIFT_FORMATS_CAST_H_
