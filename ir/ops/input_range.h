#ifndef GEARSHIFT_IR_OPS_INPUT_RANGE_H_
#define GEARSHIFT_IR_OPS_INPUT_RANGE_H_

namespace ge::ir {

// BlockQuantizedMatMul quantises a block of inputs as if it reached at least
// this far, which keeps the inverse of its scale finite.
inline constexpr float kLeastInputRange = 1e-30F;

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_INPUT_RANGE_H_
