#ifndef GEARSHIFT_UNITTEST_STATUS_MATCHERS_H_
#define GEARSHIFT_UNITTEST_STATUS_MATCHERS_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "base/status.h"

namespace ge {

inline const absl::Status& StatusOf(const absl::Status& status) {
  return status;
}
template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Matches an error, plain or in a StatusOr, whose message holds `text`.
MATCHER_P(FailsWith, text, "fails with \"" + std::string(text) + "\"") {
  const absl::Status& status = StatusOf(arg);
  *result_listener << "the status is " << status;
  return !status.ok() &&
         std::string(status.message()).find(text) != std::string::npos;
}

}  // namespace ge

#define EXPECT_OK(...) EXPECT_EQ(::ge::StatusOf(__VA_ARGS__), absl::OkStatus())
#define ASSERT_OK(...) ASSERT_EQ(::ge::StatusOf(__VA_ARGS__), absl::OkStatus())
#define ASSERT_OK_AND_ASSIGN(target, ...)               \
  auto GE_CONCAT(ge_result_, __LINE__) = (__VA_ARGS__); \
  ASSERT_OK(GE_CONCAT(ge_result_, __LINE__));           \
  target = *std::move(GE_CONCAT(ge_result_, __LINE__))

#endif  // GEARSHIFT_UNITTEST_STATUS_MATCHERS_H_
