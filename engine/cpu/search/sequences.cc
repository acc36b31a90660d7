// The ops that read or edit the list of a sequence, and touch no tensor's data.
#include "engine/cpu/search/kernels.h"
#include "ir/ops/containers.h"

namespace ge::cpu {
namespace {

template <typename Op, auto kRun>
void AddListKernel(KernelRegistry& registry) {
  const auto create = [](const ir::Node&, const KernelContext&) {
    return [](ir::OwnedArguments operands, ir::Results results, ThreadPool&) {
      return (Op().*kRun)(operands, results);
    };
  };
  registry.Add({.key = KeyOf(Op::kTraits.name, DT_UNDEFINED, FORMAT_ND, "list"),
                .create_evaluator = create});
}

}  // namespace

void AddSequenceKernels(KernelRegistry& registry) {
  AddListKernel<ir::SequenceAt, &ir::SequenceAt::Reference>(registry);
  AddListKernel<ir::SequenceErase, &ir::SequenceErase::Run>(registry);
  AddListKernel<ir::SequenceInsert, &ir::SequenceInsert::Run>(registry);
}

}  // namespace ge::cpu
