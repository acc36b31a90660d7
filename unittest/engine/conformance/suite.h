#ifndef GEARSHIFT_UNITTEST_ENGINE_CONFORMANCE_SUITE_H_
#define GEARSHIFT_UNITTEST_ENGINE_CONFORMANCE_SUITE_H_

#include <gtest/gtest.h>

#include <functional>
#include <ostream>
#include <set>
#include <string>
#include <tuple>

#include "engine/kernel/options.h"
#include "unittest/engine/conformance/cases.h"

// Runs every case on an executor, against the reference:
//
//   GE_CONFORMANCE_SUITE(Cuda, {.device = "cuda", .may_be_absent = true});
namespace ge::engine {

struct ExecutorUnderTest {
  // Every node is pinned to it; what it does not support runs on the CPU.
  std::string device;
  std::string precision = "fp32";
  // As in IsCloseTo().
  double tolerance = 1e-5;
  // Whether the cases are skipped, with the reason, if it cannot be opened.
  bool may_be_absent = false;
  // Ops whose first case must really run there, so that falling back to the CPU
  // cannot pass for success. "*" stands for all that a partition may hold.
  std::set<std::string> takes;
  // Called before each case, to register the executor or change the options.
  std::function<void(CompileOptions&)> prepare;
};

inline void PrintTo(const ExecutorUnderTest& executor, std::ostream* out) {
  *out << executor.device;
}
inline void PrintTo(const ConformanceCase& test, std::ostream* out) {
  *out << test.text;
}

class ConformanceTest : public testing::TestWithParam<
                            std::tuple<ExecutorUnderTest, ConformanceCase>> {
 public:
  static std::string NameOf(const testing::TestParamInfo<ParamType>& info) {
    return std::get<ConformanceCase>(info.param).name;
  }
};

}  // namespace ge::engine

#define GE_CONFORMANCE_SUITE(name, ...)                                \
  INSTANTIATE_TEST_SUITE_P(                                            \
      name, ConformanceTest,                                           \
      testing::Combine(testing::Values(ExecutorUnderTest __VA_ARGS__), \
                       testing::ValuesIn(ConformanceCases())),         \
      ConformanceTest::NameOf)

#endif  // GEARSHIFT_UNITTEST_ENGINE_CONFORMANCE_SUITE_H_
