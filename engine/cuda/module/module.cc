#include "engine/cuda/module/module.h"

namespace ge::cuda {

extern "C" [[gnu::visibility("default")]] const Module kGearshiftCudaModule = {
    .version = GEARSHIFT_VERSION,
    .describe = [] { return DescribeCompiler() + ", " + DescribeCudnn(); },
    .open = OpenGpu,
    .target_for = TargetFor,
    .compile = CompileFor,
    .plan_for = PlanFor};

}  // namespace ge::cuda
