#ifndef GEARSHIFT_ENGINE_COMPILE_OPTIONS_H_
#define GEARSHIFT_ENGINE_COMPILE_OPTIONS_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/isa.h"
#include "base/thread_pool.h"
#include "ir/passes/pass.h"

namespace ge::engine {

class KernelRegistry;

struct CompileOptions {
  // "cpu", or "auto" for the best device at hand.
  std::string device = "cpu";
  std::string precision = "fp32";
  // 0 means AvailableCores().
  int threads = 0;
  // Models may share a pool. Null makes one of `threads`.
  std::shared_ptr<ThreadPool> pool;
  Isa isa = DefaultIsa();
  // Names of passes to skip, besides those in GEARSHIFT_DISABLE_PASSES.
  std::vector<std::string> disabled_passes;
  // Whether convolutions may use Winograd's algorithm, which rounds
  // differently.
  bool winograd = true;
  // Keeps the data of every weight in Model::graph(), so that it can be saved
  // or evaluated. Otherwise those that kernels have packed are let go.
  bool keep_weights = false;

  // Passes of the caller's, which run after the simplifications.
  ir::Passes extra_passes;
  // Null means KernelRegistry::Builtin(). It must outlive the compilation.
  const KernelRegistry* kernels = nullptr;
  // As in ir::PipelineOptions. It sees the bodies of If and Loop too.
  std::function<absl::Status(std::string_view pass, const ir::Graph&)>
      after_pass;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_OPTIONS_H_
