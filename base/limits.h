#ifndef GEARSHIFT_BASE_LIMITS_H_
#define GEARSHIFT_BASE_LIMITS_H_

#include <cstdint>

// Bounds on what is accepted from files and callers, far above real models.
// docs/limits.md lists them.
namespace ge {

inline constexpr int kMaxRank = 32;
inline constexpr int64_t kMaxElements = int64_t{1} << 40;
inline constexpr int64_t kMaxNodes = 10'000'000;
inline constexpr int kMaxGraphNesting = 32;
// Of one node.
inline constexpr int64_t kMaxResults = 65536;
inline constexpr int kMaxThreads = 4096;
// Of all that a model file holds in a shortened form, such as sparse tensors.
inline constexpr int64_t kMaxExpandedBytes = int64_t{1} << 30;

}  // namespace ge

#endif  // GEARSHIFT_BASE_LIMITS_H_
