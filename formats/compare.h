#ifndef GEARSHIFT_FORMATS_COMPARE_H_
#define GEARSHIFT_FORMATS_COMPARE_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "graph/ge_tensor.h"

// Summing up and comparing the values of host tensors. A
// complex number counts as two values. Strings have no statistics, and the
// error between two that differ is infinite.
namespace ge {

struct Statistics {
  int64_t nans = 0;
  int64_t infinities = 0;
  int64_t zeros = 0;
  // Of the finite values; NaN if there are none.
  double min = 0;
  double max = 0;
  double mean = 0;
  double deviation = 0;
};

absl::StatusOr<Statistics> ComputeStatistics(const GeTensor& tensor);

// Allows |actual - expected| <= absolute + relative * |expected|.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

// NaN equals NaN and an infinity itself; against anything else their error is
// infinite. The error between two integers is exact, whatever their size.
struct Comparison {
  int64_t count = 0;
  int64_t mismatches = 0;  // Values outside the tolerance.
  double max_error = 0;
  int64_t max_error_position = 0;  // The element's, in row-major order.
  // These two leave out values that are not finite.
  double relative_l2_error = 0;
  double cosine_similarity = 1;
};

// The shapes must be equal. The types may differ, unless just one is complex.
absl::StatusOr<Comparison> CompareTensors(const GeTensor& actual,
                                          const GeTensor& expected,
                                          Tolerance tolerance = {});

// The index of a row-major position.
std::vector<int64_t> IndexOfPosition(int64_t position,
                                     std::span<const int64_t> dims);

// An element of a readable tensor, in the fewest digits that tell it apart.
std::string FormatElement(const GeTensor& tensor, int64_t position);

}  // namespace ge

#endif  // GEARSHIFT_FORMATS_COMPARE_H_
