#ifndef GEARSHIFT_FORMATS_SCALAR_CAST_H_
#define GEARSHIFT_FORMATS_SCALAR_CAST_H_

#include <cstdint>

#include "graph/types.h"

namespace ge {

// CastElements for every pair of types, an element at a time. It defines the
// results that the vectorised casts must match.
void ScalarCast(DataType from, const void* source, DataType to, void* target,
                int64_t count);

}  // namespace ge

#endif  // GEARSHIFT_FORMATS_SCALAR_CAST_H_
