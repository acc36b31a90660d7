#ifndef GEARSHIFT_UNITTEST_ENGINE_CONFORMANCE_FALLBACKS_H_
#define GEARSHIFT_UNITTEST_ENGINE_CONFORMANCE_FALLBACKS_H_

#include <set>
#include <string>

// The conformance cases that each executor cannot run on its own kernels.
namespace ge::engine {

using CaseNames = std::set<std::string>;

CaseNames CpuFallbacks();
CaseNames CpuWithoutPassesFallbacks();
// They are the same on a GPU and on its emulator.
CaseNames CudaFallbacks();
CaseNames NpuSimulatorFallbacks();
// These hold a node that no accelerator is offered, or no work at all.
CaseNames HostOnlyCases();

}  // namespace ge::engine

#endif  // GEARSHIFT_UNITTEST_ENGINE_CONFORMANCE_FALLBACKS_H_
