#ifndef GEARSHIFT_UNITTEST_IR_OPS_OP_TESTING_H_
#define GEARSHIFT_UNITTEST_IR_OPS_OP_TESTING_H_

#include <initializer_list>
#include <string_view>

#include "unittest/ir/graph_testing.h"  // IWYU pragma: export

// Tables of cases for ops. The first column is a graph in the text form, or
// just the right side of its last statement: "x: f32[n]; Relu(x)".
namespace ge::ir {

struct OpCase {
  std::string_view text;
  std::string_view expected;
};
using OpCases = std::initializer_list<OpCase>;

// `expected` holds a literal for each result, separated by semicolons. The
// decomposition, if any, and the inferred types and elements must agree too.
void ExpectResults(OpCases cases);
// `expected` is the first result's type, then its elements if they are tracked:
// "i64[2] [n,3]".
void ExpectTypes(OpCases cases);
// Building or running fails with a message that holds `expected`.
void ExpectErrors(OpCases cases);

// Whatever is inferred from symbols must hold when they are given numbers. The
// text's inputs may use the symbols m and n, which take the values 0 to 6.
void ExpectInferenceHolds(std::string_view text);

}  // namespace ge::ir

#endif  // GEARSHIFT_UNITTEST_IR_OPS_OP_TESTING_H_
