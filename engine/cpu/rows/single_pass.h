#ifndef GEARSHIFT_ENGINE_CPU_ROWS_SINGLE_PASS_H_
#define GEARSHIFT_ENGINE_CPU_ROWS_SINGLE_PASS_H_

#include "ir/passes/pass.h"

namespace ge::cpu {

// Respells group norms and rotary embeddings so that each is one step, which
// writes its result once.
ir::Pass SinglePassFormsPass();

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_ROWS_SINGLE_PASS_H_
