#ifndef GEARSHIFT_IR_TEXT_ATTRIBUTES_H_
#define GEARSHIFT_IR_TEXT_ATTRIBUTES_H_

#include <string>

#include "graph/attribute.h"
#include "ir/text/scanner.h"

namespace ge::ir::text {

// Whether a name and "=" come next. Leaves `in` where it was.
bool AtAssignment(Scanner& in);
// Reads the name and its "=".
std::string ReadAttributeName(Scanner& in);
// Reads any value but a graph.
AttributeValue ReadAttributeValue(Scanner& in);

// As the text form writes it, except that a graph is shown as "{...}".
std::string FormatAttributeValue(const AttributeValue& value);

}  // namespace ge::ir::text

#endif  // GEARSHIFT_IR_TEXT_ATTRIBUTES_H_
