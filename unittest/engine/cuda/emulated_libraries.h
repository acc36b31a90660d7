#ifndef GEARSHIFT_UNITTEST_ENGINE_CUDA_EMULATED_LIBRARIES_H_
#define GEARSHIFT_UNITTEST_ENGINE_CUDA_EMULATED_LIBRARIES_H_

#include "engine/cuda/libraries.h"

namespace ge::cuda {

// Computes in plain loops what cuBLASLt or cuDNN would. Attention is as
// careless as FusedAttention allows: a hidden NaN spreads, and a query whose
// scores are all far below zero gets zeros.
void ComputeOnHost(const Problem& problem, const LibraryCall::Addresses& at);

}  // namespace ge::cuda

#endif  // GEARSHIFT_UNITTEST_ENGINE_CUDA_EMULATED_LIBRARIES_H_
