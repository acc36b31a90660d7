#ifndef GEARSHIFT_UNITTEST_ENGINE_CUDA_HOST_KERNELS_H_
#define GEARSHIFT_UNITTEST_ENGINE_CUDA_HOST_KERNELS_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "base/status.h"

// Runs generated CUDA C++ on the host. The threads of a block are fibers that
// meet at barriers, shuffles and tensor-core products.
namespace ge::cuda {

// The text, without the prelude, of each kernel of this process, by name.
std::map<std::string, std::string>& KernelTexts();

// First compiles all of those that are new, with $CXX or c++. Fails if threads
// wait for one that never comes. A misaligned access ends the program.
absl::Status RunOnHost(const std::string& kernel, int64_t blocks, int threads,
                       std::span<const int64_t> arguments);

}  // namespace ge::cuda

#endif  // GEARSHIFT_UNITTEST_ENGINE_CUDA_HOST_KERNELS_H_
