#ifndef GEARSHIFT_BASE_PCH_COMMON_H_
#define GEARSHIFT_BASE_PCH_COMMON_H_

// Precompiled, which saves a second in each unit. No file may count on it: lint
// reads each without it.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

#endif  // GEARSHIFT_BASE_PCH_COMMON_H_
