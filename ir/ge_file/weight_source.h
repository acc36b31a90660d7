#ifndef GEARSHIFT_IR_GE_FILE_WEIGHT_SOURCE_H_
#define GEARSHIFT_IR_GE_FILE_WEIGHT_SOURCE_H_

#include <cstdint>
#include <string_view>

#include "base/file_bytes.h"
#include "graph/stored_constant.h"
#include "graph/value_type.h"

namespace ge::ir {

// Shape rules read constants this small, so they are copied at once.
inline constexpr uint64_t kMaxEagerBytes =
    kMaxTrackedElements * sizeof(int64_t);

// The hash that .ge files keep of their graph and of each weight.
uint64_t Checksum(std::string_view bytes);

// For a weight of a .ge file. Each read is checked against `checksum`.
ConstantSource WeightSource(const FileBytes& bytes, uint64_t checksum);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_GE_FILE_WEIGHT_SOURCE_H_
