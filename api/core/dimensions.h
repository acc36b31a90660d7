#ifndef GEARSHIFT_API_CORE_DIMENSIONS_H_
#define GEARSHIFT_API_CORE_DIMENSIONS_H_

#include <vector>

#include "base/status.h"
#include "gearshift/gearshift.h"
#include "graph/value_type.h"

// Between the public Dimension and the IR's.
namespace ge::api {

Dimension ToDimension(const ir::Dim& dim);
// Refuses a malformed expression.
absl::StatusOr<ir::Dim> ToDim(const Dimension& dimension);
absl::StatusOr<ir::Dims> ToDims(const std::vector<Dimension>& shape);

// The type of a new input. Also refuses one that no tensor could have.
absl::StatusOr<ir::ValueType> InputType(DataType dtype,
                                        const std::vector<Dimension>& shape);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_DIMENSIONS_H_
