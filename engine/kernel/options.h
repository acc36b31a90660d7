#ifndef GEARSHIFT_ENGINE_KERNEL_OPTIONS_H_
#define GEARSHIFT_ENGINE_KERNEL_OPTIONS_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>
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

  bool operator==(const Pin&) const = default;
};

// What tests, extensions and the library's own tools ask of the compiler. No
// user sets these, so they have no flag, keyword or row in the option table.
struct InternalOptions {
  bool has_extensions() const {
    return !extra_passes.empty() || kernels != nullptr || keep_unfused;
  }
  // Whether a run may compile a variant of the model with these options.
  bool can_compile_later() const {
    return !has_extensions() || (kernels_stay && extra_passes.empty());
  }

  Processor processor = ThisProcessor();
  // Keeps the data of every weight in Model::graph(), so that it can be saved
  // or evaluated. Otherwise a weight is released once a kernel has packed it.
  bool keep_weights = false;
  // Whether a partition that its executor fails to compile runs on the CPU.
  bool fall_back = true;
  // Lets a device be absent. The model can then be explained, but not run.
  bool plan_only = false;
  // Says where the caller has departed from the options that the user gave.
  // These come first in Model::notes().
  std::vector<std::string> notes;
  // The positions, in order, of inputs that will be fed although they have a
  // default. They are not frozen (engine/compile/defaults.h).
  std::vector<size_t> fed_defaults;

  // The caller's own passes, which run after the simplifications.
  ir::Passes extra_passes;
  // Null means BuiltinKernels(). It must outlive the compilation.
  const KernelRegistry* kernels = nullptr;
  // Chooses nodes that join no fused group, so that `kernels` sees them.
  std::function<bool(const ir::Node&)> keep_unfused;
  // Whether the last two stay valid for the life of the process.
  bool kernels_stay = false;
  // Sees the graph after a pass, as in ir::PipelineOptions. It sees the bodies
  // of If and Loop too.
  std::function<absl::Status(std::string_view pass, const ir::Graph&)>
      after_pass;
  // Sees the packed weights once all kernels have been made.
  std::function<void(const WeightCache&)> after_packing;
};

// The user's options. Each field before `internal` has a row in option_table.h,
// and a field of the same name in the public C and C++ structs.
struct CompileOptions {
  // "cpu", "cuda", "cuda:N", a registered executor, or "auto" for a GPU if one
  // is at hand.
  std::string device = "cpu";
  // The arithmetic used for float32 values.
  std::string precision = "fp32";
  // 0 means AvailableCores().
  int threads = 0;
  // Models may share a pool. Null makes one of `threads`.
  std::shared_ptr<ThreadPool> pool;
  // Names of passes to skip, besides those in GEARSHIFT_DISABLE_PASSES.
  std::vector<std::string> disabled_passes;
  // Whether convolutions may use Winograd's algorithm, which rounds
  // differently.
  bool winograd = true;
  // A name outranks an op, an op outranks "*", and otherwise the last one wins.
  std::vector<Pin> pins;
  // Inner values that become further outputs. api/core adds them to the graph
  // before Model::Compile sees it.
  std::vector<std::string> fetch;
  // "data" or "model" makes api/core compile a parallel::Model.
  std::string parallel;
  // "int8" or "int4" makes api/core quantise the graph's products before
  // Model::Compile sees it.
  std::string weights;

  InternalOptions internal;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_OPTIONS_H_
