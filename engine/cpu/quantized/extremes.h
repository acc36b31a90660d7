#ifndef GEARSHIFT_ENGINE_CPU_QUANTIZED_EXTREMES_H_
#define GEARSHIFT_ENGINE_CPU_QUANTIZED_EXTREMES_H_

#include "ir/passes/pass.h"

namespace ge::cpu {

// Joins the minimum and the maximum of a whole tensor into one step, where the
// one directly follows the other.
ir::Pass FuseExtremesPass(const ir::FusionRules& rules);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_QUANTIZED_EXTREMES_H_
