#ifndef GEARSHIFT_IR_STRING_CODES_H_
#define GEARSHIFT_IR_STRING_CODES_H_

#include "graph/op.h"

// How an op that only moves or compares elements works on strings: it is given
// int64 codes that stand for them. See OpTraits::strings.
namespace ge::ir {

// Whether `op` must be given codes for these operands.
bool NeedsCodes(const Op& op, const Operands& operands);

// InferOp() and EvaluateOp() for such an op. Its first result holds strings if
// it is made of codes.
absl::StatusOr<Types> InferOnCodes(const Op& op, const Operands& operands);
absl::StatusOr<Data> EvaluateOnCodes(const Op& op, Arguments arguments);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_STRING_CODES_H_
