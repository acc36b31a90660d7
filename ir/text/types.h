#ifndef GEARSHIFT_IR_TEXT_TYPES_H_
#define GEARSHIFT_IR_TEXT_TYPES_H_

#include <string>

#include "graph/value_type.h"
#include "ir/text/scanner.h"

// Dimensions and types in the text form.
namespace ge::ir::text {

// Reads what ToString(Dim) writes, and parentheses.
Dim ReadDim(Scanner& in);
// "[n,2]".
Dims ReadDims(Scanner& in);

// Whether a type comes next. Leaves `in` where it was.
bool AtType(Scanner& in);
// Refuses a type that is past the limits.
ValueType ReadType(Scanner& in);

bool HasAnnotations(const ValueType& type);
// ToString(type), and its annotations.
std::string FormatType(const ValueType& type);

}  // namespace ge::ir::text

#endif  // GEARSHIFT_IR_TEXT_TYPES_H_
