#ifndef GEARSHIFT_UNITTEST_ENGINE_TEST_EXECUTOR_H_
#define GEARSHIFT_UNITTEST_ENGINE_TEST_EXECUTOR_H_

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "engine/kernel/executor.h"

namespace ge::engine {

// An accelerator that runs partitions on the reference. Its memory holds every
// byte inverted, so whoever reads it without a copy gets a wrong answer, and a
// copy to the host is done only by Synchronize().
struct TestExecutor {
  struct Settings {
    // Like a GPU's.
    Speed speed = {.flops = 2e13,
                   .memory_bytes = 1e12,
                   .step_seconds = 2e-6,
                   .bus_bytes = 2e10,
                   .transfer_seconds = 1e-5};
    std::function<bool(const ir::Node&)> supports;
    std::function<Form(const ir::Node&)> form;  // Of operands and results.
    std::function<bool(const ir::Graph&)> fails_to_compile;
    bool absent = false;  // It then opens only to plan.
  };

  // Registers one under a new name, for the life of the process.
  static TestExecutor* Install(Settings settings);

  // A tensor in its memory, and back.
  GeTensor ToDevice(const GeTensor& tensor) const;
  static GeTensor ToHost(const GeTensor& tensor);

  Settings settings;
  std::string name;
  Device device;
  std::atomic<bool> out_of_memory = false;
  std::atomic<void*> last_stream = nullptr;
  std::atomic<int> compilations = 0;
  std::atomic<int> bindings = 0;
  std::atomic<int> allocations = 0;
  std::atomic<int> copies_in = 0;
  std::atomic<int> copies_out = 0;
  std::atomic<int> waits = 0;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_UNITTEST_ENGINE_TEST_EXECUTOR_H_
