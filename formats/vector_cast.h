#ifndef GEARSHIFT_FORMATS_VECTOR_CAST_H_
#define GEARSHIFT_FORMATS_VECTOR_CAST_H_

#include <cstdint>

#include "base/isa.h"
#include "graph/types.h"

namespace ge {

// Casts as many of the first elements as fill whole blocks of vectors, exactly
// as ScalarCast does, and returns their count. That is 0 for a pair of types
// that has no SIMD code.
int64_t VectorCast(DataType from, const void* source, DataType to, void* target,
                   int64_t count, Isa isa);

}  // namespace ge

#endif  // GEARSHIFT_FORMATS_VECTOR_CAST_H_
