#ifndef GEARSHIFT_API_C_ATTRIBUTES_H_
#define GEARSHIFT_API_C_ATTRIBUTES_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "api/c/border.h"

// The arguments that builders and editors share.
namespace ge::api {

absl::StatusOr<std::vector<Attribute>> ReadAttributes(
    const GsAttribute* attributes, size_t count);
absl::StatusOr<std::vector<Value>> ReadValues(const char* name,
                                              const GsValue* values,
                                              size_t count);
absl::StatusOr<std::vector<Dimension>> ReadDimensions(
    const GsNamedShape& shape);

}  // namespace ge::api

#endif  // GEARSHIFT_API_C_ATTRIBUTES_H_
