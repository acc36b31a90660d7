#ifndef GEARSHIFT_ENGINE_KERNEL_OPTIONS_H_
#define GEARSHIFT_ENGINE_KERNEL_OPTIONS_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/processor.h"
#include "base/thread_pool.h"
#include "ir/passes/pass.h"

namespace ge::engine {

class KernelRegistry;
class WeightCache;

// Puts nodes on a device whatever they cost there. It has a `node` or an `op`.
struct Pin {
  // A node's name. Compiling fails if the device cannot run that node.
  std::string node;
  // An op, or "*" for every one. What the device cannot run stays on the CPU.
  std::string op;
  std::string device;
};

struct CompileOptions {
  // "cpu", "cuda", "cuda:N", a registered executor, or "auto" for a GPU if one
  // is at hand.
  std::string device = "cpu";
  std::string precision = "fp32";
  // 0 means AvailableCores().
  int threads = 0;
  // Models may share a pool. Null makes one of `threads`.
  std::shared_ptr<ThreadPool> pool;
  Processor processor = ThisProcessor();
  // Names of passes to skip, besides those in GEARSHIFT_DISABLE_PASSES.
  std::vector<std::string> disabled_passes;
  // Whether convolutions may use Winograd's algorithm, which rounds
  // differently.
  bool winograd = true;
  // Keeps the data of every weight in Model::graph(), so that it can be saved
  // or evaluated. Otherwise those that kernels have packed are let go.
  bool keep_weights = false;
  // A name outranks an op, an op outranks "*", and otherwise the last one wins.
  std::vector<Pin> pins;
  // Whether a partition that its executor fails to compile runs on the CPU.
  bool fall_back = true;
  // Lets a device be absent. The model can then be explained, but not run.
  bool plan_only = false;
  // The first of Model::notes(): where these are not what the user asked for.
  std::vector<std::string> notes;

  // Passes of the caller's, which run after the simplifications.
  ir::Passes extra_passes;
  // Null means BuiltinKernels(). It must outlive the compilation.
  const KernelRegistry* kernels = nullptr;
  // Nodes that join no fused group, so that a kernel of `kernels` sees them.
  std::function<bool(const ir::Node&)> keep_unfused;
  // As in ir::PipelineOptions. It sees the bodies of If and Loop too.
  std::function<absl::Status(std::string_view pass, const ir::Graph&)>
      after_pass;
  // Sees the packed weights once all kernels have been made.
  std::function<void(const WeightCache&)> after_packing;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_OPTIONS_H_
