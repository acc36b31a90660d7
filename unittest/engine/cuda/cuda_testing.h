#ifndef GEARSHIFT_UNITTEST_ENGINE_CUDA_CUDA_TESTING_H_
#define GEARSHIFT_UNITTEST_ENGINE_CUDA_CUDA_TESTING_H_

#include <memory>
#include <string>

#include "engine/compile/session.h"
#include "unittest/engine/cuda/emulator.h"

namespace ge::cuda {

// Options that put all that it supports on `device`, which may be one of:
//   emulator            libraries take all
//   emulator-bare       libraries take no epilogue
//   emulator-generated  libraries take nothing, and indices have 64 bits
//   emulator-module     as the first, beneath the module's own runtime
engine::CompileOptions OptionsFor(const std::string& device,
                                  const std::string& precision = "fp32");

// The emulator that was opened last.
Emulator& LastEmulator();

// Loads the kernels that a run needs, as Rehearse() does. An error fails the
// current test.
void RehearseRun(const ir::Graph& graph, const engine::CompileOptions& options,
                 const ir::Data& inputs);
// Rehearses every case of kernels_test.cc. Only the first call does anything.
void RehearseCases();

// Whether `problem` has a bias, a residual or an activation.
bool HasEpilogue(const Problem& problem);

// Skips the test if `device` is absent.
#define GE_REQUIRE_DEVICE(device)                                 \
  if (const absl::Status opened = ::ge::cuda::TryOpening(device); \
      !opened.ok())                                               \
  GTEST_SKIP() << opened.message()
absl::Status TryOpening(const std::string& device);

}  // namespace ge::cuda

#endif  // GEARSHIFT_UNITTEST_ENGINE_CUDA_CUDA_TESTING_H_
