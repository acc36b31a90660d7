#ifndef GEARSHIFT_UNITTEST_ENGINE_CPU_SEARCH_SEARCH_TESTING_H_
#define GEARSHIFT_UNITTEST_ENGINE_CPU_SEARCH_SEARCH_TESTING_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "unittest/engine/engine_testing.h"  // IWYU pragma: export

namespace ge::engine {

// A tensor whose element i is element(i), cast to `dtype`.
GeTensor Tabulate(DataType dtype, const std::vector<int64_t>& dims,
                  const std::function<double(int64_t)>& element);

// Gives numbers from -`range` to `range`, the same for the same seed.
std::function<double(int64_t)> Noise(double range, uint64_t seed = 1);

// Like ExpectMatchesReference(), on the given inputs. They are called a, b, c
// and so on, and `nodes` does not declare them.
void ExpectMatchesOn(const ir::Data& inputs, std::string_view nodes,
                     std::string_view kernel, double tolerance = 0);

}  // namespace ge::engine

#endif  // GEARSHIFT_UNITTEST_ENGINE_CPU_SEARCH_SEARCH_TESTING_H_
