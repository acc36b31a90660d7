#ifndef GEARSHIFT_FORMATS_FLOAT8_RANGE_H_
#define GEARSHIFT_FORMATS_FLOAT8_RANGE_H_

#include <optional>

#include "graph/types.h"

namespace ge {

// The largest finite value of an E4M3 or E5M2 float. Nothing for other types.
inline std::optional<double> LargestFloat8(DataType type) {
  switch (type) {
    case DT_FLOAT8_E4M3FN:
      return 448;
    case DT_FLOAT8_E4M3FNUZ:
      return 240;
    case DT_FLOAT8_E5M2:
    case DT_FLOAT8_E5M2FNUZ:
      return 57344;
    default:
      return std::nullopt;
  }
}

}  // namespace ge

#endif  // GEARSHIFT_FORMATS_FLOAT8_RANGE_H_
