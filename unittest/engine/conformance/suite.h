#ifndef GEARSHIFT_UNITTEST_ENGINE_CONFORMANCE_SUITE_H_
#define GEARSHIFT_UNITTEST_ENGINE_CONFORMANCE_SUITE_H_

#include <gtest/gtest.h>

#include <functional>
#include <ostream>
#include <string>
#include <tuple>
#include <vector>

#include "engine/kernel/options.h"
#include "unittest/engine/conformance/cases.h"
#include "unittest/engine/conformance/fallbacks.h"

// Runs every case on an executor, against the reference:
//
//   GE_CONFORMANCE_SUITE(Cuda, {.device = "cuda",
//                               .may_be_absent = true,
//                               .fallbacks = CudaFallbacks()});
//
// A case falls back if some of its work is left to the reference or, on an
// accelerator, to the CPU. Its answer then says nothing about the executor's
// kernels, so only the other cases count as tests of their own.
namespace ge::engine {

struct ExecutorUnderTest {
  // Every node is pinned to it; what it does not support runs on the CPU.
  std::string device;
  std::string precision = "fp32";
  // As in IsCloseTo().
  double tolerance = 1e-5;
  // Whether the cases are skipped, with the reason, if it cannot be opened.
  bool may_be_absent = false;
  // Exactly the cases that fall back. One too few or too many is a failure.
  CaseNames fallbacks;
  // Whether it must take every node that it is offered, in those cases too.
  bool takes_every_op = false;
  // Called before each case, to register the executor or change the options.
  std::function<void(CompileOptions&)> prepare;
};

inline void PrintTo(const ExecutorUnderTest& executor, std::ostream* out) {
  *out << executor.device;
}
inline void PrintTo(const ConformanceCase& test, std::ostream* out) {
  *out << test.text;
}

// The cases that are not among the executor's fallbacks.
std::vector<ConformanceCase> KernelCases(const ExecutorUnderTest& executor);

// Runs one case, which must not fall back.
class ConformanceTest : public testing::TestWithParam<
                            std::tuple<ExecutorUnderTest, ConformanceCase>> {
 public:
  static std::string NameOf(const testing::TestParamInfo<ParamType>& info) {
    return std::get<ConformanceCase>(info.param).name;
  }
};

// Runs all of an executor's fallbacks as a single test. They still check the
// passes, the planner and the copies around the nodes that fall back.
class FallbackTest : public testing::TestWithParam<ExecutorUnderTest> {};

}  // namespace ge::engine

#define GE_CONFORMANCE_SUITE(name, ...)                                    \
  static ExecutorUnderTest name##UnderTest() { return __VA_ARGS__; }       \
  INSTANTIATE_TEST_SUITE_P(                                                \
      name, ConformanceTest,                                               \
      testing::Combine(testing::Values(name##UnderTest()),                 \
                       testing::ValuesIn(KernelCases(name##UnderTest()))), \
      ConformanceTest::NameOf);                                            \
  INSTANTIATE_TEST_SUITE_P(name, FallbackTest,                             \
                           testing::Values(name##UnderTest()))

#endif  // GEARSHIFT_UNITTEST_ENGINE_CONFORMANCE_SUITE_H_
