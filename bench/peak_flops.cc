// Prints this machine's peak fp32 rate in GFLOP/s on the given number of
// threads: multiply-adds in registers, on the instruction set in use.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <thread>
#include <vector>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/peak_flops.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include <hwy/highway.h>
#include "base/processor.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Returns the number of floating-point operations done.
double MultiplyAdd() {
  // Enough independent sums to hide the latency, in 16 registers.
  constexpr int kSums = 12;
  constexpr int64_t kSteps = 4'000'000;
  const hn::ScalableTag<float> d;
  // The compiler may neither know the operand nor drop the result.
  volatile float opaque = 0.5F;
  const auto factor = hn::Set(d, static_cast<float>(opaque));
  std::array<hn::Vec<decltype(d)>, kSums> sums;
  for (int i = 0; i < kSums; ++i) sums[i] = hn::Set(d, static_cast<float>(i));
  for (int64_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (auto& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  auto total = hn::Zero(d);
#pragma GCC unroll 12
  for (const auto& sum : sums) total = hn::Add(total, sum);
  opaque = hn::GetLane(hn::SumOfLanes(d, total));
  return 2.0 * kSteps * kSums * static_cast<double>(hn::Lanes(d));
}

}  // namespace
}  // namespace ge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge {
namespace {

double MeasureGigaflops(int threads) {
  const auto work = GE_SIMD_SELECT(DefaultIsa(), MultiplyAdd);
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> others;
  for (int i = 1; i < threads; ++i) others.emplace_back(work);
  const double flops = threads * work();
  others.clear();
  const std::chrono::duration<double, std::nano> elapsed =
      std::chrono::steady_clock::now() - start;
  return flops / elapsed.count();
}

}  // namespace
}  // namespace ge

int main(int argc, char** argv) {
  constexpr int kBursts = 25;
  const int threads = argc > 1 ? std::max(std::atoi(argv[1]), 1) : 1;
  double best = 0;
  for (int burst = 0; burst < kBursts; ++burst) {
    best = std::max(best, ge::MeasureGigaflops(threads));
  }
  std::cout << best << '\n';
}
#endif
