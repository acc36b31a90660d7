#ifndef GEARSHIFT_BASE_NEAREST_H_
#define GEARSHIFT_BASE_NEAREST_H_

#include <span>
#include <string>
#include <string_view>

namespace ge {

// The few of `names` that are most like `wanted`, for an error message, as in
// `the nearest are "Relu", "Elu"`. Letter case does not count.
std::string NearestNames(std::string_view wanted,
                         std::span<const std::string_view> names);

}  // namespace ge

#endif  // GEARSHIFT_BASE_NEAREST_H_
