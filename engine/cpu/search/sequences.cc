// The ops that make, read or edit the list of a sequence, and touch no tensor's
// data.
#include "engine/cpu/search/kernels.h"
#include "ir/ops/containers.h"

namespace ge::cpu {
namespace {

template <typename Op, auto kRun = &Op::Reference>
void AddListKernel(KernelRegistry& registry) {
  const auto create = [](const ir::Node& node, const KernelContext&) {
    return [op = *node.As<Op>()](ir::OwnedArguments operands,
                                 ir::Results results, ThreadPool&) {
      return (op.*kRun)(operands, results);
    };
  };
  registry.Add({.key = KeyOf(Op::kTraits.name, DT_UNDEFINED, FORMAT_ND, "list"),
                .create_evaluator = create});
}

}  // namespace

void AddSequenceKernels(KernelRegistry& registry) {
  AddListKernel<ir::SequenceAt>(registry);
  AddListKernel<ir::SequenceEmpty>(registry);
  AddListKernel<ir::SequenceErase, &ir::SequenceErase::Run>(registry);
  AddListKernel<ir::SequenceInsert, &ir::SequenceInsert::Run>(registry);
  AddListKernel<ir::SequenceLength>(registry);
  AddListKernel<ir::SequenceOf>(registry);
}

}  // namespace ge::cpu
